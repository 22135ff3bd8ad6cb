"""Reads any table's columns, with no study to describe them, so that equal values compare equal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np

from parties.table import TableSource, Tally, fold, numerals
from parties.table.cells import (
    MISSING,
    UNKNOWN,
    BadCell,
    CategoryCells,
    NumberCells,
    Stored,
    choices,
    quoted,
)
from parties.table.dates import DateCells, readings_of
from parties.table.formats import open_table
from parties.table.layout import trimmed
from parties.table.sieve import Sieve
from parties.table.tally import counted
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.statistics.columns import Category, Number

MOST_ROWS = 1_000_000

# A cell's kind, and then what it means. They sort in a useful order, with an empty one first.
Meaning = tuple[int, Decimal | date | str]
EMPTY: Meaning = (0, "")
NUMBER, DATE, TEXT = 1, 2, 3


@dataclass(frozen=True)
class PlainTable:
    name: str
    # By column: each row's cell as it is written, and what that means.
    texts: Mapping[str, Sequence[str]]
    meanings: Mapping[str, Sequence[Meaning]]
    warnings: Sequence[str] = ()

    @classmethod
    def of(
        cls, name: str, texts: Mapping[str, Sequence[str]], notes: Sequence[str] = ()
    ) -> "PlainTable":
        found = list(notes)
        meanings = {it: _meanings(name, it, cells, found) for it, cells in texts.items()}
        return cls(name, texts, meanings, [f"{name}: {note}" for note in found])

    def __len__(self) -> int:
        return len(next(iter(self.texts.values())))


def read_plain_table(path: Path, names: Sequence[str], optional: Sequence[str] = ()) -> PlainTable:
    with open_table(TableSource(path), list(names)) as table:
        layout, tally = table.layout, Tally()
        for name in (it for it in names if not layout.found([it])):
            raise InputError(
                f"{table.source.at(layout.header_row)}: there is no column {quoted(name)}. The header "
                f"has {choices(name, trimmed(layout.header))}"
            )
        texts: dict[str, list[str]] = {it: [] for it in (*names, *optional) if layout.found([it])}
        # A column with no categories leaves every cell as text.
        readers = [
            (layout.position(it, table.source), CategoryCells(Category(it, ()))) for it in texts
        ]
        sieve = Sieve(table.source, layout, readers, tally)
        for block in table.blocks(readers):
            kept = np.flatnonzero(sieve.people(block.first_row, block.count, block.suspects))
            for cells, found, stored in zip(texts.values(), block.texts, block.stored, strict=True):
                pairs = zip(found[kept].tolist(), stored[kept].tolist(), strict=True)
                cells += [Stored(text) if is_stored else text for text, is_stored in pairs]
            if len(texts[names[0]]) > MOST_ROWS:
                raise InputError(f"{path} has more than {MOST_ROWS:,} rows. Give a part of it.")
        return PlainTable.of(str(path), texts, [*table.notes, *tally.notes, *sieve.notes()])


def coded(*columns: Sequence[Meaning]) -> list[Integers]:
    """Number the values of several tables' column alike, in order."""
    codes = {it: code for code, it in enumerate(sorted({EMPTY}.union(*columns)))}
    return [np.fromiter(map(codes.__getitem__, it), np.int64, len(it)) for it in columns]


def _meanings(table: str, name: str, cells: Sequence[str], notes: list[str]) -> list[Meaning]:
    # Python takes a stored number for its text.
    distinct = dict.fromkeys((type(it), it) for it in cells)
    texts = [text for _, text in distinct if fold(text) not in MISSING]
    numbers, dates = NumberCells(Number(name, 0, 0)), DateCells(name, "", ())
    numbers.learn_mark(texts)
    dated = {
        it for it in texts if not numerals.marks_of(it) and readings_of(it, dates.last_year)[0]
    }
    # In a column of codes, a few may look like dates.
    dated = dated if 2 * len(dated) > len(texts) else set()
    dates.learn(filter(dated.__contains__, texts))

    def meaning(text: str) -> Meaning:
        if text in UNKNOWN:
            raise InputError(f"{table}, column {quoted(name)}: in one cell, {UNKNOWN[text]}")
        if fold(text) in MISSING:
            return EMPTY
        if text in dated:
            try:
                return DATE, date(1970, 1, 1) + timedelta(dates.read(text))
            except BadCell:
                raise InputError(
                    f"{table}, column {quoted(name)}: it does not show whether the day or the month "
                    f"comes first in {quoted(text)}. Write its dates as 2019-03-15."
                ) from None
        numeral = numerals.parse(text, "." if isinstance(text, Stored) else numbers.mark or ".")
        if numeral and abs(numeral.exponent) < 100:
            return NUMBER, Decimal(f"{numeral.digits}e{numeral.exponent}")
        return TEXT, fold(text)

    found = {key: meaning(key[1]) for key in distinct}
    meanings = [found[type(it), it] for it in cells]
    notes += dates.notes()
    words = [text for text, (kind, _) in zip(cells, meanings, strict=True) if kind == TEXT]
    if 0 < 10 * len(words) <= len(cells) - meanings.count(EMPTY):
        notes.append(
            f"{quoted(name)} holds numbers or dates, but for {counted(len(words), 'cell')} such as "
            f"{quoted(words[0])}. Those match only the same text."
        )
    return meanings
