"""Sort a block's cells with DuckDB, which also converts the plainly written numbers.

The user's text and path never enter the SQL: columns go by position, the rest as parameters.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from parties.table.cells import ABSENT, Cells, NumberCells
from parties.table.layout import Layout
from parties.table.numerals import money_pattern, plain_pattern
from parties.table.sieve import suspect_pattern
from parties.table.source import Mark, Source
from release.columns import Integers

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Database: TypeAlias = "DuckDBPyConnection"
Readers = Sequence[tuple[int, Cells]]  # for each column to read, its position and its rules


@dataclass(frozen=True)
class Block:
    """A query for some rows. It gives each cell as text, in c0, c1, …, and one spare column."""

    query: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    # By position, a condition under which the cell was stored as a number and not as text.
    stored: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Scanned:
    """A block, with one entry in each array for every row, blank ones included."""

    first_row: int
    count: int
    suspects: dict[int, list[str]]  # all cells of the rows that may not be a person
    unlabelled: NDArray[np.bool_]  # the first cell is empty
    numbers: list[Integers]  # for each column read; ABSENT where only its text tells
    texts: list[NDArray[Any]]
    stored: list[NDArray[np.bool_]]


@dataclass(frozen=True)
class Table:
    """An open table, of any format."""

    source: Source
    layout: Layout
    blocks: Callable[[Readers], Iterator[Scanned]]
    notes: Sequence[str] = ()


def connect() -> Database:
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
    database: Database, block: Block, layout: Layout, readers: Readers, first_row: int
) -> Scanned:
    parameters = {**block.parameters, "suspect": suspect_pattern(layout.header)}
    found = database.execute(_query(block, layout, readers), parameters).fetchnumpy()
    suspect = np.flatnonzero(~np.ma.getmaskarray(found["suspect"])).tolist()
    arrays: dict[str, Any] = {name: np.ma.getdata(array) for name, array in found.items()}
    numbers, texts, stored = (
        [arrays[f"{name}{n}"] for n in range(len(readers))] for name in ("number", "text", "stored")
    )
    suspects = {index: arrays["suspect"][index].split("\0") for index in suspect}
    count = len(arrays["suspect"])
    return Scanned(first_row, count, suspects, arrays["unlabelled"], numbers, texts, stored)


def _query(block: Block, layout: Layout, readers: Readers) -> str:
    width, headed = layout.width, len(layout.header)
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
    for n, (position, reader) in enumerate(readers):
        cell, stored = f"c{position}", block.stored.get(position, "false")
        inner.append(f"{cell} AS text{n}, {stored} AS stored{n}")
        inner.append(f"{_number(cell, stored, reader)} AS number{n}")
        outer.append(f"number{n}, CASE WHEN number{n} = {ABSENT} THEN text{n} END AS text{n}")
        outer.append(f"stored{n}")
    return f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM ({block.query}))"


def _number(cell: str, stored: str, reader: Cells) -> str:
    if not isinstance(reader, NumberCells) or reader.spells_numbers:
        return f"({ABSENT})::BIGINT"
    mark, decimals = reader.mark, reader.column.decimals

    def steps(text: str, mark: Mark | None) -> str:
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
        WHEN {stored} THEN CASE
            WHEN regexp_full_match({cell}, '{plain_pattern(".", decimals)}') THEN {steps(cell, ".")}
            ELSE ({ABSENT})::BIGINT END
        WHEN regexp_full_match({cell}, '{plain_pattern(mark, decimals)}') THEN {steps(cell, mark)}
        WHEN regexp_full_match({cell}, '{money}') THEN {steps(bare, mark)}
        ELSE ({ABSENT})::BIGINT END"""
