"""The start of every child process: take a job from the parent, and never outlive the parent."""

import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from blindsum.simulator.pickling import dumps


class Parent:
    """The pipes to the simulator that started this process. Peers cannot write to them."""

    def __init__(self) -> None:
        # The pipes move aside, so that a stray print() or input() cannot disturb them.
        self._incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        # It was opened on a pipe, which on Windows would fail at the first ε.
        sys.stdout = sys.stderr
        self._heard: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.before_exit: list[Callable[[], object]] = []
        # Held while a grandchild is started, so that `before_exit` cannot miss it.
        self.staying = threading.Lock()
        self.watcher = threading.Thread(target=self._listen, daemon=True)
        self.watcher.start()

    def hear(self) -> Any:
        return self._heard.get()

    def tell(self, message: object) -> None:
        with suppress(OSError):
            sys.stdout.flush()
        # On Windows a closed pipe is not a BrokenPipeError.
        with suppress(OSError):
            self._outgoing.write(dumps(message))
            self._outgoing.flush()

    def leave(self) -> NoReturn:
        """End this process, whatever its other threads are doing."""
        self.staying.acquire()
        for action in self.before_exit:
            action()
        os._exit(0)

    def _listen(self) -> None:
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._heard.put(pickle.load(self._incoming))
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            self.leave()


def work() -> None:
    parent = Parent()
    environment, job = parent.hear()
    # A fork server's own is as old as the server.
    os.environ.clear()
    os.environ.update(environment)
    job(parent)
    parent.watcher.join()


if __name__ == "__main__":
    work()
