"""Draws rows that have given two-way marginals, one column at a time.

Given the columns so far, a column's odds are its own shares times one factor for each of them.
Iterative proportional fitting finds the factors, so the rows have no more structure than the
marginals call for (maximum entropy). If the marginals are a tree's, the rows are that tree's.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from protocol.core.randomness import Randomness
from release.noise.distribution import Floats
from release.statistics.synthesis.denoising import Pairs, strength
from release.statistics.synthesis.reproducible import total

# The position of each row's label: in one column, or row by column.
Codes = NDArray[np.int16]

_SWEEPS = 6
# The factors are fitted to one batch of rows. These bound its time and its memory.
_WORK, _ODDS = 60_000_000, 3_000_000
# Noisy marginals contradict one another, so a cell of under so many deviations is fitted loosely.
_SLACK = 0.3
# Rows are put in order of so many columns, and each label is spread evenly along them.
_SORTED_BY = 4


def drawn_rows(
    shares: Sequence[Floats], pairs: Pairs, deviation: float, count: int, rng: Randomness
) -> Codes:
    """`deviation` is that of the noise on a share."""
    sizes = list(map(len, shares))
    size = min(_WORK // (sum(sizes) * len(sizes) // 2), _ODDS // max(sizes))
    rows = np.zeros((count, len(sizes)), np.int16, order="F")
    batches = np.array_split(rows, -(-count // size))
    for column, earlier in _in_order(shares, pairs):
        targets = {other: pairs[column, other] for other in earlier}
        factors = _fitted(shares[column], targets, batches[0], deviation)
        for batch in batches:
            odds = np.tile(shares[column][:, None], len(batch))
            for other, factor in factors.items():
                _rescale(odds, factor, batch[:, other])
            chance = (rng.words(len(batch)) >> np.uint64(1)).astype(np.int64)
            keys = np.vstack([chance, batch.T[earlier[:_SORTED_BY][::-1]]])
            batch[:, column] = _spread(odds, np.lexsort(keys), rng)
    return rows[np.argsort(rng.words(count), kind="stable")]


def _in_order(shares: Sequence[Floats], pairs: Pairs) -> list[tuple[int, list[int]]]:
    """Follow the tree. Give each column with those before it, the most closely tied first."""
    ties = np.zeros((len(shares), len(shares)))
    for (a, b), table in pairs.items():
        ties[a, b] = strength(table, shares[a], shares[b])
    done = [int(total(ties, 1).argmax())]
    while rest := [it for it in range(len(shares)) if it not in done]:
        done.append(max(rest, key=lambda it: ties[it, done].max()))
    return [
        (column, [done[it] for it in np.argsort(-ties[column, done[:at]], kind="stable")])
        for at, column in enumerate(done)
    ]


def _fitted(
    shares: Floats, targets: Mapping[int, Floats], rows: Codes, deviation: float
) -> dict[int, Floats]:
    odds = np.tile(shares[:, None], len(rows))
    factors = {other: np.ones(target.shape) for other, target in targets.items()}
    # The closest tie goes first, and later has the last word.
    for step, other in enumerate([*targets, *list(targets)[::-1] * (_SWEEPS - 1)]):
        target, given = targets[other], rows[:, other].astype(np.intp)
        # bincount adds up its weights in order.
        found = np.array([np.bincount(given, it, target.shape[1]) for it in odds], float)
        slack = 1e-3 + (_SLACK * deviation * len(rows) if step else 0)
        change = (target / total(target, 0) * total(found, 0) + slack) / (found + slack)
        factors[other] *= change
        _rescale(odds, change, given)
    return factors


def _rescale(odds: Floats, factor: Floats, given: Codes | NDArray[np.intp]) -> None:
    sums = np.zeros(len(given))
    for own, its in zip(odds, factor, strict=True):
        own *= its.take(given)
        sums += own
    odds /= sums


def _spread(odds: Floats, order: NDArray[np.intp], rng: Randomness) -> Codes:
    """Systematic sampling, label by label, of the rows that are left. It errs less than dice do."""
    labels = np.full(len(order), len(odds) - 1, np.int16)
    left = np.cumsum(odds[::-1], axis=0)[::-1] + 1e-100
    for label, start in enumerate(rng.below(2**30, len(odds) - 1) / 2**30):
        running = np.floor(np.cumsum(odds[label, order] / left[label, order]) + start)
        taken = np.diff(running, prepend=0) > 0
        labels[order[taken]], order = label, order[~taken]
    return labels
