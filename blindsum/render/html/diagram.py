"""Lays a run's steps out as a sequence diagram, of a size that a page can hold."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from blindsum.render.html.lanes import Lane
from blindsum.render.html.step_meanings import meaning
from blindsum.render.html.steps import Step
from parties.program.steps import RECIPE_MARK
from protocol.schemes.scheme import Scheme

# How many steps to show at the start, at the end, and for their incidents.
_ON_SCREEN, _IN_PRINT = (750, 200, 50), (20, 8, 12)


@dataclass(frozen=True)
class Fan:
    """What one lane sent in one step."""

    lane: int
    recipients: Sequence[int]
    cheated: bool
    # The recipients whose messages a coalition used.
    used: Sequence[int]

    @property
    def within(self) -> bool:
        return self.lane in self.recipients


@dataclass(frozen=True)
class Line:
    """Messages from one lane that are alike in size and in how they start."""

    sender: int
    recipients: Sequence[int]
    messages: int
    bytes: int
    glimpse: str
    used: bool


@dataclass(frozen=True)
class Band:
    """One step of the diagram."""

    number: int
    step: Step
    meaning: str
    # What a program was doing.
    context: str
    fans: Sequence[Fan]
    lines: Sequence[Line]
    caught: Sequence[int]
    # How many steps are left out just before this one. None if it is itself left out of print.
    skipped: int
    skipped_in_print: int | None


def bands_of(steps: Sequence[Step], lanes: Sequence[Lane], scheme: Scheme) -> list[Band]:
    lane_of = {role: at for at, lane in enumerate(lanes) for role in lane.roles}
    printed = _kept(steps, *_IN_PRINT)
    return [
        Band(
            at + 1,
            steps[at],
            meaning(scheme, steps[at].name, steps[at].in_rounds),
            steps[at].entries[0].sending.context.rpartition(RECIPE_MARK)[0] * steps[at].in_rounds,
            _fans(steps[at], lane_of),
            _lines(steps[at], lane_of),
            sorted({lane_of[party] for party in steps[at].caught}),
            skipped,
            printed.get(at),
        )
        for at, skipped in _kept(steps, *_ON_SCREEN).items()
    ]


def _kept(steps: Sequence[Step], first: int, last: int, eventful: int) -> dict[int, int]:
    """Return the place of each step to show, with the number left out before it."""
    places = range(len(steps))
    chosen = list(places)
    if len(steps) > first + last + eventful:
        incidents = sorted(
            (at for at in places if steps[at].incidents or steps[at].used),
            key=lambda at: not steps[at].caught,
        )
        chosen = sorted({*places[:first], *places[-last:], *incidents[:eventful]})
    return {at: at - previous - 1 for previous, at in zip([-1, *chosen], chosen, strict=False)}


def _fans(step: Step, lane_of: Mapping[int, int]) -> list[Fan]:
    reached: defaultdict[int, set[int]] = defaultdict(set)
    cheated = {lane_of[entry.sending.sender] for entry in step.entries if entry.acts}
    used = {(lane_of[sender], lane_of[to]) for sender, to in step.used}
    for entry in step.entries:
        reached[lane_of[entry.sending.sender]].update(map(lane_of.__getitem__, entry.sending.sizes))
    return [
        Fan(lane, sorted(to), lane in cheated, sorted(it for it in to if (lane, it) in used))
        for lane, to in sorted(reached.items())
        if to or lane in cheated
    ]


def _lines(step: Step, lane_of: Mapping[int, int]) -> list[Line]:
    reached: defaultdict[tuple[int, int, str, bool], list[int]] = defaultdict(list)
    for entry in step.entries:
        sender = entry.sending.sender
        for to, size in entry.sending.sizes.items():
            key = lane_of[sender], size, entry.glimpses.get(to, ""), (sender, to) in step.used
            reached[key].append(lane_of[to])
    return [
        Line(lane, sorted(set(to)), len(to), size, glimpse, used)
        for (lane, size, glimpse, used), to in sorted(reached.items(), key=lambda it: it[0][0])
    ]
