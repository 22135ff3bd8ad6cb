"""Carries sealed frames through an MQTT broker, which is trusted with nothing.

The connection lives on a thread of its own, so that frames, acknowledgements and keep-alives
keep moving while the party computes.
"""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Collection, Coroutine
from typing import Any, TypeVar

import aiomqtt

from parties.address import Address
from parties.identity import Identity, Session
from parties.link import Link
from parties.sealing import Seal
from parties.wire import Listener, Wire
from protocol.errors import InputError

T = TypeVar("T")

_PUBLISHERS = 8
_TICK = 0.05
_CONNECT_TIMEOUT = 10.0
# aiomqtt waits out its timeout if a proxy accepts and then hangs up, so retries start impatient.
_FIRST_RETRY_TIMEOUT = 0.5
# A private broker ends together with the parties, which is no cause for a warning.
_WARN_AFTER = 2.0

_log = logging.getLogger(__name__)


class MqttWire(Wire):
    """Topics are blindsum/RUN/RECIPIENT/SENDER, with parties by position and never by name."""

    def __init__(self, address: Address, identity: Identity, session: Session, me: int) -> None:
        run_id = session.run_id
        self._address, self._me, self._run = address, me, run_id[:8].hex()
        self._name = session.names[me]
        self._links = {
            peer: Link(Seal(identity, run_id, me, peer, keys))
            for peer, keys in enumerate(session.keys)
            if peer != me
        }
        self._senders = {self._topic(me, peer): peer for peer in self._links}
        self._outbox: asyncio.Queue[tuple[int, bytes]] = asyncio.Queue()
        self._waiting = dict.fromkeys(self._links, 0)
        self._flushing = False
        # A list put here gathers each recipient and payload, as the broker sees them.
        self.published: list[tuple[int, bytes]] | None = None
        # aiomqtt needs a selector loop, which is not the default on Windows.
        self._loop = asyncio.SelectorEventLoop()
        self._connection: asyncio.Task[None] | None = None

    async def connect(self, listener: Listener) -> None:
        self._listener, self._party_loop = listener, asyncio.get_running_loop()
        threading.Thread(target=self._run_loop, name="mqtt", daemon=True).start()
        await self._on_thread(self._connect())

    def send(self, peer: int, message: bytes) -> None:
        self._loop.call_soon_threadsafe(self._queue, peer, message)

    async def flush(self, peers: Collection[int], patience: float) -> None:
        await self._on_thread(self._flush(peers, patience))

    async def close(self) -> None:
        await self._on_thread(self._disconnect())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _run_loop(self) -> None:
        # Once the loop is stopped, the runner cancels what is left on it and closes it.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()

    async def _on_thread(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    async def _connect(self) -> None:
        subscribed = self._loop.create_future()
        self._connection = self._loop.create_task(self._stay_connected(subscribed))
        await subscribed

    async def _stay_connected(self, subscribed: asyncio.Future[None]) -> None:
        timeout, warn_at = _CONNECT_TIMEOUT, math.inf
        while True:
            was_up = False
            try:
                async with self._address.client(f"bs{self._run}p{self._me}", timeout) as client:
                    await client.subscribe(self._topic(self._me, "+"), qos=1)
                    client.timeout, was_up = _CONNECT_TIMEOUT, True
                    if not subscribed.done():
                        subscribed.set_result(None)
                    await self._serve(client)
            except aiomqtt.MqttError as error:
                if not subscribed.done():
                    subscribed.set_exception(
                        InputError(
                            f"broker: cannot use {self._address} ({error}). Check the address and "
                            "that the broker is running, or leave --broker out to use the embedded one."
                        )
                    )
                    return
            timeout = min(1.5 * timeout, _CONNECT_TIMEOUT)
            if was_up:
                timeout, warn_at = _FIRST_RETRY_TIMEOUT, time.monotonic() + _WARN_AFTER
            if time.monotonic() >= warn_at:
                warn_at = math.inf
                _log.warning("%s lost the broker, and is reconnecting.", self._name)
            await asyncio.sleep(4 * _TICK)

    async def _serve(self, client: aiomqtt.Client) -> None:
        for link in self._links.values():
            link.start_over()
        # A pending publish does not notice a lost connection, but the reader does.
        jobs = [self._read(client), self._tick()]
        jobs += [self._publish(client) for _ in range(_PUBLISHERS)]
        tasks = [self._loop.create_task(job) for job in jobs]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _read(self, client: aiomqtt.Client) -> None:
        async for message in client.messages:
            peer = self._senders.get(message.topic.value)
            if peer is None:
                continue
            link = self._links[peer]
            before = link.received
            completed = link.accept(message.payload, time.monotonic())
            if link.received > before:
                self._party_loop.call_soon_threadsafe(self._listener, peer, completed)
            self._pump(peer)

    async def _publish(self, client: aiomqtt.Client) -> None:
        while True:
            peer, frame = await self._outbox.get()
            if self.published is not None:
                self.published.append((peer, frame))
            try:
                await client.publish(self._topic(peer, self._me), frame, qos=1)
            finally:
                self._waiting[peer] -= 1
            self._pump(peer)

    async def _tick(self) -> None:
        while True:
            for peer in self._links:
                self._pump(peer)
            await asyncio.sleep(_TICK)

    def _queue(self, peer: int, message: bytes) -> None:
        self._links[peer].queue(message)
        self._pump(peer)

    def _pump(self, peer: int) -> None:
        # While frames wait their turn, resending would only lengthen the queue.
        if not self._waiting[peer]:
            for frame in self._links[peer].due(time.monotonic(), hurry=self._flushing):
                self._waiting[peer] += 1
                self._outbox.put_nowait((peer, frame))

    async def _flush(self, peers: Collection[int], patience: float) -> None:
        self._flushing = True
        for peer in self._links:
            self._pump(peer)
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and (
            any(self._waiting.values()) or not all(self._links[peer].delivered for peer in peers)
        ):
            await asyncio.sleep(_TICK / 10)

    async def _disconnect(self) -> None:
        # An error while disconnecting takes the cancellation's place, so it may need repeating.
        while self._connection is not None and self._connection.cancel():
            await asyncio.wait([self._connection], timeout=1)

    def _topic(self, recipient: int, sender: int | str) -> str:
        return f"blindsum/{self._run}/{recipient}/{sender}"
