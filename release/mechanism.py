"""The Laplace mechanism over a whole plan."""

import numpy as np

from protocol import field
from protocol.field import Elements
from protocol.randomness import Randomness
from release.laplace import laplace
from release.plan import Plan


def draw_noise(plan: Plan, rng: Randomness) -> Elements:
    """Return one Laplace draw for every cell, ready to add to the exact totals."""
    draws = [
        laplace(rng, block.scale, query.group_count)
        for query, blocks in plan.layout
        for block in blocks
    ]
    return uncentred(plan, field.encode(np.concatenate(draws)))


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
