"""Starts child processes, and makes sure that none outlives us.

A child is a fresh interpreter, not a fork, so it holds only what it is sent. All of that goes
through a pipe, never the command line. A child exits as soon as its pipe closes, which the system
does for us however we end, kill -9 included.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import IO, Any, Self

from blindsum.simulator.child import Parent


class Died:
    """Heard from a child in place of a message, when its process has ended."""


class Children:
    def __init__(self) -> None:
        self._processes: dict[Hashable, subprocess.Popen[bytes]] = {}
        # None closes a child's pipe.
        self._unsent: dict[Hashable, queue.SimpleQueue[bytes | None]] = {}
        self._heard: queue.SimpleQueue[tuple[Hashable, Any]] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for unsent in self._unsent.values():
            unsent.put(None)
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=1)
            process.kill()
            process.wait()

    def start(self, name: Hashable, job: Callable[[Parent], None]) -> None:
        process = subprocess.Popen(
            # -P keeps the user's folder, which may hold a protocol.py, off the child's path.
            [sys.executable, "-P", "-m", "blindsum.simulator.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C is then ours alone to handle.
            start_new_session=True,
            # The parties already fill the cores; idle BLAS threads would only spin.
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )
        self._processes[name], self._unsent[name] = process, queue.SimpleQueue()
        threading.Thread(target=self._speak, args=(name, process.stdin), daemon=True).start()
        threading.Thread(target=self._listen, args=(name, process.stdout), daemon=True).start()
        self.tell(name, job)

    def tell(self, name: Hashable, message: object) -> None:
        """Send without waiting: a child that is stopped, with its pipe full, must not stop us."""
        self._unsent[name].put(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def hear(self, timeout: float | None) -> tuple[Any, Any]:
        """Return the next child's name and message, or raise TimeoutError."""
        try:
            return self._heard.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError from None

    def _speak(self, name: Hashable, pipe: IO[bytes]) -> None:
        # If the child is dead, `hear` says so.
        with suppress(OSError), pipe:
            while (message := self._unsent[name].get()) is not None:
                pipe.write(message)
                pipe.flush()

    def _listen(self, name: Hashable, pipe: IO[bytes]) -> None:
        try:
            with pipe, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._heard.put((name, pickle.load(pipe)))
        finally:
            self._heard.put((name, Died()))
