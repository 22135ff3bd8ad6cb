"""Find a table's header among its first rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high

from parties.table.cells import as_key, choices, quoted
from parties.table.source import WHERE, TableSource
from protocol.core.errors import InputError
from release.statistics.columns import fold

SAMPLE_ROWS = 200
MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class Layout:
    header: list[str]
    header_row: int | None  # as a spreadsheet numbers it; None if the header is not a row
    above: Sequence[list[str]]  # the rows with text above the header
    sample: list[list[str]]  # the first rows below it, without the blank ones

    @property
    def titles(self) -> int:
        return len(self.above)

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

    @cached_property
    def usually_filled(self) -> list[int]:
        """Return the first column, and the next few in which most rows have something."""
        return [0] + [
            position
            for position in range(1, min(self.width, 32))
            if 2 * sum(map(bool, self.first_cells(position))) > len(self.sample)
        ]

    def first_cells(self, position: int) -> list[str]:
        return [row[position] for row in self.sample if len(row) == self.width]

    def found(self, names: Sequence[str]) -> int:
        """Count how many of `names` are in the header."""
        return _found({fold(name) for name in names}, self.header)

    def position(self, column: str, source: TableSource) -> int:
        name = source.reading.header_of(column)
        found = [index for index, cell in enumerate(self.header) if fold(cell) == fold(name)]
        place = source.at(self.header_row)
        if not found:
            raise InputError(
                f"{place}: there is no column {quoted(name)}. The header has "
                f"{choices(name, trimmed(self.header))} If it goes by another name, set "
                f'`headers = {{ {as_key(column)} = "that name" }}` {WHERE}.'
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


def find_layout(first_rows: Sequence[list[str]], names: Sequence[str]) -> Layout | None:
    """Take for the header the row with most of `names`; among equals, the first that is no title."""
    numbers = [number for number, row in enumerate(first_rows, 1) if trimmed(row)]
    rows = [first_rows[number - 1] for number in numbers]
    if not rows:
        return None
    # A title fills few cells. The first does not count, as pandas and R leave it unnamed.
    filled = [sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    usual = median_high(filled)
    wanted = {fold(name) for name in names}
    index = max(
        range(len(rows)),
        key=lambda i: (_found(wanted, rows[i]), usual == 0 or 2 * filled[i] > usual, -i),
    )
    return Layout(rows[index], numbers[index], rows[:index], rows[index + 1 :])


def check_width(columns: int, source: TableSource) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save the columns that the study needs, with one row for each person."
        )


def _found(wanted: set[str], row: list[str]) -> int:
    return len(wanted.intersection(map(fold, row)))
