"""Made-up rows, from the public description of the columns alone."""

from collections.abc import Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from parties.workloads.made_up import ends
from release.statistics.columns import Column, Number, Rows

_MOST_CORNERS, _MOST_GROUPS = 64, 8

# A value for each column. None is an empty cell.
Row = tuple[int | None, ...]
# Rows, each with how many times it occurs.
Table = tuple[tuple[Row, int], ...]
# What one person holds in each of two neighbouring datasets.
Pair = tuple[Table, Table]


def extremes(columns: Sequence[Column]) -> tuple[Row, Row]:
    """Return the row that is lowest in every column, and the one that is highest."""
    return tuple(ends(it)[0] for it in columns), tuple(ends(it)[1] for it in columns)


def corners(columns: Sequence[Column]) -> list[Row]:
    return list(islice(product(*map(ends, columns)), _MOST_CORNERS))


def telling_rows(columns: Sequence[Column], complete: bool) -> list[Row]:
    """Return the extremes, those with one cell changed or emptied, and the other corners."""
    rows = [*extremes(columns)]
    for row in extremes(columns):
        for at, column in enumerate(columns):
            values = [*_telling_values(column), *([] if complete else [None])]
            rows += [(*row[:at], value, *row[at + 1 :]) for value in values]
    if not complete:
        rows.append((None,) * len(columns))
    return list(dict.fromkeys([*rows, *corners(columns)]))


def rows_of(columns: Sequence[Column], table: Table) -> Rows:
    counts, values, present = np.array([count for _, count in table], dtype=np.int64), {}, {}
    for at, column in enumerate(columns):
        cells = [row[at] for row, _ in table]
        filled = [ends(column)[0] if it is None else it for it in cells]
        values[column.name] = np.array(filled, dtype=np.int64).repeat(counts)
        present[column.name] = np.array([it is not None for it in cells], np.bool_).repeat(counts)
    return Rows(int(counts.sum()), values, present)


def in_units(column: Column, value: int | None) -> float | str | None:
    if value is None:
        return None
    return float(column.amount(value)) if isinstance(column, Number) else column.labels[value]


def table_record(columns: Sequence[Column], table: Table) -> list[dict[str, Any]]:
    return [
        {
            "rows": count,
            "values": {it.name: in_units(it, cell) for it, cell in zip(columns, row, strict=True)},
        }
        for row, count in table
    ]


def _telling_values(column: Column) -> list[int]:
    """The ends, steps of one beside them, the middle and zero, and a value in each of a few groups."""
    low, high = ends(column)
    if isinstance(column, Number):
        steps, groups = [low + 1, high - 1, column.centre, column.centre + 1, 0, 1], column.bins
    else:
        steps, groups = [], tuple(range(high))
    some = groups[:: len(groups) // _MOST_GROUPS + 1]
    return [it for it in (low, high, *steps, *some) if low <= it <= high]
