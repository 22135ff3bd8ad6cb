"""All that a protocol knows of the network."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from dataclasses import dataclass

from protocol.core.messages import Message

# Messages to and from a process that does not compute, such as the curator, carry this round.
OUTSIDE_ROUNDS = 0
# All that a contributor ever sends, once each.
ASK, INPUT = "ask", "input"


@dataclass(frozen=True)
class Shortcut:
    """Stop waiting as soon as any message of this later round is accepted."""

    round: int
    accepts: Callable[[Message], bool]


class ShortcutTaken(Exception):
    def __init__(self, message: Message) -> None:
        self.message = message


class Channel(ABC):
    """Private, authenticated links from one party to all others, used in numbered rounds.

    Parties are known by their position in the study. The channel owns the clock: it decides when
    a missing message counts as silence, and raises Abort if too few parties are left.
    """

    def __init__(self, me: int) -> None:
        self.me = me
        self.round = 0
        # What the program is doing, such as "mul (3,)". A message from another context is not
        # delivered, so parties that have drifted apart never mix their values.
        self.context = ""

    async def exchange(
        self, step: str, outgoing: Mapping[int, Message], shortcut: Shortcut | None = None
    ) -> dict[int, Message]:
        """Run one round: send each party its message, and return those that they sent in time.

        `outgoing` includes our own message, which comes straight back.
        """
        self.round += 1
        self.send(self.round, step, outgoing)
        return await self.receive(self.round, step, outgoing.keys(), shortcut)

    @abstractmethod
    def send(self, round: int, step: str, outgoing: Mapping[int, Message]) -> None:
        """Hand messages over for delivery, without waiting."""

    @abstractmethod
    async def receive(
        self, round: int, step: str, senders: Collection[int], shortcut: Shortcut | None = None
    ) -> dict[int, Message]:
        """Wait for `senders` until the round's deadline, and return what they sent."""

    @abstractmethod
    async def first(self, step: str, senders: Collection[int], count: int) -> dict[int, Message]:
        """Wait until `count` of `senders` have sent `step` outside the rounds."""

    @abstractmethod
    def visits(self) -> AsyncIterator[tuple[int, str, Message]]:
        """Yield each contributor's messages, with their steps, until the members close the study."""
