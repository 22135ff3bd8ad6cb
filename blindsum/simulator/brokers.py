"""Private brokers on a free loopback port. Each function here is the job of a child process."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from blindsum.simulator.child import Parent
from blindsum.simulator.embedded_broker import ATTEMPTS, free_port, serve
from parties.transport.address import Address
from protocol.core.errors import InputError

LOOPBACK = "127.0.0.1"


def private_broker(name: str) -> Callable[[Parent], None] | None:
    """Return the job that serves this broker, or None if `name` is not one of ours."""
    if name == "mosquitto":
        return partial(_serve_mosquitto, find_mosquitto())
    return _serve_amqtt if name == "embedded" else None


def find_mosquitto() -> str:
    folders = [*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"]
    # The installer for Windows does not add its folder to the path.
    folders += filter(None, [os.environ.get("MOSQUITTO_DIR")])
    program = shutil.which("mosquitto", path=os.pathsep.join(folders))
    if program is None:
        raise InputError(
            "broker: Mosquitto is not installed. Install it (apt install mosquitto), or leave "
            "--broker out to use the embedded one."
        )
    return program


def _serve_amqtt(parent: Parent) -> None:
    try:
        serve(LOOPBACK, 0, parent.tell)
    except InputError as error:
        parent.tell(error)


def _serve_mosquitto(program: str, parent: Parent) -> None:
    for _ in range(ATTEMPTS):
        port = free_port(LOOPBACK)
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "mosquitto.conf")
            config.write_text(
                f"listener {port} {LOOPBACK}\nallow_anonymous true\nset_tcp_nodelay true\n"
                "max_queued_messages 0\nlog_dest none\n"
            )
            quiet = subprocess.DEVNULL
            with parent.staying:
                process = subprocess.Popen([program, "-c", config], stdout=quiet, stderr=quiet)
                parent.before_exit += [process.kill, process.wait]
            listening = _listens(process, port)
        if listening:
            parent.tell(Address(LOOPBACK, port))
            # The simulator watches this process, so it must end when Mosquitto does.
            process.wait()
            parent.leave()
    parent.tell(
        InputError("broker: Mosquitto did not start. Leave --broker out to use the embedded one.")
    )


def _listens(process: subprocess.Popen[bytes], port: int) -> bool:
    while process.poll() is None:
        with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
            return True
        time.sleep(0.005)
    return False
