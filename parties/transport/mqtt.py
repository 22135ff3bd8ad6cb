"""Carries sealed frames through MQTT brokers, which are trusted with nothing.

Topics are blindsum/RUN/RECIPIENT/SENDER, with each party known by the tag of its key.
"""

import asyncio
import math
import secrets
import time
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

import aiomqtt

from parties.transport.address import Address
from parties.transport.connection import Connection, Job, Service
from parties.transport.identity import Identity, Session
from parties.transport.link import CHUNK_BYTES, FRAMING_BYTES, MAX_MESSAGE_BYTES, Link
from parties.transport.sealing import Seal
from parties.transport.wire import Listener, Wire
from protocol.core.messages import Malformed, as_strings, pack, pack_numbers, unpack, unpack_numbers

# One of our own parties, and a peer of it.
Endpoints = tuple[int, int]

_PUBLISHERS = 8
_TICK = 0.05
# A broker that has delivered nothing for this long has no backlog.
_LULL = 1.0
_SLOWEST_TICK = 0.5
# Stands in a topic for all the contributors of a simulation, which share one connection.
_CROWD = "crowd"
# What a bundle adds to each frame: its party's number and its length.
_BUNDLING_BYTES = 16


class MqttTransport:
    """One connection, and the links of the parties behind it."""

    def __init__(
        self,
        addresses: Sequence[Address],
        identities: Mapping[int, Identity],
        session: Session,
        crowd: Collection[int] = (),
        largest_messages: Mapping[int, int] | None = None,
        timeout: float = 0,
    ) -> None:
        """Frames to and from `crowd` travel in bundles. `largest_messages` caps some parties'."""
        self._identities, self._session, self._crowd = identities, session, crowd
        self._largest_messages = largest_messages or {}
        self._run, self._me = session.run_id[:8].hex(), min(identities)
        peers = (peer for peer in range(len(session.keys)) if peer not in identities)
        self._senders = {self._topic(self._me, peer): peer for peer in peers}
        self._links: dict[Endpoints, Link] = {}
        self._topics: dict[Endpoints, str] = {}
        # The links that have something to send, to resend or to acknowledge.
        self._busy: set[Endpoints] = set()
        self._waiting: defaultdict[Endpoints, int] = defaultdict(int)
        self._outbox: dict[str, deque[tuple[Endpoints, bytes]]] = {}
        self._turns: asyncio.Queue[str] = asyncio.Queue()
        self._arrived: list[tuple[Endpoints, list[bytes]]] = []
        # The links' time, which only ticks move.
        self._clock = 0.0
        self._last_arrival = -math.inf
        self._flushing = False
        self.listeners: dict[int, Listener] = {}
        # A list put here gathers each sender, recipient and frame, as the broker sees them.
        self.published: list[tuple[int, int, bytes]] | None = None
        # Parties spread over the brokers of a cluster.
        first = self._me % len(addresses)
        # Larger frames cost a broker less for each byte.
        self._chunk = CHUNK_BYTES * (2 if all(it.unlimited for it in addresses) else 1)
        largest = None if self._me in crowd else self._largest_messages.get(self._me)
        self.connection = Connection(
            [*addresses[first:], *addresses[:first]],
            session.names[self._me],
            # A second process in our place must not throw this one out.
            f"bs{self._run[:8]}p{self._me}x{secrets.token_hex(3)}",
            self._topic(self._me, self._me),
            timeout,
            min(largest or CHUNK_BYTES, CHUNK_BYTES) + FRAMING_BYTES,
        )
        prefix = f"blindsum/{self._run}/{self._tag(self._me)}/"
        self.connection.services.append(Service(prefix, self._receive, self._jobs))
        self._opened = False

    async def open(self, grace: float) -> None:
        if not self._opened:
            self._opened, self._party_loop = True, asyncio.get_running_loop()
            await self.connection.open(grace)

    async def close(self) -> None:
        await self.connection.close()

    @property
    def is_connected(self) -> bool:
        return self.connection.is_up

    def send(self, messages: Mapping[Endpoints, bytes]) -> None:
        self.connection.loop.call_soon_threadsafe(self._queue, messages)

    async def flush(self, links: Collection[Endpoints], patience: float) -> None:
        await self.connection.on_thread(self._flush(links, patience))

    def speak_for(self, peer: int, message: bytes) -> None:
        """On the connection's thread: deliver a message as from a peer that has sent none itself."""
        if not self._link(ends := (self._me, peer)).received:
            self._arrived.append((ends, [message]))
            self._wake_party()

    def _jobs(self, client: aiomqtt.Client) -> list[Job]:
        for ends in self._busy:
            self._links[ends].start_over()
        return [self._tick(), *(self._publish(client) for _ in range(_PUBLISHERS))]

    def _receive(self, topic: str, payload: bytes) -> None:
        # One that only refuses listens to no one.
        if (peer := self._senders.get(topic)) is None or not self.listeners:
            return
        self._last_arrival = time.monotonic()
        frames: Iterable[tuple[Endpoints, bytes]] = [((self._me, peer), payload)]
        if peer in self._crowd or self._me in self._crowd:
            frames = []
            with suppress(Malformed):
                numbers, *sealed = as_strings(unpack(payload) or (b"",))
                frames = [
                    ((party, peer) if self._me in self._crowd else (self._me, party), frame)
                    for party, frame in zip(
                        unpack_numbers(numbers, len(sealed)), sealed, strict=True
                    )
                    if party in self._crowd
                ]
        for ends, frame in frames:
            link = self._link(ends)
            before, completed = link.received, link.accept(frame, self._clock)
            if link.received > before:
                self._arrived.append((ends, completed))
            if completed:
                self.connection.loop.call_soon(self._wake_party)
            self._pump(ends)

    def _wake_party(self) -> None:
        """Changing threads is slow, so word of a message that is still arriving waits for a tick."""
        if self._arrived:
            arrived, self._arrived = self._arrived, []
            self._party_loop.call_soon_threadsafe(self._deliver, arrived)

    def _deliver(self, arrived: Iterable[tuple[Endpoints, list[bytes]]]) -> None:
        for (me, peer), messages in arrived:
            self.listeners[me](peer, messages)

    async def _publish(self, client: aiomqtt.Client) -> None:
        while True:
            topic = await self._turns.get()
            if not (queued := self._outbox[topic]):
                continue
            taken = [queued.popleft()]
            size, payload = len(taken[0][1]), taken[0][1]
            if self._crowd and any(party in self._crowd for party in taken[0][0]):
                while queued and (size := size + len(queued[0][1]) + _BUNDLING_BYTES) < self._chunk:
                    taken.append(queued.popleft())
                payload = pack(
                    pack_numbers(max(ends) for ends, _ in taken), *(it for _, it in taken)
                )
            if self.published is not None:
                self.published += [(*ends, frame) for ends, frame in taken]
            try:
                await self.connection.publish(client, topic, payload)
            finally:
                for ends, _ in taken:
                    self._waiting[ends] -= 1
            for ends, _ in taken:
                self._pump(ends)

    async def _tick(self) -> None:
        while True:
            for ends in list(self._busy):
                self._pump(ends)
            self._wake_party()
            await asyncio.sleep(tick_length(len(self._busy), time.monotonic() - self._last_arrival))
            self._clock += _TICK

    def _queue(self, messages: Mapping[Endpoints, bytes]) -> None:
        # Each party starts with the peer after it, so that none hears nothing until the end.
        for ends in sorted(messages, key=lambda ends: (ends[1] < ends[0], ends[1])):
            self._link(ends).queue(messages[ends])
            self._pump(ends)

    def _pump(self, ends: Endpoints) -> None:
        link = self._links[ends]
        # While frames wait their turn, polling would only lengthen the queue.
        if not self._waiting[ends]:
            for frame in link.due(self._clock, hurry=self._flushing):
                self._waiting[ends] += 1
                topic = self._topics[ends]
                self._outbox.setdefault(topic, deque()).append((ends, frame))
                self._turns.put_nowait(topic)
        (self._busy.discard if link.idle else self._busy.add)(ends)

    def _link(self, ends: Endpoints) -> Link:
        if ends not in self._links:
            (me, peer), session = ends, self._session
            seal = Seal(self._identities[me], session.run_id, me, peer, session.keys[peer])
            self._topics[ends] = self._topic(peer, me)
            largest = self._largest_messages.get(peer, MAX_MESSAGE_BYTES)
            self._links[ends] = Link(seal, largest, self._chunk)
        return self._links[ends]

    async def _flush(self, links: Collection[Endpoints], patience: float) -> None:
        self._flushing = True
        for ends in list(self._busy):
            self._pump(ends)
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and (
            any(self._waiting.values()) or not all(self._link(ends).delivered for ends in links)
        ):
            await asyncio.sleep(_TICK / 10)

    def _topic(self, recipient: int, sender: int) -> str:
        return f"blindsum/{self._run}/{self._tag(recipient)}/{self._tag(sender)}"

    def _tag(self, party: int) -> str:
        return _CROWD if party in self._crowd else self._session.keys[party].tag


def tick_length(busy_links: int, quiet_for: float) -> float:
    """Slow the links' time while the broker works through a round among many parties.

    A frame is then late, not lost. Were every link to poll, the backlog would only grow.
    """
    if quiet_for >= _LULL:
        return _TICK
    return min(_TICK * max(busy_links / 2, 1), _SLOWEST_TICK)


class MqttWire(Wire):
    def __init__(self, transport: MqttTransport, me: int, grace: float = 0) -> None:
        self._transport, self._me, self._grace = transport, me, grace

    async def connect(self, listener: Listener) -> None:
        self._transport.listeners[self._me] = listener
        await self._transport.open(self._grace)

    def send(self, peer: int, message: bytes) -> None:
        self.send_all({peer: message})

    def send_all(self, messages: Mapping[int, bytes]) -> None:
        self._transport.send({(self._me, peer): message for peer, message in messages.items()})

    async def flush(self, peers: Collection[int], patience: float) -> None:
        await self._transport.flush([(self._me, peer) for peer in peers], patience)
