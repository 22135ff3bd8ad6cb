"""Carries the greeting over MQTT, and waits until the run may start.

Topics are blindsum/hello/RECIPIENT/SENDER. They leave out the run, so that parties whose studies
differ still find each other.
"""

import asyncio
import math
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import aiomqtt

from parties.session.greeting import Greeting, Stage
from parties.transport.connection import Connection, Job, Service
from parties.transport.identity import Identity, Session
from parties.transport.link import PAYLOAD_BYTES
from parties.transport.rounds import PATIENCE
from parties.transport.sealing import Seal
from protocol.core.errors import Abort, InputError, PeersLeft
from protocol.core.parameters import Parameters

_SALT = b"blindsum hello 1"
_UNSPENT = "Nothing was spent, and the label is unused."
_MOST_STRANGERS = 3
# For one peer, which may be at several runs.
_MOST_UNSENT = 8


@dataclass(frozen=True)
class Waiting:
    """What a role's owner is shown before the run starts."""

    absent: tuple[int, ...]
    differences: Mapping[int, Sequence[str]]
    # The tags of keys that greet us, and are not in our study. Anyone can write these.
    strangers: tuple[str, ...]
    # The label of each absent peer that is at another run.
    other_labels: Mapping[int, str]


def label_hints(params: Parameters, state: Waiting) -> list[str]:
    peers = defaultdict[str, list[int]](list)
    for peer, label in state.other_labels.items():
        peers[label].append(peer)
    return [
        f"A run labelled {label} has {params.name(*them)} in it. If that is meant to be this run, "
        "one of the two labels is mistyped."
        for label, them in peers.items()
    ]


