"""The neighbouring datasets that a user's mechanism is tried on. Nothing is known of what it computes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindsum.lab.neighbouring import Pair, Row, Table, corners, extremes, in_units, telling_rows
from parties.workloads.made_up import ends
from release.queries.plan import Plan
from release.statistics.columns import Column, Number

_MOST_CHANGES = _MOST_VARIED = 100
# A value outside the bounds lies this many times their width away.
_FAR = 100


@dataclass(frozen=True)
class Datasets:
    """Two neighbours: what one person holds in each, and everyone else's rows."""

    pair: Pair
    others: Table
    person_first: bool

    @property
    def tables(self) -> list[Table]:
        return [it + self.others if self.person_first else self.others + it for it in self.pair]


@dataclass(frozen=True)
class Population:
    """What is public about a scenario's pooled rows."""

    columns: Sequence[Column]
    plan: Plan
    parties: int

    def within_bounds(self) -> list[Datasets]:
        rows = telling_rows(self.columns, self.plan.neighbours.complete)
        return self._among_others(self._changes(rows))

    def outside_bounds(self) -> list[Datasets]:
        lowest, rows = extremes(self.columns)[0], []
        for at, it in enumerate(self.columns):
            if isinstance(it, Number):
                far = _FAR * (it.high - it.low)
                rows += [
                    (*lowest[:at], x, *lowest[at + 1 :]) for x in (it.low - far, it.high + far)
                ]
        first = ((lowest, 1),) if self.plan.neighbours.replace else ()
        return self._among_others([(first, ((row, 1),)) for row in rows])

    def as_data(self, table: Table) -> dict[str, NDArray[Any]]:
        """Numbers are floats, and NaN where empty. Labels are strings, and None where empty."""
        counts = np.array([count for _, count in table], dtype=np.int64)
        return {
            it.name: np.array(
                [in_units(it, row[at]) for row, _ in table],
                dtype=np.float64 if isinstance(it, Number) else object,
            ).repeat(counts)
            for at, it in enumerate(self.columns)
        }

    @property
    def _most_rows(self) -> int:
        tables = 1 if self.plan.holders else self.parties
        return sum(self.plan.rows_at(party)[1] for party in range(tables))

    def _changes(self, rows: Sequence[Row]) -> list[Pair]:
        neighbours, (lowest, highest) = self.plan.neighbours, extremes(self.columns)
        most = min(neighbours.rows_per_person, self._most_rows)
        swaps: list[tuple[Row | None, Row]] = [(None, row) for row in rows]
        if neighbours.replace:
            swaps = [(end, row) for row in rows for end in (lowest, highest) if row != end]
            for row in corners(self.columns):
                facing = zip(row, lowest, highest, strict=True)
                swaps.append((row, tuple(high if x == low else low for x, low, high in facing)))
            swaps = list({frozenset(it): it for it in swaps}.values())
        pairs: list[Pair] = [
            (() if first is None else ((first, count),), ((second, count),))
            for first, second in swaps[:: len(swaps) // _MOST_CHANGES + 1]
            for count in dict.fromkeys([most, 1])
        ]
        if (several := min(most, _MOST_VARIED)) > 1:
            pairs.append(
                (((lowest, several),) if neighbours.replace else (), self._varied(several))
            )
        return pairs

    def _among_others(self, pairs: Sequence[Pair]) -> list[Datasets]:
        (lowest, highest), found = extremes(self.columns), []
        for pair in pairs:
            own = sum(count for _, count in pair[1])
            # Parties that are one person each are always there.
            fewest = len(self.plan.neighbours.people) - own * self.plan.neighbours.replace
            none, few, some, many = (
                min(max(size, fewest), self._most_rows - own) for size in (0, 3, 10, 100)
            )
            crowds: list[Table] = [((lowest, none),), ((lowest, few),), ((highest, some),)]
            # Between two equal halves, one person moves a median or a vote the furthest.
            crowds.append(((lowest, some - some // 2), (highest, some // 2)))
            for others in [*crowds, self._varied(some), self._varied(many)]:
                kept = tuple(it for it in others if it[1])
                found.append(Datasets(pair, kept, person_first=others in crowds))
        return list(dict.fromkeys(found))

    def _varied(self, size: int) -> Table:
        """Spread rows evenly over each column, in an order that differs from column to column."""
        rng, cells = np.random.default_rng(0), []
        for low, high in map(ends, self.columns):
            ranks = rng.permutation(size).tolist()
            cells.append([low + (high - low + 1) * (2 * it + 1) // (2 * size) for it in ranks])
        return tuple(Counter(zip(*cells, strict=True)).items())
