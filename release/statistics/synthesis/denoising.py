"""Estimates the true two-way marginals from noisy ones, by empirical Bayes. All are shares of 1.

A marginal is taken to be a simpler guess plus a departure, whose size is judged from the released
cells. Each cell then moves from the guess towards its released value as far as the departure
outweighs the noise. The guess is what a tree of the strongest pairs implies. So where the noise is
large the result is that tree, and where it is small it is the measurement.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from release.noise.distribution import Floats
from release.statistics.synthesis.reproducible import exp, product, total
from release.statistics.synthesis.scatter import Scatter

# By the positions of two columns, in either order.
Pairs = dict[tuple[int, int], Floats]

# The variances that a departure may have, over the guess's own sum of squares. All are as likely.
_DEPARTURES = np.append(0, np.ldexp(1.0, np.arange(-14, 4)))
_TINY = 1e-12
# Two columns are clearly tied if the posterior chance of no departure is under this.
_UNLIKELY = 1e-3


@dataclass(frozen=True)
class Shares:
    """The share of the rows that have each label of one column, and the variance of its error."""

    values: Floats
    variances: Floats


class _Departure(NamedTuple):
    # In each cell: its posterior mean, and the variance that its prior is judged to have.
    expected: Floats
    variance: Floats
    chance_of_none: float


def both_ways(pairs: Mapping[tuple[int, int], Floats]) -> Pairs:
    return {**pairs, **{(b, a): table.T for (a, b), table in pairs.items()}}


def one_way(noisy: Pairs, columns: int, noise: Scatter) -> list[Shares]:
    """Pool all the marginals that have a column, by generalised least squares.

    A cell that can hold few rows is mostly noise, and so gets little weight.
    """
    shares = []
    for a in range(columns):
        tables = [noisy[a, b] for b in range(columns) if b != a]
        variances = [np.full(len(it), it.shape[1] * noise.variance) for it in tables]
        shares.append(_pooled([total(it, 1) for it in tables], variances))
    for _ in range(2):
        known = list(map(_positive, shares))
        found: list[list[tuple[Floats, Floats]]] = [[] for _ in known]
        for (a, b), table in noisy.items():
            guess = np.outer(known[a], known[b])
            # A label that seems to have no rows may have as many as the noise hides.
            raised = np.maximum(np.sqrt(noise.variance) / 3 / known[a], 1)[:, None]
            real = _departure(table - guess, guess, guess, noise).variance * raised
            gaps, variance = noise.as_normal(table - guess, real)
            weights = known[b] / (variance + real)
            weights /= total(weights * known[b], 1)[:, None]
            errors = variance * np.square(weights) + real * np.square(weights - 1)
            found[a].append((total(weights * (guess + gaps), 1), total(errors, 1)))
        shares = [_pooled(*zip(*its, strict=True)) for its in found]
    return shares


def settled(shares: Shares, labels: int) -> Floats:
    """Return the shares of the first so many labels, drawn towards even ones as far as they are unsure."""
    even, variances = np.full(labels, 1 / labels), shares.variances[:labels]
    departure = _departure(shares.values[:labels] - even, even, even, Scatter(variances))
    return _positive(Shares(even + departure.expected, variances))


def two_way(
    noisy: Pairs, shares: Sequence[Floats], noise: Scatter
) -> tuple[Pairs, list[tuple[int, int]]]:
    """Return every marginal, and the pairs in which the noise does not hide a dependence."""
    alone = {(a, b): np.outer(shares[a], shares[b]) for a, b in noisy if a < b}
    shrunk = both_ways({at: _shrunk(noisy[at], it, noise) for at, it in alone.items()})
    strengths = {(a, b): strength(shrunk[a, b], shares[a], shares[b]) for a, b in alone}

    # Prim's algorithm. A column that joins the tree depends on the others only through its parent.
    inside, implied, fitted = [0], Pairs(), dict(shrunk)
    while outside := [it for it in range(len(shares)) if it not in inside]:
        edges = ((a, b) for a in inside for b in outside)
        parent, child = max(edges, key=lambda it: strengths[min(it), max(it)])
        given = shrunk[parent, child] / total(shrunk[parent, child], 1)[:, None]
        implied |= both_ways({(parent, child): shrunk[parent, child]})
        for other in (it for it in inside if it != parent):
            guess = product(implied[other, parent], given) + _TINY
            implied |= both_ways({(other, child): guess})
            fitted |= both_ways({(other, child): _shrunk(noisy[other, child], guess, noise)})
        inside.append(child)
    chances = {
        at: _departure(noisy[at] - it, it, it, noise).chance_of_none for at, it in alone.items()
    }
    return fitted, [at for at, it in chances.items() if it < _UNLIKELY]


def strength(table: Floats, down: Floats, across: Floats) -> float:
    """Return how far two columns are from independent."""
    return float(total(np.abs(table - np.outer(down, across))))


def _pooled(estimates: Sequence[Floats], variances: Sequence[Floats]) -> Shares:
    precisions = 1 / np.array(variances)
    variance = 1 / total(precisions, 0)
    return Shares(total(np.array(estimates) * precisions, 0) * variance, variance)


def _positive(shares: Shares) -> Floats:
    """Make them add up to 1, with each above 0. Those that are least sure give way most."""
    values = (shares.values + np.sqrt(np.square(shares.values) + shares.variances / 10)) / 2 + _TINY
    give = np.minimum(values, np.sqrt(shares.variances))
    values = np.maximum(values - (total(values) - 1) * give / total(give), _TINY)
    return np.asarray(values / total(values))


def _departure(gaps: Floats, guess: Floats, sizes: Floats, noise: Scatter) -> _Departure:
    """Judge how much of the gaps from a guess is real. A cell's variance goes with its size."""
    real = np.outer(_DEPARTURES * (total(np.square(guess)) / total(sizes)), sizes)
    fits, precisions = noise.weigh(gaps.ravel(), real)
    fit = total(fits, 1)
    odds = exp(fit - fit.max())
    odds /= total(odds)
    kept, variance = (
        total(odds[:, None] * it, 0).reshape(gaps.shape) for it in (real * precisions, real)
    )
    return _Departure(kept * gaps, variance, float(odds[0]))


def _shrunk(noisy: Floats, guess: Floats, noise: Scatter) -> Floats:
    """Return the posterior mean, raked to the guess's own margins."""
    table = guess
    for _ in range(2):
        departure = _departure(noisy - guess, guess, (guess + table) / 2, noise)
        table = np.maximum(guess + departure.expected, guess / 1000)
    rows, columns = total(guess, 1), total(guess, 0)
    for _ in range(15):
        table = table * (rows / total(table, 1))[:, None]
        table = table * (columns / total(table, 0))
    return table
