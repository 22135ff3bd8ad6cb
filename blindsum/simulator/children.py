"""Starts child processes, and makes sure that none outlives us.

A child is never a fork of this process, so it holds only what it is sent. All of that goes through
a pipe, never the command line. A child exits as soon as its pipe closes, which the system does for
us however we end, kill -9 included.
"""

import math
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from typing import Any, Self

from blindsum.simulator.child import Parent
from blindsum.simulator.launching import environment, launch
from blindsum.simulator.pickling import dumps
from protocol.core.errors import InputError

_SECONDS_TO_LEAVE = 1
# On Windows, Ctrl-C does not end a wait.
_LONGEST_WAIT = 0.25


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
        try:
            to_it, from_it = self._launch()
        except OSError as error:
            raise InputError(
                f"Cannot start another process: {error.strerror}. Raise the system's limit "
                "(ulimit -n for open files), or simulate with --broker memory."
            ) from None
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
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            left = max(0, deadline - time.monotonic())
            with suppress(queue.Empty):
                return self._heard.get(timeout=min(left, _LONGEST_WAIT))
            if not left:
                raise TimeoutError

    def _launch(self) -> tuple[int, int]:
        """Return our ends of a new child's pipes."""
        with ExitStack() as theirs, ExitStack() as ours:
            its_input, to_it = os.pipe()
            theirs.callback(os.close, its_input)
            ours.callback(os.close, to_it)
            from_it, its_output = os.pipe()
            theirs.callback(os.close, its_output)
            ours.callback(os.close, from_it)
            self._kills.append(launch(its_input, its_output))
            ours.pop_all()
        return to_it, from_it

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
