"""Read a CSV or TSV file, block by block."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parties.table import blocks
from parties.table.cells import (
    ABSENT,
    MISSING,
    BadCell,
    Cells,
    NumberCells,
    cells_for,
    fold,
    quoted,
    to_rows,
)
from parties.table.layout import Layout, find_layout
from parties.table.numerals import marks_of
from parties.table.scan import connect, scan
from parties.table.sieve import KEEP, Sieve
from parties.table.source import Source
from parties.table.sums import RunningSum
from parties.table.tally import Tally, counted
from parties.table.text import MAX_TABLE_BYTES, open_text
from protocol.errors import InputError
from release.columns import Column, Integers, Number, Rows

HEAD_CHARS = 2**18  # the header lies within this much text


def read_table(
    source: Source, columns: Sequence[Column], max_rows: int, tally: Tally
) -> Iterator[Rows]:
    """Yield the table in batches, in file order. It is valid only once the last has been read."""
    with open_text(source.path, MAX_TABLE_BYTES) as file, connect() as database:
        head = blocks.read_lines(file, HEAD_CHARS, source).lstrip("\ufeff")
        layout = find_layout(head, [column.name for column in columns], source)
        tally.notes += _header_notes(layout, columns)
        readers = [_reader(column, layout, source, tally) for column in columns]
        sieve = Sieve(source, layout, readers)
        sums = {column: RunningSum() for column in columns if isinstance(column, Number)}

        row, begun = layout.header_row + 1, head[layout.start :]
        people, last_row, unlabelled = 0, 0, False
        while block := blocks.next_block(file, layout.delimiter, source, begun):
            scanned = scan(database, block, layout, readers, source, row)
            kept = np.flatnonzero(sieve.people(row, scanned.count, scanned.suspects))
            people += len(kept)
            if people > max_rows:
                raise InputError(
                    f"{source.path} has more than {counted(max_rows, 'row')}. "
                    "Raise `release.max_rows`, for every party alike."
                )
            if len(kept):
                found = zip(readers, scanned.numbers, scanned.texts, strict=True)
                read = {
                    cells.column: _complete(cells, numbers[kept], texts[kept], row + kept, source)
                    for (_, cells), numbers, texts in found
                }
                for column, running in sums.items():
                    running.add(read[column])
                last_row, unlabelled = row + kept[-1], scanned.unlabelled[kept[-1]]
                yield to_rows(len(kept), read, tally)
            row, begun = row + scanned.count, ""

    tally.notes += sieve.notes()
    for column, running in sums.items():
        if running.ends_in_total(unlabelled) and not source.keep_totals:
            raise InputError(
                f"{source.at(last_row)} looks like a totals row: its {quoted(column.name)} is "
                f"the sum of the rows above. Delete it. {KEEP}"
            )


def _header_notes(layout: Layout, columns: Sequence[Column]) -> Iterator[str]:
    row = layout.header_row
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


def _reader(column: Column, layout: Layout, source: Source, tally: Tally) -> tuple[int, Cells]:
    position = layout.position(column.name, source)
    cells = cells_for(column, source.decimal)
    if isinstance(cells, NumberCells):
        cells.learn_mark(layout.first_cells(position))
        tally.notes += cells.doubts(layout.first_cells(position))
    return position, cells


def _complete(
    cells: Cells, values: Integers, texts: NDArray[Any], rows: NDArray[np.intp], source: Source
) -> Integers:
    """Fill in the values that the scan left as text, reading each distinct text once."""
    left = np.flatnonzero(values == ABSENT)
    written: list[str] = texts[left].tolist()
    meanings = dict.fromkeys(written, ABSENT)
    if isinstance(cells, NumberCells):
        cells.learn_mark(meanings)
    for text in meanings:
        try:
            meanings[text] = cells.read(text)
        except BadCell as error:
            place = source.at(rows[left[written.index(text)]])
            raise InputError(f"{place}, column {quoted(cells.column.name)}: {error}") from None
    values[left] = np.fromiter(map(meanings.__getitem__, written), np.int64, len(written))
    return values
