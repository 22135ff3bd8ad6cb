"""Names everything that someone saw in a run, so that it can be found again in a replay."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np

from blindsum.lab.eavesdropping import readable
from blindsum.simulator.recording_rng import Kind
from blindsum.simulator.roles import Adversary, RunRecord
from blindsum.simulator.tap import Record
from parties.transport.mailbox import Envelope
from parties.workloads.workload import Finished
from protocol.core import field
from protocol.core.field import Elements, P
from protocol.core.messages import Part

# Those who see things, beside the roles.
PUBLIC, BROKER = -1, -2


class Source(NamedTuple):
    """One input, one draw, or the stream behind one seed."""

    owner: int
    kind: Kind
    nth: int


Values = Mapping[Source, Elements]


class Place(NamedTuple):
    kind: Literal["own", "message", "size", "form", "output"]
    holder: int
    # A message's step, or the kind of a role's own draw, and how many such came before.
    step: str = ""
    nth: int = 0
    sender: int = 0
    part: int = 0


Sights = dict[Place, Part]


def sights_of(run_record: RunRecord, corrupt: Collection[int], watched: Collection[int]) -> Sights:
    """Return what the watched saw, and the public release. For the broker, look beneath the seals."""
    sights: Sights = {}
    for me, report in run_record.reports.items():
        if me in watched:
            sights |= {Place("own", me, *name): value for name, value in report.journal.items()}
    # What a corrupt role sent follows from what it saw.
    honest = [report for me, report in run_record.reports.items() if me not in corrupt]
    records = [record for report in honest for record in report.sent]
    theirs = [record for record in records if record.recipient in watched]
    sights |= _messages(records if BROKER in watched else theirs) | _forms(theirs, run_record)
    if BROKER in watched:
        for nth, record in _numbered(records):
            place = Place("size", BROKER, record.step, nth, record.sender, record.recipient)
            envelope = Envelope(record.round, record.step, record.context, record.message)
            sights[place] = field.element(len(envelope.packed()))
    released = [report.outcome for report in honest if _is_release(report.outcome)]
    outcomes = {me: report.outcome for me, report in run_record.reports.items()}
    if run_record.session.contributors and not released:
        # The whole committee may be corrupt, and contributors get no release.
        released = list(filter(_is_release, outcomes.values()))
    for holder, outcome in (outcomes | {PUBLIC: next(iter(released), None)}).items():
        if holder in watched or holder == PUBLIC:
            sights |= {Place("output", holder, part=k): it for k, it in enumerate(_leaves(outcome))}
    return sights


def pooled_view(run_record: RunRecord, adversary: Adversary) -> Sights:
    """Return the coalition's inputs, its randomness, what reached it, and what it made of that."""
    theirs = holders(adversary)
    view = {
        place: value
        for place, value in sights_of(run_record, adversary.corrupt, theirs).items()
        if place.holder in theirs
    }
    for sender, report in run_record.reports.items():
        if sender not in adversary.corrupt:
            view = _messages(readable(sender, report.published)) | view
    return view


def holders(adversary: Adversary) -> set[int]:
    return {*adversary.corrupt, PUBLIC, *[BROKER] * adversary.broker}


def truth_of(run_record: RunRecord) -> dict[Source, Elements]:
    """Return every role's inputs and draws, but for seeds. This is for the judge alone."""
    return {
        Source(me, *name): value
        for me, report in run_record.reports.items()
        for name, value in report.journal.items()
        if not isinstance(value, bytes)
    }


def _is_release(outcome: object) -> bool:
    return isinstance(outcome, Finished) and outcome.release is not None


def _messages(records: Iterable[Record]) -> Sights:
    return {
        Place("message", record.recipient, record.step, nth, record.sender, k): part
        for nth, record in _numbered(records)
        for k, part in enumerate(record.message)
    }


def _forms(records: Iterable[Record], run_record: RunRecord) -> Sights:
    """Return all that each link showed besides its values, with any reason given for leaving."""
    links: defaultdict[tuple[int, int], list[object]] = defaultdict(list)
    for it in records:
        if it.sender != it.recipient:
            shapes = [len(part) if isinstance(part, bytes) else part.shape for part in it.message]
            links[it.sender, it.recipient].append((it.round, it.step, it.context, shapes))
    return {
        Place("form", to, sender=by): ascii((form, str(run_record.reports[by].abort))).encode()
        for (by, to), form in links.items()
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
    if isinstance(value, Finished):
        yield from _leaves(value.value)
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
