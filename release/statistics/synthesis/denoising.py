"""Estimates the true two-way marginals from noisy ones, by empirical Bayes. All are shares of 1.

A marginal is taken to be a simpler guess plus a departure, whose size is judged from the released
cells. Each cell then moves from the guess towards its released value as far as the departure
outweighs the noise. The guess is what a tree of the strongest pairs implies. So where the noise is
large the result is that tree, and where it is small it is the measurement.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from release.noise.distribution import Floats
from release.statistics.synthesis.reproducible import exp, log, product, total

# By the positions of two columns, in either order.
Pairs = dict[tuple[int, int], Floats]

# The variances that a departure may have, over the guess's own sum of squares. All are as likely.
_DEPARTURES = np.append(0, np.ldexp(1.0, np.arange(-14, 4)))
_TINY = 1e-12


@dataclass(frozen=True)
class Shares:
    """The share of the rows that have each label of one column, and the variance of its error."""

    values: Floats
    variances: Floats


def both_ways(pairs: Mapping[tuple[int, int], Floats]) -> Pairs:
    return {**pairs, **{(b, a): table.T for (a, b), table in pairs.items()}}


def one_way(noisy: Pairs, columns: int, variance: float) -> list[Shares]:
    """Pool all the marginals that have a column, by generalised least squares.

    A cell that can hold few rows is mostly noise, and so gets little weight.
    """
    shares = []
    for a in range(columns):
        tables = [noisy[a, b] for b in range(columns) if b != a]
        sums = [total(it, 1) for it in tables]
        shares.append(_pooled(sums, [np.full(len(it), it.shape[1] * variance) for it in tables]))
    for _ in range(2):
        known = list(map(_positive, shares))
        found: list[list[tuple[Floats, Floats]]] = [[] for _ in known]
        for (a, b), table in noisy.items():
            guess = np.outer(known[a], known[b])
            odds, spreads = _departures(table - guess, guess, guess, variance)
            own = np.maximum(known[a], np.sqrt(variance) / 3)
            departure = total(odds * spreads) * np.outer(own, known[b])
            weights = known[b] / (variance + departure)
            weights /= total(weights * known[b], 1)[:, None]
            errors = variance * np.square(weights) + departure * np.square(weights - 1)
            found[a].append((total(weights * table, 1), total(errors, 1)))
        shares = [_pooled(*zip(*its, strict=True)) for its in found]
    return shares


def settled(shares: Shares, labels: int) -> Floats:
    """Return the shares of the first so many labels, drawn towards even ones as far as they are unsure."""
    even, variances = np.full(labels, 1 / labels), shares.variances[:labels]
    gaps = shares.values[:labels] - even
    return _positive(Shares(even + gaps * _signal(gaps, even, even, variances), variances))


def strength(table: Floats, down: Floats, across: Floats) -> float:
    """Return how far two columns are from independent."""
    return float(total(np.abs(table - np.outer(down, across))))


def _positive(shares: Shares) -> Floats:
    """Make them add up to 1, with each above 0. Those that are least sure give way most."""
    values = (shares.values + np.sqrt(np.square(shares.values) + shares.variances / 10)) / 2 + _TINY
    give = np.minimum(values, np.sqrt(shares.variances))
    values = np.maximum(values - (total(values) - 1) * give / total(give), _TINY)
    return np.asarray(values / total(values))


def two_way(
    noisy: Pairs, shares: Sequence[Floats], variance: float
) -> tuple[Pairs, list[tuple[int, int]]]:
    """Return every marginal, and the pairs in which the noise does not hide a dependence."""
    alone = {(a, b): np.outer(shares[a], shares[b]) for a, b in noisy if a < b}
    shrunk = both_ways({at: _shrunk(noisy[at], it, variance) for at, it in alone.items()})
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
            fitted |= both_ways({(other, child): _shrunk(noisy[other, child], guess, variance)})
        inside.append(child)
    clear = [
        at for at, it in alone.items() if _departures(noisy[at] - it, it, it, variance)[0][0] < 1e-3
    ]
    return fitted, clear


def _pooled(estimates: Sequence[Floats], variances: Sequence[Floats]) -> Shares:
    precisions = 1 / np.array(variances)
    variance = 1 / total(precisions, 0)
    return Shares(total(np.array(estimates) * precisions, 0) * variance, variance)


def _departures(
    gaps: Floats, guess: Floats, sizes: Floats, variance: Floats | float
) -> tuple[Floats, Floats]:
    """Return the posterior odds of each departure, and its variance in a cell of size 1."""
    spreads = _DEPARTURES * (total(np.square(guess)) / total(sizes))
    variances = np.outer(spreads, sizes) + variance
    fit = -total(log(variances) + np.square(gaps).ravel() / variances, 1) / 2
    odds = exp(fit - fit.max())
    return odds / total(odds), spreads


def _signal(gaps: Floats, guess: Floats, sizes: Floats, variance: Floats | float) -> Floats:
    """Return the part of each gap that is expected to be real."""
    odds, spreads = _departures(gaps, guess, sizes, variance)
    real = np.outer(spreads, sizes)
    return total(odds[:, None] * (real / (real + variance)), 0).reshape(gaps.shape)


def _shrunk(noisy: Floats, guess: Floats, variance: float) -> Floats:
    """Return the posterior mean, raked to the guess's own margins. A larger cell departs further."""
    table = guess
    for _ in range(2):
        kept = _signal(noisy - guess, guess, (guess + table) / 2, variance)
        table = np.maximum(guess + kept * (noisy - guess), guess / 1000)
    rows, columns = total(guess, 1), total(guess, 0)
    for _ in range(15):
        table = table * (rows / total(table, 1))[:, None]
        table = table * (columns / total(table, 0))
    return table
