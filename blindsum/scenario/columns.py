"""Builds the columns from a scenario's [columns], and finds them by name."""

from collections.abc import Mapping
from itertools import pairwise

from blindsum.scenario.errors import suggestion
from blindsum.scenario.schema import ColumnKeys
from parties.table import fold
from protocol.core.errors import InputError
from release.statistics.columns import Category, Column, Number, in_steps, refuse_repeats

# By folded name.
Columns = Mapping[str, Column]


def build_columns(keys: Mapping[str, ColumnKeys]) -> Columns:
    refuse_repeats("columns", keys)
    return {fold(name): _column(name, column) for name, column in keys.items()}


def find_column(place: str, name: str, columns: Columns) -> Column:
    if fold(name) not in columns:
        known = [column.name for column in columns.values()]
        raise InputError(f'{place}: "{name}" is not under [columns]. {suggestion(name, known)}')
    return columns[fold(name)]


def _column(name: str, keys: ColumnKeys) -> Column:
    place = f"columns.{name}"
    if keys.categories is not None:
        if keys.model_fields_set != {"categories"}:
            raise InputError(f"{place}: give either categories or bounds and their keys, not both.")
        refuse_repeats(f"{place}.categories", keys.categories)
        return Category(name, tuple(keys.categories))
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
