"""Builds the columns from a scenario's [columns], and finds them by name."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

from blindsum.scenario.errors import suggestion
from blindsum.scenario.schema import ColumnKeys
from parties.table import fold
from parties.table.formulas import Kind, checked_formula, kind_for
from protocol.core.errors import InputError
from release.statistics.columns import (
    Category,
    Column,
    Formula,
    Number,
    condition_name,
    in_steps,
    refuse_repeats,
    with_inputs,
)

# By folded name.
Columns = Mapping[str, Column]
AnyColumn = TypeVar("AnyColumn", bound=Column)
_MAX_CHAIN = 50


def build_columns(keys: Mapping[str, ColumnKeys]) -> Columns:
    refuse_repeats("columns", keys)
    columns: dict[str, Column] = {}
    for name, its_keys in keys.items():
        column = _column(name, its_keys)
        if its_keys.formula is not None:
            place = f"columns.{name}.formula"
            column = _derived(place, column, its_keys.formula, kind_for(column), columns)
        columns[fold(name)] = column
    return columns


def condition(place: str, text: str, columns: Columns) -> Number:
    """Return a column that is 1 where `text` holds, 0 where not, and missing where undefined."""
    return _derived(place, Number(condition_name(text), 0, 1), text, Kind.TRUTH, columns)


def find_column(place: str, name: str, columns: Columns) -> Column:
    if fold(name) not in columns:
        known = [column.name for column in columns.values()]
        raise InputError(f'{place}: "{name}" is not under [columns]. {suggestion(name, known)}')
    return columns[fold(name)]


def _derived(
    place: str, column: AnyColumn, text: str, kind: Kind | None, known: Columns
) -> AnyColumn:
    formula = checked_formula(place, text, kind, tuple(known.values()))
    inputs = tuple(known[fold(it.name)] for it in formula.inputs)
    if sum(it.formula is not None for it in with_inputs(inputs)) > _MAX_CHAIN:
        raise InputError(f"{place}: it rests on over {_MAX_CHAIN} other formulas. Use fewer.")
    return replace(column, formula=Formula(text, inputs))


def _column(name: str, keys: ColumnKeys) -> Column:
    place = f"columns.{name}"
    if keys.categories is not None:
        if keys.model_fields_set - {"categories", "otherwise", "formula"}:
            raise InputError(f"{place}: give either categories or bounds and their keys, not both.")
        refuse_repeats(f"{place}.categories", keys.categories)
        if keys.otherwise is None:
            return Category(name, tuple(keys.categories))
        if fold(keys.otherwise) not in (labels := list(map(fold, keys.categories))):
            raise InputError(f'{place}.otherwise: add "{keys.otherwise}" to the categories.')
        return Category(name, tuple(keys.categories), labels.index(fold(keys.otherwise)))
    if keys.otherwise is not None:
        raise InputError(f"{place}.otherwise: that is for categories. Remove it.")
    if keys.bounds is None:
        raise InputError(
            f"{place}: bounds are missing. Add bounds = [lowest, highest] from public knowledge, "
            "not from the data, or categories = [...]."
        )
    low, high = (in_steps(f"{place}.bounds", bound, keys.decimals) for bound in keys.bounds)
    if low >= high:
        raise InputError(
            f"{place}.bounds: {keys.bounds[0]} is not below {keys.bounds[1]}. Write [lowest, highest]."
        )
    bins = tuple(in_steps(f"{place}.bins", edge, keys.decimals) for edge in keys.bins or ())
    if any(left >= right for left, right in pairwise(bins)):
        raise InputError(f"{place}.bins: the edges must rise. Sort them and drop repeats.")
    if bins and (bins[0], bins[-1]) != (low, high):
        raise InputError(
            f"{place}.bins: every value needs a bin. Start at {keys.bounds[0]} and end at "
            f"{keys.bounds[1]}, as the bounds do."
        )
    return Number(name, low, high, keys.decimals, bins, unit=keys.unit)
