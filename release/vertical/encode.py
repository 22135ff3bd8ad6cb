"""Where parties hold different columns about the same people, what each enters for each row.

A row adds its terms to one cell. That is the outer product of small arrays, one from each holder: a 1
at the place that its own columns pick, or, from the holder of the terms, those terms at that place.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from protocol.core import field
from protocol.core.engine import Limits
from protocol.core.field import Elements, Integers
from release.queries.plan import Plan
from release.queries.query import Query, cell_of
from release.statistics.columns import Column, Rows
from release.statistics.statistic import COUNT, Component

# Rows times totals. Under robust, each is a product to check.
MAX_WORK = 50_000_000


@dataclass(frozen=True)
class HolderPart:
    """One holder's side of one query: for each row, an array of layers by places."""

    query: Query
    holder: int
    # The positions, among the query's axes, of those whose columns it holds.
    axes: tuple[int, ...]
    has_terms: bool

    @property
    def layers(self) -> tuple[Component, ...]:
        """A count always comes first: it shows the range check which place the row is at."""
        own = self.query.statistic.components if self.has_terms else ()
        return own if own[:1] == (COUNT,) else (COUNT, *own)

    @property
    def places(self) -> int:
        return math.prod(self.query.axes[at].size for at in self.axes)

    @property
    def width(self) -> int:
        return len(self.layers) * self.places

    def of(self, rows: Rows) -> Integers:
        held = (column for column in self.query.columns if column.name in rows.present)
        usable = self.query.admits(rows, held)
        terms = self.query.statistic.terms(rows) if self.has_terms else []
        layers = np.stack([usable, *terms[len(terms) + 1 - len(self.layers) :]], axis=1)
        place = cell_of((self.query.axes[at] for at in self.axes), rows)
        entered = np.zeros((rows.count, len(self.layers), self.places), dtype=np.int64)
        entered[usable, :, place[usable]] = layers[usable]
        return entered.reshape(rows.count, self.width)


def parts_of(plan: Plan, query: Query) -> list[HolderPart]:
    """The part with the terms comes last."""
    holder = {name: party for party, names in enumerate(plan.holders) for name in names}
    reads = query.statistic.term_columns or query.columns
    last = holder[reads[0].name] if reads else min(holder.values())
    others = sorted({holder[column.name] for column in query.columns} - {last})
    return [
        HolderPart(
            query,
            party,
            tuple(at for at, axis in enumerate(query.axes) if holder[axis.column.name] == party),
            party == last,
        )
        for party in (*others, last)
    ]


def parts_at(plan: Plan, party: int) -> list[HolderPart]:
    return [it for query in plan.queries for it in parts_of(plan, query) if it.holder == party]


def columns_at(plan: Plan, party: int) -> list[Column]:
    return [column for column in plan.columns if column.name in plan.holders[party]]


def own_rows(plan: Plan, party: int, batches: Iterable[Rows]) -> Integers:
    """Return a line for each row, with the party's parts side by side."""
    parts = parts_at(plan, party)
    lines = [np.hstack([part.of(rows) for part in parts]) for rows in batches]
    return np.vstack([np.zeros((0, sum(part.width for part in parts)), np.int64), *lines])


def split_parts(parts: Sequence[HolderPart], lines: Elements) -> dict[HolderPart, Elements]:
    """Return each part's array of rows by layers by places."""
    pieces = np.split(lines, np.cumsum([part.width for part in parts[:-1]], dtype=np.int64), axis=1)
    return {
        part: piece.reshape(len(lines), len(part.layers), part.places)
        for part, piece in zip(parts, pieces, strict=True)
    }


def row_limits(parts: Sequence[HolderPart], _holder: int, size: int) -> Limits:
    """Each row is at one place at most, and its terms there are within their bounds.

    It adds to one member of a family at most. Otherwise it would weigh more than the noise allows for,
    and so would the other holders' secrets about that person.
    """
    blank = _conditions(parts, field.zeros(size))
    most = np.concatenate([np.full(slack.size, most) for slack, most in blank])
    return Limits(partial(_slacks, parts), most)


def _slacks(parts: Sequence[HolderPart], flat: Elements) -> Elements:
    return np.concatenate([slack.ravel() for slack, _ in _conditions(parts, flat)])


def _conditions(parts: Sequence[HolderPart], flat: Elements) -> list[tuple[Elements, int]]:
    width, conditions = sum(part.width for part in parts), []
    # A size that makes no whole number of rows is refused later, when the shapes are compared.
    lines = flat[: flat.size - flat.size % width].reshape(-1, width)
    for part, entered in split_parts(parts, lines).items():
        present = entered[:, 0]
        conditions += [(present, 1), (field.total(present, axis=1), 1)]
        for at, layer in enumerate(part.layers[1:], 1):
            floor, ceiling = (
                field.mul(entered[:, layer.gate], field.element(end))
                for end in (layer.low, layer.high)
            )
            span = layer.high - layer.low
            conditions += [
                (field.sub(entered[:, at], floor), span),
                (field.sub(ceiling, entered[:, at]), span),
            ]
        for family in sorted({it.family for it in part.layers if it.family and not it.low}):
            counts = entered[:, [it.family == family for it in part.layers]]
            conditions.append((field.sub(present, field.total(counts, axis=1)), 1))
    return conditions
