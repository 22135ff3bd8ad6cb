"""Carries the greeting over MQTT, and waits until the run may start.

Topics are blindsum/hello/RECIPIENT/SENDER. They leave out the run, so that parties whose studies
differ still find each other.
"""

import asyncio
import re
import secrets
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import aiomqtt

from parties.session.greeting import Description, Greeting, Stage
from parties.transport.address import Address
from parties.transport.connection import Connection
from parties.transport.identity import Identity, Session
from parties.transport.link import CHUNK_BYTES
from parties.transport.rounds import PATIENCE
from parties.transport.sealing import Seal
from protocol.core.errors import Abort, InputError
from protocol.core.parameters import Parameters

_SALT = b"blindsum hello 1"
_MOST_STRANGERS = 3


@dataclass(frozen=True)
class Waiting:
    """What a role's owner is shown before the run starts."""

    absent: tuple[int, ...]
    differences: Mapping[int, Sequence[str]]
    # The tags of keys that greet us, and are not in our study. Anyone can write these.
    strangers: tuple[str, ...]


class Lobby:
    """It stays open through the run, so that late parties and contributors are answered."""

    def __init__(
        self,
        addresses: Sequence[Address],
        identity: Identity,
        session: Session,
        params: Parameters,
        me: int,
        description: Description,
    ) -> None:
        self._identity, self._session, self._params = identity, session, params
        self._greeting = Greeting(params, me, description)
        self._tag = identity.public.tag
        self._by_tag = {keys.tag: peer for peer, keys in enumerate(session.keys) if peer != me}
        self._seals: dict[int, Seal] = {}
        # At most one unsent ping and one answer for each peer, however many come in.
        self._unsent: dict[tuple[int, bool], bytes] = {}
        self._posted = asyncio.Event()
        self._strangers: list[str] = []
        self._pause = 1.0 if me >= params.n else max(0.25, params.n / 50)
        self._connection = Connection(
            addresses,
            session.names[me],
            f"bshello{secrets.token_hex(8)}",
            f"blindsum/hello/{self._tag}/+",
            self._receive,
            self._jobs,
            quiet=True,
        )

    async def open(self) -> None:
        await self._connection.open(self._params.timeout)

    async def close(self) -> None:
        await self._connection.close()

    async def wait(self, patience: float, show: Callable[[Waiting], None]) -> None:
        """Return when the run starts. Nothing has been spent if this raises."""
        await self._connection.on_thread(self._wait(patience, show))

    async def _wait(self, patience: float, show: Callable[[Waiting], None]) -> None:
        greeting, began = self._greeting, time.monotonic()
        # The others' patience may end later than ours.
        give_up = began + 2 * patience + PATIENCE * self._params.timeout
        while True:
            now = time.monotonic()
            impatient = now >= began + patience
            if greeting.advance(now, impatient=impatient) == Stage.STARTED:
                return
            absent = tuple(sorted(greeting.absent(now)))
            if now > began + 2 * self._pause:
                show(Waiting(absent, dict(greeting.differences), tuple(self._strangers)))
            if greeting.outvoted(now):
                refusal = self._disagreement()
                # Stay long enough for the others to be told too.
                await asyncio.sleep(1 + 2 * self._pause)
                raise refusal
            if now >= give_up or (impatient and not greeting.has_quorum(now)):
                raise self._disagreement() if greeting.differences else self._no_show(absent)
            await asyncio.sleep(self._pause / 5)

    def _disagreement(self) -> InputError:
        told = (
            f"{self._params.name(peer)}'s study differs: {'; '.join(differences)}."
            for peer, differences in sorted(self._greeting.differences.items())
        )
        return InputError(
            "\n".join([*told, "Get the agreed study file, and start again. Nothing was spent."])
        )

    def _no_show(self, absent: Sequence[int]) -> Abort:
        cause = f"{self._params.name(*absent)} did not come" if absent else "The run did not start"
        return Abort(f"{cause} in time (--wait). Nothing was spent, and the label is unused.")

    def _jobs(self, client: aiomqtt.Client) -> list[Coroutine[Any, Any, None]]:
        return [self._ping(), self._publish(client)]

    async def _ping(self) -> None:
        while self._greeting.stage != Stage.STARTED:
            ping = self._greeting.ping(time.monotonic())
            self._unsent |= {(peer, True): ping for peer in self._greeting.peers}
            self._posted.set()
            await asyncio.sleep(self._pause)

    async def _publish(self, client: aiomqtt.Client) -> None:
        while await self._posted.wait():
            self._posted.clear()
            unsent, self._unsent = self._unsent, {}
            for (peer, _), message in unsent.items():
                topic = f"blindsum/hello/{self._session.keys[peer].tag}/{self._tag}"
                await client.publish(topic, self._seal(peer).close(message))

    def _receive(self, topic: str, payload: bytes) -> None:
        tag = topic.rpartition("/")[2]
        if (peer := self._by_tag.get(tag)) is None:
            if re.fullmatch("[0-9a-f]{16}", tag) and tag not in self._strangers:
                self._strangers = [*self._strangers, tag][:_MOST_STRANGERS]
            return
        message = self._seal(peer).open(payload) if len(payload) < 2 * CHUNK_BYTES else None
        if message is not None and (answer := self._greeting.hear(peer, message)):
            self._unsent[peer, False] = answer
            self._posted.set()

    def _seal(self, peer: int) -> Seal:
        if peer not in self._seals:
            # Two studies may list us in different places, so the order of the tags stands in.
            theirs = self._session.keys[peer]
            first = self._tag < theirs.tag
            self._seals[peer] = Seal(self._identity, _SALT, int(first), int(not first), theirs)
        return self._seals[peer]
