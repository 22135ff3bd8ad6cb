"""The `party` command in a process of its own, which kills itself or the broker at an exact step."""

import asyncio
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from commands import command
from parties.transport.rounds import Rounds
from release.modes import joint
from servers import PATIENCE

# Importing these would take each process longer than its study does.
_PRELOADED = [
    *(
        "pytest",
        "psutil",
        "duckdb",
        "charset_normalizer",
        "encodings.idna",
        "numpy.ma",
        "rich.table",
    ),
    *("blindsum.cli", "blindsum.commands.main", "blindsum.simulator.brokers"),
    *("blindsum.deployment.roles", "blindsum.deployment.access"),
    *("blindsum.render.text.role", "blindsum.render.export.spreadsheet"),
]


@dataclass(frozen=True)
class Kill:
    # How many messages of the rounds go out whole first, and how many peers get the next.
    after: int
    reached: int = 0
    # The process to kill, if not our own.
    pid: int | None = None


def play_all(arguments, kills):
    """Return what each party printed and the steps that it sent, or None for one that died."""
    context, pipes, processes, ended = multiprocessing.get_context("forkserver"), {}, [], {}
    context.set_forkserver_preload(_PRELOADED)
    try:
        for name, words in arguments.items():
            pipes[name], theirs = context.Pipe(duplex=False)
            process = context.Process(target=_play, args=(words, kills.get(name), theirs))
            process.start()
            processes.append(process)
            theirs.close()
        for name, pipe in pipes.items():
            assert pipe.poll(2 * PATIENCE), f"{name} waits for ever"
            ended[name] = None
            with suppress(EOFError):
                ended[name] = pipe.recv()
        return ended
    finally:
        for process in processes:
            process.kill()
        for pipe in pipes.values():
            pipe.close()


def _play(words, kill, pipe):
    send, steps = Rounds.send, []

    def send_or_kill(net, round, step, outgoing):
        if round and kill and len(steps) == kill.after:
            peers = [peer for peer in outgoing if peer != net.me]
            send(net, round, step, {peer: outgoing[peer] for peer in peers[: kill.reached]})
            # This blocks the party, so that it does nothing more before the blow.
            with ThreadPoolExecutor() as pool:
                pool.submit(asyncio.run, net._wire.flush(peers, PATIENCE)).result()
            os.kill(kill.pid or os.getpid(), signal.SIGKILL)
        steps.extend([step] if round else [])
        send(net, round, step, outgoing)

    Rounds.send = send_or_kill
    # Each digit of the noise's odds is one more product, just like the one before.
    joint.precision_for = lambda *_: 3
    pipe.send((command(*words), steps))
