"""Hand DuckDB cells that have types, as a workbook's and a data frame's do."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parties.table.cells import Stored
from parties.table.layout import SAMPLE_ROWS, Layout
from parties.table.scan import Database, RowBlock
from parties.table.source import TableSource
from protocol.core.errors import InputError

BLOCK_CELLS = 2**20
UNREADABLE = "#VALUE!"


def text_of(cell: object) -> str:
    """Write a cell as a CSV file would hold it. A float becomes its shortest decimal."""
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode(errors="replace").decode()  # lone surrogates
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | int | Decimal | np.floating | np.integer):
        return Stored(str(cell).removesuffix(".0"))
    if isinstance(cell, datetime.datetime | datetime.time):  # as its own time zone shows it
        text = str(cell.replace(tzinfo=None))
        return text.rstrip("0") if "." in text else text.removesuffix(" 00:00:00")
    if isinstance(cell, datetime.timedelta):  # in hours, as [h]:mm:ss shows it
        try:
            hours, rest = divmod(abs(cell), datetime.timedelta(hours=1))
        except (OverflowError, ValueError):  # pandas has longer ones than it can divide
            return UNREADABLE
        clock = text_of((datetime.datetime(2000, 1, 1) + rest).time())
        return f"{'-' if cell.days < 0 else ''}{hours:02}{clock[2:]}"
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if cell is None else str(cell)


def typed_block(texts: Sequence[str], table: str, **more: Any) -> RowBlock:
    """Select the SQL expressions `texts` from `table`, with NULL as an empty cell."""
    cells = [f"coalesce({text}, '') AS c{position}" for position, text in enumerate(texts)]
    return RowBlock(
        f"SELECT *, {', '.join(cells)}, NULL::VARCHAR AS c{len(cells)} FROM {table}", **more
    )


def lend(database: Database, columns: Sequence[NDArray[Any] | Sequence[str]]) -> RowBlock:
    """Each column is an array of numbers, or what `text_of` made of its cells."""
    arrays: dict[str, NDArray[Any]] = {}
    stored = {}
    for position, column in enumerate(columns):
        if isinstance(column, np.ndarray):
            arrays[f"v{position}"], stored[position] = np.ascontiguousarray(column), "true"
            continue
        arrays[f"v{position}"] = np.array(column, object)
        if Stored in set(map(type, column)):
            arrays[f"s{position}"] = np.array([type(cell) is Stored for cell in column])
            stored[position] = f"s{position}"
    database.register("lent", arrays)
    return typed_block([f"v{n}::VARCHAR" for n in range(len(columns))], "lent", stored=stored)


def layout_under(
    header: list[str], database: Database, first: RowBlock, source: TableSource
) -> Layout:
    """Lay out a table whose format tells its header. Only text needs sampling, for its marks."""
    if not any(name.strip() for name in header):
        raise InputError(f"{source} has no named columns. Give it the columns of the study.")
    cells = [
        f"CASE WHEN {first.stored.get(at, 'false')} AND c{at} <> '' THEN '0' ELSE c{at} END"
        for at in range(len(header))
    ]
    query = f"SELECT {', '.join(cells)} FROM ({first.query}) LIMIT {SAMPLE_ROWS}"
    rows = database.execute(query, first.parameters).fetchall()
    return Layout(header, None, [], [list(row) for row in rows])
