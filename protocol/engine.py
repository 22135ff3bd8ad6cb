"""What every protocol offers, so that one program runs under any of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from protocol.channel import OUTSIDE_ROUNDS
from protocol.errors import Abort
from protocol.field import Elements
from protocol.messages import (
    MAX_DIMENSIONS,
    Malformed,
    Message,
    Part,
    as_strings,
    pack_numbers,
    unpack_numbers,
)
from protocol.terms import Seat, Terms

T = TypeVar("T")
Shape = tuple[int, ...]

MAX_ELEMENTS = 100_000_000


@dataclass(frozen=True)
class Limits:
    """What a valid input looks like: every slack lies between 0 and its `most`.

    `slacks` is an affine map of the flat input, so it applies to shares as it does to values.
    """

    slacks: Callable[[Elements], Elements]
    most: NDArray[np.int64]


@dataclass(frozen=True)
class Opened:
    value: Elements
    # Whether enough spare shares agreed to rule out a lie in the opening itself.
    checked: bool
    # For each party whose shares were false, a place where they were.
    wrong: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Ending:
    """Who took part in a finished run. Every honest party that finishes holds the same one."""

    included: tuple[int, ...]
    dropped: tuple[int, ...] = ()
    # The packed evidence against each blamed party.
    blamed: Mapping[int, bytes] = field(default_factory=dict)
    # For each party whose inputs stopped counting, the first input step without it, from 0.
    left_out: Mapping[int, int] = field(default_factory=dict)


class Engine(ABC):
    """One party's side of a protocol. Shares are linear: adding them adds the secrets."""

    # A protocol stands against t corrupt parties if it has more than `parties_per_fault` * t.
    parties_per_fault: ClassVar[int]

    def __init__(self, seat: Seat) -> None:
        self.seat = seat
        self.terms, self.net, self.keys, self.rng = seat.terms, seat.net, seat.keys, seat.rng
        self.me, self.t = seat.net.me, seat.terms.threshold
        self.included: set[int] = set()
        self.checked = True

    @classmethod
    def quorum(cls, terms: Terms) -> int:
        """How many parties must stay for a run to go on."""
        return terms.n - terms.threshold

    @classmethod
    def liars(cls, terms: Terms) -> int:
        """How many parties may send false messages without harm."""
        return 0

    @classmethod
    @abstractmethod
    def reconstruct(cls, terms: Terms, shares: Mapping[int, Elements]) -> Opened:
        """Return the secret behind the parties' flat shares, or raise Abort."""

    @property
    def members(self) -> Sequence[int]:
        """The parties that still compute."""
        return range(self.terms.n)

    def constant(self, public: Elements) -> Elements:
        """Return our share of a value that everyone knows."""
        return public

    @abstractmethod
    async def total(self, value: Elements, limits: Limits | None = None) -> Elements:
        """Share every party's flat `value`, and return our share of the included ones' sum."""

    @abstractmethod
    async def share(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None = None,
        limits: Callable[[int], Limits] | None = None,
    ) -> dict[int, Elements]:
        """Return our share of each included sender's array. `limits` is given its size."""

    @abstractmethod
    async def open(self, x: Elements, to: Collection[int] | None = None) -> Elements | None:
        """Reveal flat shares to the parties in `to`, or to all. The others get None."""

    async def masks(self, count: int) -> Elements:
        """Return shares of uniform elements that no coalition within the threshold knows."""
        return self.rng.elements(count)

    async def pool(self, step: str, body: bytes) -> dict[int, bytes]:
        """Every member says something to all. Return what each said."""
        heard = await self.net.exchange(step, dict.fromkeys(self.members, (body,)))
        return self.read(heard, lambda message: as_strings(message, 1)[0])

    def own_input(self, value: Elements, limits: Limits | None) -> Elements:
        """Return the input to contribute."""
        return value

    async def hand_over(self, x: Elements) -> None:
        """Send flat shares to the curator alone, with word of who else will."""
        message = (pack_numbers(self.members), x)
        self.net.send(OUTSIDE_ROUNDS, "total", {self.terms.curator: message})

    @abstractmethod
    async def finish(self) -> Ending:
        """End the run."""

    def read(self, received: Mapping[int, Message], form: Callable[[Message], T]) -> dict[int, T]:
        """Parse a round's messages. Where liars are expected, a malformed one counts as silence."""
        parsed = {}
        for sender, message in received.items():
            try:
                parsed[sender] = form(message)
            except Malformed:
                if not self.liars(self.terms):
                    raise Abort(f"{self.terms.name(sender)} sent a malformed message.") from None
        return parsed


def can_be_dealt(shape: Shape) -> bool:
    return len(shape) <= MAX_DIMENSIONS and math.prod(size or 1 for size in shape) <= MAX_ELEMENTS


def as_shape(part: Part) -> Shape:
    if not can_be_dealt(shape := unpack_numbers(part)):
        raise Malformed
    return shape
