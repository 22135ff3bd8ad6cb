"""Limits that only the vector of one real row meets.

Its hints are the row itself, and each step from there to the vector: which label or bin each value
has, which cell those pick, and each term. The limits tie every step to those before it. A filter,
like any column with a formula, is one more value of the row: nothing ties it to its inputs.
"""

import math
import operator
from bisect import bisect_left
from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import accumulate, pairwise

import numpy as np

from protocol.core import field
from protocol.core.engine import Limits
from protocol.core.field import Elements, Integers, P
from release.queries.plan import Plan
from release.statistics.columns import Category, Column, Factor
from release.statistics.statistic import Axis, Component

# Two factors are cut down until their product is under this, and so cannot wrap.
_LARGEST_PRODUCT = 2**58
# Python's own integers add up this many terms faster than NumPy does.
_FEW_TERMS = 128


def one_row_limits(plan: Plan) -> Limits:
    """They are the same whichever row the circuit is built on."""
    circuit = _Circuit(plan, {column.name: column.low for column in plan.columns})
    weights, lows, highs = zip(*circuit.ranges, strict=True)
    slacks = partial(
        _weighted_sums,
        np.array([place for it in weights for place in it]),
        field.encode([weight for it in weights for weight in it.values()]),
        np.cumsum(list(map(len, weights))) - 1,
        field.encode(lows),
    )
    products, hints = np.array(circuit.products).T, len(circuit.values) - plan.size
    return Limits(slacks, np.subtract(highs, lows), products, partial(_hints, plan), hints)


