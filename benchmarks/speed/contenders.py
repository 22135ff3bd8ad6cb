"""Starts one run of one contender, in fresh processes, and returns what it measured."""

import json
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
_LONGEST_RUN = 900


@dataclass(frozen=True)
class Figures:
    seconds: float
    # Sent by all parties together.
    bytes: int | None = None
    # The resident bytes of the largest party.
    peak: int | None = None


def script(name: str, *arguments: object) -> Figures:
    [figures] = _outputs([sys.executable, HERE / name, *arguments])
    return Figures(**figures)


def mpyc(work: str, parties: int, size: int, *options: str, whole: bool = False) -> Figures:
    program = [sys.executable, HERE / "on_mpyc.py", work, size, "--no-log", *options]
    places = [f"-P127.0.0.1:{port}" for port in _free_ports(parties)]
    started = time.time()
    # Each party connects to those after it, so the last starts first, as under MPyC's own -M.
    reports = _outputs(*([*program, *places, f"-I{i}"] for i in reversed(range(parties))))
    sent = sum(it["bytes"] for it in reports)
    if whole:
        return Figures(time.time() - started, sent)
    seconds = max(it["ended"] for it in reports) - min(it["began"] for it in reports)
    return Figures(seconds, sent, max(it["peak"] for it in reports))


def salaries(broker: str) -> Figures:
    return _command("salaries", broker)[0]


def one_sum(parties: int, protocol: str, broker: str) -> Figures:
    lines = [
        "columns.x = { bounds = [0, 1_000_000] }",
        f'protocol = {{ name = "{protocol}", timeout = 60 }}',
        'release.mode = "exact"',
        'query = [{ name = "total", statistic = "sum", column = "x" }]',
        *(f'[[party]]\nname = "p{i}"\nvalues.x = {i}' for i in range(parties)),
    ]
    with tempfile.TemporaryDirectory() as folder:
        (scenario := Path(folder, "sum.toml")).write_text("\n".join(lines))
        figures, result = _command(scenario, broker)
    if result["results"][0]["value"] != sum(range(parties)):
        sys.exit("wrong answer")
    return figures


def _command(scenario: object, broker: str) -> tuple[Figures, Any]:
    program, started = Path(sysconfig.get_path("scripts"), "blindsum"), time.time()
    [result] = _outputs([program, "run", scenario, "--broker", broker, "--json"])
    figures = Figures(time.time() - started, result["cost"]["bytes"])
    if result["simulation"]["outcome"] != "correct" or result["dropped"]:
        sys.exit("wrong answer")
    return figures, result


def _outputs(*commands: list[object]) -> list[Any]:
    """Run the commands side by side, and return the JSON that each printed."""
    with ExitStack() as stack:
        running, pipe = [], subprocess.PIPE
        for command in commands:
            # Linux may share the cores out by session, and each of our own parties has one.
            process = subprocess.Popen(
                list(map(str, command)), stdout=pipe, stderr=pipe, text=True, start_new_session=True
            )
            running.append(stack.enter_context(process))
            stack.callback(process.kill)
        printed = []
        for process in running:
            out, err = process.communicate(timeout=_LONGEST_RUN)
            if process.returncode:
                sys.exit(f"{process.args} failed:\n{err}")
            printed.append(json.loads(out))
        return printed


def _free_ports(count: int) -> list[int]:
    """Take them from below the range that the parties' outgoing connections draw on."""
    ports, candidates = list[int](), iter(range(11_365, 32_768))
    while len(ports) < count:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(candidates))):
            ports.append(port)
    return ports
