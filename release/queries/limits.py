"""Which vectors a party could have made from a valid table, as limits that a protocol can check."""

from functools import partial

import numpy as np

from protocol.core import field
from protocol.core.engine import Limits
from protocol.core.field import Elements
from release.queries.measurement import Block, Measurement
from release.queries.plan import Plan
from release.statistics.statistic import COUNT


def input_limits(plan: Plan) -> Limits:
    """Counts are not negative and add up to at most max_rows, and each total fits its own count."""
    most = [np.full(slack.size, most) for slack, most in _conditions(plan, field.zeros(plan.size))]
    return Limits(partial(_slacks, plan), np.concatenate(most))


def local_range(plan: Plan, measurement: Measurement, block: Block) -> tuple[int, int]:
    """Return the range of one of a party's totals, widened for any local noise."""
    component, most, noise = block.component, plan.max_rows, 0
    if plan.counts_rows and measurement.noisy:
        bound = partial(measurement.noise.sum_tail_bound, terms=most, sums=2 * plan.size)
        noise = measurement.noise_bound(block, bound)
    return min(component.low * most, 0) - noise, max(component.high * most, 0) + noise


def _slacks(plan: Plan, vector: Elements) -> Elements:
    return np.concatenate([slack for slack, _ in _conditions(plan, vector)])


def _conditions(plan: Plan, vector: Elements) -> list[tuple[Elements, int]]:
    """List quantities that must not be negative, each with the most that it can be."""
    most, fewest = plan.max_rows, plan.min_rows
    conditions: list[tuple[Elements, int]] = []

    def within(low: int, value: Elements, high: int) -> None:
        conditions.append((field.sub(value, field.element(low)), high - low))

    if plan.counts_rows:
        rows = vector[-1:]
        within(fewest, rows, most)
        for it in plan.layout:
            for block in it.blocks:
                low, high = local_range(plan, it, block)
                within(low, vector[block.cells], high)
                if it.one_answer:
                    within(0, field.sub(rows, field.total(vector[block.cells])), most)
        return conditions

    for it in plan.layout:
        query, blocks = it.query, it.blocks
        counted = blocks[0].component == COUNT
        counts = vector[blocks[0].cells]
        for block in blocks:
            low, high, totals = block.component.low, block.component.high, vector[block.cells]
            if counted and block is not blocks[0]:
                floor, ceiling = (field.mul(counts, field.element(end)) for end in (low, high))
                span = (high - low) * most
                conditions += [(field.sub(totals, floor), span), (field.sub(ceiling, totals), span)]
                continue
            if query.cell_count > 1:
                within(min(low * most, 0), totals, max(high * most, 0))
            overall = field.total(totals).reshape(1)
            within(min(low * most, low * fewest), overall, max(high * most, high * fewest))
    return conditions
