"""A role's one connection: stays subscribed at one of several brokers, on a thread of its own.

Frames, acknowledgements and keep-alives then keep moving while the party computes.
"""

import asyncio
import logging
import math
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, TypeVar

import aiomqtt

from parties.transport.address import Address
from parties.transport.client import Denied, unqueued
from parties.transport.link import PAYLOAD_BYTES
from protocol.core.errors import InputError

T = TypeVar("T")
Job = Coroutine[Any, Any, None]

# A broker has a third of the run's timeout to answer, and at least this long.
_LEAST_PATIENCE = 10.0
# A node that has vanished says nothing, so retries start impatient.
_FIRST_RETRY_TIMEOUT = 0.5
_RETRY_PAUSE = 0.2
# A private broker ends together with the parties, which is no cause for a warning.
_WARN_AFTER = 2.0
# One lost probe, or one short connection, may be bad luck. So many in a row are not.
_TRIES = 3
_CHECKS_PER_PATIENCE = 10

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    """`receive` gets each topic under `prefix`, and its payload. `jobs` run while a broker is there."""

    prefix: str
    receive: Callable[[str, bytes], None]
    jobs: Callable[[aiomqtt.Client], Iterable[Job]]


class _TooLarge(Denied):
    def __init__(self, size: int) -> None:
        super().__init__(
            f"it does not carry messages of {size:,} bytes. Its operator must allow packets of "
            "131072: in Mosquitto, see max_packet_size and message_size_limit"
        )


