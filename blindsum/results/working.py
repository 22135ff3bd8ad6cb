"""How a coalition gets a fact, as a sum that a reader can check by hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple


class MessageName(NamedTuple):
    sender: int
    recipient: int
    step: str
    # How many went before it at steps of that name, between the same two roles.
    nth: int


@dataclass(frozen=True)
class Summand:
    weight: Fraction
    value: int
    what: str
    message: MessageName | None = None


@dataclass(frozen=True)
class Working:
    fact: str
    # In the smallest numbers that do it.
    summands: Sequence[Summand]
    # The same from the messages, where the smallest numbers are the result and their own.
    from_messages: Sequence[Summand]
    total: int
    decimals: int
    # Whether the total still holds small masks, which they do not know.
    masked: bool

    @property
    def messages(self) -> list[MessageName]:
        return [it.message for it in (*self.summands, *self.from_messages) if it.message]
