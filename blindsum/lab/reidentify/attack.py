"""What the attacker does. It has a table with no names, and the quasi-identifiers of its targets."""

from collections.abc import Iterator

import numpy as np

from protocol.core.field import Integers


def classes(*tables: Integers) -> Iterator[list[Integers]]:
    """Number the rows so that those which agree have one number: on no column, the first, and so on."""
    rows = np.vstack(tables)
    numbers, ends = np.zeros(len(rows), np.int64), np.cumsum(list(map(len, tables)))[:-1]
    yield np.split(numbers, ends)
    for column in rows.T:
        numbers = np.unique(numbers * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
        yield np.split(numbers, ends)


def links(table: Integers, register: Integers) -> Integers:
    """Return the row of each entry, or -1. Each must be the only one in its table with those values."""
    *_, (rows, entries) = classes(table, register)
    size = len(rows) + len(entries)
    row_of = np.full(size, -1)
    row_of[rows] = np.arange(len(rows))
    alone = (np.bincount(rows, minlength=size) == 1) & (np.bincount(entries, minlength=size) == 1)
    return np.where(alone[entries], row_of[entries], -1)


def guesses(table: Integers, secrets: Integers, targets: Integers) -> Integers:
    """Guess each target's secret as the commonest in the rows that match it, or -1 if there are no rows.

    Where none matches, the last column is dropped, until some do.
    """
    guessed, values = np.full(len(targets), -1), secrets.max(initial=0) + 1
    for rows, wanted in classes(table, targets):
        cells, counts = np.unique(rows * values + secrets, return_counts=True)
        by_class, commonest = (
            cells[np.lexsort((-counts, cells // values))],
            np.full(len(rows) + len(wanted), -1),
        )
        found, first = np.unique(by_class // values, return_index=True)
        commonest[found] = by_class[first] % values
        guessed = np.where(commonest[wanted] < 0, guessed, commonest[wanted])
    return guessed
