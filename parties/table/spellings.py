"""Map one party's ways of writing a value onto the study's."""

from parties.table import numerals
from parties.table.cells import ABSENT, CategoryCells, Cells, NumberCells, as_key, choices, quoted
from parties.table.source import Reading
from protocol.core.errors import InputError
from release.statistics.columns import Column, Number, fold


def cells_for(column: Column, reading: Reading) -> Cells:
    spelt = spelt_values(column, reading)
    if isinstance(column, Number):
        return NumberCells(column, reading.decimal, spelt)
    return CategoryCells(column, spelt)


def spelt_values(column: Column, reading: Reading) -> dict[str, int]:
    """Return the value that each of a party's own spellings stands for, by its folded form."""
    place = f"spellings.{as_key(column.name)}"
    spelt = dict.fromkeys(map(fold, reading.missing.get(column.name, ())), ABSENT)
    for meaning, texts in reading.spellings.get(column.name, {}).items():
        value = _value(meaning, column, place)
        for text in texts:
            if spelt.setdefault(fold(text), value) != value:
                raise InputError(f"{place}: {quoted(text)} is given two meanings. Keep one.")
    return spelt


def _value(meaning: str, column: Column, place: str) -> int:
    if isinstance(column, Number):
        if numeral := numerals.parse(meaning, "."):
            return numeral.steps(column.decimals)
        raise InputError(
            f"{place}: {quoted(meaning)} is not a number. "
            'Put the number first, as in { 1 = "approved" }.'
        )
    positions = CategoryCells(column).positions
    if fold(meaning) in positions:
        return positions[fold(meaning)]
    raise InputError(
        f"{place}: {quoted(meaning)} is not one of the categories "
        f"{choices(meaning, column.labels)} Put the category first, and your spelling after it."
    )
