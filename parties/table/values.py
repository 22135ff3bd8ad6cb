"""Read the one row that a scenario gives for a person."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from parties.table import numerals
from parties.table.cells import ABSENT, BadCell, CategoryCells, NumberCells, quoted, to_rows
from parties.table.tally import Tally
from protocol.core.errors import InputError
from release.statistics.columns import Column, Number, Rows, fold


def read_values(
    place: str, values: Mapping[str, object], columns: Sequence[Column], tally: Tally
) -> Rows:
    """Read `values` as a table's row would be read, except that no cell may be missing."""
    read = {}
    for column in columns:
        given = [value for key, value in values.items() if fold(key) == fold(column.name)]
        try:
            if len(given) > 1:
                raise BadCell("it is given twice. Keep one.")
            value = _read(given[0], column) if given else ABSENT
            if value == ABSENT:
                raise BadCell("no value is given. Give one in `values`.")
        except BadCell as error:
            raise InputError(f"{place}, column {quoted(column.name)}: {error}") from None
        read[column] = np.array([value], np.int64)
    return to_rows(1, read, tally)


def _read(value: object, column: Column) -> int:
    if not isinstance(value, str | int | float | Decimal):
        raise BadCell("the value must be one number or one piece of text.")
    text = str(value)
    if not isinstance(column, Number):
        return CategoryCells(column).read(text)
    if isinstance(value, bool):
        text = str(int(value))
    cells = NumberCells(column, None if isinstance(value, str) else ".")
    cells.learn_mark([text])
    try:
        return cells.read(text)
    except BadCell:
        # A table's remedies (the key `decimal`, an empty cell) do not apply here.
        problem = "can be read two ways" if numerals.marks_of(text) else "is not a number"
        raise BadCell(f"{quoted(text)} {problem}. Write it in digits, without quotes.") from None
