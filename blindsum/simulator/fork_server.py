"""A process that imports what the children need, once, and forks each child from itself.

It starts as a fresh interpreter, and is only ever handed the ends of a child's pipes, which it
never reads. So a child inherits no data, neither ours nor another child's.
"""

import gc
import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module

# Type checkers skip the rest on other systems, where nothing imports this.
assert sys.platform == "linux"

_PRELOADED = (
    "blindsum.simulator.party_process",
    "blindsum.simulator.brokers",
    "parties.transport.mqtt",
    "parties.workloads.queries",
    "parties.workloads.program",
    "cryptography.hazmat.backends.openssl.backend",
    "cloudpickle",
    "blindsum.simulator.quiet_broker",
    "concurrent.futures.thread",
    "encodings.idna",
)
# A child's three standard streams, and its working folder.
_DESCRIPTORS = 4
_PATIENCE = 120


class ForkServer:
    """Our end of it. Each request is a child's number: with descriptors to start it, else to end it."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.settimeout(_PATIENCE)
        with theirs:
            self._process = subprocess.Popen(
                [*command, __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
                env=environment,
            )
        self._numbers, self._asking = itertools.count(), threading.Lock()
        weakref.finalize(self, _stop, self._process, self._socket)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def start(self, stdin: int, stdout: int) -> int:
        """Return the child's number. If the server is dead, the child's pipes close, as at its death."""
        number, folder = next(self._numbers), os.open(os.curdir, os.O_PATH)
        with suppress(OSError):
            socket.send_fds(self._socket, [b"%d" % number], [stdin, stdout, 2, folder])
        os.close(folder)
        return number

    def end(self, number: int) -> None:
        """Kill a child and all that it started, and wait until it is gone."""
        with self._asking, suppress(OSError):
            self._socket.send(b"%d" % number)
            self._socket.recv(1)


def _stop(process: subprocess.Popen[bytes], ours: socket.socket) -> None:
    ours.close()
    process.kill()
    process.wait()


def _serve() -> None:
    """Return only in a new child."""
    children: dict[bytes, int] = {}
    with socket.socket(fileno=os.dup(0)) as requests, suppress(ConnectionError):
        while (request := socket.recv_fds(requests, 32, _DESCRIPTORS))[0]:
            number, descriptors, *_ = request
            if not descriptors:
                _kill(children.pop(number))
                requests.send(b".")
                continue
            children[number] = os.fork()
            if born := not children[number]:
                _move_in(*descriptors)
            for descriptor in descriptors:
                os.close(descriptor)
            if born:
                return
    for child in children.values():
        _kill(child)
    os._exit(0)


def _move_in(*descriptors: int) -> None:
    os.setsid()
    *streams, folder = descriptors
    for place, stream in enumerate(streams):
        os.dup2(stream, place)
    os.fchdir(folder)


def _kill(child: int) -> None:
    # Until we have waited for it, no other process can take its id.
    os.kill(child, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    os.waitpid(child, 0)


if __name__ == "__main__":
    from blindsum.simulator.child import work

    gc.disable()
    for module in _PRELOADED:
        import_module(module)
    # A child's collector would otherwise touch, and so copy, every page of these.
    gc.freeze()
    gc.enable()
    _serve()
    work()
