"""Every mode's release, by the product's own mechanisms, with no network between the parties."""

import asyncio
from fractions import Fraction
from functools import reduce

import numpy as np

from protocol.core import field
from release.queries.plan import Plan
from release.statistics.columns import Rows
from release.statistics.sensitivity import Neighbours
from trials import params_of

NOISY_MODES = ("curator", "distributed", "joint", "local")


class Clear:
    """An engine whose shares are the values themselves, so that many joint draws are quick."""

    def __init__(self, rng):
        self.rng = rng

    async def random(self, count):
        return self.rng.elements(count)

    async def multiply(self, x, y):
        return field.mul(x, y)

    async def reveal(self, step, x):
        return x

    async def prepare(self, products):
        pass


def plan_of(mode, *queries, epsilon=1, parties=3, **neighbours):
    plan = Plan(queries, Neighbours(**neighbours), Fraction(epsilon), 100_000)
    return in_mode(plan, params_of("shamir", parties), mode)


def rows_of(columns):
    """`columns` maps each name to its cells, with None for an empty one."""
    return Rows(
        len(next(iter(columns.values()))),
        {name: np.array([c or 0 for c in cells], np.int64) for name, cells in columns.items()},
        {name: np.array([c is not None for c in cells], bool) for name, cells in columns.items()},
    )


def released(plan, vectors, rng):
    dealt = [field.encode(vector) for vector in vectors]
    if own := {"distributed": with_noise_share, "local": with_local_noise}.get(plan.noise):
        return field.decode(reduce(field.add, (own(plan, rng, vector) for vector in dealt)))
    total = reduce(field.add, dealt)
    if plan.noise == "joint":
        return field.decode(asyncio.run(released_jointly(plan, Clear(rng), total)))
    return field.decode(with_picks(plan, rng, with_laplace(plan, rng, total)))