class _Circuit:
    def __init__(self, plan: Plan, row: Mapping[str, int], terms: Mapping[int, int] = {}) -> None:
        """`terms` are those that do not follow from the row here, by where their block starts."""
        # The vector's places come first. The hints never depend on them.
        self.values = [0] * plan.size
        # Weights on some places, with the ends between which that sum must lie.
        self.ranges: list[tuple[dict[int, int], int, int]] = []
        self.products: list[tuple[int, int, int]] = []
        self._one = self._bounded(1, 1, 1)
        self._row = {it.name: self._bounded(row[it.name], it.low, it.high) for it in plan.columns}
        self._indicators: dict[Axis, list[int]] = {}
        for it in plan.layout:
            gates = [[self._row[it.query.where.name]]] if it.query.where else []
            cells = [cell for table in it.query.tables for cell in self._cells(gates, table.axes)]
            for block in it.blocks:
                if (own := block.component).opaque:
                    term = self._bounded(terms.get(block.cells.start, own.low), own.low, own.high)
                else:
                    term = self._term(own)
                self.products += [
                    (cell, term, at) for at, cell in enumerate(cells, block.cells.start)
                ]

    def _cells(self, gates: list[list[int]], axes: tuple[Axis, ...]) -> list[int]:
        cells, *others = [*gates, *map(self._indicator, axes)] or [[self._one]]
        for indicator in others:
            cells = [self._times(cell, label) for cell in cells for label in indicator]
        return cells

    def _hint(self, value: int) -> int:
        self.values.append(value)
        return len(self.values) - 1

    def _bounded(self, value: int, low: int, high: int) -> int:
        self.ranges.append(({(place := self._hint(value)): 1}, low, high))
        return place

    def _times(self, x: int, y: int) -> int:
        self.products.append((x, y, z := self._hint(self.values[x] * self.values[y])))
        return z

    def _indicator(self, axis: Axis) -> list[int]:
        """Return a bit for each place on the axis. Just one is set: that of the row's value."""
        if axis not in self._indicators:
            at, spans = self._row[axis.column.name], list(pairwise(_starts(axis)))
            bits = [self._hint(int(start <= self.values[at] < stop)) for start, stop in spans]
            self.products += [(bit, bit, bit) for bit in bits]
            above = {bit: -start for bit, (start, _) in zip(bits, spans, strict=True)}
            below = {bit: stop - 1 for bit, (_, stop) in zip(bits, spans, strict=True)}
            widest = max(stop - start for start, stop in spans) - 1
            self.ranges.append((dict.fromkeys(bits, 1), 1, 1))
            self.ranges += [({at: 1, **above}, 0, widest), ({at: -1, **below}, 0, widest)]
            if widest + axis.column.high - axis.column.low >= P:
                self._keep_from_wrapping(axis.column, bits, spans)
            self._indicators[axis] = bits
        return self._indicators[axis]

    def _keep_from_wrapping(
        self, column: Column, bits: list[int], spans: list[tuple[int, int]]
    ) -> None:
        """Far enough outside a very wide place is inside it again, but not when counted in fours."""
        at, most = self._row[column.name], (column.high - column.low) // 4
        fours = self._bounded((self.values[at] - column.low) // 4, 0, most)
        self.ranges.append(({at: 1, fours: -4}, column.low, column.low + 3))
        for sign, ends in zip((1, -1), zip(*spans, strict=True), strict=True):
            edges = {
                bit: -sign * ((end - column.low) // 4) for bit, end in zip(bits, ends, strict=True)
            }
            self.ranges.append(({fours: sign, **edges}, 0, most + 1))

    def _term(self, component: Component) -> int:
        if not component.factors:
            return self._row[component.column] if component.column else self._one
        radii, steps = [it.radius for it in component.factors], [1, 1]
        while (
            math.prod(sizes := [r // k + 1 for r, k in zip(radii, steps, strict=True)])
            > _LARGEST_PRODUCT
        ):
            steps[sizes.index(max(sizes))] *= 10
        (x, a), (y, b) = map(self._factor, component.factors, steps)
        product, grid = self._times(x, y), component.grid
        if grid == 1:
            return product
        term = self._bounded((a * b + grid // 2) // grid, component.low, component.high)
        # What was cut off one factor, times the other, is all that stays unchecked.
        blur = sum(size + 1 for size, step in zip(reversed(sizes), steps, strict=True) if step > 1)
        unit = grid // math.prod(steps)
        self.ranges.append(({product: 1, term: -unit}, -unit // 2 - blur, unit // 2 - 1 + blur))
        return term

    def _factor(self, factor: Factor, step: int) -> tuple[int, int]:
        """Return the place of a factor in whole steps, and the factor's exact value."""
        if isinstance(factor.column, Category):
            bit = self._indicator(Axis.of_labels(factor.column))[factor.label]
            return bit, self.values[bit]
        at, most = self._row[factor.column.name], factor.radius // step + 1
        exact = self.values[at] - factor.centre
        place = self._hint(exact) if step == 1 else self._bounded(exact // step, -most, most)
        self.ranges.append(({at: 1, place: -step}, factor.centre, factor.centre + step - 1))
        return place, exact


def _hints(plan: Plan, vector: Elements) -> Elements:
    """Find the least row that the vector allows. If it is one row's vector, this row has it too."""
    row = {column.name: column.low for column in plan.columns}
    terms: dict[int, int] = {}
    entered = [(it, it.totals(field.decode(vector))) for it in plan.layout]
    row |= {it.query.where.name: 1 for it, totals in entered if it.query.where and totals.any()}
    for it, totals in entered:
        # The zeros of a query that leaves the row out say nothing of its values.
        if it.query.where and not row[it.query.where.name]:
            continue
        cell = int(totals.any(axis=0).argmax())
        floors = []
        for table, filled in zip(
            it.query.tables, it.query.by_table(abs(totals).max(axis=0)), strict=True
        ):
            if (axes := table.axes) and filled.any():
                places = np.unravel_index(filled.argmax(), [axis.size for axis in axes])
                floors += [
                    (axis.column.name, _starts(axis)[at])
                    for axis, at in zip(axes, places, strict=True)
                ]
        for block, term in zip(it.blocks, totals[:, cell].tolist(), strict=True):
            terms[block.cells.start] = term
            if block.component.column:
                floors.append((block.component.column, term))
            dummies = (it for it in block.component.factors if isinstance(it.column, Category))
            floors += [(dummy.column.name, dummy.label) for dummy in dummies if term]
        for name, floor in floors:
            row[name] = max(row[name], floor)
    row = {column.name: min(row[column.name], column.high) for column in plan.columns}
    return field.encode(_Circuit(plan, row, terms).values[plan.size :])


@lru_cache(maxsize=256)
def _starts(axis: Axis) -> list[int]:
    """Return the least value at each place on an axis, and then one past the greatest."""
    values = range(axis.column.low, axis.column.high + 1)
    return [
        values.start + bisect_left(values, place, key=lambda it: int(axis.index(np.array([it]))[0]))
        for place in range(axis.size + 1)
    ]


def _weighted_sums(
    places: Integers, weights: Elements, ends: Integers, lows: Elements, x: Elements
) -> Elements:
    if x.ndim == 1 and places.size <= _FEW_TERMS:
        running = [*accumulate(map(operator.mul, x[places].tolist(), weights.tolist()))]
        edges = pairwise([0, *(running[end] for end in ends.tolist())])
        slacks = [(b - a - low) % P for (a, b), low in zip(edges, lows.tolist(), strict=True)]
        return np.array(slacks, dtype=np.uint64)
    sums = field.running_total(field.mul(x[..., places], weights))[..., ends]
    sums[..., 1:] = field.sub(sums[..., 1:], sums[..., :-1])
    return field.sub(sums, lows)
