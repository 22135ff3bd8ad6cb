"""A statistic asked of each group."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from release.columns import Column, Integers, Rows
from release.statistics import Statistic


@dataclass(frozen=True)
class Query:
    name: str
    statistic: Statistic
    by: tuple[Column, ...] = ()
    weight: Fraction = Fraction(1)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*self.statistic.columns, *self.by)

    @property
    def group_count(self) -> int:
        return math.prod(len(column.labels) for column in self.by)

    def groups(self) -> list[dict[str, str]]:
        """List every declared group, empty or not: leaving one out would reveal that it is empty."""
        names = [column.name for column in self.by]
        labels = product(*(column.labels for column in self.by))
        return [dict(zip(names, group, strict=True)) for group in labels]

    def totals(self, rows: Rows) -> Integers:
        """Add up the rows that have every needed cell: one total for each component and group."""
        usable = np.ones(rows.count, dtype=np.bool_)
        for column in self.columns:
            usable &= rows.present[column.name]
        group = np.zeros(rows.count, dtype=np.int64)
        for column in self.by:
            group = group * len(column.labels) + column.group_of(rows.values[column.name])
        totals = np.zeros((len(self.statistic.components), self.group_count), dtype=np.int64)
        for total, terms in zip(totals, self.statistic.terms(rows), strict=True):
            np.add.at(total, group[usable], terms[usable])
        return totals
