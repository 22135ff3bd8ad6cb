"""A sound sparse vector at ε = 1, and two broken ones, for `blindsum audit --mechanism`.

Each is asked in turn whether the votes for, and the votes against, reach a threshold. One person who
changes sides moves every count by 1. Lyu, Su and Li survey such flaws, in "Understanding the Sparse
Vector Technique for Differential Privacy" (2017).
"""

from typing import Any

import numpy as np
from numpy.random import Generator

THRESHOLD, PAIRS = 2, 30


def sound(data: Any, rng: Generator) -> list[bool]:
    """Noise on the threshold and on each count, and it stops at the first crossing."""
    return until_crossed(counts(data) + noise(rng, 4) >= THRESHOLD + noise(rng, 2)[0])


def no_query_noise(data: Any, rng: Generator) -> list[bool]:
    """Only the threshold has noise, so the answers show which of two counts is the larger."""
    return until_crossed(counts(data) >= THRESHOLD + noise(rng, 2)[0])


def no_cutoff(data: Any, rng: Generator) -> list[bool]:
    """It has all the noise of the sound one, but goes on after a crossing."""
    return list(counts(data) + noise(rng, 4) >= THRESHOLD + noise(rng, 2)[0])


def counts(data: Any) -> Any:
    votes = data["vote"] > 0
    return np.tile([votes.sum(), (~votes).sum()], PAIRS)


def noise(rng: Generator, scale: float) -> Any:
    """Discrete Laplace, one draw for each count."""
    ups, downs = rng.geometric(-np.expm1(-1 / scale), (2, 2 * PAIRS))
    return ups - downs


def until_crossed(crossed: Any) -> list[bool]:
    return list(crossed[: crossed.argmax() + 1] if crossed.any() else crossed)
