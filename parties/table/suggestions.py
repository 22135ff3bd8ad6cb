"""Guess the `headers` and `spellings` that a table lacks, for its owner to check."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches

from parties.table.cells import ABSENT, BadCell, NumberCells
from parties.table.formats import open_table
from parties.table.layout import Layout
from parties.table.preparing import headers_needed
from parties.table.repeats import id_like
from parties.table.source import Reading, TableSource
from parties.table.spellings import cells_for
from release.statistics.columns import Category, Column, fold


def guess_headers(source: TableSource, columns: Sequence[Column]) -> dict[str, str]:
    """Return, for columns that the table seems to lack, the one header that could be each."""
    reading, needed = source.reading, headers_needed(columns, source.reading)
    with open_table(source, needed) as table:
        layout = table.layout
    free = {
        name.strip(): position
        for position, name in enumerate(layout.header[: layout.width])
        if name.strip() and fold(name) not in map(fold, needed) and position != id_like(layout, ())
    }
    guesses = {}
    for column in columns:
        header = reading.header_of(column.name)
        if column.name in reading.formulas or layout.found([header]):
            continue
        fitting = [name for name, at in free.items() if _fits(column, reading, layout, at)]
        alike = [name for name in free if _alike(fold(header), fold(name))]
        for found in [name for name in alike if name in fitting], alike, fitting:
            if len(found) == 1:
                guesses[column.name] = found[0]
                del free[found[0]]
                break
    return guesses


def guess_spellings(column: Category, texts: Iterable[str]) -> dict[str, list[str]] | None:
    """Guess for all or for none: where Hombre fits no category, Mujer is not M."""
    guesses: dict[str, list[str]] = {}
    for text in {fold(text): text.strip() for text in texts}.values():
        found = [label for label in column.labels if _abbreviates(fold(label), fold(text))]
        found = found or [
            it for it in column.labels if get_close_matches(fold(it), [fold(text)], 1, 0.85)
        ]
        if len(found) != 1:
            return None
        guesses.setdefault(found[0], []).append(text)
    return guesses


def _alike(wanted: str, header: str) -> bool:
    wanted, header = wanted.replace("_", " "), header.replace("_", " ")
    return wanted in header.split() or bool(get_close_matches(wanted, [header], 1, 0.7))


def _abbreviates(label: str, text: str) -> bool:
    short, long = sorted((label, text), key=len)
    initials = "".join(word[0] for word in long.replace("-", " ").split())
    return short.isalpha() and (long.startswith(short) or short == initials)


def _fits(column: Column, reading: Reading, layout: Layout, position: int) -> bool:
    cells, texts = cells_for(column, reading), list(filter(str.strip, layout.first_cells(position)))
    if isinstance(cells, NumberCells):
        cells.learn_mark(texts)
    fitting = 0
    for text in texts:
        with suppress(BadCell):
            value = cells.read(text)
            guessed = isinstance(column, Category) and text in cells.altered
            fitting += value != ABSENT and column.low <= value <= column.high and not guessed
    return fitting > 0.9 * len(texts)
