"""Names everything that someone saw in a run, so that it can be found again in a replay."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np

from blindsum.attacks.strategy import Plot
from blindsum.lab.eavesdropping import readable
from blindsum.program.running import Finished
from blindsum.simulator.roles import Performance
from blindsum.simulator.tap import Record
from parties.party import Released
from protocol import field
from protocol.field import P
from protocol.messages import Part, pack

# Those who see things, beside the roles.
PUBLIC, BROKER = -1, -2


class Place(NamedTuple):
    kind: Literal["own", "message", "size", "amount", "output"]
    holder: int
    # A message's step, or the kind of a role's own draw, and how many such came before.
    step: str = ""
    nth: int = 0
    sender: int = 0
    part: int = 0


Sights = dict[Place, Part]


def all_sights(performance: Performance, corrupt: Collection[int], sizes: bool) -> Sights:
    """Return what each role saw. This is the simulator's knowledge, and no attacker's."""
    sights: Sights = {}
    for me, report in performance.reports.items():
        sights |= {Place("own", me, *name): value for name, value in report.journal.items()}
    # What a corrupt role sent follows from what it saw.
    honest = [report for me, report in performance.reports.items() if me not in corrupt]
    records = [record for report in honest for record in report.sent]
    sights |= _messages(records)
    if sizes:
        for place, record in _placed(records):
            size = field.element(len(pack(*record.message)))
            sights[place._replace(kind="size", holder=BROKER, part=record.recipient)] = size
    released = [report.outcome for report in honest if isinstance(report.outcome, Released)]
    outcomes = {me: report.outcome for me, report in performance.reports.items()}
    for holder, outcome in (outcomes | {PUBLIC: next(iter(released), None)}).items():
        sights |= {Place("output", holder, part=k): it for k, it in enumerate(_leaves(outcome))}
    return sights


def pooled_view(performance: Performance, plot: Plot) -> Sights:
    """Return the coalition's inputs, its randomness, what reached it, and what it made of that."""
    view = {
        place: value
        for place, value in all_sights(performance, plot.corrupt, plot.broker).items()
        if place.holder in holders(plot)
    }
    for sender, report in performance.reports.items():
        if sender not in plot.corrupt:
            view = _messages(readable(sender, report.published)) | view
    return view


def holders(plot: Plot) -> set[int]:
    return {*plot.corrupt, PUBLIC, *[BROKER] * plot.broker}


def _messages(records: Iterable[Record]) -> Sights:
    return {
        place._replace(part=k): part
        for place, record in _placed(records)
        for k, part in enumerate(record.message)
    }


def _placed(records: Iterable[Record]) -> Iterator[tuple[Place, Record]]:
    earlier: Counter[Place] = Counter()
    for record in records:
        if record.sender != record.recipient:
            first = Place("message", record.recipient, record.step, 0, record.sender)
            yield first._replace(nth=earlier[first]), record
            earlier[first] += 1


def _leaves(value: object) -> Iterator[Part]:
    """Take an outcome apart into arrays of integers, and bytes for all that is not one."""
    if isinstance(value, Released):
        yield field.encode(value.totals)
    elif isinstance(value, Finished):
        yield from _leaves(value.output.load())
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biu":
        yield field.encode(value)
    elif isinstance(value, Integral):
        yield field.element(int(value) % P)
    elif isinstance(value, np.ndarray):
        yield from _leaves(value.tolist())
    elif isinstance(value, Mapping):
        yield from _leaves(list(value.items()))
    elif isinstance(value, Sequence) and not isinstance(value, str | bytes):
        for item in value:
            yield from _leaves(item)
    elif value is not None:
        yield ascii(value).encode()