class Lobby:
    """It stays open through the run, so that late parties and contributors are answered."""

    def __init__(
        self,
        connection: Connection,
        identity: Identity,
        session: Session,
        params: Parameters,
        me: int,
        greeting: Greeting,
    ) -> None:
        """`connection` must not be open yet."""
        self._identity, self._session, self._params = identity, session, params
        self._connection, self._greeting = connection, greeting
        self._tag = identity.public.tag
        self._by_tag = {keys.tag: peer for peer, keys in enumerate(session.keys) if peer != me}
        self._seals: dict[int, Seal] = {}
        # However much comes in, only the latest few replies wait to be sent.
        self._unsent = defaultdict[int, deque[bytes]](lambda: deque(maxlen=_MOST_UNSENT))
        self._posted = asyncio.Event()
        self._strangers: list[str] = []
        self._pause = 1.0 if me >= params.n else max(0.25, params.n / 50)
        # Both are told of each refusal, on the connection's thread.
        self.show_refusal: Callable[[int], None] = lambda _: None
        self._dismiss: Callable[[int], None] | None = None
        self._absent_at_start: set[int] = set()
        connection.services.append(
            Service(f"blindsum/hello/{self._tag}/", self._receive, self._jobs)
        )

    async def wait(
        self, patience: float, show: Callable[[Waiting], None], left: Mapping[int, str]
    ) -> None:
        """Return when the run starts. Nothing has been spent if this raises.

        A run can start and end between two of our pings. `left` then fills with each peer's reason.
        """
        await self._connection.on_thread(self._wait(patience, show, left))

    async def dismiss_refusers(self, dismiss: Callable[[int], None]) -> None:
        """Call `dismiss` for each role that the run is not to wait for, now and from now on."""

        async def begin() -> None:
            self._dismiss = dismiss
            for peer in self._greeting.refusers:
                self._do_without(peer)

        await self._connection.on_thread(begin())

    def _do_without(self, peer: int) -> None:
        # A contributor may yet mend its table, so a study that needs it stays open.
        if self._dismiss and (
            peer < self._params.n or not self._greeting.shortfall(self._absent_at_start)
        ):
            self._dismiss(peer)

    async def until_told(self, patience: float) -> list[int]:
        """Wait until our refusal has been heard. Return those who have not heard it."""

        async def untold() -> list[int]:
            give_up = time.monotonic() + patience
            while self._greeting.untold and time.monotonic() < give_up:
                await asyncio.sleep(self._pause / 5)
            return sorted(self._greeting.untold)

        return await self._connection.on_thread(untold())

    async def _wait(
        self, patience: float, show: Callable[[Waiting], None], left: Mapping[int, str]
    ) -> None:
        greeting, began = self._greeting, time.monotonic()
        # The others' patience may end later than ours.
        give_up = began + 2 * patience + PATIENCE * self._params.timeout
        while True:
            now = time.monotonic()
            impatient = now >= began + patience
            if greeting.advance(now, impatient=impatient) == Stage.STARTED:
                self._absent_at_start = greeting.absent(now)
                return
            state = Waiting(
                tuple(sorted(greeting.absent(now))),
                dict(greeting.differences),
                tuple(self._strangers),
                greeting.other_labels(now),
            )
            if error := self._dead_end(now, dict(left)):
                # Stay long enough for the others to be told too.
                await asyncio.sleep(1 + 2 * self._pause)
                raise error
            if now > began + 2 * self._pause:
                show(state)
            why = greeting.shortfall(set(state.absent))
            if now >= give_up or (impatient and why):
                raise self._disagreement() if greeting.differences else self._no_show(state, why)
            await asyncio.sleep(self._pause / 5)

    def _dead_end(self, now: float, left: Mapping[int, str]) -> Exception | None:
        greeting = self._greeting
        if greeting.outvoted(now):
            return self._disagreement()
        if greeting.refusers and (why := greeting.shortfall(set())):
            return Abort(f"{self._refused()} {why} {_UNSPENT}")
        if left and greeting.shortfall(set(left)):
            reason = left[first := min(left)].removesuffix(" Nothing was spent.")
            return PeersLeft(f"{self._params.name(first)} stopped: {reason} {_UNSPENT}")
        return None

    def _refused(self) -> str:
        refusers = self._greeting.refusers
        return f"{self._params.name(*refusers)} refused to take part." if refusers else ""

    def _disagreement(self) -> InputError:
        told = (
            f"{self._params.name(peer)}'s study differs: {'; '.join(differences)}."
            for peer, differences in sorted(self._greeting.differences.items())
        )
        return InputError(
            "\n".join([*told, "Get the agreed study file, and start again. Nothing was spent."])
        )

    def _no_show(self, state: Waiting, why: str | None) -> Abort:
        name = self._params.name
        cause = f"{name(*state.absent)} did not come" if state.absent else "The run did not start"
        sentences = [
            f"{cause} in time (--wait).",
            self._refused(),
            why,
            *label_hints(self._params, state)[:1],
            _UNSPENT,
        ]
        return Abort(" ".join(filter(None, sentences)))

    def _jobs(self, client: aiomqtt.Client) -> list[Job]:
        return [self._ping(), self._publish(client)]

    async def _ping(self) -> None:
        while True:
            if self._greeting.stage != Stage.STARTED:
                ping = self._greeting.ping(time.monotonic())
                for peer in self._greeting.peers:
                    self._post(peer, ping)
            await asyncio.sleep(self._pause)

    def _post(self, peer: int, message: bytes) -> None:
        self._unsent[peer].append(message)
        self._posted.set()

    async def _publish(self, client: aiomqtt.Client) -> None:
        while await self._posted.wait():
            self._posted.clear()
            for peer in list(self._unsent):
                topic = f"blindsum/hello/{self._session.keys[peer].tag}/{self._tag}"
                for message in self._unsent.pop(peer):
                    await client.publish(topic, self._seal(peer).close(message), timeout=math.inf)

    def _receive(self, topic: str, payload: bytes) -> None:
        tag = topic.rpartition("/")[2]
        if (peer := self._by_tag.get(tag)) is None:
            if re.fullmatch("[0-9a-f]{16}", tag) and tag not in self._strangers:
                self._strangers = [*self._strangers, tag][:_MOST_STRANGERS]
            return
        message = self._seal(peer).open(payload) if len(payload) <= PAYLOAD_BYTES else None
        had_refused = peer in self._greeting.refusers
        if message is not None and (answer := self._greeting.hear(peer, message)):
            self._post(peer, answer)
        if peer in self._greeting.refusers and not had_refused:
            self.show_refusal(peer)
            self._do_without(peer)

    def _seal(self, peer: int) -> Seal:
        if peer not in self._seals:
            # Two studies may list us in different places, so the order of the tags stands in.
            theirs = self._session.keys[peer]
            first = self._tag < theirs.tag
            self._seals[peer] = Seal(self._identity, _SALT, int(first), int(not first), theirs)
        return self._seals[peer]
