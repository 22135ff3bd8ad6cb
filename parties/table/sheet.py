"""Turn one sheet of a workbook into rows of text, as a person sees them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING

from parties.table.cells import MERGED
from parties.table.layout import SAMPLE_ROWS, Layout, find_layout, trimmed
from parties.table.numerals import marks_of
from parties.table.scan import Database, Readers, Scanned, Table, scan
from parties.table.sheet_marks import SheetMarks
from parties.table.source import TableSource
from parties.table.tally import counted
from parties.table.typed import BLOCK_CELLS, lend, text_of
from protocol.core.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def sheet_layout(rows: Iterator[list[str]], names: Sequence[str]) -> Layout | None:
    layout = find_layout(list(islice(rows, SAMPLE_ROWS)), names)
    if layout is None:
        return None
    # What stands to the right of the last header is a remark beside the table.
    header = trimmed(layout.header)
    sample = [row[: len(header)] for row in layout.sample]
    return replace(layout, header=header, sample=sample)


def sheet_table(
    database: Database,
    sheet: "CalamineSheet",
    marks: SheetMarks,
    source: TableSource,
    names: Sequence[str],
) -> Table:
    layout = sheet_layout(sheet_rows(sheet, marks), names)
    if layout is None:
        raise InputError(f"{source} is empty. It needs a header in its first {SAMPLE_ROWS} rows.")
    assert layout.header_row
    above, width, left = layout.header_row, layout.width, (sheet.start or (0, 0))[1]
    totals = {
        row + 1
        for row, columns in marks.sums.items()
        if any(0 <= column - left < width for column in columns) and not source.reading.keep_totals
    }

    def blocks(readers: Readers) -> Iterator[Scanned]:
        rows, first = islice(sheet_rows(sheet, marks, width), above, None), above + 1
        while block := list(islice(rows, max(1, BLOCK_CELLS // width))):
            if width == 1:  # an empty row is a blank line, not a person whose one cell is ""
                block = [[cell or " "] for [cell] in block]
            columns = list(zip(*block, strict=True))
            scanned = scan(database, lend(database, columns), layout, readers, first)
            for row in totals.intersection(range(first, first + len(block))):
                scanned.suspects[row - first] = ["Total", *repeat("", width - 1)]
            scanned = replace(scanned, suspects=dict(sorted(scanned.suspects.items())))
            yield scanned
            first += len(block)

    end = (sheet.end or (0, 0))[0]
    hidden = sum(above <= row <= end for row in marks.hidden)
    note = f"read {counted(hidden, 'hidden or filtered row')} like any other. Delete any that do not count."
    return Table(source, layout, blocks, [note] if hidden else [])


def sheet_rows(
    sheet: "CalamineSheet", marks: SheetMarks | None = None, width: int | None = None
) -> Iterator[list[str]]:
    """Yield each row from the sheet's first, and each cell from its first column in use."""
    if sheet.start is None or sheet.end is None:
        return
    left, width = sheet.start[1], width or sheet.width
    flaws = marks.flaws if marks else {}
    merged: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        if bottom > top and 0 <= column - left < width:
            merged[top].append((column - left, bottom))

    carried: dict[int, tuple[str, int]] = {}  # by position: a merged cell's text and last row
    beyond: Iterator[Sequence[object]] = repeat([""] * width, max(flaws, default=0) - sheet.end[0])
    for number, cells in enumerate(chain(sheet.iter_rows(), beyond)):
        row = list(map(text_of, cells[:width]))
        for column, text in flaws.get(number, {}).items():
            if 0 <= column - left < width:
                row[column - left] = text
        # A label merged down over a group holds for each row of it. An amount may be each row's
        # or the whole group's. A row with nothing else in it stays blank.
        if carried and any(row):
            for position, (text, bottom) in carried.items():
                if number <= bottom:
                    row[position] = text
        for position, bottom in merged.get(number, ()):
            text = row[position]
            carried[position] = MERGED if marks_of(text) else text, bottom
        yield row
