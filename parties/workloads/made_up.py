"""Rows that no one holds, for probing a study and auditing it."""

from collections.abc import Mapping

import numpy as np

from protocol.core import field
from protocol.core.field import Elements, Integers
from protocol.core.randomness import Randomness
from release.queries.plan import Plan
from release.statistics.columns import Column, Number, Rows
from release.vertical.encode import own_rows

_MOST_ROWS = 2000


def ends(column: Column) -> tuple[int, int]:
    return (column.low, column.high) if isinstance(column, Number) else (0, len(column.labels) - 1)


def full_rows(count: int, values: Mapping[str, Integers]) -> Rows:
    return Rows(count, values, {name: np.ones(count, dtype=np.bool_) for name in values})


def is_person(plan: Plan, party: int) -> bool:
    return party in plan.neighbours.people


def random_vector(plan: Plan, party: int, shape: tuple[int, ...], rng: Randomness) -> Elements:
    """Return the vector of a random table that this party could validly hold."""
    most = min(plan.rows_at(party)[1], 8 + 4 * plan.size, _MOST_ROWS)
    count = shape[0] if plan.holders else 1 + int(rng.below(most, 1)[0])
    values = {
        column.name: ends(column)[0] + rng.below(ends(column)[1] - ends(column)[0] + 1, count)
        for column in plan.columns
    }
    if plan.holders:
        held = {name: values[name] for name in plan.holders[party] if name in values}
        return field.encode(own_rows(plan, party, [full_rows(count, held)]) if held else [])
    return field.encode(plan.vector([full_rows(count, values)]))
