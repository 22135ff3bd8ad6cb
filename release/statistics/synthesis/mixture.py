"""Fits an even mixture of product distributions to two-way marginals, and draws rows from it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from protocol.core.randomness import Randomness
from release.noise.distribution import Floats
from release.statistics.synthesis.denoising import Pairs
from release.statistics.synthesis.reproducible import product

# Row by column: the position of each label.
Codes = NDArray[np.int16]

# More steps fit the pairs no better, and make up more among three columns.
_COMPONENTS, _STEPS, _RATE = 400, 250, 0.025


def fitted_mixture(shares: Sequence[Floats], pairs: Pairs, rng: Randomness) -> list[Floats]:
    """Return, for each column, each component's odds of each label.

    Adam minimises the weighted squared error of all the marginals. It moves the roots of the odds,
    so that none can go negative.
    """
    sizes, every = list(map(len, shares)), np.concatenate(shares)
    column = np.repeat(np.arange(len(sizes)), sizes)
    member = np.eye(len(sizes))[column]
    target = np.block(
        [
            [pairs.get((a, b), np.zeros((height, width))) for b, width in enumerate(sizes)]
            for a, height in enumerate(sizes)
        ]
    )
    weights = (column[:, None] != column) / np.sqrt(np.sqrt(np.outer(every, every) + 1e-4))

    def by_column(values: Floats) -> Floats:
        return product(values, member)[:, column]

    def normalised(roots: Floats) -> Floats:
        return np.asarray(roots / np.sqrt(by_column(roots * roots)))

    start = _uniform(rng, _COMPONENTS * every.size).reshape(_COMPONENTS, -1)
    roots = normalised(np.sqrt(every) * (0.5 + start))
    momentum, energy, warmth = np.zeros(roots.shape), np.zeros(roots.shape), 0.0
    for step in range(_STEPS):
        odds = roots * roots
        slope = product(odds, weights * (product(odds.T, odds) / _COMPONENTS - target))
        slope = roots * (slope - by_column(slope * odds))
        momentum = 0.9 * momentum + 0.1 * slope
        energy, warmth = 0.99 * energy + 0.01 * (slope * slope), 0.99 * warmth + 0.01
        # The floor stands in for what `product` rounds away.
        pace = np.sqrt((by_column(energy) + energy.max() / 2**20) / warmth) + 1e-14
        roots = normalised(roots - _RATE * min(1, 2 - 2 * step / _STEPS) * momentum / pace)
    return np.split(roots * roots, np.cumsum(sizes)[:-1], axis=1)


def drawn_rows(mixture: Sequence[Floats], count: int, rng: Randomness) -> Codes:
    """Give each component its share of the rows, and each label its share of those, but for one row."""
    rows = np.zeros((count, len(mixture)), np.int16)
    for component, own in enumerate(np.array_split(rows, len(mixture[0]))):
        for column, odds in enumerate(mixture):
            edges = np.cumsum(odds[component])
            points = (_shuffled(rng, len(own)) + _uniform(rng, 1)) / max(len(own), 1)
            own[:, column] = np.searchsorted(edges[:-1], points * edges[-1], side="right")
    return rows[_shuffled(rng, count)]


def _uniform(rng: Randomness, count: int) -> Floats:
    return rng.below(2**30, count) / 2**30


def _shuffled(rng: Randomness, count: int) -> NDArray[np.intp]:
    return np.argsort(rng.words(count), kind="stable")
