"""Where tables are joined or linked, what each party enters for each row.

A row adds its terms to one cell. That is the outer product of small arrays, one from each holder: a 1
at the place that its own columns pick, or, from the holder of the terms, those terms at that place.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from protocol.core import field
from protocol.core.engine import Limits
from protocol.core.field import Elements, Integers
from release.queries.linkage import KEY_BITS, Linkage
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
    """The part with the terms comes last. In a union, the first table stands for them all."""
    if not plan.holders:
        return [_whole(query, plan.row_owners[0])]
    holder = {name: party for party, names in enumerate(plan.holders) for name in names}
    reads = query.statistic.term_columns or query.columns
    last = holder[reads[0].name] if reads else plan.row_owners[0]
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
    if not plan.holders:
        return [_whole(query, party) for query in plan.tables if party in plan.row_owners]
    return [it for query in plan.tables for it in parts_of(plan, query) if it.holder == party]


def _whole(query: Query, party: int) -> HolderPart:
    return HolderPart(query, party, tuple(range(len(query.axes))), has_terms=True)


def columns_at(plan: Plan, party: int) -> list[Column]:
    return [it for it in plan.columns if not plan.holders or it.name in plan.holders[party]]


def key_count(plan: Plan) -> int:
    return len(plan.link.keys) if plan.link else 0


def line_width(plan: Plan, party: int) -> int:
    """A line holds a row's keys, if there are any, and then the party's parts side by side."""
    return key_count(plan) + sum(part.width for part in parts_at(plan, party))


def own_rows(plan: Plan, party: int, rows: Rows, keys: Integers | None = None) -> Integers:
    """Return a line for each row."""
    if party not in plan.row_owners:
        return np.zeros(0, np.int64)
    parts = [part.of(rows) for part in parts_at(plan, party)]
    return np.hstack(parts if keys is None else [keys, *parts])


def ready_to_link(link: Linkage, lines: Integers) -> Integers:
    """Empty each key that repeats, since it names no one person, and pad the table with empty lines."""
    padded = np.pad(lines, ((0, link.rows - len(lines)), (0, 0)))
    for key in padded.T[: len(link.keys)]:
        _, places, counts = np.unique(key, return_inverse=True, return_counts=True)
        key[counts[places] > 1] = 0
    return padded


def split_parts(parts: Sequence[HolderPart], lines: Elements) -> dict[HolderPart, Elements]:
    """Return each part's array of rows by layers by places."""
    pieces = np.split(lines, np.cumsum([part.width for part in parts], dtype=np.int64), axis=1)[:-1]
    return {
        part: piece.reshape(len(lines), len(part.layers), part.places)
        for part, piece in zip(parts, pieces, strict=True)
    }


def row_limits(plan: Plan, party: int, size: int) -> Limits:
    """Each row is at one place at most, and its terms there are within their bounds.

    It adds to one member of a family at most. Otherwise it would weigh more than the noise allows for,
    and so would the other holders' secrets about that person.
    """
    conditions = partial(_conditions, key_count(plan), parts_at(plan, party))
    blank = conditions(field.zeros(size))
    most = np.concatenate([np.full(slack.size, most) for slack, most in blank])
    return Limits(partial(_slacks, conditions), most)


_Conditions = list[tuple[Elements, int]]


def _slacks(conditions: Callable[[Elements], _Conditions], flat: Elements) -> Elements:
    return np.concatenate([slack.ravel() for slack, _ in conditions(flat)])


def _conditions(keys: int, parts: Sequence[HolderPart], flat: Elements) -> _Conditions:
    width = keys + sum(part.width for part in parts)
    # A size that makes no whole number of rows is refused later, when the shapes are compared.
    lines = flat[: flat.size - flat.size % width].reshape(-1, width)
    conditions = [(lines[:, :keys], 2**KEY_BITS - 1)]
    for part, entered in split_parts(parts, lines[:, keys:]).items():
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
