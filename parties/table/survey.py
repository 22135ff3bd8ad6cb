"""Look at a table for which there is no study yet."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from parties.table.cells import MISSING, BadCell, CategoryCells, NumberCells, Stored
from parties.table.formats import open_table
from parties.table.numerals import marks_of
from parties.table.scan import Table
from parties.table.sieve import Sieve
from parties.table.source import Mark, TableSource
from parties.table.tally import Tally
from release.statistics.columns import Category, Number, fold

MAX_LABELS = 30
DECIMALS = 4

# A cell's text, and whether its file stored it as a number.
RawCell = tuple[str, bool]


@dataclass(frozen=True)
class TableHeader:
    names: list[str]
    row: int | None
    sheet: str | None


class Contents:
    """What one column's rows hold. All of it is private."""

    def __init__(self, name: str, mark: Mark | None) -> None:
        self.labels: dict[str, str] = {}  # by folded form; complete only up to MAX_LABELS
        self.extremes: list[int] = []  # in steps of 10^-DECIMALS, if every cell is a number
        self.decimals = 0
        self.has_words = False
        self.problem = ""  # why numbers could not be read
        self._numbers = NumberCells(Number(name, 0, 0, DECIMALS), mark)

    def add(self, texts: Iterable[str]) -> None:
        if self.has_words and len(self.labels) > MAX_LABELS:
            return
        given = [text for text in texts if fold(text) not in MISSING]
        self._numbers.learn_mark(given)
        for text in given:
            if len(self.labels) <= MAX_LABELS:
                self.labels.setdefault(fold(text), text)
            if not self.has_words:
                self._add_number(text)

    def _add_number(self, text: str) -> None:
        try:
            steps = self._numbers.read(text)
        except BadCell as error:
            self.has_words = not marks_of(text)
            self.problem = self.problem or str(error)
            return
        self.extremes = [min([steps, *self.extremes]), max([steps, *self.extremes])]
        while steps % 10 ** (DECIMALS - self.decimals):
            self.decimals += 1


def text_blocks(
    table: Table, names: Mapping[int, str], tally: Tally
) -> Iterator[tuple[int, list[Iterator[RawCell]]]]:
    """Yield each block's number of people, and their cells in the columns at these positions."""
    # A column with no categories leaves every cell as text.
    readers = [(at, CategoryCells(Category(name, ()))) for at, name in names.items()]
    sieve = Sieve(table.source, table.layout, readers, tally)
    for block in table.blocks(readers):
        kept = np.flatnonzero(sieve.people(block.first_row, block.count, block.suspects))
        columns: list[Iterator[RawCell]] = [
            zip(texts[kept].tolist(), stored[kept].tolist(), strict=True)
            for texts, stored in zip(block.texts, block.stored, strict=True)
        ]
        yield len(kept), columns
    tally.notes += sieve.notes()


def as_texts(cells: Iterable[RawCell]) -> list[str]:
    return [Stored(text) if is_stored else text for text, is_stored in cells]


def read_header(source: TableSource) -> TableHeader:
    with open_table(source, []) as table:
        return TableHeader(table.layout.header, table.layout.header_row, table.source.reading.sheet)


def read_contents(source: TableSource) -> tuple[int, list[Contents]]:
    """Return the number of people, and the contents of each column."""
    with open_table(source, []) as table:
        names = table.layout.header[: table.layout.width]
        people, columns = 0, [Contents(name, source.reading.decimal) for name in names]
        for count, block in text_blocks(table, dict(enumerate(names)), Tally()):
            people += count
            for contents, cells in zip(columns, block, strict=True):
                contents.add(as_texts(dict.fromkeys(cells)))
        return people, columns
