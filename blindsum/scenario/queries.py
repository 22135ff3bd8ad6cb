"""Builds the plan from a scenario's [columns], [[query]] and [release]."""

from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from blindsum.scenario.complaints import refuse_repeats, suggestion
from blindsum.scenario.schema import ColumnKeys, QueryKeys, ScenarioKeys
from parties.table import fold
from protocol.errors import InputError
from release.choices import Commonest, Quantile
from release.columns import MAX_STEPS, Category, Column, Number
from release.plan import Plan
from release.query import Query
from release.sensitivity import Neighbours
from release.statistics import Count, Mean, Statistic, Sum

# How many steps a quantile's grid has at most, if no step is given, and at all.
_DEFAULT_GRID = 100
_FINEST_GRID = 10_000


def build_plan(keys: ScenarioKeys) -> Plan:
    refuse_repeats("columns", keys.columns)
    columns = {fold(name): _column(name, column) for name, column in keys.columns.items()}
    if not keys.query:
        raise InputError("query: there is none. Add a [[query]] with a name and a statistic.")
    refuse_repeats("query", (query.name for query in keys.query))
    release = keys.release
    if {release.mode, *release.compare} != {"exact"} and release.epsilon is None:
        raise InputError(
            'release.epsilon: this key is missing. Add epsilon = 1 under [release], or mode = "exact".'
        )
    people = tuple(at for at, party in enumerate(keys.party) if party.values is not None)
    one_person_each = 0 < len(people) == len(keys.party)
    return Plan(
        tuple(_query(query, columns) for query in keys.query),
        Neighbours(
            one_person_each, one_person_each or release.complete, release.rows_per_person, people
        ),
        None if release.epsilon is None else Fraction(release.epsilon),
        1 if one_person_each else release.max_rows,
        min_rows=int(one_person_each),
    )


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
    low, high = (_steps(f"{place}.bounds", bound, keys.decimals) for bound in keys.bounds)
    if low >= high:
        raise InputError(
            f"{place}.bounds: {keys.bounds[0]} is not below {keys.bounds[1]}. Write [lowest, highest]."
        )
    bins = tuple(_steps(f"{place}.bins", edge, keys.decimals) for edge in keys.bins or ())
    if any(left >= right for left, right in pairwise(bins)):
        raise InputError(f"{place}.bins: the edges must rise. Sort them and drop repeats.")
    if bins and (bins[0], bins[-1]) != (low, high):
        raise InputError(
            f"{place}.bins: every value needs a bin. Start at {keys.bounds[0]} and end at "
            f"{keys.bounds[1]}, as the bounds do."
        )
    return Number(name, low, high, keys.decimals, bins)


def _steps(place: str, amount: Decimal, decimals: int) -> int:
    steps: Fraction = Fraction(amount) * 10**decimals
    if steps.denominator != 1:
        raise InputError(f"{place}: {amount} has more than {decimals} decimals. Raise `decimals`.")
    if abs(steps) >= MAX_STEPS:
        raise InputError(
            f"{place}: {amount} is too large, and totals could wrap round. "
            "Use narrower bounds or fewer decimals."
        )
    return steps.numerator


def _query(keys: QueryKeys, columns: Mapping[str, Column]) -> Query:
    place = f'query "{keys.name}"'
    refuse_repeats(f"{place}, by", keys.by)
    by = tuple(_find(f"{place}, by", name, columns) for name in keys.by)
    for column in by:
        if not column.labels:
            raise InputError(
                f'{place}, by: "{column.name}" is a number. Add bins = [...] to columns.{column.name}.'
            )
    return Query(keys.name, _statistic(place, keys, columns), by, Fraction(keys.weight))


def _statistic(place: str, keys: QueryKeys, columns: Mapping[str, Column]) -> Statistic:
    for key in sorted(keys.model_fields_set & {"q", "grid"}):
        if keys.statistic != "quantile":
            raise InputError(f"{place}, {key}: only a quantile has one. Remove it.")
    if keys.statistic == "count":
        if keys.column is not None:
            raise InputError(
                f'{place}, column: a count has none. Remove it, or use by = ["{keys.column}"].'
            )
        return Count()
    if keys.column is None:
        raise InputError(f'{place}: a {keys.statistic} needs a column. Add column = "...".')
    column = _find(f"{place}, column", keys.column, columns)
    if keys.statistic == "mode":
        if len(column.labels) < 2:
            raise InputError(
                f"{place}, column: a mode picks one of several labels. Give columns.{column.name} two "
                "or more bins or categories."
            )
        return Commonest(column)
    if not isinstance(column, Number):
        raise InputError(
            f'{place}, column: "{column.name}" holds categories, which have no {keys.statistic}. '
            "Name a column with bounds."
        )
    if keys.statistic == "quantile":
        return _quantile(place, keys, column)
    return Sum(column) if keys.statistic == "sum" else Mean(column)


def _quantile(place: str, keys: QueryKeys, column: Number) -> Quantile:
    if keys.q is None or Fraction(keys.q).denominator > 10_000:
        raise InputError(
            f"{place}, q: give a share with at most four decimals, such as q = 0.5 for the median."
        )
    span = column.high - column.low
    if keys.grid is None and column.bins:
        return Quantile(column, Fraction(keys.q), column.bins)
    round_steps = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
    step = next(step for step in round_steps if span <= _DEFAULT_GRID * step)
    if keys.grid is not None:
        step = _steps(f"{place}, grid", keys.grid, column.decimals)
    if span > _FINEST_GRID * step:
        raise InputError(
            f"{place}, grid: that makes over {_FINEST_GRID:,} candidates. Use a larger step."
        )
    inner = range((column.low // step + 1) * step, column.high, step)
    return Quantile(column, Fraction(keys.q), (column.low, *inner, column.high))


def _find(place: str, name: str, columns: Mapping[str, Column]) -> Column:
    if fold(name) not in columns:
        known = [column.name for column in columns.values()]
        raise InputError(f'{place}: "{name}" is not under [columns]. {suggestion(name, known)}')
    return columns[fold(name)]
