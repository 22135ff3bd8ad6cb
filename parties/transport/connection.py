"""Stays subscribed at one of several brokers, on a thread of its own.

Frames, acknowledgements and keep-alives then keep moving while the party computes.
"""

import asyncio
import logging
import math
import ssl
import threading
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeVar

import aiomqtt

from parties.transport.address import Address
from protocol.core.errors import InputError

T = TypeVar("T")

_CONNECT_TIMEOUT = 10.0
# aiomqtt waits out its timeout if a proxy accepts and then hangs up, so retries start impatient.
_FIRST_RETRY_TIMEOUT = 0.5
_RETRY_PAUSE = 0.2
# A private broker ends together with the parties, which is no cause for a warning.
_WARN_AFTER = 2.0

_log = logging.getLogger(__name__)


class Connection:
    """`receive` gets each topic and payload, and `serve` runs while a broker is reachable."""

    def __init__(
        self,
        addresses: Sequence[Address],
        name: str,
        client_id: str,
        topic: str,
        receive: Callable[[str, bytes], None],
        serve: Callable[[aiomqtt.Client], Sequence[Coroutine[Any, Any, None]]],
        *,
        quiet: bool = False,
    ) -> None:
        self._addresses, self._name, self._client_id = addresses, name, client_id
        self._topic, self._serve, self._quiet = topic, serve, quiet
        # aiomqtt needs a selector loop, which is not the default on Windows.
        self.loop = asyncio.SelectorEventLoop()
        self._task: asyncio.Task[None] | None = None
        self.is_up = False

        class Unqueued(asyncio.Queue[aiomqtt.Message]):
            """A flood would fill a queue faster than a reader empties it. This holds the socket back."""

            def put_nowait(self, item: aiomqtt.Message) -> None:
                receive(item.topic.value, item.payload)

        self._queue_type = Unqueued

    async def open(self, grace: float) -> None:
        """Return once subscribed, or raise InputError. Brokers that are down get `grace` seconds."""
        threading.Thread(target=self._run_loop, name="mqtt", daemon=True).start()
        await self.on_thread(self._open(time.monotonic() + grace))

    async def close(self) -> None:
        await self.on_thread(self._disconnect())
        self.loop.call_soon_threadsafe(self.loop.stop)

    async def on_thread(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.loop))

    def _run_loop(self) -> None:
        # Once the loop is stopped, the runner cancels what is left on it and closes it.
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.get_loop().run_forever()

    async def _open(self, give_up: float) -> None:
        subscribed = self.loop.create_future()
        self._task = self.loop.create_task(self._stay_connected(subscribed, give_up))
        await asyncio.wait([subscribed, self._task], return_when=asyncio.FIRST_COMPLETED)
        # An error that no retry mends ends the task, and must not leave us waiting.
        await (subscribed if subscribed.done() else self._task)

    async def _stay_connected(self, subscribed: asyncio.Future[None], give_up: float) -> None:
        timeout, warn_at, failures = _CONNECT_TIMEOUT, math.inf, dict[Address, aiomqtt.MqttError]()
        for address in cycle(self._addresses):
            was_up = False
            try:
                async with address.client(self._client_id, timeout, self._queue_type) as client:
                    [granted] = await client.subscribe(self._topic, qos=1)
                    if granted not in (0, 1):
                        raise aiomqtt.MqttError(f"it does not let us subscribe to {self._topic}")
                    client.timeout, was_up = _CONNECT_TIMEOUT, True
                    if not subscribed.done():
                        subscribed.set_result(None)
                    await self._while_connected(client)
            except aiomqtt.MqttError as error:
                if not subscribed.done():
                    failures[address] = error
                    if failures.keys() == set(self._addresses) and (
                        time.monotonic() >= give_up or all(map(_is_refusal, failures.values()))
                    ):
                        subscribed.set_exception(_unusable(failures))
                        return
            except InputError:
                # A certificate's file may be gone for a moment, while it is renewed.
                if not subscribed.done():
                    raise
            timeout = min(1.5 * timeout, _CONNECT_TIMEOUT)
            if was_up:
                timeout, warn_at = _FIRST_RETRY_TIMEOUT, time.monotonic() + _WARN_AFTER
            if time.monotonic() >= warn_at and not self._quiet:
                warn_at = math.inf
                _log.warning("%s lost the broker, and is reconnecting.", self._name)
            await asyncio.sleep(_RETRY_PAUSE)

    async def _while_connected(self, client: aiomqtt.Client) -> None:
        async def watch() -> None:
            # A pending publish does not notice a lost connection, but this does.
            await anext(client.messages)

        tasks = [self.loop.create_task(job) for job in (watch(), *self._serve(client))]
        self.is_up = True
        try:
            await asyncio.gather(*tasks)
        finally:
            self.is_up = False
            for task in tasks:
                task.cancel()

    async def _disconnect(self) -> None:
        # An error while disconnecting takes the cancellation's place, so it may need repeating.
        while self._task is not None and self._task.cancel():
            await asyncio.wait([self._task], timeout=1)


def _is_refusal(error: aiomqtt.MqttError) -> bool:
    """Waiting mends neither a certificate nor a password."""
    return isinstance(error, aiomqtt.MqttCodeError) or isinstance(
        error.__context__, ssl.SSLCertVerificationError
    )


def _unusable(failures: Mapping[Address, aiomqtt.MqttError]) -> InputError:
    tried = " or ".join(f"{address} ({error})" for address, error in failures.items())
    guarded = any(address.tls or address.username for address in failures)
    return InputError(
        f"broker: cannot use {tried}. Check the address and that the broker is running."
        + " If it is, check --ca, --cert and the password." * guarded
    )
