"""Runs one role of a real study on this machine: greet, claim the label, play, and leave."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

from parties.session.consent import Refused, Shortfall
from parties.session.greeting import Description, Greeting
from parties.session.labels import RunLabel
from parties.session.lobby import Lobby, Waiting
from parties.transport.address import Address
from parties.transport.identity import Identity, Session
from parties.transport.mailbox import LEAVING, Envelope
from parties.transport.mqtt import MqttTransport, MqttWire
from parties.transport.rounds import Rounds
from parties.transport.traffic import Sending
from protocol.core.channel import OUTSIDE_ROUNDS
from protocol.core.errors import Abort, InputError, PeersLeft
from protocol.core.parameters import Parameters, PartyContext
from protocol.core.randomness import Randomness

T = TypeVar("T")
R = TypeVar("R")
# Plays a role. The last argument takes an outcome early, in case the role is then stopped.
Task = Callable[[PartyContext, Rounds, Callable[[T], object]], Awaitable[T]]

_BETWEEN_COUNTS = 2.0
# An owner who refuses is kept waiting for a third of the timeout, within these bounds.
_TELLING = 3.0, 10.0
# And one who stops a run, for so many seconds at most.
_PARTING = 3.0
_REFUSAL = "It refused to take part."
_REFUSED = Envelope(OUTSIDE_ROUNDS, LEAVING, "", (_REFUSAL.encode(),)).packed()


class Observer(Protocol):
    def waiting(self, state: Waiting) -> None: ...
    def refused(self, peer: int) -> None: ...
    def started(self) -> None: ...
    def collecting(self, awaited: int) -> None: ...


@dataclass(frozen=True)
class Played(Generic[T]):
    outcome: T | Abort
    seconds: float
    rounds: int
    bytes_sent: int
    # Whether the role had more to do.
    is_early: bool = False


@dataclass(frozen=True)
class Host:
    params: Parameters
    # The most bytes that a message from some peers can need.
    largest_messages: Mapping[int, int]
    description: Description
    shortfall: Shortfall
    session: Session
    me: int
    identity: Identity
    label: RunLabel
    addresses: Sequence[Address]
    # For how many seconds to wait for the others to come.
    patience: float
    # Where to note the messages, for a report.
    traffic: list[Sending] | None = None

    async def play(
        self, task: Task[T], observer: Observer, conclude: Callable[[Played[T]], R]
    ) -> R:
        """`conclude` comes before we wait for the others to have our last messages."""
        params, me, loop = self.params, self.me, asyncio.get_running_loop()
        transport, lobby = self._unopened(refusing=False)
        lobby.show_refusal = observer.refused
        net = Rounds(params, me, MqttWire(transport, me, params.timeout))
        if self.traffic is not None:
            net.note_traffic(self.traffic)
        if me in params.outsiders:
            net.patience = max(net.patience, self.patience)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(transport.close)
            await net.connect()
            try:
                await lobby.wait(self.patience, observer.waiting, net.left)
            except Abort as abort:
                return conclude(Played(_explained(abort, transport), 0.0, 0, 0))
            self.label.claim()
            await lobby.dismiss_refusers(lambda peer: transport.speak_for(peer, _REFUSED))
            observer.started()
            began = loop.time()
            stack.callback(asyncio.create_task(_count(net, observer)).cancel)
            stack.push_async_callback(_flush, net)

            def concluded(outcome: T | Abort, *, is_early: bool = False) -> R:
                if isinstance(outcome, Abort):
                    outcome = _explained(outcome, transport)
                cost = loop.time() - began, net.rounds_waited, net.bytes_sent
                return conclude(Played(outcome, *cost, is_early))

            return concluded(await self._outcome(task, net, partial(concluded, is_early=True)))

    async def refuse(self) -> list[int]:
        """Tell those who are waiting that we refuse, and never why. Return who was not told."""
        transport, lobby = self._unopened(refusing=True)
        least, most = _TELLING
        patience = min(max(self.params.timeout / 3, least), most, self.patience)
        try:
            # Our owner needs the reason for refusing, and not the broker's troubles in its place.
            with suppress(InputError, TimeoutError):
                await asyncio.wait_for(transport.open(grace=0), most)
            return await lobby.until_told(patience if transport.is_connected else 0)
        finally:
            await transport.close()

    def _unopened(self, *, refusing: bool) -> tuple[MqttTransport, Lobby]:
        """The two share a connection, since a broker may allow each user only one."""
        params, me, identity, session = self.params, self.me, self.identity, self.session
        transport = MqttTransport(
            self.addresses, {me: identity}, session, (), self.largest_messages, params.timeout
        )
        greeting = Greeting(params, me, self.description, self.shortfall)
        greeting.refusing = refusing
        return transport, Lobby(transport.connection, identity, session, params, me, greeting)

    async def _outcome(self, task: Task[T], net: Rounds, early: Callable[[T], object]) -> T | Abort:
        keys = self.identity.signer(self.session, self.me)
        try:
            outcome = await task(PartyContext(self.params, net, keys, Randomness()), net, early)
        except Abort as abort:
            # A ledger's reason tells what its owner has spent on other studies.
            is_ours = isinstance(abort, Refused) and not isinstance(abort, PeersLeft)
            net.leave(_REFUSAL if is_ours else str(abort))
            return abort
        except BaseException:
            net.leave("Its owner stopped it, or it met an error of its own.")
            raise
        # All are told, or one whose last message we never acknowledge would wait for that.
        net.leave("It finished without us.")
        return outcome


def _explained(abort: Abort, transport: MqttTransport) -> Abort:
    """Without a broker everyone seems silent, and their owners are not the ones to ask."""
    if not transport.is_connected:
        abort.args = (f"{abort} The broker could not be reached.",)
    return abort


async def _flush(net: Rounds) -> None:
    task = asyncio.current_task()
    with suppress(TimeoutError):
        await asyncio.wait_for(net.flush(), _PARTING if task and task.cancelling() else None)


async def _count(net: Rounds, observer: Observer) -> None:
    while awaited := net.contributions_awaited:
        observer.collecting(awaited)
        await asyncio.sleep(_BETWEEN_COUNTS)
