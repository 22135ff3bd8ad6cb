"""Tell people's rows from blank rows, repeated headers, totals and footnotes."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from parties.table.cells import ABSENT, MISSING, BadCell, CategoryCells, Cells, NumberCells, quoted
from parties.table.layout import Layout, trimmed
from parties.table.numerals import marks_of, parse
from parties.table.source import WHERE, TableSource
from parties.table.tally import Tally, counted
from protocol.core.errors import InputError
from release.statistics.columns import fold

# These patterns are written so that both Python and DuckDB can run them.
_TOTAL = (
    r"(grand ?|sub-? ?|sous-)?(totals?|totale|totaal|totalt)\b.*|.* totals?:?|(sum of|summe) .*"
    r"|(sum|summe|gesamt|gesamtsumme|(gesamt)?ergebnis|insgesamt|suma|soma|razem|итого|合计|合計"
    r"|overall|summary|all (employees|staff)|average|avg|mean):?"
)
_FOOTNOTE = (
    r"(#|\*|\(?\d+ (rows?|records?)\b|end of "
    r"|(sources?|notes?|generated|exported|printed|confidential)\b).*|\x1a"
)
_PAGE = r"[-= ]*(page|seite|p[aá]gina|sid[ae]) \d+\b.*"
_MOST_RAGGED = 20
KEEP = f"If it is a person, set `keep_totals = true` {WHERE}."


def suspect_pattern(header: Sequence[str]) -> str:
    """Match the first filled cell of every row that the sieve needs to see."""
    first = next(cell for cell in header if cell.strip()).strip()
    escaped = "".join(rf"\x{{{ord(char):x}}}" for char in first[:100])
    repeated = escaped + (".*" if len(first) > 100 else "")
    padding = r"[\s\pZ\x{feff}]*"
    return rf'(?is)^{padding}(|"?{repeated}"?|{_TOTAL}|{_FOOTNOTE}|{_PAGE}){padding}$'


def ragged(place: str, found: str, width: int) -> InputError:
    return InputError(
        f"{place} has {found}, where the table has {counted(width, 'column')}. "
        "Give every row one cell for each column, and quote any cell that holds the delimiter."
    )


class Sieve:
    """Judges the suspect rows of one table, in file order."""

    def __init__(
        self,
        source: TableSource,
        layout: Layout,
        columns: Sequence[tuple[int, Cells]],
        tally: Tally,
    ) -> None:
        self.source = source
        self.tally = tally
        self.ragged_rows = 0
        self.width = layout.width
        self.headed = len(layout.header)
        self.header = trimmed([fold(cell) for cell in layout.header])
        self.titles = {_filled(row) for row in layout.above}
        self.usually_filled = layout.usually_filled
        self.columns = columns
        self.left_out: dict[str, tuple[int, int]] = {}  # kind: how many, and the first one's row
        self.last_blank = 0
        self.doubtful = ""  # the first row that was counted despite a label like "Total"
        self.closing: tuple[int, str] | None = None  # the row that ended the table, and its kind

    def people(
        self, first_row: int, count: int, suspects: Mapping[int, list[str]]
    ) -> NDArray[np.bool_]:
        """Mark the rows of a block that are people."""
        keep = np.ones(count, np.bool_)
        for index, cells in suspects.items():
            keep[index] = self._is_person(first_row + index, cells)
        if self.closing and keep[max(0, self.closing[0] - first_row) :].any():
            row, kind = self.closing
            self.tally.refuse(
                f"{self.source.at(row)} looks like a {kind}, but more rows follow. "
                f"Delete it, and any like it.{'' if kind == 'footnote' else f' {KEEP}'}"
            )
            self.closing = None
        return keep

    def notes(self) -> list[str]:
        notes = [
            f"left out {counted(count, kind)} ({'row' if count == 1 else 'from row'} {row})."
            for kind, (count, row) in self.left_out.items()
        ]
        if self.doubtful:
            notes.append(f"counted {self.doubtful} as a person. If it holds totals, delete it.")
        return notes

    def _is_person(self, row: int, cells: list[str]) -> bool:
        folded = trimmed([fold(cell) for cell in cells]) if "".join(cells).strip() else []
        if not folded:
            if self.width == 1 and cells == [""]:
                return True  # written as "": one person's missing value
            self.last_blank = row
            # An empty line is nobody, except that in a single column it may be an empty cell.
            if len(cells) > 1 or self.width == 1:
                self._leave_out(row, "blank row")
            return False
        if [cell.strip('"') for cell in folded] == self.header:
            self._leave_out(row, "repeated header")
            return False
        first, *rest = _filled(folded)
        marker = not rest and (re.fullmatch(_PAGE, first) or (first,) in self.titles)
        if marker and self.width > 1 and not self._has_category(cells):
            self.last_blank = row
            self._leave_out(row, "page marker")
            return False
        if kind := self._closing_kind(row, cells, first, rest):
            self._leave_out(row, kind)
            self.closing = self.closing or (row, kind)
            return False
        if len(cells) != self.width:
            found = "too many cells" if len(cells) > self.width else counted(len(cells), "cell")
            return self._refuse(ragged(self.source.at(row), found, self.width))
        if len(folded) > self.headed:
            found = f"{quoted(cells[-1])} under no header"
            return self._refuse(ragged(self.source.at(row), found, self.headed))
        return True

    def _refuse(self, error: InputError) -> bool:
        self.ragged_rows += 1
        if self.ragged_rows > _MOST_RAGGED:
            raise error
        self.tally.refuse(str(error))
        return False

    def _closing_kind(self, row: int, cells: list[str], first: str, rest: list[str]) -> str | None:
        if self.source.reading.keep_totals or self._has_category(cells, first):
            return None
        if re.fullmatch(_TOTAL, first):
            if not self._describes_someone(cells, first, rest):
                return "totals row"
            self.doubtful = self.doubtful or f"row {row} ({quoted(first)})"
        if rest or self.width == 1 or re.fullmatch(r"#\S+", first):  # such as #123 or #DIV/0!
            return None
        set_apart = self.closing or self.last_blank == row - 1
        if re.fullmatch(_FOOTNOTE, first) or (set_apart and first.count(" ") > 1):
            return "footnote"
        return None

    def _describes_someone(self, cells: list[str], label: str, rest: list[str]) -> bool:
        words = [cell for cell in rest if _is_word(cell)]
        if any(not any(map(str.isdigit, word)) for word in words):
            return True
        if len(cells) != self.width or not self._within_bounds(cells):
            return False
        # A code such as 2 or P4 may be a count or a period, so it takes more to make a person.
        full = all(cells[position].strip() for position in self.usually_filled)
        named = bool(re.match(r"total \w", label))  # such as Total Rewards
        return (full or named) if self._has_category(cells) else (full and named and bool(words))

    def _has_category(self, cells: list[str], only: str = "") -> bool:
        for at, reader in self.columns:
            if isinstance(reader, CategoryCells) and reader.column.labels:
                with suppress(BadCell, IndexError):
                    known = reader.read(cells[at]) != ABSENT and cells[at] not in reader.altered
                    if known and only in ("", fold(cells[at])):
                        return True
        return False

    def _within_bounds(self, cells: list[str]) -> bool:
        return all(
            it.column.low <= numeral.steps(it.column.decimals) <= it.column.high
            for at, it in self.columns
            if isinstance(it, NumberCells) and (numeral := parse(cells[at], it.mark or "."))
        )

    def _leave_out(self, row: int, kind: str) -> None:
        count, first = self.left_out.get(kind, (0, row))
        self.left_out[kind] = count + 1, first


def _filled(row: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(fold, row)))


def _is_word(cell: str) -> bool:
    """Tell text that describes a person from what a totals row holds."""
    if cell in MISSING or cell == "all" or re.fullmatch(_TOTAL, cell):
        return False
    return cell[0].isalpha() and not marks_of(cell)
