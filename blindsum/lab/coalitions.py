"""Which coalitions of one size a sweep tries."""

import math
import random
from collections.abc import Collection
from itertools import combinations

Coalition = tuple[int, ...]

# However costly a run is, these are no more than the probes of its protocol: all, for five parties.
_ALWAYS_AFFORDABLE = 30


def coalitions(n: int, size: int, own: Collection[int], runs: int, seed: int) -> list[Coalition]:
    """Return all, if `runs` are enough for all sizes or this size's share of them is. Else a sample.

    The scenario's `own` comes first, cut or filled up to the size, and then the first parties.
    """
    nearest = sorted(range(n), key=lambda me: me not in own)[:size]
    chosen = dict.fromkeys([tuple(sorted(nearest)), tuple(range(size))])
    wanted = max(runs // (n - 1), len(chosen) + 1)
    if 2**n - 2 <= max(runs, _ALWAYS_AFFORDABLE) or math.comb(n, size) <= wanted:
        return list(chosen | dict.fromkeys(combinations(range(n), size)))
    rng = random.Random(f"{seed} {n} {size}")
    while len(chosen) < wanted:
        chosen[tuple(sorted(rng.sample(range(n), size)))] = None
    return list(chosen)
