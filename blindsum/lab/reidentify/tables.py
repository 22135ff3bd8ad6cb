"""Reads any table's columns, with no study to describe them, so that equal values compare equal."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np

from parties.table import TableSource, Tally, fold, numerals
from parties.table.cells import (
    MISSING,
    UNKNOWN,
    BadCell,
    NumberCells,
    Stored,
    choices,
    quoted,
)
from parties.table.dates import DateCells, readings_of
from parties.table.formats import open_table
from parties.table.layout import trimmed
from parties.table.survey import as_texts, text_blocks
from parties.table.tally import counted
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.statistics.columns import Number

MOST_ROWS = 1_000_000
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?")

# A cell's kind, and then what it means. They sort in a useful order, with an empty one first.
Meaning = tuple[int, Decimal | str]
EMPTY: Meaning = (0, "")
NUMBER, DATE, TEXT = 1, 2, 3


@dataclass(frozen=True)
class PlainTable:
    name: str
    # By column: each row's cell as it is written, and what that means.
    texts: Mapping[str, Sequence[str]]
    meanings: Mapping[str, Sequence[Meaning]]
    warnings: Sequence[str] = ()
    # How many further rows of the same people were left out.
    repeats: int = 0

    @classmethod
    def of(
        cls, name: str, texts: Mapping[str, Sequence[str]], notes: Sequence[str] = ()
    ) -> "PlainTable":
        found = list(notes)
        meanings = {it: _meanings(name, it, cells, found) for it, cells in texts.items()}
        return cls(name, texts, meanings, [f"{name}: {note}" for note in found])

    def one_row_each(self, person: Sequence[str]) -> "PlainTable":
        """Keep the first of the rows that agree in these columns. The first of them is an id."""
        firsts: dict[object, int] = {}
        for row, key in enumerate(zip(*(self.meanings[it] for it in person), strict=True)):
            firsts.setdefault(row if key[0] == EMPTY else key, row)
        texts = {name: [its[at] for at in firsts.values()] for name, its in self.texts.items()}
        meant = {name: [its[at] for at in firsts.values()] for name, its in self.meanings.items()}
        return PlainTable(self.name, texts, meant, self.warnings, len(self) - len(firsts))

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
        positions = {layout.position(it, table.source): it for it in texts}
        for _, block in text_blocks(table, positions, tally):
            for cells, more in zip(texts.values(), block, strict=True):
                cells += as_texts(more)
            if len(texts[names[0]]) > MOST_ROWS:
                raise InputError(f"{path} has more than {MOST_ROWS:,} rows. Give a part of it.")
        return PlainTable.of(str(path), texts, [*table.notes, *tally.notes])


def coded(*columns: Sequence[Meaning]) -> list[Integers]:
    """Number the values of several tables' column alike, in order."""
    codes = {it: code for code, it in enumerate(sorted({EMPTY}.union(*columns)))}
    return [np.fromiter(map(codes.__getitem__, it), np.int64, len(it)) for it in columns]


def _meanings(table: str, name: str, cells: Sequence[str], notes: list[str]) -> list[Meaning]:
    # Python takes a stored number for its text, though the two may be read differently.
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
                return DATE, 86_400 * dates.read(text) + _seconds(text)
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
    first: dict[Meaning, str] = {}
    for (_, text), it in found.items():
        if it[0] in (NUMBER, DATE) and fold(other := first.setdefault(it, text)) != fold(text):
            notes.append(
                f"took {quoted(other)} and {quoted(text)} in {quoted(name)} for one value. If such "
                "cells are different codes, put a letter before each."
            )
            break
    words = [text for text, (kind, _) in zip(cells, meanings, strict=True) if kind == TEXT]
    if 0 < 10 * len(words) <= len(cells) - meanings.count(EMPTY):
        notes.append(
            f"{quoted(name)} holds numbers or dates, but for {counted(len(words), 'cell')} such as "
            f"{quoted(words[0])}. Those match only the same text."
        )
    return meanings


def _seconds(text: str) -> Decimal:
    """Since midnight. A time can single a person out where a date does not."""
    if not (time := _CLOCK.search(fold(text))):
        return Decimal(0)
    hour = int(time[1]) % 12 + 12 * (time[4] == "pm") if time[4] else int(time[1])
    return 3600 * hour + 60 * int(time[2]) + Decimal(time[3] or 0)
