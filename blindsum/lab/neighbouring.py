"""Two made-up datasets that differ in one person, as far apart as the bounds allow."""

from collections.abc import Iterator
from itertools import combinations, islice, product

import numpy as np
from numpy.typing import NDArray

from parties.workloads.made_up import ends, full_rows, is_person
from protocol.core.field import Integers
from release.queries.plan import Plan

_MOST_CORNERS = 64


def least_vector(plan: Plan, party: int) -> Integers:
    """A party that is one person cannot be empty, and has the lowest value in every column."""
    return next(_corners(plan, int(is_person(plan, party))))


def neighbours(plan: Plan, party: int) -> tuple[Integers, Integers]:
    person = is_person(plan, party)
    corners = list(
        _corners(plan, 1 if person else min(plan.neighbours.rows_per_person, plan.max_rows))
    )
    if person or plan.neighbours.replace:
        pairs = list(combinations(corners, 2)) or [(corners[0], corners[0])]
    else:
        pairs = [(least_vector(plan, party), corner) for corner in corners]
    weights = cell_weights(plan)
    return max(pairs, key=lambda pair: np.abs(centred(plan, pair[1] - pair[0])) @ weights)


def centred(plan: Plan, totals: Integers) -> Integers:
    """Return the totals as the noise is added to them, along the last axis."""
    moved = totals.copy()
    for blocks in (it.blocks for it in plan.layout):
        for block in blocks:
            moved[..., block.cells] -= block.component.centre * totals[..., blocks[0].cells]
    return moved


def cell_weights(plan: Plan) -> NDArray[np.float64]:
    """Return how much ε a change of one step in each cell accounts for."""
    weights = np.zeros(plan.size)
    for block in plan.blocks:
        weights[block.cells] = 1 / float(block.scale or 1)
    return weights


def _corners(plan: Plan, rows: int) -> Iterator[Integers]:
    """Yield the vector of each person whose every value is at one end of its range."""
    corners = product(*map(ends, plan.columns))
    highest = tuple(ends(column)[1] for column in plan.columns)
    for corner in dict.fromkeys([*islice(corners, _MOST_CORNERS), highest]):
        values = {it.name: np.full(rows, end) for it, end in zip(plan.columns, corner, strict=True)}
        yield plan.vector([full_rows(rows, values)])
