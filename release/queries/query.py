"""A statistic asked of each group."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.core.field import Integers
from release.statistics.columns import Column, Number, Rows
from release.statistics.statistic import Axis, Statistic


@dataclass(frozen=True)
class Query:
    name: str
    statistic: Statistic
    by: tuple[Column, ...] = ()
    weight: Fraction = Fraction(1)
    # Some of the `by` columns, each with a label. A group is compared with the one that has these.
    reference: tuple[tuple[str, str], ...] = ()
    # A column of 0 and 1. Only a row that has a 1 counts.
    where: Number | None = None
    # For some columns of categories, the only labels that can pass that: -1 is a missing one.
    only: tuple[tuple[str, tuple[int, ...]], ...] = ()
    # Whether its counts are fitted to add up with other queries', and the further columns that a
    # row must then have filled in.
    consistent: bool = False
    also: tuple[Column, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*self.statistic.columns, *self.by, *self.also, *filter(None, [self.where]))

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (*map(Axis.of_labels, self.by), *self.statistic.axes)

    @property
    def tables(self) -> tuple["Query", ...]:
        """Itself, or a query for each of its marginals. A row adds to one cell of each."""
        return self._marginals or (self,)

    @cached_property
    def _marginals(self) -> tuple["Query", ...]:
        return tuple(replace(self, statistic=it) for it in self.statistic.marginals)

    def by_table(self, cells: NDArray[Any]) -> list[NDArray[Any]]:
        """Split values for its cells, along the last axis, among its tables."""
        lead = cells.shape[:-1]
        ends = np.cumsum([it.statistic.cells_per_group for it in self.tables])
        pieces = np.split(cells.reshape(*lead, self.group_count, ends[-1]), ends[:-1], axis=-1)
        return [it.reshape(*lead, self.group_count * it.shape[-1]) for it in pieces]

    @property
    def group_count(self) -> int:
        return math.prod(len(column.labels) for column in self.by)

    @property
    def cell_count(self) -> int:
        return self.group_count * self.statistic.cells_per_group

    def cell_labels(self) -> list[dict[str, str]]:
        cells = list(map(self.statistic.cell_label, range(self.statistic.cells_per_group)))
        return [group | cell for group in self.groups() for cell in cells]

    def cell_groups(self) -> list[dict[str, str]]:
        return [group for group in self.groups() for _ in range(self.statistic.cells_per_group)]

    def groups(self) -> list[dict[str, str]]:
        """List every declared group, empty or not: leaving one out would reveal that it is empty."""
        names = [column.name for column in self.by]
        labels = product(*(column.labels for column in self.by))
        return [dict(zip(names, group, strict=True)) for group in labels]

    def admits(self, rows: Rows, columns: Iterable[Column]) -> NDArray[np.bool_]:
        """Say which rows have these of its columns filled in, and pass its filter if that is one."""
        usable = np.ones(rows.count, dtype=np.bool_)
        for column in columns:
            if not (self.statistic.keeps_missing and column in self.statistic.columns):
                usable &= rows.present[column.name]
            if column == self.where:
                usable &= rows.values[column.name] == 1
        return usable

    def totals(self, rows: Rows) -> Integers:
        """Add up the rows that it admits: one total for each component and cell."""
        if self._marginals:
            each = [it.totals(rows).reshape(self.group_count, -1) for it in self._marginals]
            return np.hstack(each).reshape(1, -1)
        usable, cell = self.admits(rows, self.columns), cell_of(self.axes, rows)
        totals = np.zeros((len(self.statistic.components), self.cell_count), dtype=np.int64)
        for total, terms in zip(totals, self.statistic.terms(rows), strict=True):
            np.add.at(total, cell[usable], terms[usable])
        return totals


def cell_of(axes: Iterable[Axis], rows: Rows) -> Integers:
    cell = np.zeros(rows.count, dtype=np.int64)
    for axis in axes:
        cell = cell * axis.size + axis.places(rows)
    return cell
