"""Lets SIGTERM end a role as Ctrl-C does: it tells the others, and keeps what it has."""

import asyncio
import signal
import threading
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def until_terminated(work: Awaitable[T]) -> T:
    """On SIGTERM, cancel `work`, and raise SystemExit once it has ended. A second one kills."""
    if threading.current_thread() is not threading.main_thread():
        return await work
    loop, task, terminated = asyncio.get_running_loop(), asyncio.current_task(), False
    assert task is not None

    def terminate(*_: object) -> None:
        nonlocal terminated
        terminated = True
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        task.cancel()
        # The loop may be asleep until a far deadline.
        loop.call_soon_threadsafe(lambda: None)

    before = signal.signal(signal.SIGTERM, terminate)
    try:
        return await work
    except asyncio.CancelledError:
        if terminated:
            raise SystemExit(128 + signal.SIGTERM) from None
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
