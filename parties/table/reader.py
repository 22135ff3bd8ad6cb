"""Read a table of any format, block by block."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from parties.table.cells import (
    ABSENT,
    MISSING,
    BadCell,
    Cells,
    NumberCells,
    Stored,
    quoted,
    to_rows,
)
from parties.table.ends import Ends
from parties.table.formats import open_table
from parties.table.layout import Layout
from parties.table.numerals import marks_of
from parties.table.scan import Scanned
from parties.table.sieve import Sieve
from parties.table.source import TableSource
from parties.table.spellings import cells_for
from parties.table.tally import Tally, counted
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.statistics.columns import Column, Number, Rows, fold

RAISE_FOR_ALL = "Raise `release.max_rows`, for every party alike."


def read_table(
    source: TableSource,
    columns: Sequence[Column],
    max_rows: int,
    tally: Tally,
    remedy: str = RAISE_FOR_ALL,
) -> Iterator[Rows]:
    """Yield the table in batches, in file order. It is valid only once the last has been read."""
    with open_table(source, [source.reading.header_of(it.name) for it in columns]) as table:
        source, layout = table.source, table.layout
        tally.notes += [*table.notes, *_header_notes(layout, columns)]
        readers = [_reader(column, layout, source, tally) for column in columns]
        sieve = Sieve(source, layout, readers)
        ends = Ends(source, len(layout.usually_filled))

        people = 0
        for scanned in table.blocks(readers):
            kept = np.flatnonzero(sieve.people(scanned.first_row, scanned.count, scanned.suspects))
            people += len(kept)
            if people > max_rows:
                raise InputError(f"{source} has more than {counted(max_rows, 'row')}. {remedy}")
            if len(kept):
                read = {
                    cells.column: _complete(cells, scanned, n, kept, source)
                    for n, (_, cells) in enumerate(readers)
                }
                ends.add(scanned.first_row + kept, scanned.gaps[kept], read)
                yield to_rows(len(kept), read, tally)

    tally.notes += [*sieve.notes(), *ends.check()]
    if not people:
        tally.notes.append("found no one under the header, so this table adds nothing.")


def _header_notes(layout: Layout, columns: Sequence[Column]) -> Iterator[str]:
    if (row := layout.header_row) is None:
        return
    if layout.titles:
        yield f"left out {counted(layout.titles, 'row')} above the header in row {row}."
    # With no names to look for, nothing else shows that a file lacks its header.
    if not columns and any(map(marks_of, layout.header)):
        yield f"took row {row} for the header. If it is a person, add a header above it."
    # Nor, unless a column of numbers is read, does anything stumble on a row of units.
    if len(layout.sample) > 3 and not any(isinstance(column, Number) for column in columns):
        for first, *rest in zip(*layout.sample[:20], strict=False):
            if fold(first) not in MISSING and not marks_of(first) and all(map(marks_of, rest)):
                yield (
                    f"counted the row under the header, with {quoted(first)} above numbers, "
                    "as a person. If it holds units, delete it."
                )
                break


def _reader(column: Column, layout: Layout, source: TableSource, tally: Tally) -> tuple[int, Cells]:
    position = layout.position(column.name, source)
    cells = cells_for(column, source.reading)
    if isinstance(cells, NumberCells):
        first = layout.first_cells(position)
        cells.learn_mark(first)
        cells.learn_currency(first)
        tally.notes += cells.doubts(first)
    return position, cells


def _complete(
    cells: Cells, scanned: Scanned, n: int, kept: NDArray[np.intp], source: TableSource
) -> Integers:
    """Fill in the values of column `n` that the scan left as text, reading each text once."""
    values = scanned.numbers[n][kept]
    unread, stored = values == ABSENT, scanned.stored[n][kept]
    for kind, chosen in (str, unread & ~stored), (Stored, unread & stored):
        left = np.flatnonzero(chosen)
        written: list[str] = scanned.texts[n][kept[left]].tolist()
        meanings = dict.fromkeys(written, ABSENT)
        if isinstance(cells, NumberCells) and kind is str:
            cells.learn_mark(meanings)
        for text in meanings:
            try:
                meanings[text] = cells.read(kind(text))
            except BadCell as error:
                place = source.at(scanned.first_row + kept[left[written.index(text)]])
                header = source.reading.header_of(cells.column.name)
                raise InputError(f"{place}, column {quoted(header)}: {error}") from None
        values[left] = np.fromiter(map(meanings.__getitem__, written), np.int64, len(written))
    return values
