"""Lays a run's steps out as a sequence diagram, of a size that a page can hold."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from blindsum.render.html.lanes import Lane
from blindsum.render.html.step_meanings import meaning
from blindsum.render.html.steps import Step
from parties.program.steps import RECIPE_MARK
from protocol.core.parameters import listed
from protocol.schemes.scheme import Scheme

# How many steps to show at the start, at the end, and for their incidents.
_ON_SCREEN, _IN_PRINT = (750, 200, 50), (20, 8, 12)


@dataclass(frozen=True)
class Fan:
    """What one lane sent in one step."""

    lane: int
    recipients: Sequence[int]
    cheated: bool

    @property
    def within(self) -> bool:
        return self.lane in self.recipients


@dataclass(frozen=True)
class Line:
    sender: str
    recipients: str
    messages: int
    bytes: int
    glimpse: str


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
            _lines(steps[at], lanes, lane_of),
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
            (at for at in places if steps[at].incidents), key=lambda at: not steps[at].caught
        )
        chosen = sorted({*places[:first], *places[-last:], *incidents[:eventful]})
    return {at: at - previous - 1 for previous, at in zip([-1, *chosen], chosen, strict=False)}


def _fans(step: Step, lane_of: Mapping[int, int]) -> list[Fan]:
    reached: defaultdict[int, set[int]] = defaultdict(set)
    cheated = {lane_of[entry.sending.sender] for entry in step.entries if entry.acts}
    for entry in step.entries:
        reached[lane_of[entry.sending.sender]].update(map(lane_of.__getitem__, entry.sending.sizes))
    return [
        Fan(lane, sorted(to), lane in cheated)
        for lane, to in sorted(reached.items())
        if to or lane in cheated
    ]


def _lines(step: Step, lanes: Sequence[Lane], lane_of: Mapping[int, int]) -> list[Line]:
    """One line for the messages of a lane that start alike."""
    reached: defaultdict[tuple[int, str], set[int]] = defaultdict(set)
    messages, sizes = Counter[tuple[int, str]](), Counter[tuple[int, str]]()
    for entry in step.entries:
        for recipient, size in entry.sending.sizes.items():
            key = lane_of[entry.sending.sender], entry.glimpses.get(recipient, "")
            reached[key].add(lane_of[recipient])
            messages[key] += 1
            sizes[key] += size
    return [
        Line(
            lanes[key[0]].name,
            listed(lanes[lane].name for lane in sorted(reached[key])),
            *(messages[key], sizes[key], key[1]),
        )
        for key in sorted(reached, key=lambda key: key[0])
    ]
