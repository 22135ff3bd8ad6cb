"""Reads the people of a table: their scores, their groups and the distances between them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from blindsum.fair.checks import MOST_GROUPS, MOST_PEOPLE, Floats
from parties.table import TableSource, Tally, fold, read_table
from parties.table.cells import choices, quoted
from parties.table.numerals import marks_of
from parties.table.source import WHERE
from parties.table.survey import MAX_LABELS, Contents, read_contents, read_header
from parties.table.tally import counted
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.statistics.columns import Category, Column, Number

_DECIMALS = 6
_LARGEST = 10**11
# The reader's remedies name a scenario's keys. Here there are options, or nothing.
_REMEDIES = {
    r" If it goes by another name, .*": "",
    r", or say what it means with .*": ".",
    r"If it means zero, set .*": "Write 0, or leave the cell empty.",
    r" If it is a date, .*": " Write it in digits.",
    rf"{re.escape(WHERE)}, | {re.escape(WHERE)}": "",
    r"`decimal = (\"[.,]\")`": r"--decimal \1",
    r"(the key )?`decimal`": "--decimal",
    r"Remove `sheet`": "Remove --sheet",
    r"`sheet`": "--sheet",
}


@dataclass(frozen=True)
class ScoredPeople:
    rows: Integers
    # By column: numbers, or the labels of categories.
    columns: Mapping[str, Floats | NDArray[np.str_]]
    weights: Mapping[str, float]
    score: str
    group: str | None
    warnings: Sequence[str] = ()

    def is_category(self, name: str) -> bool:
        return self.columns[name].dtype.kind == "U"

    def numbers(self, name: str) -> Floats:
        return np.asarray(self.columns[name], dtype=np.float64)

    def distance(self) -> Floats:
        d = np.zeros((len(self.rows), len(self.rows)))
        for name, weight in self.weights.items():
            if self.is_category(name):
                d += weight * np.not_equal.outer(self.columns[name], self.columns[name])
            else:
                d += weight * abs(np.subtract.outer(self.numbers(name), self.numbers(name)))
        return d


def parse_weights(terms: Sequence[str]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for term in terms:
        name, _, text = (part.strip() for part in term.rpartition("="))
        try:
            weight = float(text)
        except ValueError:
            weight = np.nan
        if not (name and 0 <= weight < _LARGEST):
            raise InputError(
                f"--distance {term}: write COLUMN=WEIGHT, as in age=0.02, with a weight from 0 to "
                f"{_LARGEST:,}."
            )
        if fold(name) in map(fold, weights):
            raise InputError(f"--distance {term}: that column is given twice. Keep one.")
        weights[name] = weight
    return weights


@contextmanager
def _in_the_commands_terms() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_reworded(str(error))) from None


@_in_the_commands_terms()
def read_people(
    source: TableSource,
    weights: Mapping[str, float],
    score: str,
    group: str | None,
    categories: Sequence[str],
) -> ScoredPeople:
    # The score alone comes first, so that a long table is refused before it is all read.
    _rows(source, [_number(score)], Tally())
    header = read_header(source).names
    contents = dict(zip(header, read_contents(source)[1], strict=False))

    def named(name: str) -> str:
        for it in contents:
            if fold(it) == fold(name):
                return it
        raise InputError(
            f"{source}: there is no column {quoted(name)}. The header has {choices(name, header)}"
        )

    weights = {named(name): weight for name, weight in weights.items()}
    score, group = named(score), None if group is None else named(group)
    labelled = {*map(named, categories), *([] if group is None else [group])}
    if score in labelled:
        raise InputError(f"--score {score}: a score is a number. It cannot also be a category.")
    if idle := labelled - {*weights, group}:
        raise InputError(f"--category {min(idle)}: give that column a --distance too.")
    columns = [
        _category(source, name, contents[name])
        if name in labelled or _is_text(contents[name])
        else _number(name)
        for name in dict.fromkeys([*weights, score, *labelled])
    ]

    tally = Tally()
    rows, values, whole = _rows(source, columns, tally)
    if name := next(iter(+tally.clamped), None):
        raise InputError(
            f"{source}, column {quoted(name)}: scale it to under {_LARGEST:,} in size."
        )
    if whole.sum() < 2:
        raise InputError(f"{source}: it needs two or more rows with all of these columns filled.")
    read = {
        it.name: values[it.name][whole] / 10**_DECIMALS
        if isinstance(it, Number)
        else np.array(it.labels)[values[it.name][whole]]
        for it in columns
    }
    if group is not None and not 2 <= (groups := len(set(read[group]))) <= MOST_GROUPS:
        raise InputError(
            f"--group {group}: it has {counted(groups, 'value')}. Name a column with 2 to "
            f"{MOST_GROUPS}.{'' if whole.all() else ' Rows with a missing value were left out.'}"
        )
    notes = [
        f"rounded {counted(count, 'value')} of {quoted(name)} to {_DECIMALS} decimals."
        for name, count in (+tally.altered).items()
    ]
    for it in columns:
        if isinstance(it, Category):
            notes += _doubts(it, it.name in labelled)
    if gaps := ", ".join(f"{count:,} in {quoted(it)}" for it, count in (+tally.missing).items()):
        notes.append(
            f"left out {counted(int((~whole).sum()), 'row')} with a missing value ({gaps})."
        )
    warnings = [f"{source}: {_reworded(note)}" for note in (*tally.notes, *notes)]
    return ScoredPeople(rows[whole], read, weights, score, group, warnings)


def _rows(
    source: TableSource, columns: Sequence[Column], tally: Tally
) -> tuple[Integers, dict[str, Integers], NDArray[np.bool_]]:
    """Return the rows' numbers, each column's values, and which rows have them all."""
    remedy = "That is the limit of the linear program. Use a sample."
    rows: list[int] = []
    batches = list(read_table(source, columns, MOST_PEOPLE, tally, remedy, row_numbers=rows))
    if not batches:
        raise InputError(f"{source}: there is no one under the header. Add a row for each person.")
    names = [it.name for it in columns]
    values = {name: np.concatenate([it.values[name] for it in batches]) for name in names}
    whole = [np.all([it.present[name] for name in names], axis=0) for it in batches]
    return np.array(rows), values, np.concatenate(whole)


def _is_text(contents: Contents) -> bool:
    """A stray word among numbers is a typo, which the reader will name."""
    words = sum(not marks_of(text) for text in contents.labels.values())
    return 2 * words > len(contents.labels)


def _number(name: str) -> Number:
    return Number(name, -_LARGEST * 10**_DECIMALS, _LARGEST * 10**_DECIMALS, _DECIMALS)


def _category(source: TableSource, name: str, contents: Contents) -> Category:
    if not 0 < len(contents.labels) <= MAX_LABELS:
        raise InputError(
            f"{source}, column {quoted(name)}: a category has 1 to {MAX_LABELS} different values, "
            f"and this has {'more' if contents.labels else 'none'}. Recode it, or use another."
        )
    return Category(name, tuple(text.strip() for text in contents.labels.values()))


def _doubts(column: Category, declared: bool) -> Iterator[str]:
    """No list of categories is given, so a slip in a cell would pass for another."""
    name, seen = quoted(column.name), dict[str, str]()
    for label in column.labels:
        if (first := seen.setdefault(re.sub(r"[\s.,;'_]", "", fold(label)), label)) != label:
            yield f"took {quoted(first)} and {quoted(label)} in {name} for different categories."
    words = [label for label in column.labels if not marks_of(label)]
    numeric = len(words) < len(column.labels) or all(re.search(r"\d", it) for it in words)
    if numeric and not declared:
        yield (
            f"read {name} as categories, since {quoted(words[0])} and its like are not "
            "plain numbers. Write them in digits, or confirm it with --category."
        )


def _reworded(message: str) -> str:
    for pattern, replacement in _REMEDIES.items():
        message = re.sub(pattern, replacement, message)
    return message
