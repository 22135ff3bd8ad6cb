"""Which vectors each party may enter, as limits that a protocol can check."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from protocol.core import field
from protocol.core.engine import Limits
from protocol.core.field import Elements
from release.queries.measurement import Block, Measurement
from release.queries.one_row import one_row_limits
from release.queries.plan import ONE_PERSON, Plan
from release.statistics.statistic import COUNT

# The fewest and the most rows of a party.
RowRange = tuple[int, int]


class InputLimits:
    """Gives each party its own limits. Parties that are alike get the same object."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._made = plan, dict[RowRange, Limits]()
        self._among: dict[range, list[Limits]] = {}

    def __call__(self, party: int, size: int = 0) -> Limits:
        plan, rows = self._plan, self._plan.rows_at(party)
        if rows not in self._made:
            is_plain_row = rows == ONE_PERSON and not plan.counts_rows
            self._made[rows] = one_row_limits(plan) if is_plain_row else _table_limits(plan, rows)
        return self._made[rows]

    def among(self, parties: range) -> list[Limits]:
        """Return the different limits that these parties have. Every contributor asks."""
        if parties not in self._among:
            self._among[parties] = list({id(it): it for it in map(self, parties)}.values())
        return self._among[parties]


def total_range(
    plan: Plan, measurement: Measurement, block: Block, rows: RowRange
) -> tuple[int, int]:
    """Return the range of one of a party's totals, widened for any local noise."""
    it, noise = block.component, 0
    if plan.counts_rows and measurement.noisy:
        bound = partial(measurement.noise.sum_tail_bound, terms=rows[1], sums=2 * plan.size)
        noise = measurement.noise_bound(block, bound)
    # Its rows may all be in other cells, be filtered out, or give other answers.
    elsewhere = (
        measurement.query.cell_count > 1 or measurement.query.where or measurement.one_answer
    )
    counts = (0, rows[1]) if elsewhere else rows
    ends = [count * end for count in counts for end in (it.low, it.high)]
    return min(ends) - noise, max(ends) + noise


def what_can_be_faked(plan: Plan, parties: int) -> str:
    """Say what these limits leave to a party that lies."""
    if plan.link:
        return (
            "A party can still give each of its rows any terms within their bounds, and any keys, such "
            "as a target's. A row links once at most, so it learns of that person only through the "
            "release: any noise is sized for that."
        )
    if plan.holders:
        return "A holder can still give each row any terms within their bounds, even ones that disagree."
    if plan.counts_rows:
        return "A party can still pass off as noise any total that noise could reach, far past the bounds."
    people = len(plan.neighbours.people)
    person = ["A person can still enter any one row within the bounds, or none."] if people else []
    if people and any(column.formula for column in plan.columns):
        person.append("It can also lie about what a formula or a filter makes of that row.")
    if people and any(block.component.opaque for block in plan.blocks):
        person.append("Under weights or `sampling`, its terms need only be within their bounds.")
    table = [
        "A table can still enter any totals that each fit its max_rows, even ones that no real rows give."
    ]
    return " ".join(person if people == parties else person + table)


def _table_limits(plan: Plan, rows: RowRange) -> Limits:
    conditions = partial(_noisy_conditions if plan.counts_rows else _conditions, plan, rows)
    most = [np.full(slack.size, most) for slack, most in conditions(field.zeros(plan.size))]
    return Limits(partial(_slacks, conditions), np.concatenate(most))


# A quantity that must not be negative, with the most that it can be.
_Condition = tuple[Elements, int]


def _slacks(conditions: Callable[[Elements], Iterator[_Condition]], vector: Elements) -> Elements:
    return np.concatenate([slack for slack, _ in conditions(vector)], axis=-1)


def _conditions(plan: Plan, rows: RowRange, vector: Elements) -> Iterator[_Condition]:
    """Counts are not negative and add up to at most the rows, and each total fits its own count."""
    most = rows[1]
    for it in plan.layout:
        counts = vector[..., it.blocks[0].cells]
        for block in it.blocks:
            low, high, totals = block.component.low, block.component.high, vector[..., block.cells]
            if it.blocks[0].component == COUNT and block is not it.blocks[0]:
                floor, ceiling = (field.mul(counts, field.element(end)) for end in (low, high))
                yield field.sub(totals, floor), (high - low) * most
                yield field.sub(ceiling, totals), (high - low) * most
                continue
            if it.query.cell_count > 1:
                yield _within(totals, *total_range(plan, it, block, rows))
            sums = np.stack([field.total(table, -1) for table in it.query.by_table(totals)], -1)
            yield _within(sums, *total_range(plan, it, block, rows))


def _noisy_conditions(plan: Plan, rows: RowRange, vector: Elements) -> Iterator[_Condition]:
    """Each row gives one answer where it answers, and any other total is one that noise could reach."""
    counted = vector[..., -1:]
    yield _within(counted, *rows)
    for it in plan.layout:
        for block in it.blocks:
            totals = vector[..., block.cells]
            yield _within(totals, *total_range(plan, it, block, rows))
            if it.one_answer:
                missing = field.sub(counted, field.total(totals, -1)[..., None])
                yield missing, 0 if plan.keeps_every_row(it.query) else rows[1]


def _within(value: Elements, low: int, high: int) -> _Condition:
    return field.sub(value, field.element(low)), high - low