class Connection:
    def __init__(
        self,
        addresses: Sequence[Address],
        name: str,
        client_id: str,
        own_topic: str,
        timeout: float,
        largest_payload: int = PAYLOAD_BYTES,
    ) -> None:
        """`own_topic` leads back to us, through one of the services."""
        self._addresses, self._name, self._client_id = addresses, name, client_id
        self._own_topic, self._largest_payload = own_topic, largest_payload
        self._patience = max(timeout / 3, _LEAST_PATIENCE)
        # To be filled before `open`.
        self.services: list[Service] = []
        # aiomqtt needs a selector loop, which is not the default on Windows.
        self.loop = asyncio.SelectorEventLoop()
        self._task: asyncio.Task[None] | None = None
        self._probes: dict[bytes, asyncio.Event] = {}
        self._proven: set[Address] = set()
        self._lost_probes = Counter[Address]()
        self._unconfirmed_for = 0.0
        self.is_up = False

    async def open(self, grace: float) -> None:
        """Return once subscribed, or raise InputError. Brokers that are down get `grace` seconds."""
        threading.Thread(target=self._run_loop, name="mqtt", daemon=True).start()
        await self.on_thread(self._open(time.monotonic() + grace))

    async def close(self) -> None:
        await self.on_thread(self._disconnect())
        self.loop.call_soon_threadsafe(self.loop.stop)

    async def on_thread(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.loop))

    async def publish(self, client: aiomqtt.Client, topic: str, payload: bytes) -> None:
        # One watchdog keeps the time: aiomqtt would start a task and a timer for each frame.
        await client.publish(topic, payload, qos=1, timeout=math.inf)
        self._unconfirmed_for = 0.0

    def _run_loop(self) -> None:
        # Once the loop is stopped, the runner cancels what is left on it and closes it.
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.get_loop().run_forever()

    def _receive(self, topic: str, payload: bytes) -> None:
        # On a slow line, confirmations queue behind what is on its way to us.
        earned = self._patience * len(payload) / PAYLOAD_BYTES
        self._unconfirmed_for = max(self._unconfirmed_for - earned, 0.0)
        if topic == self._own_topic:
            if payload in self._probes:
                self._probes[payload].set()
            return
        for service in self.services:
            if topic.startswith(service.prefix):
                service.receive(topic, payload)

    async def _open(self, give_up: float) -> None:
        ready = self.loop.create_future()
        self._task = self.loop.create_task(self._stay_connected(ready, give_up))
        await asyncio.wait([ready, self._task], return_when=asyncio.FIRST_COMPLETED)
        # An error that no retry mends ends the task, and must not leave us waiting.
        await (ready if ready.done() else self._task)

    async def _stay_connected(self, ready: asyncio.Future[None], give_up: float) -> None:
        timeout, warn_at, short_lives = _LEAST_PATIENCE, math.inf, 0
        failures: dict[Address, aiomqtt.MqttError] = {}
        for address in cycle(self._addresses):
            up_since = None
            try:
                async with address.client(
                    self._client_id, timeout, unqueued(self._receive), self._patience
                ) as client:
                    await _until_lost(client, self._subscribe(client))
                    await self._prove(client, address)
                    up_since = time.monotonic()
                    if not ready.done():
                        ready.set_result(None)
                    await self._serve(client)
            except aiomqtt.MqttError as error:
                failures[address] = error
                if not ready.done() and self._is_hopeless(failures, give_up):
                    ready.set_exception(_unusable(failures))
                    return
            except InputError:
                # A certificate's file may be gone for a moment, while it is renewed.
                if not ready.done():
                    raise
            timeout = min(2 * timeout, self._patience)
            if up_since is not None:
                timeout, warn_at = _FIRST_RETRY_TIMEOUT, time.monotonic() + _WARN_AFTER
                short_lives = short_lives + 1 if time.monotonic() < up_since + _WARN_AFTER else 0
                if short_lives == _TRIES:
                    _log.warning(
                        "%s keeps being thrown off the broker. Is another process there under the "
                        "same user name or certificate?",
                        self._name,
                    )
            if time.monotonic() >= warn_at:
                warn_at = math.inf
                _log.warning("%s lost the broker, and is reconnecting.", self._name)
            await asyncio.sleep(_RETRY_PAUSE)

    def _is_hopeless(self, failures: Mapping[Address, aiomqtt.MqttError], give_up: float) -> bool:
        if failures.keys() != set(self._addresses) or any(
            isinstance(error, _TooLarge) and self._lost_probes[address] < _TRIES
            for address, error in failures.items()
        ):
            return False
        return time.monotonic() >= give_up or all(
            isinstance(error, Denied) for error in failures.values()
        )

    async def _subscribe(self, client: aiomqtt.Client) -> None:
        for service in self.services:
            [granted] = await client.subscribe(f"{service.prefix}+", qos=1)
            if granted not in (0, 1):
                raise aiomqtt.MqttError(f"it does not let us subscribe to {service.prefix}+")

    async def _prove(self, client: aiomqtt.Client, address: Address) -> None:
        """MQTT 3.1.1 does not tell a broker's limits, so send ourselves our largest payload.

        A broker either hangs up on one that is too large, or confirms and drops it. A small one
        before and after tells both from a broker that carries nothing.
        """
        if address.unlimited or address in self._proven:
            return
        before, large, after = (
            secrets.token_bytes(16).ljust(size, b"\0") for size in (0, self._largest_payload, 0)
        )
        self._probes = {probe: asyncio.Event() for probe in (before, large, after)}

        async def carry(*probes: bytes) -> None:
            for probe in probes:
                await self.publish(client, self._own_topic, probe)
            await self._probes[probes[-1]].wait()

        try:
            async with asyncio.timeout(self._patience):
                await _until_lost(client, carry(before))
        except TimeoutError:
            raise aiomqtt.MqttError(
                f"it does not pass on what we send to {self._own_topic}: see its access rules"
            ) from None
        try:
            # There and back, beside the probes of others on the same line.
            async with asyncio.timeout(3 * self._patience):
                await _until_lost(client, carry(large, after))
        except TimeoutError:
            raise aiomqtt.MqttError("the line to it is too slow for protocol.timeout") from None
        except aiomqtt.MqttError:
            pass
        if not self._probes[large].is_set():
            self._lost_probes[address] += 1
            raise _TooLarge(len(large))
        self._proven.add(address)

    async def _serve(self, client: aiomqtt.Client) -> None:
        self.is_up, self._unconfirmed_for = True, 0.0
        jobs = (job for service in self.services for job in service.jobs(client))
        try:
            await _until_lost(client, self._watch(), self._beat(client), *jobs)
        finally:
            self.is_up = False

    async def _watch(self) -> None:
        # Counting sleeps leaves out the time for which this process was suspended.
        while self._unconfirmed_for < self._patience:
            await asyncio.sleep(pause := self._patience / _CHECKS_PER_PATIENCE)
            self._unconfirmed_for += pause
        raise aiomqtt.MqttError("it does not confirm what we publish")

    async def _beat(self, client: aiomqtt.Client) -> None:
        """Give an idle broker something to confirm. MQTT's own ping would time out behind a backlog."""
        while True:
            await asyncio.sleep(self._patience / _CHECKS_PER_PATIENCE)
            if self._unconfirmed_for > self._patience / 4:
                await self.publish(client, self._own_topic, b"")

    async def _disconnect(self) -> None:
        # An error while disconnecting takes the cancellation's place, so it may need repeating.
        while self._task is not None and self._task.cancel():
            await asyncio.wait([self._task], timeout=1)


async def _until_lost(client: aiomqtt.Client, *jobs: Job) -> None:
    """Run until a job ends or the connection does. A pending publish would not notice that."""

    async def watch() -> None:
        await anext(client.messages)

    tasks = [asyncio.create_task(job) for job in (*jobs, watch())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    if errors := list(filter(None, [task.exception() for task in done])):
        raise errors[0]


def _unusable(failures: Mapping[Address, aiomqtt.MqttError]) -> InputError:
    tried = " or ".join(f"{address} ({error})" for address, error in failures.items())
    if all(isinstance(error, _TooLarge) for error in failures.values()):
        return InputError(f"broker: cannot use {tried}. Nothing was spent.")
    guarded = any(address.tls or address.username for address in failures)
    return InputError(
        f"broker: cannot use {tried}. Check the address and that the broker is running."
        + " If it is, check --ca, --cert and the password." * guarded
    )
