"""Gathers views under two inputs with the same output, for the attack that tells them apart."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from blindsum.lab.distinguishing import (
    REMAINDERS,
    SIZES,
    Distinction,
    by_value,
    distinguish,
    rules_from,
)
from blindsum.lab.layout import Flags, ViewLayout
from blindsum.lab.replay import Replay
from blindsum.lab.trusted_party import TrustedParty
from blindsum.lab.views import Place, Sights, Values
from protocol.core.field import Elements
from protocol.core.randomness import Randomness

FEWEST_LESSONS, MOST_LESSONS = 8, 60
_MOST_SCREENED, _GLANCES = 12, 3
# Further runs for every rule, and the most for one that does well.
_PATIENCE, _MOST_SCORED = 30, 300
_RARE_PATIENCE, _MOST_RARE_SCORED = 400, 2500


@dataclass(frozen=True)
class Comparison:
    runs: int
    # The true inputs, and the others.
    candidates: tuple[Values, Values]
    found: Distinction | None
    # What gives it away, unless that is a relation among several values.
    clue: Place | None
    clue_is_seed: bool = False


class Comparer:
    def __init__(
        self,
        replay: Replay,
        view: Sights,
        corrupt: Collection[int],
        judge: TrustedParty,
        lessons: int,
    ) -> None:
        self._replay, self._judge, self._runs = replay, judge, lessons
        traces = [replay.run(judge.inputs, ("true", k)) for k in range(lessons)]
        # A place that this run left empty may be filled in another.
        places = {place: part for trace in traces for place, part in trace.sights.items()}
        self._layout = ViewLayout(places, {place for trace in traces for place in trace.seeds})
        self._real, self._seen = self._layout.read(view)
        self._seen |= self._layout.flags(
            [it for it in places if it.kind in ("message", "form") and it.holder in corrupt]
        )
        self._ours = np.stack([self._layout.read(trace.sights)[0] for trace in traces])

    def compare(self) -> Comparison | None:
        """Return None if there are no other inputs to compare with."""
        if (other := self._most_promising()) is None:
            return None
        theirs = self._views(other, [("other", k) for k in range(len(self._ours))])
        rules = list(rules_from(self._layout, self._seen, [self._ours, theirs]))
        further = self._further(other, _MOST_SCORED)
        return self._judged(other, distinguish(rules, further, self._real, _PATIENCE))

    def compare_odd_runs(
        self, places: Collection[Place], salts: Sequence[object]
    ) -> Comparison | None:
        """Learn from draws that are known to make these places odd, and wait for more like them."""
        rows = self._seen & self._layout.flags([it for it in places if it in self._layout.rows])
        ours = self._views(self._judge.inputs, salts)
        for other in islice(self._judge.candidates(), _MOST_SCREENED):
            theirs = self._views(other, salts)
            # A value that recurs under other draws may be met again.
            rules = list(by_value(np.flatnonzero(rows), [ours, theirs]))
            if rules and self._judge.answers_alike(other):
                further = self._further(other, _MOST_RARE_SCORED)
                return self._judged(other, distinguish(rules, further, self._real, _RARE_PATIENCE))
        return None

    def _most_promising(self) -> Values | None:
        """Best are inputs under which some row keeps leaving all that it did under the true ones."""
        candidates = list(self._judge.candidates())
        # A replay that stops early is far cheaper than asking for the answer.
        short = self._replay.last_round is not None
        alike = (it for it in candidates if short or self._judge.answers_alike(it))
        screened = []
        for other in islice(alike, _MOST_SCREENED):
            strange = self._seen
            for k in range(_GLANCES):
                if strange.any():
                    strange = strange & self._strange(self._views(other, [("glance", k)])[0])
            if strange.any() and self._judge.answers_alike(other):
                return other
            screened += [] if strange.any() else [other]
        # Failing that, take the first that push the inputs to their ends.
        return next(iter(screened[1:] or screened), None)

    def _strange(self, view: Elements) -> Flags:
        strange = (self._ours == self._ours[0]).all(axis=0) & (view != self._ours[0])
        for size in SIZES:
            usual, now = size(self._ours), size(view)
            strange |= (now < usual.min(axis=0)) | (now > usual.max(axis=0))
        for remainder in REMAINDERS:
            strange |= (remainder(self._ours) != remainder(view)).all(axis=0)
        # Where few values ever occur, a new one is strange too.
        few = 2 * (np.diff(np.sort(self._ours, axis=0), axis=0) != 0).sum(axis=0) < len(self._ours)
        return np.asarray(strange | few & (self._ours != view).all(axis=0))

    def _views(self, inputs: Values, salts: Sequence[object]) -> Elements:
        self._runs += len(salts)
        return np.stack([self._layout.read(self._replay.run(inputs, it).sights)[0] for it in salts])

    def _further(self, other: Values, most: int) -> Iterator[tuple[int, Elements]]:
        for k, heads in enumerate(Randomness.repeatable("sides").below(2, most).tolist()):
            inputs = self._judge.inputs if heads else other
            yield 2 * heads - 1, self._views(inputs, [("further", k)])[0]

    def _judged(self, other: Values, found: Distinction | None) -> Comparison:
        if found and not self._judge.surely_answers_alike(other, found.tries):
            found = None
        clue = None if found is None or found.row is None else self._layout.place(found.row)
        is_seed = clue in self._layout.seeds
        return Comparison(self._runs, (self._judge.inputs, other), found, clue, is_seed)
