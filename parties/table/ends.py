"""Notice totals, subtotals and remarks by their sums and gaps, whatever their label."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parties.table.cells import ABSENT, quoted
from parties.table.sieve import KEEP
from parties.table.source import TableSource
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.statistics.columns import Category, Column, Number

# Among fewer rows, one person's value can equal the sum of the rest by chance.
ENOUGH_ROWS = 10
LAST_ROWS = 5  # a total may be followed by an average, a minimum and the like
FIRST_ROWS = 20_000  # subtotals are looked for among these


class _Row(NamedTuple):
    number: int
    gaps: int  # empty cells where people have something
    values: dict[str, int]
    ordinary: bool  # it has a declared category, and numbers within their bounds


class _Sum(NamedTuple):
    row: int
    column: str
    where: str  # which rows it adds up
    refused: bool  # otherwise it may be chance


class Ends:
    """Follows the rows taken for people, before clamping. Floats will do: no sum is a result."""

    def __init__(self, source: TableSource, usually_filled: int) -> None:
        self.source = source
        self.many_gaps = max(2, usually_filled / 2)
        self.totals: dict[str, float] = {}
        self.nonzero: Counter[str] = Counter()
        self.first: list[_Row] = []
        self.last: list[_Row] = []
        self.subtotals: list[_Sum] = []
        self.sparse = self.first_sparse = 0

    def add(
        self, numbers: NDArray[np.intp], gaps: NDArray[np.uint8], read: Mapping[Column, Integers]
    ) -> None:
        given = {
            column: np.where(values == ABSENT, 0, values)
            for column, values in read.items()
            if isinstance(column, Number)
        }
        for column, values in given.items():
            name = column.name
            self.totals[name] = self.totals.get(name, 0) + float(values.sum(dtype=np.float64))
            self.nonzero[name] += int(np.count_nonzero(values))
            if not self.first:
                self.subtotals += _subtotals(name, numbers, gaps, values)
        if len(sparse := numbers[gaps >= self.many_gaps]):
            self.sparse += len(sparse)
            self.first_sparse = self.first_sparse or int(sparse[0])

        def row(at: int) -> _Row:
            values = {column.name: int(cells[at]) for column, cells in given.items()}
            cells = {column: it[at] for column, it in read.items() if it[at] != ABSENT}
            ordinary = any(isinstance(it, Category) and it.labels for it in cells) and all(
                it.low <= value <= it.high for it, value in cells.items() if isinstance(it, Number)
            )
            return _Row(int(numbers[at]), int(gaps[at]), values, ordinary)

        self.first = self.first or [row(0)]
        self.last = [*self.last, *map(row, range(len(numbers))[-LAST_ROWS:])][-LAST_ROWS:]

    def check(self) -> list[str]:
        """Refuse a row that adds up others, and return notes on any that may be no person."""
        if self.source.reading.keep_totals:
            return []
        sums = sorted(chain(self.subtotals, self._totals()), key=lambda it: not it.refused)
        notes = []
        for row, column, where, refused in sums[:1]:
            found = f"its {quoted(column)} is the sum of the rows {where}. Delete"
            if refused:
                place = self.source.at(row)
                raise InputError(f"{place} looks like a totals row: {found} every total. {KEEP}")
            notes.append(f"counted row {row} as a person, though {found} any totals.")
        if self.sparse:
            others = f" (and {self.sparse - 1:,} more like it)" if self.sparse > 1 else ""
            notes.append(
                f"counted row {self.first_sparse} as a person, though much of it is empty{others}. "
                "If it holds totals, a heading or a remark, delete it."
            )
        return notes

    def _totals(self) -> Iterator[_Sum]:
        """Try each row that could be a total, without the later ones that it would not cover."""
        tails = [(self.last[at:], "above") for at in range(len(self.last))]
        for rows, where in [*tails, ([it for it in self.first if it.gaps], "below")]:
            if not rows or (len(rows) > 1 and not all(it.gaps for it in rows)):
                continue
            row = rows[0]
            for name, value in row.values.items():
                apart = [it.values[name] for it in rows]
                terms = self.nonzero[name] - sum(map(bool, apart))
                enough = terms >= (2 if row.gaps else ENOUGH_ROWS)
                if enough and _is_sum(value, self.totals[name] - sum(apart), terms):
                    yield _Sum(row.number, name, where, not row.ordinary)


def _subtotals(
    name: str, numbers: NDArray[np.intp], gaps: NDArray[np.uint8], values: Integers
) -> Iterator[_Sum]:
    """Find groups that follow one another from the start, each closed or headed by its sum."""
    rows = np.arange(min(len(values), FIRST_ROWS))
    for order, side in (rows, "above"), (rows[::-1], "below"):
        found = _group_ends(values[order])
        marked = [at for at in found if gaps[order[at]] > gaps[order[at - 1]]]
        # One such sum may be chance, as may 20 + 20 = 40 many times over. Gaps are a further sign.
        signs = sum(len(set(values[order[it]].tolist())) for it in (found, marked))
        if signs > 3 or (signs > 1 and 2 * found[-1] >= len(rows)):
            listed = np.sort(numbers[order[found]]).tolist()
            others = ", ".join(map(str, listed[1:6])) + (", …" if len(listed) > 6 else "")
            where = f"just {side}" + (
                f", and more subtotals follow (row {others})" if others else ""
            )
            yield _Sum(listed[0], name, where, signs > 3)


def _group_ends(values: Integers) -> list[int]:
    """A chance sum within a group must not hide its real end, so a few starts stay open."""
    starts: deque[tuple[int, int, list[int]]] = deque([(0, 0, [])], maxlen=4)
    total, count, largest = 0, 0, int(np.abs(values).max())
    for at, value in enumerate(map(int, values)):
        for before, counted, ends in starts if value else ():
            terms = count - counted
            if _is_sum(value, total - before, terms):
                starts.append((total + value, count + 1, [*ends, at] if terms > 1 else ends))
                break
        total, count = total + value, count + bool(value)
        if abs(total - starts[-1][0]) > 2 * largest:
            break
    return starts[-1][2]


def _is_sum(value: int, total: float, terms: int) -> bool:
    """Allow for each term's rounding."""
    return abs(value) >= 2 * terms and abs(total - value) <= min(terms / 2, abs(value) / 10_000)
