"""Spreads independent jobs over the cores, in children that cannot outlive us."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from blindsum.simulator.child import Parent
from blindsum.simulator.children import Children, Died
from protocol.core.errors import Abort, InputError

T = TypeVar("T")


def on_all_cores(jobs: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
    """Start the jobs in order, and yield each one's number and result as it ends."""
    waiting, working = iter(enumerate(jobs)), {}
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with Children() as children:
        for worker, (number, job) in zip(range(usable or 1), waiting, strict=False):
            children.start(worker, _work)
            children.tell(worker, job)
            working[worker] = number
        while working:
            worker, result = children.hear(None)
            if isinstance(result, InputError):
                raise result
            if isinstance(result, Died):
                raise Abort("A worker's process died.")
            number = working.pop(worker)
            if (following := next(waiting, None)) is not None:
                working[worker] = following[0]
                children.tell(worker, following[1])
            yield number, result


def _work(parent: Parent) -> None:
    while True:
        try:
            parent.tell(parent.hear()())
        except InputError as error:
            parent.tell(error)
