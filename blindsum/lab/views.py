"""Names everything that someone saw in a run, so that it can be found again in a replay."""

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
        for nth, record in _numbered(records):
            place = Place("size", BROKER, record.step, nth, record.sender, record.recipient)
            sights[place] = field.element(len(pack(*record.message)))
    released = [report.outcome for report in honest if isinstance(report.outcome, Released)]
    outcomes = {me: report.outcome for me, report in performance.reports.items()}
    if performance.session.contributors and not released:
        # The whole committee may be corrupt, and contributors get no release.
        released = [it for it in outcomes.values() if isinstance(it, Released)]
    for holder, outcome in (outcomes | {PUBLIC: next(iter(released), None)}).items():
        sights |= {Place("output", holder, part=k): it for k, it in enumerate(_leaves(outcome))}
    return sights


def pooled_view(performance: Performance, plot: Plot) -> Sights:
    """Return the coalition's inputs, its randomness, what reached it, and what it made of that."""
    theirs = holders(plot)
    view = {
        place: value
        for place, value in all_sights(performance, plot.corrupt, plot.broker).items()
        if place.holder in theirs
    }
    for sender, report in performance.reports.items():
        if sender not in plot.corrupt:
            view = _messages(readable(sender, report.published)) | view
    return view


def holders(plot: Plot) -> set[int]:
    return {*plot.corrupt, PUBLIC, *[BROKER] * plot.broker}


def _messages(records: Iterable[Record]) -> Sights:
    return {
        Place("message", record.recipient, record.step, nth, record.sender, k): part
        for nth, record in _numbered(records)
        for k, part in enumerate(record.message)
    }


def _numbered(records: Iterable[Record]) -> Iterator[tuple[int, Record]]:
    """Yield each message with how many came before it at the same step, on the same link."""
    earlier: dict[tuple[int, int, str], int] = {}
    for record in records:
        if record.sender != record.recipient:
            link = record.sender, record.recipient, record.step
            yield (nth := earlier.get(link, 0)), record
            earlier[link] = nth + 1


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
