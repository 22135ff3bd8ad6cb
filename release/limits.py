"""Which vectors a party could have made from a valid table, as limits that a protocol can check."""

from functools import partial

import numpy as np

from protocol import field
from protocol.engine import Limits
from protocol.field import Elements
from release.plan import Plan
from release.statistics import COUNT


def input_limits(plan: Plan) -> Limits:
    """Counts are not negative and add up to at most max_rows, and each total fits its own count."""
    most = [np.full(slack.size, most) for slack, most in _conditions(plan, field.zeros(plan.size))]
    return Limits(partial(_slacks, plan), np.concatenate(most))


def _slacks(plan: Plan, vector: Elements) -> Elements:
    return np.concatenate([slack for slack, _ in _conditions(plan, vector)])


def _conditions(plan: Plan, vector: Elements) -> list[tuple[Elements, int]]:
    """List quantities that must not be negative, each with the most that it can be."""
    most = plan.max_rows
    fewest = most if plan.neighbours.complete else 0
    conditions: list[tuple[Elements, int]] = []

    def within(low: int, value: Elements, high: int) -> None:
        conditions.append((field.sub(value, field.element(low)), high - low))

    for query, blocks in plan.layout:
        counted = blocks[0].component == COUNT
        counts = vector[blocks[0].cells]
        for block in blocks:
            low, high, totals = block.component.low, block.component.high, vector[block.cells]
            if counted and block is not blocks[0]:
                floor, ceiling = (field.mul(counts, field.element(end)) for end in (low, high))
                span = (high - low) * most
                conditions += [(field.sub(totals, floor), span), (field.sub(ceiling, totals), span)]
                continue
            if query.group_count > 1:
                within(min(low * most, 0), totals, max(high * most, 0))
            overall = field.total(totals).reshape(1)
            within(min(low * most, low * fewest), overall, max(high * most, high * fewest))
    return conditions
