"""Read the one row that a scenario gives for a person."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from parties.table import numerals
from parties.table.cells import ABSENT, BadCell, CategoryCells, Cells, NumberCells, quoted
from parties.table.fields import Values
from parties.table.rows import Finisher, given_columns
from parties.table.tally import Tally
from protocol.core.errors import InputError
from release.statistics.columns import Column, Number, Rows, fold


def read_values(
    place: str,
    values: Mapping[str, object],
    columns: Sequence[Column],
    tally: Tally,
    bits: Sequence[Column] = (),
) -> Rows:
    """Read `values` as a table's row would be read, except that no cell may be missing."""
    read = {}
    for column in given_columns(columns):
        given = [value for key, value in values.items() if fold(key) == fold(column.name)]
        try:
            if len(given) > 1:
                raise BadCell("it is given twice. Keep one.")
            cells = _cells(given[0] if given else "", column)
            value = _read(given[0], cells) if given else ABSENT
            if value == ABSENT:
                raise BadCell("no value is given. Give one in `values`.")
        except BadCell as error:
            raise InputError(f"{place}, column {quoted(column.name)}: {error}") from None
        read[column.name] = Values(np.array([value], np.int64), np.array([bool(cells.altered)]))
        tally.unknown[column.name] |= dict.fromkeys(cells.altered)
    rows = Finisher(columns, bits, tally, lambda _: place).rows(np.zeros(1, np.int64), read)
    for column in columns:
        if not rows.present[column.name].all():
            raise InputError(
                f"{place}, column {quoted(column.name)}: its formula has no value for these "
                "`values`, and a person may have none missing. Correct them, or use coalesce()."
            )
    return rows


def _cells(value: object, column: Column) -> Cells:
    if isinstance(column, Number):
        return NumberCells(column, None if isinstance(value, str) else ".")
    return CategoryCells(column)


def _read(value: object, cells: Cells) -> int:
    if not isinstance(value, str | int | float | Decimal):
        raise BadCell("the value must be one number or one piece of text.")
    text = str(value)
    if isinstance(cells, CategoryCells):
        return cells.read(text)
    if isinstance(value, bool):
        text = str(int(value))
    cells.learn_mark([text])
    try:
        return cells.read(text)
    except BadCell:
        # A table's remedies (the key `decimal`, an empty cell) do not apply here.
        problem = "can be read two ways" if numerals.marks_of(text) else "is not a number"
        raise BadCell(f"{quoted(text)} {problem}. Write it in digits, without quotes.") from None
