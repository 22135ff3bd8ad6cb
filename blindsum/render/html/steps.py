"""Merges the roles' traces into the steps of one run, with what came to pass in each."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from blindsum.results.working import MessageName
from parties.transport.mailbox import LEAVING, PROGRESS
from parties.transport.traffic import TraceEntry
from protocol.core.parameters import briefly

_MOST_NAMED = 6
# For one role and for several, in the order in which they are told.
_VERBS = {
    "cheated": ("", "each"),
    "silent": ("stops waiting for", "stop waiting for"),
    "absent": ("goes on without", "go on without"),
    "caught": ("catches", "catch"),
    "framed": ("wrongly convicts", "wrongly convict"),
    "stopped": ("stops:", "stop:"),
}


@dataclass(frozen=True)
class Incident:
    kind: str
    text: str
    # The roles that did it, or found it out.
    by: Sequence[int] = ()


@dataclass(eq=False)
class Step:
    name: str
    # False for what passes outside the numbered rounds, such as to the curator.
    in_rounds: bool
    entries: list[TraceEntry] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    caught: set[int] = field(default_factory=set)
    # The sender and recipient of each message that a coalition used.
    used: set[tuple[int, int]] = field(default_factory=set)

    @property
    def is_notice(self) -> bool:
        return not self.in_rounds and self.name in (LEAVING, PROGRESS)

    @property
    def messages(self) -> int:
        return sum(len(entry.sending.sizes) for entry in self.entries)

    @property
    def bytes(self) -> int:
        return sum(sum(entry.sending.sizes.values()) for entry in self.entries)


# By step, kind, and the deed or the other party: the roles that did it.
_Doers = defaultdict[Step, defaultdict[tuple[str, str | int], list[int]]]


def steps_of(
    traces: Mapping[int, Sequence[TraceEntry]], names: Sequence[str], corrupt: Collection[int]
) -> list[Step]:
    """Return the steps in the order in which each began."""
    paths = _paths(traces)
    steps = sorted(
        dict.fromkeys(step for path in paths.values() for step in path),
        key=lambda step: min(entry.sending.at for entry in step.entries),
    )
    before = {b: a for a, b in pairwise(step for step in steps if not step.is_notice)}
    doers: _Doers = defaultdict(lambda: defaultdict(list))
    for me, path in paths.items():
        latest = None
        for step, entry in zip(path, traces[me], strict=True):
            for act in entry.acts:
                doers[step]["cheated", act].append(me)
            if entry.stopped:
                doers[step]["stopped", entry.stopped].append(me)
            # A role tells what it found out only when it next sends.
            found_in = (latest if step.is_notice else before.get(step)) or step
            for kind, party in entry.discoveries if me not in corrupt else ():
                framed = kind == "caught" and party not in corrupt
                doers[found_in]["framed" if framed else kind, party].append(me)
            latest = latest if step.is_notice else step
    for step, deeds in doers.items():
        step.incidents = list(_incidents(deeds, names))
        step.caught = {int(party) for kind, party in deeds if kind in ("caught", "framed")}
    return [step for step in steps if step.messages or step.incidents]


def mark_used(steps: Sequence[Step], used: Collection[MessageName]) -> dict[MessageName, int]:
    """Mark these messages in their steps, and return the number of each one's step."""
    numbers, earlier = {}, Counter[tuple[int, int, str]]()
    for number, step in enumerate(steps if used else (), 1):
        for sending in (entry.sending for entry in step.entries):
            for recipient in sending.sizes:
                link = sending.sender, recipient, step.name
                if (name := MessageName(*link, earlier[link])) in used:
                    step.used.add((sending.sender, recipient))
                    numbers[name] = number
                earlier[link] += 1
    return numbers


def _paths(traces: Mapping[int, Sequence[TraceEntry]]) -> dict[int, list[Step]]:
    """Return the step of each entry of each role."""
    steps: dict[object, Step] = {}
    paths: dict[int, list[Step]] = {}
    for me, entries in traces.items():
        paths[me], latest = [], None
        for entry in entries:
            it = entry.sending
            step = Step(it.step, bool(it.round))
            # Notices that were sent at different points of the run are different steps.
            step = steps.setdefault((it.round, it.step, step.is_notice and latest), step)
            step.entries.append(entry)
            paths[me].append(step)
            latest = latest if step.is_notice else step
    return paths


def _incidents(
    deeds: Mapping[tuple[str, str | int], list[int]], names: Sequence[str]
) -> Iterator[Incident]:
    def named(parties: Collection[int]) -> str:
        return briefly([names[party] for party in sorted(parties)], _MOST_NAMED)

    for kind, verbs in _VERBS.items():
        others: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        told = []
        for (its_kind, what), doers in deeds.items():
            if its_kind == kind and isinstance(what, int):
                others[tuple(doers)].append(what)
            elif its_kind == kind:
                told.append((tuple(doers), what))
        told += [(by, named(parties)) for by, parties in others.items()]
        for by, what in told[:_MOST_NAMED]:
            words = named(by), verbs[len(by) > 1], str(what).removesuffix(".")
            yield Incident(kind, " ".join(filter(None, words)) + ".", by)
        if len(told) > _MOST_NAMED:
            yield Incident(kind, f"And {len(told) - _MOST_NAMED:,} more of this kind.")
