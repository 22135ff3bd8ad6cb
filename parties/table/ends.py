"""Notice totals and remarks at either end of a table, whatever their label."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parties.table.cells import ABSENT, quoted
from parties.table.sieve import KEEP
from parties.table.source import TableSource
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.statistics.columns import Column, Number

# Among fewer rows, one person's value can equal the sum of the rest by chance.
ENOUGH_ROWS = 10
LAST_ROWS = 5  # a total may be followed by an average, a minimum and the like


class _Row(NamedTuple):
    number: int
    gaps: int  # empty cells where people have something
    values: dict[str, int]


class Ends:
    """Follows the rows taken for people, before clamping. Floats will do: no sum is a result."""

    def __init__(self, source: TableSource, usually_filled: int) -> None:
        self.source = source
        self.usually_filled = usually_filled
        self.totals: dict[str, float] = {}
        self.nonzero: Counter[str] = Counter()
        self.first: list[_Row] = []
        self.last: list[_Row] = []

    def add(
        self, numbers: NDArray[np.intp], gaps: NDArray[np.uint8], read: Mapping[Column, Integers]
    ) -> None:
        given = {
            column.name: np.where(values == ABSENT, 0, values)
            for column, values in read.items()
            if isinstance(column, Number)
        }
        for name, values in given.items():
            self.totals[name] = self.totals.get(name, 0) + float(values.sum(dtype=np.float64))
            self.nonzero[name] += int(np.count_nonzero(values))

        def row(at: int) -> _Row:
            values = {name: int(column[at]) for name, column in given.items()}
            return _Row(int(numbers[at]), int(gaps[at]), values)

        self.first = self.first or [row(0)]
        self.last = [*self.last, *map(row, range(len(numbers))[-LAST_ROWS:])][-LAST_ROWS:]

    def check(self) -> list[str]:
        """Refuse a row that adds up the others, and return notes on any that may be no person."""
        if self.source.reading.keep_totals:
            return []
        for row, after, where in self._candidates():
            for name in row.values:
                if self._is_sum(name, row, after):
                    raise InputError(
                        f"{self.source.at(row.number)} looks like a totals row: its "
                        f"{quoted(name)} is the sum of the rows {where}. Delete it. {KEEP}"
                    )
        return [
            f"counted row {row.number} as a person, though much of it is empty. "
            "If it holds totals or a remark, delete it."
            for row in self.last[-1:]
            if row.gaps >= max(2, self.usually_filled / 2)
        ]

    def _candidates(self) -> Iterator[tuple[_Row, list[_Row], str]]:
        """Yield each row that could be a total, with the later ones that it would not cover."""
        for at, row in enumerate(self.last):
            after = self.last[at + 1 :]
            if not after or all(it.gaps for it in [row, *after]):
                yield row, after, "above"
        yield from ((row, [], "below") for row in self.first if row.gaps)

    def _is_sum(self, name: str, row: _Row, after: list[_Row]) -> bool:
        value, apart = row.values[name], [it.values[name] for it in [row, *after]]
        terms = self.nonzero[name] - sum(map(bool, apart))
        if terms < (2 if row.gaps else ENOUGH_ROWS) or abs(value) < 2 * terms:
            return False
        rounding = min(terms / 2, abs(value) / 10_000)
        return abs(self.totals[name] - sum(apart) - value) <= rounding
