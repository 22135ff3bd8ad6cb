"""Sort a block's cells with DuckDB, which also converts plain numbers and known labels.

The user's text and path never enter the SQL: columns go by position, the rest as parameters.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from parties.table.cells import ABSENT, MISSING, UNKNOWN, CategoryCells, Cells, IdCells, NumberCells
from parties.table.layout import Layout
from parties.table.numerals import money_pattern, plain_pattern, rounded_pattern
from parties.table.sieve import suspect_pattern
from parties.table.source import Mark, TableSource
from protocol.core.field import Integers

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Database: TypeAlias = "DuckDBPyConnection"
Readers = Sequence[tuple[int, Cells]]  # for each column to read, its position and its rules
_NO_ID = tuple(sorted({*MISSING, "-", *map(str.lower, UNKNOWN)}))
_PADDING = " \t\xa0"


@dataclass(frozen=True)
class RowBlock:
    """A query for some rows. It gives each cell as text, in c0, c1, …, and one spare column."""

    query: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    # By position, a condition under which the cell was stored as a number and not as text.
    stored: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Scanned:
    """A block. The first `count` entries of each array are its rows, blank ones included."""

    first_row: int
    count: int
    suspects: dict[int, list[str]]  # all cells of the rows that may not be a person
    gaps: NDArray[np.uint8]  # how many of the usually filled cells are empty
    numbers: list[Integers]  # for each column read; ABSENT where only its text tells
    texts: list[NDArray[Any]]
    stored: list[NDArray[np.bool_]]
    rounded: list[NDArray[np.bool_]]  # among the numbers


@dataclass(frozen=True)
class Table:
    """An open table, of any format."""

    source: TableSource
    layout: Layout
    blocks: Callable[[Readers], Iterator[Scanned]]
    notes: Sequence[str] = ()  # reading the blocks may add to them


def connect() -> Database:
    import duckdb

    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,  # one path names each block in turn
            "temp_directory": "",  # never spill private data to disk
            "threads": 1,
        }
    )
    return _quiet(database)


def reading_cursor() -> Database:
    """Return a cursor of the caller's own. A new database costs more than a small table does."""
    return _quiet(_shared().cursor())


@cache
def _shared() -> Database:
    return connect()


def _quiet(database: Database) -> Database:
    # In a notebook it would otherwise draw one on standard output.
    return database.execute("SET enable_progress_bar = false")


def scan(
    database: Database, block: RowBlock, layout: Layout, readers: Readers, first_row: int
) -> Scanned:
    # The last block may still be teaching them its spellings. What they lack is left as text.
    readers = [(position, copy(reader)) for position, reader in readers]
    parameters = {**block.parameters, "suspect": suspect_pattern(layout.header)}
    for n, (_, reader) in enumerate(readers):
        if isinstance(reader, CategoryCells) and not isinstance(reader, IdCells):
            known = reader.known.copy()
            parameters[f"known{n}"], parameters[f"meanings{n}"] = list(known), list(known.values())
    found = database.execute(_query(block, layout, readers), parameters).fetchnumpy()
    suspect = np.flatnonzero(~np.ma.getmaskarray(found["suspect"])).tolist()
    arrays: dict[str, Any] = {name: np.ma.getdata(array) for name, array in found.items()}
    numbers, texts, stored, rounded = (
        [arrays[f"{name}{n}"] for n in range(len(readers))]
        for name in ("number", "text", "stored", "rounded")
    )
    suspects = {index: arrays["suspect"][index].split("\0") for index in suspect}
    count = len(arrays["suspect"])
    return Scanned(first_row, count, suspects, arrays["gaps"], numbers, texts, stored, rounded)


