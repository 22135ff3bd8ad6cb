"""Starts child processes, and makes sure that none outlives us.

A child is never a fork of this process, so it holds only what it is sent. All of that goes through
a pipe, never the command line. A child exits as soon as its pipe closes, which the system does for
us however we end, kill -9 included.
"""

import os
import pickle
import queue
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, Self

from blindsum.simulator.child import Parent
from blindsum.simulator.launching import environment, launch
from blindsum.simulator.pickling import dumps

_SECONDS_TO_LEAVE = 1


class Died:
    """Heard from a child in place of a message, when its process has ended."""


class Children:
    def __init__(self) -> None:
        self._kills: list[Callable[[], None]] = []
        self._listeners: list[threading.Thread] = []
        # None closes a child's pipe.
        self._unsent: dict[Hashable, queue.SimpleQueue[bytes | None]] = {}
        self._heard: queue.SimpleQueue[tuple[Hashable, Any]] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for unsent in self._unsent.values():
            unsent.put(None)
        deadline = time.monotonic() + _SECONDS_TO_LEAVE
        for listener in self._listeners:
            listener.join(deadline - time.monotonic())
        for kill in self._kills:
            kill()

    def start(self, name: Hashable, job: Callable[[Parent], None]) -> None:
        (its_input, to_it), (from_it, its_output) = os.pipe(), os.pipe()
        try:
            self._kills.append(launch(its_input, its_output))
        finally:
            os.close(its_input)
            os.close(its_output)
        self._unsent[name] = queue.SimpleQueue()
        threading.Thread(target=self._speak, args=(name, to_it), daemon=True).start()
        listener = threading.Thread(target=self._listen, args=(name, from_it), daemon=True)
        listener.start()
        self._listeners.append(listener)
        self.tell(name, (environment(), job))

    def tell(self, name: Hashable, message: object) -> None:
        """Send without waiting: a child that is stopped, with its pipe full, must not stop us."""
        self._unsent[name].put(dumps(message))

    def hear(self, timeout: float | None) -> tuple[Any, Any]:
        """Return the next child's name and message, or raise TimeoutError."""
        try:
            return self._heard.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError from None

    def _speak(self, name: Hashable, descriptor: int) -> None:
        # If the child is dead, `hear` says so.
        with suppress(OSError), os.fdopen(descriptor, "wb") as pipe:
            while (message := self._unsent[name].get()) is not None:
                pipe.write(message)
                pipe.flush()

    def _listen(self, name: Hashable, descriptor: int) -> None:
        try:
            with os.fdopen(descriptor, "rb") as pipe, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._heard.put((name, pickle.load(pipe)))
        finally:
            self._heard.put((name, Died()))
