"""Runs one role of a real study on this machine: greet, claim the label, play, and leave."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from parties.address import Address
from parties.greeting import Description
from parties.identity import Identity, Session
from parties.labels import Label
from parties.lobby import Lobby, Waiting
from parties.mqtt import MqttWire, PostOffice
from parties.rounds import Rounds
from parties.study import Study
from parties.traffic import Sending
from protocol.engine import Engine
from protocol.errors import Abort
from protocol.randomness import Randomness
from protocol.terms import Seat

T = TypeVar("T")

_BETWEEN_COUNTS = 2.0


class Onlooker(Protocol):
    def waiting(self, state: Waiting) -> None: ...
    def started(self) -> None: ...
    def collecting(self, awaited: int) -> None: ...


@dataclass(frozen=True)
class Played(Generic[T]):
    outcome: T | Abort
    seconds: float
    rounds: int
    bytes_sent: int


@dataclass(frozen=True)
class Host:
    study: Study
    description: Description
    session: Session
    me: int
    identity: Identity
    label: Label
    addresses: Sequence[Address]
    # For how many seconds to wait for the others to come.
    patience: float
    # Where to note the messages, for a report.
    traffic: list[Sending] | None = None

    async def play(self, task: Callable[[Engine], Awaitable[T]], onlooker: Onlooker) -> Played[T]:
        study, me, loop = self.study, self.me, asyncio.get_running_loop()
        office = PostOffice(
            self.addresses, {me: self.identity}, self.session, (), study.largest_letters
        )
        lobby = Lobby(self.addresses, self.identity, self.session, study, me, self.description)
        net = Rounds(study, me, MqttWire(office, me, study.terms.timeout))
        if self.traffic is not None:
            net.note_traffic(self.traffic)
        if me in study.terms.outsiders:
            net.patience = max(net.patience, self.patience)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(office.close)
            await net.connect()
            stack.push_async_callback(lobby.close)
            await lobby.open()
            try:
                await lobby.wait(self.patience, onlooker.waiting)
            except Abort as abort:
                return Played(_explained(abort, office), 0.0, 0, 0)
            self.label.claim()
            onlooker.started()
            began = loop.time()
            stack.callback(asyncio.create_task(_count(net, onlooker)).cancel)
            stack.push_async_callback(net.flush)
            outcome = await self._outcome(task, net)
            if isinstance(outcome, Abort):
                outcome = _explained(outcome, office)
            return Played(outcome, loop.time() - began, net.rounds_waited, net.bytes_sent)

    async def _outcome(self, task: Callable[[Engine], Awaitable[T]], net: Rounds) -> T | Abort:
        keys = self.identity.signer(self.session, self.me)
        try:
            outcome = await task(self.study.engine(Seat(self.study.terms, net, keys, Randomness())))
        except Abort as abort:
            net.leave(str(abort))
            return abort
        except BaseException:
            net.leave("Its owner stopped it, or it met an error of its own.")
            raise
        # All are told, or one whose last message we never acknowledge would wait for that.
        net.leave("It finished without us.")
        return outcome


def _explained(abort: Abort, office: PostOffice) -> Abort:
    """Without a broker everyone seems silent, and their owners are not the ones to ask."""
    if not office.is_connected:
        abort.args = (f"{abort} The broker could not be reached.",)
    return abort


async def _count(net: Rounds, onlooker: Onlooker) -> None:
    while awaited := net.contributions_awaited:
        onlooker.collecting(awaited)
        await asyncio.sleep(_BETWEEN_COUNTS)
