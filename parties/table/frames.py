"""Open a pandas or polars data frame, without importing either."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parties.table.layout import check_width
from parties.table.scan import Database, Readers, RowBlock, Scanned, Table, scan
from parties.table.source import TableSource
from parties.table.typed import BLOCK_CELLS, UNREADABLE, layout_under, lend, text_of
from protocol.core.errors import InputError

_PYTHON_DAYS = -719_162, 2_932_896  # the years 1 to 9999, from 1970
_TICKS_A_DAY = {None: 1, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def is_frame(value: object) -> bool:
    return _is_from("pandas", value) or _is_from("polars", value)


def open_frame(database: Database, frame: Any, source: TableSource) -> Table:
    """Rows are numbered by position, from 0."""
    in_pandas = _is_from("pandas", frame)
    # An index with a name is a column, and one of text may hold a label such as "Total".
    if in_pandas and (any(frame.index.names) or frame.index.dtype.kind not in "iu"):
        index = ["" if name in frame.columns else name or "" for name in frame.index.names]
        frame = frame.reset_index(names=index, allow_duplicates=True)
    header = [_name(name) for name in frame.columns]
    check_width(len(header), source)
    if not header:
        raise InputError(f"{source} has no columns. Give it the columns of the study.")
    step = max(1, BLOCK_CELLS // len(header))

    def block(start: int) -> RowBlock:
        if in_pandas:
            part = frame.iloc[start : start + step]
            return lend(database, [_from_pandas(column) for _, column in part.items()])
        return lend(database, [_from_polars(column) for column in frame.slice(start, step)])

    layout = layout_under(header, database, block(0), source)

    def blocks(readers: Readers) -> Iterator[Scanned]:
        for start in range(0, len(frame), step):
            yield scan(database, block(start), layout, readers, start)

    return Table(source, layout, blocks)


def _is_from(library: str, value: object) -> bool:
    """Whoever holds a frame has imported its library."""
    return isinstance(value, getattr(sys.modules.get(library), "DataFrame", ()))


def _name(name: object) -> str:
    return " ".join(map(text_of, name)).strip() if isinstance(name, tuple) else str(text_of(name))


# An integer column with gaps goes cell by cell, as an array of it would be one of floats.
def _from_pandas(column: Any) -> NDArray[Any] | list[str]:
    kind = column.dtype.kind
    if kind == "f" or (kind in "iu" and not column.hasnans):
        return _numbers(column.to_numpy())
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return ["" if absent else text_of(cell) for cell, absent in cells]


def _from_polars(column: Any) -> NDArray[Any] | list[str]:
    if column.dtype.is_float() or (str(column.dtype) == "Int64" and not column.has_nulls()):
        return _numbers(column.to_numpy())
    if str(column.dtype).startswith(("Date", "Duration")):
        near = _within_python(column)
        if getattr(column.dtype, "time_zone", None):
            near = _within_python(near.dt.replace_time_zone(None))
        cells = zip(near.to_list(), (near.is_null() & column.is_not_null()).to_list(), strict=True)
        return [UNREADABLE if is_far else text_of(cell) for cell, is_far in cells]
    has_times = column.dtype.is_nested() and re.search(r"\b(Date|Duration)", str(column.dtype))
    return list(map(text_of, (column.to_physical() if has_times else column).to_list()))


def _within_python(times: Any) -> Any:
    """Blank the times that Python has no value for, since polars would panic at them."""
    days = times.to_physical() // _TICKS_A_DAY[getattr(times.dtype, "time_unit", None)]
    return times.zip_with(days.is_between(*_PYTHON_DAYS), times.clear(len(times)))


def _numbers(array: NDArray[Any]) -> NDArray[Any] | list[str]:
    known = array.dtype in (np.float32, np.float64) or (
        array.dtype.kind in "iu" and array.dtype.isnative
    )
    return array if known else list(map(text_of, array))
