"""The noise of each mode, over a whole plan. Each function keeps the vector's layout."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from protocol import field
from protocol.field import Elements
from protocol.randomness import Randomness
from release.columns import Integers
from release.distributed import noise_share
from release.laplace import laplace
from release.limits import local_range
from release.local import laplace_on_each_row, randomized_response
from release.plan import Plan


def with_laplace(plan: Plan, rng: Randomness, totals: Elements) -> Elements:
    """The curator's part: one whole draw for every cell."""
    return _plus(plan, totals, lambda scale, cells: laplace(rng, scale, cells))


def with_noise_share(plan: Plan, rng: Randomness, vector: Elements) -> Elements:
    """A party's part in distributed mode."""
    return _plus(plan, vector, lambda scale, cells: noise_share(rng, scale, plan.sharers, cells))


def with_local_noise(plan: Plan, rng: Randomness, vector: Elements) -> Elements:
    """A party's part in local mode: the totals of its rows, each randomised by itself."""
    rows = int(vector[-1])
    noisy = field.decode(
        _plus(plan, vector, lambda scale, cells: laplace_on_each_row(rng, scale, rows, cells))
    )
    for query, blocks in plan.layout:
        for block in blocks:
            own = noisy[block.cells]
            if block.method == "response":
                counts = np.append(own, rows - own.sum())[: plan.answers(query)]
                own = randomized_response(rng, counts, block.scale)[: block.size]
            # So that not even freak noise makes an honest party fail its range check.
            noisy[block.cells] = np.clip(own, *local_range(plan, blocks, block))
    return field.encode(noisy)


def uncentred(plan: Plan, noise: Elements) -> Elements:
    """Turn noise on the centred totals into the same noise on the totals as they are kept.

    With noise a on sum - centre * count and b on the count, the sum carries a + centre * b.
    """
    moved = noise.copy()
    for _, blocks in plan.layout:
        for block in blocks:
            if block.component.centre:
                carried = field.mul(noise[blocks[0].cells], field.element(block.component.centre))
                moved[block.cells] = field.add(noise[block.cells], carried)
    return moved


def _plus(plan: Plan, vector: Elements, draw: Callable[[Fraction, int], Integers]) -> Elements:
    noise = field.zeros(plan.size)
    for block in plan.blocks:
        noise[block.cells] = field.encode(draw(block.laplace_scale, block.size))
    return field.add(vector, uncentred(plan, noise))
