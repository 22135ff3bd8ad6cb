"""Reads a user's own column as the bits for a reconstruction attack to rebuild."""

from decimal import Decimal
from pathlib import Path

import numpy as np

from parties.table import TableSource, Tally, read_table
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.statistics.columns import Category, Column, Number, refuse_repeats

_DECIMALS = 4
_LARGEST = 10**12
_MOST_ROWS_READ = 10**9


def secret_column(
    path: Path, name: str, values: str, above: float | None, rows: int
) -> tuple[Integers, list[str]]:
    """Return the first `rows` filled cells as bits, and any warnings about the file."""
    column: Column
    if above is None:
        labels = tuple(label.strip() for label in values.split(","))
        if len(labels) != 2 or not all(labels):
            raise InputError(f"--values {values}: name the column's two values, as in no,yes.")
        refuse_repeats("--values", labels)
        column, cut = Category(name, labels), 0
    elif abs(above) < _LARGEST:
        most = _LARGEST * 10**_DECIMALS
        column, cut = Number(name, -most, most, _DECIMALS), int(Decimal(str(above)) * 10**_DECIMALS)
    else:
        raise InputError(f"--above: give a number under {_LARGEST:,} in size.")
    tally = Tally()
    bits: Integers = np.zeros(0, dtype=np.int64)
    try:
        for batch in read_table(TableSource(path), [column], _MOST_ROWS_READ, tally):
            bits = np.append(bits, batch.values[name][batch.present[name]] > cut)[:rows].astype(
                np.int64
            )
    except InputError as error:
        hint = " Here, --values names a column's two values, and --above cuts a number in two."
        raise InputError(f"{error}{hint * ('categor' in str(error))}") from None
    if bits.size < 2:
        raise InputError(f'{path}, column "{name}": it needs at least two filled cells.')
    return bits, tally.warnings(str(path))
