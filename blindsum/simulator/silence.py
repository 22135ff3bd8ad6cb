"""Drops what a rerun of a user's code prints, while other threads print as before.

`redirect_stdout` would silence every thread, and on two at once restore the wrong stream.
"""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO

_silent = ContextVar("silent", default=False)
_switching = threading.Lock()


class _Gate:
    """Stands in for `sys.stdout` while anyone is silenced."""

    def __init__(self, stream: TextIO | None) -> None:
        self.stream, self.users = stream, 0

    def write(self, text: str) -> int:
        return len(text) if _silent.get() or self.stream is None else self.stream.write(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        if self.stream is not None:
            self.stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


# Kept and used again, since a `print` on another thread holds no reference to its stream.
_gate = _Gate(None)


@contextmanager
def silenced() -> Iterator[None]:
    """Silence this thread, and the tasks that it starts."""
    global _gate
    with _switching:
        current: Any = sys.stdout
        if current is not _gate and current is not _gate.stream:
            _gate = _Gate(current)
        sys.stdout = gate = _gate
        gate.users += 1
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)
        with _switching:
            gate.users -= 1
            current = sys.stdout
            if not gate.users and current is gate:
                sys.stdout = gate.stream
