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

from parties.table.blocks import MAX_ROW_CHARS, unclosed_quote
from parties.table.cells import ABSENT, Cells, NumberCells
from parties.table.layout import Layout
from parties.table.numerals import money_pattern, plain_pattern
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
_END = "#END"  # suspect, as a footnote is, so its text comes back


@dataclass(frozen=True)
class Scanned:
    """A block, with one entry in each array for every row, blank ones included."""

    count: int
    suspects: dict[int, list[str]]  # all cells of the rows that may not be a person
    unlabelled: NDArray[np.bool_]  # the first cell is empty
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

    def fetch(text: str) -> dict[str, Any]:
        try:
            with _nameless_file(_prepared(text)) as path:
                return database.execute(query, {**parameters, "path": path}).fetchnumpy()
        except duckdb.Error as error:
            raise _explain(str(error), width, source, first_row) from None

    found = fetch(block)
    if found["suspect"][-1:].tolist() != [_END]:
        # With the quote closed, its row is the last one before ours.
        count = len(fetch(block + '"')["suspect"]) - 1
        raise unclosed_quote(source.at(first_row + count - 1))
    suspect = np.flatnonzero(~np.ma.getmaskarray(found["suspect"][:-1])).tolist()
    found = {name: np.ma.getdata(array)[:-1] for name, array in found.items()}
    return Scanned(
        len(found["suspect"]),
        {index: found["suspect"][index].split("\0") for index in suspect},
        found["unlabelled"],
        [found[f"number{n}"] for n in range(len(columns))],
        [found[f"text{n}"] for n in range(len(columns))],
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
    inner.append("coalesce(c0, '') = '' AS unlabelled")
    outer = ["suspect", "unlabelled"]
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
    mark, decimals = reader.mark, reader.column.decimals

    def steps(text: str) -> str:
        if mark == ",":
            text = f"replace({text}, ',', '.')"
        # A DECIMAL is an integer count of steps, which it prints with a point among the digits.
        exact = f"{text}::DECIMAL(18, {decimals})"
        return f"replace({exact}::VARCHAR, '.', '')::BIGINT" if decimals else f"{exact}::BIGINT"

    bare = cell
    for dressing in filter(None, ["." if mark == "," else ",", " ", reader.currency]):
        bare = f"replace({bare}, '{dressing}', '')"  # the currency is one from our own list
    money = money_pattern(mark, decimals, reader.currency)
    return f"""CASE
        WHEN regexp_full_match({cell}, '{plain_pattern(mark, decimals)}') THEN {steps(cell)}
        WHEN regexp_full_match({cell}, '{money}') THEN {steps(bare)}
        ELSE ({ABSENT})::BIGINT END"""


def _prepared(block: str) -> bytes:
    """Make sure that DuckDB drops no row unseen.

    It skips empty lines, which would put the row numbers out, so each gets a space. It also stops
    without an error at a quote that never closes, which a last row of our own reveals.
    """
    lines = re.sub(r"\n(?=\n)", "\n ", "\n" + block.removesuffix("\n") + "\n")
    return f"{lines[1:]}{_END}\n".encode()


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
    if "unterminated quote" in error or "Maximum line size" in error:
        return unclosed_quote(place)
    return InputError(f"{place} cannot be read as a table. Save it again as CSV.")
