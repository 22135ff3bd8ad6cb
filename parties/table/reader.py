"""Read a table of any format, block by block."""

from collections.abc import Iterator, Sequence

import numpy as np

from parties.table.cells import MISSING, IdCells, quoted
from parties.table.ends import Ends
from parties.table.fields import TextCells, Values
from parties.table.formats import open_table
from parties.table.keys import KeyColumn
from parties.table.layout import Layout
from parties.table.numerals import marks_of
from parties.table.people import People, as_read
from parties.table.preparing import Preparation, headers_needed
from parties.table.repeats import Repeats, id_like
from parties.table.rows import Finisher, given_columns
from parties.table.scan import Table
from parties.table.sieve import Sieve
from parties.table.source import TableSource
from parties.table.tally import Tally, counted
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.statistics.columns import Category, Column, Number, Rows, fold

RAISE_FOR_ALL = "Raise `release.max_rows`, for every party alike."


def read_table(
    source: TableSource,
    columns: Sequence[Column],
    max_rows: int,
    tally: Tally,
    remedy: str = RAISE_FOR_ALL,
    *,
    rows_per_person: int = 1,
    bits: Sequence[Column] = (),
    keys: Sequence[KeyColumn] = (),
    row_numbers: list[int] | None = None,
) -> Iterator[Rows]:
    """Yield the table in batches, in file order. It is valid only once the last has been read.

    The values of `keys` are hashes, and 0 where there is none. Each row's place in the file is
    added to `row_numbers`.
    """
    given = [*given_columns(columns), *keys]
    with open_table(source, headers_needed(given, source.reading)) as table:
        finisher = Finisher(columns, bits, tally, table.source.at)
        for numbers, values in _prepared(table, given, rows_per_person, tally):
            if tally.rows + len(numbers) > max_rows:
                raise InputError(
                    f"{table.source} has more than {counted(max_rows, 'row')}. {remedy}"
                )
            if row_numbers is not None:
                row_numbers += numbers.tolist()
            rows, hashes = finisher.rows(numbers, values), {it.name: values[it.name] for it in keys}
            yield Rows(
                rows.count,
                {**rows.values, **{name: it.steps.clip(0) for name, it in hashes.items()}},
                rows.present,
            )
    finisher.finish()
    if not tally.read:
        tally.notes.append("found no one under the header, so this table adds nothing.")


def _prepared(
    table: Table, columns: Sequence[Column], rows_per_person: int, tally: Tally
) -> Iterator[tuple[Integers, dict[str, Values]]]:
    """Yield the numbers of the rows that count, and their values."""
    source, layout, reading = table.source, table.layout, table.source.reading
    tally.notes += _header_notes(layout, columns)
    preparation = Preparation(source, layout, [as_read(it, reading) for it in columns], tally)
    readers, ids = preparation.readers, IdCells(Category("", ()))
    people = repeats = None
    # A formula that only looks at a column's text may well be looking at an id.
    used = [position for position, cells in readers if not isinstance(cells, TextCells)]
    if reading.person_id is not None:
        if preparation.field(reading.person_id, ids, "`person_id`"):
            people = People(source, rows_per_person, tally)
    elif (position := id_like(layout, used)) is not None:
        readers.append((position, ids))
        repeats = Repeats(layout.header[position], rows_per_person)
    sieve, ends = Sieve(source, layout, readers, tally), Ends(source, len(layout.usually_filled))

    for scanned in table.blocks(readers):
        found = np.flatnonzero(sieve.people(scanned.first_row, scanned.count, scanned.suspects))
        tally.read += len(found)
        if not len(found) or not len(kept := preparation.wanted(scanned, found)):
            continue
        numbers, values = scanned.first_row + kept, preparation.values(scanned, kept)
        gaps = np.zeros_like(scanned.gaps)
        gaps[kept] = scanned.gaps[kept]
        ends.add(
            scanned.first_row + found, gaps[found], preparation.as_written(scanned, kept, found)
        )
        if repeats:
            repeats.add(scanned.numbers[-1][kept])
        if people:
            people.add(scanned.numbers[-1][kept], numbers, values)
        if not (people and reading.combine):
            yield numbers, values

    tally.notes[:0] = table.notes
    tally.notes += [*sieve.notes(), *preparation.finish(), *(repeats.notes() if repeats else ())]
    if people and reading.combine:
        yield from people.combined(columns)
    elif people:
        people.check()
    try:
        tally.notes += ends.check()
    except InputError as error:
        tally.refuse(str(error))


def _header_notes(layout: Layout, columns: Sequence[Column]) -> Iterator[str]:
    if (row := layout.header_row) is None:
        return
    if layout.titles:
        yield f"left out {counted(layout.titles, 'row')} above the header, which is row {row}."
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
