"""Makes a child's process: forked from a clean server on Linux, and elsewhere a fresh interpreter."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

# Windows has no fork, and the system libraries of macOS do not survive one.
CAN_FORK = sys.platform == "linux"
# -P keeps the user's folder, which may hold a protocol.py, off the child's path.
_PYTHON = (sys.executable, "-P", "-m")
# By default glibc hands each large buffer back to the system, and faults the next one in afresh.
_MALLOC = ":".join(
    f"glibc.malloc.{setting}"
    for setting in (f"mmap_threshold={2**25}", f"trim_threshold={2**26}", "arena_max=1")
)


def environment() -> dict[str, str]:
    # The parties already fill the cores; idle BLAS threads would only spin.
    return {**os.environ, "OPENBLAS_NUM_THREADS": "1"}


def expect_children() -> None:
    """Let the fork server do its imports while we do ours."""
    if sys.platform == "linux" and CAN_FORK:
        _server()


def launch(stdin: int, stdout: int) -> Callable[[], None]:
    """Start a child on these pipes, and return what kills it."""
    if sys.platform == "linux" and CAN_FORK:
        server = _server()
        return partial(server.end, server.start(stdin, stdout))
    process = subprocess.Popen(
        [*_PYTHON, "blindsum.simulator.child"],
        stdin=stdin,
        stdout=stdout,
        # Ctrl-C is then ours alone to handle. Windows ignores the first of these.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        env=environment(),
    )
    return partial(_kill, process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":
        # What the child started goes too. macOS refuses a group that holds only the dead.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


if sys.platform == "linux":
    from blindsum.simulator.fork_server import ForkServer

    # At most one, under the settings that it was started with. It serves run after run.
    _servers: dict[object, ForkServer] = {}
    _choosing = threading.Lock()

    def _server() -> ForkServer:
        settings = os.getpid(), *(it for it in os.environ.items() if it[0].startswith("PYTHON"))
        with _choosing:
            if settings not in _servers or not _servers[settings].running:
                _servers.clear()
                tuned = {"GLIBC_TUNABLES": _MALLOC} | environment()
                _servers[settings] = ForkServer(_PYTHON, tuned)
            return _servers[settings]
