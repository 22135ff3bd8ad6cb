"""Channels that sit on top of another, to watch or to meddle."""

import math
from collections.abc import AsyncIterator, Collection, Mapping
from typing import NamedTuple

from protocol.core.channel import OUTSIDE_ROUNDS, Channel, Shortcut
from protocol.core.errors import Abort
from protocol.core.messages import Message, digest

_CIPHERTEXT_BYTES, _SHORT = 2**27, 2**16


class Tap(Channel):
    def __init__(self, inner: Channel) -> None:
        super().__init__(inner.me)
        self.inner = inner

    def send(self, round: int, step: str, outgoing: Mapping[int, Message]) -> None:
        self.inner.context = self.context
        self.inner.send(round, step, outgoing)

    async def receive(
        self, round: int, step: str, senders: Collection[int], shortcut: Shortcut | None = None
    ) -> dict[int, Message]:
        self.inner.context = self.context
        return await self.inner.receive(round, step, senders, shortcut)

    async def first(self, step: str, senders: Collection[int], count: int) -> dict[int, Message]:
        return await self.inner.first(step, senders, count)

    def visits(self) -> AsyncIterator[tuple[int, str, Message]]:
        return self.inner.visits()


class Record(NamedTuple):
    round: int
    step: str
    sender: int
    recipient: int
    message: Message
    # What the sender's program was doing, which travels with the message.
    context: str = ""


class Recorder(Tap):
    """Keeps what one party sent and received, as it stood beneath the sealing."""

    def __init__(self, inner: Channel, last_round: int | None, *, encrypts: bool) -> None:
        super().__init__(inner)
        self._room = _CIPHERTEXT_BYTES if encrypts else math.inf
        self._last_round, self.latest_round = last_round, 0
        self.sent: list[Record] = []
        self.received: list[Record] = []

    def send(self, round: int, step: str, outgoing: Mapping[int, Message]) -> None:
        if self._last_round is not None and round > self._last_round:
            raise Abort("The replay ends here.")
        self.latest_round = max(self.latest_round, round)
        self.sent += [
            Record(round, step, self.me, to, self._kept(message), self.context)
            for to, message in outgoing.items()
        ]
        super().send(round, step, outgoing)

    async def receive(
        self, round: int, step: str, senders: Collection[int], shortcut: Shortcut | None = None
    ) -> dict[int, Message]:
        return self._keep(round, step, await super().receive(round, step, senders, shortcut))

    async def first(self, step: str, senders: Collection[int], count: int) -> dict[int, Message]:
        return self._keep(OUTSIDE_ROUNDS, step, await super().first(step, senders, count))

    def _keep(self, round: int, step: str, heard: dict[int, Message]) -> dict[int, Message]:
        self.received += [
            Record(round, step, by, self.me, self._kept(message)) for by, message in heard.items()
        ]
        return heard

    def _kept(self, message: Message) -> Message:
        """A long run's ciphertexts would fill the memory, and no one can read them."""
        self._room -= sum(len(it) for it in message if isinstance(it, bytes))
        if self._room >= 0:
            return message
        return tuple(
            digest(it) if isinstance(it, bytes) and len(it) > _SHORT else it for it in message
        )
