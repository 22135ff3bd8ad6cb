"""Dinur and Nissim's attack: rebuild a secret column of bits from counts over random subsets."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from blindsum.results.records import FORMAT
from protocol.core.errors import InputError
from protocol.core.field import Integers
from protocol.core.randomness import Randomness
from release.noise.laplace import LAPLACE

_EPSILON_RANGE = (1e-3, 1e6)


def reconstruct(
    secret: Integers,
    queries: int,
    epsilon: float,
    rng: Randomness,
    advance: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    if not _EPSILON_RANGE[0] <= epsilon <= _EPSILON_RANGE[1]:
        raise InputError("--epsilon: give a number from 0.001 to 1,000,000, such as 1.")
    subsets = rng.below(2, queries * secret.size).reshape(queries, secret.size)
    each = Fraction(str(epsilon))
    # One person can be in every subset, so the ε of the answers add up.
    ways = {"exact": None, "ε for each": each, "ε for all": each / queries}
    attempts = []
    for name, share in ways.items():
        scale = 1 / share if share else Fraction(0)
        noise = LAPLACE.sample(rng, scale, queries) if scale else 0
        guess = solve(subsets, subsets @ secret + noise)
        attempts.append(
            {
                "answers": name,
                "epsilon": None if share is None else float(share * queries),
                "noise_scale": float(scale),
                "right": int((guess == secret).sum()),
                "accuracy": float((guess == secret).mean()),
            }
        )
        advance(1 / len(ways))
    return {
        "format": FORMAT,
        "rows": secret.size,
        "queries": queries,
        # Always guessing the commoner value.
        "baseline": float(max(secret.mean(), 1 - secret.mean())),
        "attempts": attempts,
    }


def solve(subsets: Integers, answers: Integers) -> Integers:
    """Find the column in [0, 1] whose counts miss the answers least in all, and round it."""
    queries, rows = subsets.shape
    misses = sparse.eye_array(queries)
    solution = linprog(
        np.concatenate([np.zeros(rows), np.ones(2 * queries)]),
        A_eq=sparse.hstack([sparse.csr_array(subsets), misses, -misses]),
        b_eq=np.clip(answers, 0, subsets.sum(axis=1)),
        bounds=[(0, 1)] * rows + [(0, None)] * (2 * queries),
        method="highs-ipm",
    )
    return np.asarray(solution.x[:rows] > 0.5).astype(np.int64)
