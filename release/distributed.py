"""Shares of Laplace noise: any h of them add up to one whole draw."""

from fractions import Fraction

import numpy as np

from protocol.randomness import Randomness
from release.columns import Integers
from release.laplace import geometric


def noise_share(rng: Randomness, scale: Fraction, h: int, count: int) -> Integers:
    """Laplace noise is a difference of two geometrics, and a geometric is a sum of h Pólya(1/h)."""
    if not scale:
        return np.zeros(count, dtype=np.int64)
    return polya(rng, scale, h, count) - polya(rng, scale, h, count)


def polya(rng: Randomness, scale: Fraction, h: int, count: int) -> Integers:
    """Cut a geometric into the cycles of a random permutation, and keep each with odds 1/h.

    The numbers of cycles of each length are independent and Poisson, so those kept are too, at 1/h
    of the rate. That is the Pólya law, reached with whole numbers only.
    """
    remaining, kept = geometric(rng, scale, count), np.zeros(count, dtype=np.int64)
    while (pending := np.flatnonzero(remaining)).size:
        cycle = 1 + rng.below(remaining[pending], pending.size)
        kept[pending] += cycle * (rng.below(h, pending.size) == 0)
        remaining[pending] -= cycle
    return kept
