"""Randomized response: each row answers for itself."""

import math
from fractions import Fraction

import numpy as np

from protocol.core.field import Integers
from protocol.core.randomness import Randomness
from release.noise.geometric import geometric

DRAWS_AT_ONCE = 2**18
# A row may take as many tries as there are answers.
_MOST_ANSWERS = 64


def randomized_response(rng: Randomness, counts: Integers, scale: Fraction) -> Integers:
    """Return the counts after each row answers for itself, e^(1/scale) to 1 for the truth.

    A row names an answer at random until one stands: its own always does, and another with
    probability exp(-1/scale). With two answers and ε = ln 3, that is the two-coin survey.
    """
    reported, ends = np.zeros_like(counts), np.cumsum(counts)
    for start in range(0, int(ends[-1]), DRAWS_AT_ONCE):
        rows = np.arange(start, min(start + DRAWS_AT_ONCE, int(ends[-1])))
        truths = np.searchsorted(ends, rows, side="right")
        while truths.size:
            named = rng.below(counts.size, truths.size)
            stands = (named == truths) | (geometric(rng, scale, truths.size) >= 1)
            reported += np.bincount(named[stands], minlength=counts.size)
            truths = truths[~stands]
    return reported


def response_odds(scale: Fraction, answers: int) -> tuple[float, float]:
    """Return how much likelier the true answer is than any one other, and that other's chance."""
    ratio = math.exp(-1 / scale)
    whole = 1 + (answers - 1) * ratio
    return -math.expm1(-1 / scale) / whole, ratio / whole


def response_tries(scale: Fraction, answers: int) -> float:
    """Return how many answers a row names, on average, until one stands."""
    return answers * sum(response_odds(scale, answers))


def response_is_better(scale: Fraction, answers: int) -> bool:
    """With many answers, Laplace noise of twice this scale in every cell has less variance."""
    edge, other = response_odds(scale, answers)
    return answers <= _MOST_ANSWERS and other * (1 - other) <= 8 * (Fraction(edge) * scale) ** 2
