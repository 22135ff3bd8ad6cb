"""Split a block into cells with DuckDB, which also converts the plainly written numbers.

The user's text and path never enter the SQL: columns go by position, the rest as parameters.
"""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from parties.table.blocks import MAX_ROW_CHARS
from parties.table.cells import ABSENT, Cells, NumberCells
from parties.table.layout import Layout
from parties.table.numerals import plain_pattern
from parties.table.sieve import ragged, suspect_pattern
from parties.table.source import Source
from protocol.errors import InputError
from release.columns import Integers

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# No cell is ever NULL, since an unquoted one cannot be a line break. So NULL means that the row
# ended early, and a spare last column that is not NULL means that it went on too long.
_DIALECT = """
    auto_detect = false, header = false, delim = $delimiter, quote = '"', escape = '"',
    new_line = '\\n', comment = '', strict_mode = true, compression = 'none', parallel = false,
    null_padding = true, nullstr = chr(10), allow_quoted_nulls = false, columns = $columns
"""


@dataclass(frozen=True)
class Scanned:
    """A block, with one entry in each array for every row, blank ones included."""

    count: int
    suspects: dict[int, list[str]]  # all cells of the rows that may not be a person
    numbers: list[Integers]  # for each column read; ABSENT where only its text tells
    texts: list[NDArray[Any]]


def connect() -> "DuckDBPyConnection":
    import duckdb

    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,  # one path names each block in turn
            "temp_directory": "",  # never spill private data to disk
            "threads": 1,
        }
    )


def scan(
    database: "DuckDBPyConnection",
    block: str,
    layout: Layout,
    columns: Sequence[tuple[int, Cells]],
    source: Source,
    first_row: int,
) -> Scanned:
    import duckdb

    width = layout.width
    parameters = {
        "delimiter": layout.delimiter,
        "columns": {f"c{position}": "VARCHAR" for position in range(width + 1)},
        "suspect": suspect_pattern(layout.header),
    }
    query = _query(width, len(layout.header), columns)
    try:
        with _nameless_file(_with_blank_rows(block).encode()) as path:
            found = database.execute(query, {**parameters, "path": path}).fetchnumpy()
    except duckdb.Error as error:
        raise _explain(str(error), width, source, first_row) from None

    count = len(found["suspect"])
    suspect = np.flatnonzero(~np.ma.getmaskarray(found["suspect"])).tolist()
    cells = np.ma.getdata(found["suspect"])
    return Scanned(
        count,
        {index: cells[index].split("\0") for index in suspect},
        [np.array(found[f"number{n}"], np.int64) for n in range(len(columns))],
        [np.ma.getdata(found[f"text{n}"]) for n in range(len(columns))],
    )


def _query(width: int, headed: int, columns: Sequence[tuple[int, Cells]]) -> str:
    cells = [f"c{position}" for position in range(width)]
    first_filled = ", ".join(f"nullif({cell}, '')" for cell in cells)
    suspicions = [
        f"{cells[-1]} IS NULL",
        f"c{width} IS NOT NULL",
        *(f"{cell} <> ''" for cell in cells[headed:]),
        f"regexp_matches(coalesce({first_filled}, ''), $suspect)",
    ]
    if width > 1:
        suspicions.append(" AND ".join(f"{cell} = ''" for cell in cells[1:]))
    whole_row = f"concat_ws(chr(0), {', '.join(cells)}, c{width})"
    inner = [f"CASE WHEN {' OR '.join(suspicions)} THEN {whole_row} END AS suspect"]
    outer = ["suspect"]
    for n, (position, reader) in enumerate(columns):
        inner.append(f"c{position} AS text{n}, {_number(f'c{position}', reader)} AS number{n}")
        outer.append(f"number{n}, CASE WHEN number{n} = {ABSENT} THEN text{n} END AS text{n}")
    return f"""
        SELECT {", ".join(outer)} FROM (
            SELECT {", ".join(inner)}
            FROM read_csv($path, {_DIALECT}, max_line_size = {4 * MAX_ROW_CHARS})
        )
    """


def _number(cell: str, reader: Cells) -> str:
    if not isinstance(reader, NumberCells):
        return f"({ABSENT})::BIGINT"
    decimals = reader.column.decimals
    pointed = f"replace({cell}, ',', '.')" if reader.mark == "," else cell
    # A DECIMAL is an integer count of steps. Its digits are that count, with a point among them.
    steps = f"{pointed}::DECIMAL(18, {decimals})"
    if decimals:
        steps = f"replace({steps}::VARCHAR, '.', '')"
    plain = f"regexp_full_match({cell}, ' *{plain_pattern(reader.mark, decimals)} *')"
    return f"CASE WHEN {plain} THEN {steps}::BIGINT ELSE ({ABSENT})::BIGINT END"


def _with_blank_rows(block: str) -> str:
    """Put a space on each empty line. DuckDB would skip it, and put the row numbers out."""
    return re.sub(r"\n(?=\n)", "\n ", "\n" + block)[1:]


@contextmanager
def _nameless_file(data: bytes) -> Iterator[str]:
    """Lend `data` a path. The file is in no directory, so even a crash leaves nothing behind."""
    in_memory = hasattr(os, "memfd_create")
    with os.fdopen(os.memfd_create("rows"), "w+b") if in_memory else tempfile.TemporaryFile() as f:
        f.write(data)
        f.seek(0)
        yield f"/dev/fd/{f.fileno()}"


def _explain(error: str, width: int, source: Source, first_row: int) -> InputError:
    line = re.search(r"CSV Error on Line: (\d+)", error)
    place = source.at(first_row + int(line[1]) - 1) if line else str(source.path)
    if "Expected Number of Columns" in error:
        return ragged(place, "too many cells", width)
    if "unterminated quote" in error:
        return InputError(
            f"{place}: a quote is not closed at the end of its cell. "
            'Close it, and write any quote inside the cell as "".'
        )
    return InputError(f"{place} cannot be read as a table. Save it again as CSV.")
