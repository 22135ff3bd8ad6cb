"""amqtt without its costliest habits. These methods are private to it, so its version is pinned."""

import asyncio
from contextlib import suppress
from typing import Any

from amqtt.broker import Broker
from amqtt.session import Session


class _Broadcast(dict[str, Any]):
    """amqtt spells each of these out, payload and all, for a debug line that no one logs."""

    def __repr__(self) -> str:
        return "<a message>"


class QuietBroker(Broker):  # type: ignore[misc]
    async def _broadcast_message(
        self,
        session: Session | None,
        topic: str | None,
        data: bytes | bytearray | None,
        force_qos: int | None = None,
    ) -> None:
        broadcast = _Broadcast(session=session, topic=topic, data=data)
        if force_qos is not None:
            broadcast["qos"] = force_qos
        self._broadcast_queue.put_nowait(broadcast)

    async def _broadcast_loop(self) -> None:
        """amqtt's own starts a task for each message, and so falls behind the senders."""
        sending = asyncio.create_task(self._send_for_ever())
        try:
            await self._broadcast_shutdown_waiter
        finally:
            for task in (sending, *self._tasks_queue):
                task.cancel()

    async def _send_for_ever(self) -> None:
        tasks = self._tasks_queue
        while True:
            # Were amqtt to change this method, suppressing that error would spin for ever.
            broadcast = self._run_broadcast(tasks)
            # One message or subscriber that fails must not stop the rest.
            with suppress(Exception):
                await broadcast
            while tasks and tasks[0].done():
                with suppress(Exception, asyncio.CancelledError):
                    tasks.popleft().result()

    def _matches(self, topic: str, a_filter: str) -> bool:
        """Most filters are another party's, which their fixed beginning shows at once."""
        beginning = a_filter.partition("+")[0].partition("#")[0].removesuffix("/")
        return topic.startswith(beginning) and super()._matches(topic, a_filter)
