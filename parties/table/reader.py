"""Read a CSV or TSV file, block by block."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parties.table import blocks
from parties.table.cells import ABSENT, BadCell, Cells, NumberCells, cells_for, quoted, to_rows
from parties.table.layout import Layout, find_layout
from parties.table.scan import connect, scan
from parties.table.sieve import Sieve
from parties.table.source import Source
from parties.table.tally import Tally, counted
from parties.table.text import MAX_TABLE_BYTES, open_text
from protocol.errors import InputError
from release.columns import Column, Integers, Rows

HEAD_CHARS = 2**18  # the header lies within this much text


def read_table(
    source: Source, columns: Sequence[Column], max_rows: int, tally: Tally
) -> Iterator[Rows]:
    """Yield the table in batches, in file order. It is valid only once the last has been read."""
    with open_text(source.path, MAX_TABLE_BYTES) as file, connect() as database:
        head = blocks.read_lines(file, HEAD_CHARS, source).lstrip("\ufeff")
        layout = find_layout(head, [column.name for column in columns], source)
        readers = [_reader(column, layout, source) for column in columns]
        sieve = Sieve(source, layout, readers)
        if layout.titles:
            tally.notes.append(
                f"left out {counted(layout.titles, 'row')} above the header "
                f"in row {layout.header_row}."
            )

        row, people, begun = layout.header_row + 1, 0, head[layout.start :]
        while block := blocks.next_block(file, layout.delimiter, source, begun):
            scanned = scan(database, block, layout, readers, source, row)
            kept = np.flatnonzero(sieve.people(row, scanned.count, scanned.suspects))
            people += len(kept)
            if people > max_rows:
                raise InputError(
                    f"{source.path} has more than {counted(max_rows, 'row')}. "
                    "Raise `release.max_rows`, for every party alike."
                )
            read = {
                cells.column: _complete(cells, numbers[kept], texts[kept], row + kept, source)
                for (_, cells), numbers, texts in zip(
                    readers, scanned.numbers, scanned.texts, strict=True
                )
            }
            if len(kept):
                yield to_rows(len(kept), read, tally)
            row, begun = row + scanned.count, ""
        tally.notes += sieve.notes()


def _reader(column: Column, layout: Layout, source: Source) -> tuple[int, Cells]:
    position = layout.position(column.name, source)
    cells = cells_for(column, source.decimal)
    if isinstance(cells, NumberCells):
        cells.learn_mark(row[position] for row in layout.sample if len(row) == layout.width)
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
