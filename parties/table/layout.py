"""Find a table's delimiter and header from the start of its text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import median_high

from parties.table.blocks import ends_in_quotes, unclosed_quote
from parties.table.cells import choices, fold, quoted
from parties.table.source import Source
from protocol.errors import InputError

DELIMITERS = ",;\t|"
SAMPLE_ROWS = 200
MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]
    header_row: int  # as a spreadsheet numbers it
    start: int  # where in the text the rows begin
    titles: int  # rows with text above the header
    sample: list[list[str]]  # the first rows below it, without the blank ones

    @cached_property
    def width(self) -> int:
        """Count a row's cells. Either the header or the rows may end in spare delimiters."""
        named = len(trimmed(self.header))
        widths = Counter(
            len(row)
            for row in self.sample
            if len(row) >= named and len(trimmed(row)) <= len(self.header)
        )
        return max(widths, key=lambda n: (widths[n], -n), default=len(self.header))

    def first_cells(self, position: int) -> list[str]:
        return [row[position] for row in self.sample if len(row) == self.width]

    def position(self, name: str, source: Source) -> int:
        found = [index for index, cell in enumerate(self.header) if fold(cell) == fold(name)]
        place = source.at(self.header_row)
        if not found:
            raise InputError(
                f"{place}: there is no column {quoted(name)}. The header has "
                f"{choices(name, trimmed(self.header))} Use one name in the file and the scenario."
            )
        if len(found) > 1:
            raise InputError(
                f"{place}: the header {quoted(name)} appears twice, in columns {found[0] + 1} "
                f"and {found[1] + 1}. Rename one of them."
            )
        return found[0]


def trimmed(row: list[str]) -> list[str]:
    """Return a row without the empty cells at its end."""
    return row[: max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)]


def find_layout(text: str, names: Sequence[str], source: Source) -> Layout:
    """Choose the delimiter that finds most of `names`, and then that splits rows most evenly."""
    if not text.strip():
        raise InputError(f"{source.path} is empty. It needs at least a header row.")
    wanted = {fold(name) for name in names}
    # Excel obeys a first line like this, and neither shows nor numbers it.
    hint = re.match(r'"?sep=([^"\n])"?[,;\t]*\n', text, re.IGNORECASE)
    delimiters, start = (hint[1], hint.end()) if hint else (DELIMITERS, 0)

    def merit(layout: Layout) -> tuple[int, bool, int, int, int]:
        width = layout.width
        even = sum(len(row) == width for row in layout.sample)
        splits = len(layout.header) > 1
        return _found(wanted, layout.header), splits, even, -layout.titles, width

    layouts = [_layout(text, start, delimiter, wanted) for delimiter in delimiters]
    best = max(filter(None, layouts), key=merit, default=None)
    if best is None or len(best.header) > MAX_COLUMNS:
        raise InputError(f"{source.path} has no header row. Save it as CSV with one at the top.")
    if ends_in_quotes(text[start : best.start], best.delimiter, inside=False):
        raise unclosed_quote(source.at(best.header_row))
    return best


def _layout(text: str, start: int, delimiter: str, wanted: set[str]) -> Layout | None:
    file = io.StringIO(text)
    file.seek(start)
    records = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    places: list[tuple[int, int]] = []
    with suppress(csv.Error):  # a broken row ends the sample; reading it later reports it
        for number, row in enumerate(islice(records, SAMPLE_ROWS), 1):
            if trimmed(row):
                rows.append(row)
                places.append((number, file.tell()))
    if not rows:
        return None
    index = _header_index(rows, wanted)
    return Layout(delimiter, rows[index], *places[index], index, rows[index + 1 :])


def _header_index(rows: list[list[str]], wanted: set[str]) -> int:
    """Pick the row with most of the wanted names; among equals, the first that is no title."""
    # A title fills few cells. The first does not count, as pandas and R leave it unnamed.
    filled = [sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    usual = median_high(filled)
    return max(
        range(len(rows)),
        key=lambda i: (_found(wanted, rows[i]), usual == 0 or 2 * filled[i] > usual, -i),
    )


def _found(wanted: set[str], row: list[str]) -> int:
    return len(wanted.intersection(map(fold, row)))
