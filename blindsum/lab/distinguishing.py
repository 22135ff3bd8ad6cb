"""The attack on what is not linear: tell two inputs with the same output apart by the view alone.

A rule is learnt from runs on each input, and scored on further runs. Three kinds are tried:

- One row is usually larger under one input. This finds masks that are too small or lopsided.
- One row, or its remainder, favours certain values under one input. This finds bare hashes, messages
  whose shape depends on an input, and masks that sometimes vanish.
- Under one input the views lie in a flat that those under the other miss. This finds shares that
  are tied together, like those of a product that was never shared afresh, and pads used twice.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from blindsum.lab.echelon import Echelon, Form
from blindsum.lab.layout import Flags, ViewLayout
from protocol.core import field
from protocol.core.field import Elements, Integers

# The odds that guessing passes for a leak.
_FALSE_ALARM = 1e-5
# A rule bets each of these shares of a purse on its guesses. If it only guesses, the odds that the
# purse ever grows k-fold are at most 1 / k (Ville's inequality), however long it goes on.
_STAKES = np.array([0.25, 0.6, 0.95])
_RUINED, _PROMISING = 0.1, 3
_WIDEST_FLAT, _MOST_COUNTED = 300, 2000

# Given a view, says 1 for the true inputs, -1 for the others, or 0 if it cannot tell.
Rule = Callable[[Elements], int]
Feature = Callable[[Elements], Integers]

SIZES: Sequence[Feature] = (field.decode, lambda x: np.abs(field.decode(x)))
REMAINDERS: Sequence[Feature] = (
    lambda x: field.decode(x) % 2,
    # The prime is odd, so a value past half of it has the other parity when it is read as negative.
    lambda x: x.astype(np.int64) % 2,
    lambda x: field.decode(x) % 3,
    lambda x: field.decode(x) % 5,
)


@dataclass(frozen=True)
class Distinction:
    # The row that gives it away, or None if it is a relation among several.
    row: int | None
    right: int
    tries: int
    # What the rule says of the real view.
    guess: int


def rules_from(
    layout: ViewLayout, seen: Flags, lessons: Sequence[Elements]
) -> Iterator[tuple[int | None, Rule]]:
    """`lessons` holds a matrix of views for each of the two inputs, a row for each run."""
    varying = seen & (np.vstack(lessons) != lessons[0][0]).any(axis=0)
    numbers = varying & ~layout.opaque
    if varying.any():
        yield from by_value(np.flatnonzero(varying), lessons)
    if numbers.any():
        yield from (_by_size(np.flatnonzero(numbers), lessons, it) for it in SIZES)
        for remainder in REMAINDERS:
            yield from by_value(np.flatnonzero(numbers), lessons, remainder)
        yield from _by_shared_pad(np.flatnonzero(numbers), lessons[0])
    # A long vector has too many rows to learn a flat from, but its first place may show the flaw.
    for rows in (numbers, numbers & (layout.index == 0)):
        if 0 < rows.sum() <= _WIDEST_FLAT:
            yield None, _by_flat(rows, lessons[0])


def distinguish(
    rules: Sequence[tuple[int | None, Rule]],
    further: Iterable[tuple[int, Elements]],
    real: Elements,
    patience: int,
) -> Distinction | None:
    """Score the rules on views, each with its side, which a fair coin picked.

    After `patience` views, only a rule that has done well so far goes on.
    """
    purses = {at: np.ones(_STAKES.size) for at in range(len(rules))}
    scores: list[Counter[int]] = [Counter() for _ in rules]
    for run, (side, view) in enumerate(further if rules else ()):
        for at, purse in list(purses.items()):
            row, rule = rules[at]
            scores[at][score := side * rule(view)] += 1
            purse *= 1 + score * _STAKES
            if purse.mean() * _FALSE_ALARM > len(rules):
                return Distinction(row, scores[at][1], scores[at][1] + scores[at][-1], rule(real))
            if purse.mean() < (_RUINED if run < patience else _PROMISING):
                del purses[at]
        if not purses:
            break
    return None


def by_value(
    rows: Integers, lessons: Sequence[Elements], feature: Feature = field.decode
) -> Iterator[tuple[int, Rule]]:
    """Yield a rule for the row whose values differ most in frequency, if any do beyond chance."""
    best, leads, most = 0, Counter[int](), 0
    sides = [feature(views[:, rows[:_MOST_COUNTED]]).T.tolist() for views in lessons]
    for row, ours, theirs in zip(rows.tolist(), *sides, strict=False):
        lead = Counter(ours)
        lead.subtract(theirs)
        if (gap := sum(it**2 for it in lead.values()) - len(ours) - len(theirs)) > most:
            best, leads, most = row, lead, gap
    if most:
        yield best, lambda view: int(np.sign(leads[int(feature(view[best : best + 1])[0])]))


def _by_size(rows: Integers, lessons: Sequence[Elements], size: Feature) -> tuple[int, Rule]:
    """Split at the value where the two sides' shares of smaller values differ most."""
    both = np.vstack([size(views[:, rows]) for views in lessons])
    order = np.argsort(both, axis=0)
    ranked = np.take_along_axis(both, order, axis=0)
    leads = np.cumsum(np.where(order < len(lessons[0]), 1, -1), axis=0)[:-1]
    leads *= ranked[:-1] != ranked[1:]
    at, best = np.unravel_index(np.argmax(np.abs(leads)), leads.shape)
    row, below = int(rows[best]), int(np.sign(leads[at, best]))
    split = (int(ranked[at, best]) + int(ranked[at + 1, best])) // 2
    return row, lambda view: below if size(view[row : row + 1])[0] <= split else -below


def _by_shared_pad(rows: Integers, views: Elements) -> Iterator[tuple[None, Rule]]:
    """Two rows whose bits always flip together are under one pad, which XOR takes off."""
    firsts: dict[bytes, int] = {}
    flips = (views[:, rows] ^ views[0, rows]).T
    twins = [firsts.setdefault(it.tobytes(), row) for row, it in zip(rows, flips, strict=True)]
    if len(firsts) < rows.size:
        bare = views[0, rows] ^ views[0, twins]
        yield None, lambda view: 1 if (view[rows] ^ view[twins] == bare).all() else -1


def _by_flat(rows: Flags, views: Elements) -> Rule:
    def direction(view: Elements) -> Form:
        return {at: x for at, x in enumerate(field.sub(view[rows], views[0][rows]).tolist()) if x}

    flat = Echelon(map(direction, views))
    return lambda view: -1 if flat.remainder(direction(view)) else 1
