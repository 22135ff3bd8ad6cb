"""The attack on what is not linear: tell two inputs with the same output apart by the view alone.

A rule is learnt from runs on each input, and scored on further runs. Two kinds are tried:

- One row is usually larger under one input. This finds masks that are too small, and bare hashes.
- Under one input the views lie in a flat that those under the other miss. This finds shares that
  are tied together, like those of a product that was never shared afresh.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from blindsum.lab.echelon import Echelon, Form
from blindsum.lab.layout import Flags, ViewLayout
from protocol.core import field
from protocol.core.field import Elements

# Runs under each input that only score the rules, and the fewest and most that teach them.
SCORING_RUNS, FEWEST_LESSONS, MOST_LESSONS = 15, 8, 60
# The odds that guessing passes for a leak.
_FALSE_ALARM = 1e-5
_WIDEST_FLAT = 300

# Given a view, says 0 or 1.
Rule = Callable[[Elements], int]


@dataclass(frozen=True)
class Distinction:
    # The row that gives it away, or None if it is a relation among several.
    row: int | None
    right: int
    tries: int
    # Which input the real view points to.
    guess: int


def distinguish(
    layout: ViewLayout, seen: Flags, samples: Sequence[Elements], real: Elements
) -> Distinction | None:
    """`samples` holds a matrix of views for each of the two inputs, a row for each run."""
    lessons = [views[SCORING_RUNS:] for views in samples]
    varying = seen & (np.vstack(lessons) != lessons[0][0]).any(axis=0)
    rules = list(_rules(layout, varying, lessons))
    for row, rule in rules:
        right = sum(rule(view) == side for side in (0, 1) for view in samples[side][:SCORING_RUNS])
        tries = 2 * SCORING_RUNS
        luck = sum(math.comb(tries, k) for k in range(right, tries + 1)) / 2**tries
        if luck * len(rules) < _FALSE_ALARM:
            return Distinction(row, right, tries, rule(real))
    return None


def _rules(
    layout: ViewLayout, varying: Flags, lessons: Sequence[Elements]
) -> Iterator[tuple[int | None, Rule]]:
    numbers = varying & ~layout.opaque
    for rows in (numbers, varying & layout.opaque):
        if rows.any():
            yield _by_size(np.flatnonzero(rows), lessons)
    # A long vector has too many rows to learn a flat from, but its first place may show the flaw.
    for rows in (numbers, numbers & (layout.index == 0)):
        if 0 < rows.sum() <= _WIDEST_FLAT:
            yield None, _by_flat(rows, lessons[0])


def _by_size(rows: np.ndarray, lessons: Sequence[Elements]) -> tuple[int, Rule]:
    first, second = (field.decode(views[:, rows]) for views in lessons)
    lead = sum(np.sign(second - view).sum(axis=0) for view in first)
    best = int(np.argmax(np.abs(lead)))
    middle = sum(int(np.sort(side[:, best])[len(side) // 2]) for side in (first, second))
    row, rising = int(rows[best]), bool(np.asarray(lead)[best] > 0)
    return row, lambda view: int((2 * int(field.decode(view[row : row + 1])[0]) > middle) == rising)


def _by_flat(rows: Flags, views: Elements) -> Rule:
    def direction(view: Elements) -> Form:
        return {at: x for at, x in enumerate(field.sub(view[rows], views[0][rows]).tolist()) if x}

    flat = Echelon(map(direction, views))
    return lambda view: int(bool(flat.remainder(direction(view))))
