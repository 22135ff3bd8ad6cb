"""Counts the pairs of similar people whom a lender scores too differently, and adds noise.

A pair violates fairness if its scores, which are chances in percent, differ by more than its
distance. The tables know each applicant by the same number, and no party sees both.
"""

import math
from typing import Any

import numpy as np

from blindsum import Mpc

# How many points of score one unit of each feature can justify.
WEIGHTS = {"income": 1, "debt": 1}
WIDEST = 100
EPSILON = 1


def sensitivity(rows: int) -> int:
    """Whether a pair counts depends on its two people alone, and a person is in rows − 1 pairs."""
    return rows - 1


def by_applicant(mine: Any) -> Any:
    """Put applicant k in row k, so that a row that one table lacks cannot shift the others."""
    there = mine["present"] == 1
    places = mine["applicant"][there] - 1
    if len(set(places)) < len(places) or (places >= len(there)).any():
        raise ValueError("Give each applicant their own number, from 1 to release.max_rows.")
    placed = {name: np.zeros_like(column) for name, column in mine.items()}
    for name, column in placed.items():
        column[places] = mine[name][there]
    return placed


def own_pairs(name: str, mine: Any) -> Any:
    """Each holder's half of every pair's test. A pair with an absent row can never fail it."""
    mine = by_applicant(mine)
    x, y = np.triu_indices(len(mine["present"]), 1)
    both = mine["present"][x] & mine["present"][y]
    if name == "lender":
        return abs(mine["score"][x] - mine["score"][y]) * both
    distance = sum(weight * abs(mine[it][x] - mine[it][y]) for it, weight in WEIGHTS.items())
    # A whole gap passes a distance just when it passes its whole part.
    return np.where(both, np.minimum(distance, WIDEST), WIDEST).astype(int)


async def audit(mpc: Mpc, mine: Any) -> dict[str, int]:
    pairs, moved = own_pairs(mpc.name, mine), sensitivity(len(mine["present"]))
    distance, gap = await mpc.share(
        pairs, senders=["registry", "lender"], bounds=(0, WIDEST), shape=len(pairs)
    )
    count = (await mpc.less_than(distance, gap)).sum()
    noisy = await mpc.release(count, sensitivity=moved, epsilon=EPSILON)
    # Laplace noise passes ln 20 times its scale in one run of 20.
    margin = math.ceil(math.log(20) * moved / EPSILON)
    return {"violating_pairs": int(noisy), "noise_margin_95": margin}