def _query(block: RowBlock, layout: Layout, readers: Readers) -> str:
    width, headed = layout.width, len(layout.header)
    cells = [f"c{position}" for position in range(width)]
    first_filled = ", ".join(f"nullif({cell}, '')" for cell in cells)
    suspicions = [
        f"{cells[-1]} IS NULL",
        f"c{width} IS NOT NULL",
        *(f"{cell} <> ''" for cell in cells[headed:]),
    ]
    labelled = f"regexp_matches(coalesce({first_filled}, ''), $suspect)"
    if not layout.header[0].strip()[:1].isdigit():
        # Most rows start with an id, and no label is one word that starts with a digit.
        is_id = "c0 >= '0' AND c0 < ':' AND NOT contains(c0, ' ')"
        labelled = f"CASE WHEN {is_id} THEN false ELSE {labelled} END"
    suspicions.append(labelled)
    if width > 1:
        suspicions.append(" AND ".join(f"{cell} = ''" for cell in cells[1:]))
    parts = ", ".join(f"replace({cell}, chr(0), '?')" for cell in cells)
    whole_row = f"concat_ws(chr(0), {parts}, c{width})"
    inner = [f"CASE WHEN {' OR '.join(suspicions)} THEN {whole_row} END AS suspect"]
    gaps = " + ".join(f"(c{position} = '')::UTINYINT" for position in layout.usually_filled)
    inner.append(f"coalesce({gaps}, 0) AS gaps")
    outer = ["suspect", "gaps"]
    for n, (position, reader) in enumerate(readers):
        cell, stored = f"c{position}", block.stored.get(position, "false")
        inner.append(f"{cell} AS text{n}, {stored} AS stored{n}")
        rounded = "false"
        if isinstance(reader, IdCells):
            inner.append(f"{_id(cell, stored)} AS found{n}")
            is_long = f"strlen(found{n}) > {max(map(len, MISSING))} AND found{n} >= '$'"
            given = f"({is_long}) OR found{n} NOT IN {_NO_ID}"
            number = f"CASE WHEN {given} THEN (hash(found{n}) >> 1)::BIGINT END"
        elif isinstance(reader, NumberCells):
            rounded = _rounded(cell, stored, reader)
            inner.append(f"{_amount(cell, stored, reader)} AS found{n}")
            number = _steps(f"found{n}", reader)
        else:
            inner.append(f"list_position($known{n}::VARCHAR[], {cell}) AS found{n}")
            number = f"($meanings{n}::BIGINT[])[found{n}]"
        inner.append(f"coalesce({rounded}, false) AS rounded{n}")
        outer.append(f"coalesce({number}, ({ABSENT})::BIGINT) AS number{n}, stored{n}, rounded{n}")
        outer.append(f"CASE WHEN number{n} = {ABSENT} THEN text{n} END AS text{n}")
    return f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM ({block.query}))"


def _amount(cell: str, stored: str, reader: NumberCells) -> str:
    """Convert a cell to a DECIMAL, or to NULL if it is not plainly written."""
    mark, decimals = reader.mark, reader.column.decimals

    def exact(text: str, mark: Mark | None) -> str:
        if mark == ",":
            text = f"replace({text}, ',', '.')"
        return f"{text}::DECIMAL(18, {decimals})"

    bare = cell
    for dressing in filter(None, ["." if mark == "," else ",", reader.currency]):
        bare = f"replace({bare}, '{dressing}', '')"  # the currency is one from our own list
    money = money_pattern(mark, decimals, reader.currency)
    # Money covers the plain numbers too, but costs more to convert.
    plain = (
        "false"
        if reader.currency
        else f"regexp_full_match({cell}, '{plain_pattern(mark, decimals)}')"
    )
    return f"""CASE
        WHEN {stored} THEN CASE
            WHEN regexp_full_match({cell}, '{plain_pattern(".", decimals)}') THEN {exact(cell, ".")} END
        WHEN {plain} THEN {exact(cell, mark)}
        WHEN regexp_full_match({cell}, '{money}') THEN {exact(bare, mark)} END"""


def _rounded(cell: str, stored: str, reader: NumberCells) -> str:
    def rounded(mark: Mark | None) -> str:
        if mark is None:
            return "false"
        decimals = reader.column.decimals
        # Most cells are too short to need the pattern.
        long = f"strpos({cell}, '{mark}') BETWEEN 1 AND strlen({cell}) - {decimals + 1}"
        return (
            f"CASE WHEN {long} THEN regexp_matches({cell}, '{rounded_pattern(mark, decimals)}') END"
        )

    return f"CASE WHEN {stored} THEN {rounded('.')} ELSE {rounded(reader.mark)} END"


def _id(cell: str, stored: str) -> str:
    """A sheet may hold one id as the text 17 in one row, and as the number 17.0 in the next."""
    padded = " OR ".join(f"contains({cell}, '{it}')" for it in _PADDING)
    return f"""CASE WHEN {stored} THEN regexp_replace({cell}, '[.]0$', '')
        ELSE lower(CASE WHEN {padded} THEN trim({cell}, '{_PADDING}') ELSE {cell} END) END"""


def _steps(amount: str, reader: NumberCells) -> str:
    decimals, steps = reader.column.decimals, f"{amount}::BIGINT"
    if decimals:
        # Where the product would overflow, the steps are the printed digits without their point.
        steps = f"""CASE WHEN abs({amount}) < {10 ** (18 - 2 * decimals)}
            THEN ({amount} * {10**decimals})::BIGINT
            ELSE replace({amount}::VARCHAR, '.', '')::BIGINT END"""
    if reader.coded_steps:
        codes = ", ".join(map(str, reader.coded_steps))
        steps = f"CASE WHEN {steps} NOT IN ({codes}) THEN {steps} END"
    return steps
