"""Builds a statistic from the keys of its [[query]]."""

from fractions import Fraction

from blindsum.scenario.columns import Columns, find_column, in_steps
from blindsum.scenario.complaints import refuse_repeats
from blindsum.scenario.schema import QueryKeys
from parties.table import fold
from protocol.errors import InputError
from release.choices import Commonest, Quantile
from release.columns import Category, Column, Number
from release.fairness import Fairness
from release.ratio import Ratio
from release.regression import MAX_COEFFICIENTS, Regression
from release.statistics import Count, Mean, Statistic, Sum
from release.variance import Variance

# For each statistic, the keys that it needs and those that it may have.
_KEYS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "count": ((), ()),
    "sum": (("column",), ()),
    "mean": (("column",), ()),
    "variance": (("column",), ()),
    "ratio": (("column", "per"), ()),
    "quantile": (("column",), ("q", "grid")),
    "mode": (("column",), ()),
    "regression": (("column", "on"), ()),
    "fairness": (("decision", "outcome"), ("score",)),
}
# How many steps a quantile's grid has at most, if no step is given, and at all.
_DEFAULT_GRID = 100
_FINEST_GRID = 10_000
_YES = ("1", "yes", "y", "true", "t", "positive", "approved", "accepted")


def build_statistic(place: str, keys: QueryKeys, columns: Columns, most_rows: int) -> Statistic:
    _check_keys(place, keys)

    def column(key: str) -> Column:
        return find_column(f"{place}, {key}", getattr(keys, key), columns)

    def number(key: str) -> Number:
        if not isinstance(found := column(key), Number):
            raise InputError(
                f'{place}, {key}: "{found.name}" holds categories, which have no {keys.statistic}. '
                "Name a column with bounds."
            )
        return found

    match keys.statistic:
        case "count":
            return Count()
        case "sum":
            return Sum(number("column"))
        case "mean":
            return Mean(number("column"))
        case "variance":
            return Variance(number("column"), most_rows)
        case "ratio":
            refuse_repeats(f"{place}, per", (column(key).name for key in ("column", "per")))
            return Ratio(number("column"), number("per"))
        case "quantile":
            return _quantile(place, keys, number("column"))
        case "mode":
            return Commonest(_with_labels(f"{place}, column", column("column")))
        case "regression":
            on = [find_column(f"{place}, on", name, columns) for name in keys.on or ()]
            return _regression(f"{place}, on", number("column"), on, most_rows)
        case "fairness":
            decision, outcome = (
                _bit(f"{place}, {it}", column(it)) for it in ("decision", "outcome")
            )
            score = number("score") if keys.score else None
            fairness = Fairness(decision, outcome, score and _binned(f"{place}, score", score))
            refuse_repeats(place, [*(it.name for it in fairness.columns), *keys.by])
            return fairness


def _check_keys(place: str, keys: QueryKeys) -> None:
    needed, optional = _KEYS[keys.statistic]
    known = {key for both in _KEYS.values() for some in both for key in some}
    for key in sorted(keys.model_fields_set & known - {*needed, *optional}):
        grouping = f', or use by = ["{keys.column}"]' * (
            keys.statistic == "count" and key == "column"
        )
        raise InputError(f"{place}, {key}: a {keys.statistic} has none. Remove it{grouping}.")
    for key in needed:
        if getattr(keys, key) is None:
            example = '["..."]' if key == "on" else '"..."'
            raise InputError(f"{place}: a {keys.statistic} needs `{key}`. Add {key} = {example}.")


def _with_labels(place: str, column: Column) -> Column:
    if len(column.labels) < 2:
        raise InputError(
            f"{place}: this needs several labels. Give columns.{column.name} two or more bins or "
            "categories."
        )
    return column


def _binned(place: str, score: Number) -> Number:
    if not score.bins:
        raise InputError(
            f"{place}: calibration is by bin. Add bins = [...] to columns.{score.name}."
        )
    return score


def _bit(place: str, column: Column) -> Column:
    if isinstance(column, Number):
        fits = (column.low, column.high, column.decimals) == (0, 1, 0)
    else:
        fits = len(column.labels) == 2 and fold(column.labels[0]) not in _YES
    if not fits:
        raise InputError(
            f"{place}: give columns.{column.name} either bounds = [0, 1], or two categories with the "
            'positive one second, like ["no", "yes"].'
        )
    return column


def _regression(place: str, response: Number, on: list[Column], most_rows: int) -> Regression:
    refuse_repeats(place, (column.name for column in (response, *on)))
    for column in on:
        if isinstance(column, Category):
            _with_labels(place, column)
    regression = Regression(response, tuple(on), most_rows)
    if (count := len(regression.factors)) > MAX_COEFFICIENTS:
        raise InputError(
            f"{place}: that makes {count:,} coefficients, and the limit is {MAX_COEFFICIENTS}. Use "
            "fewer columns or categories."
        )
    return regression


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
        step = in_steps(f"{place}, grid", keys.grid, column.decimals)
    if span > _FINEST_GRID * step:
        raise InputError(
            f"{place}, grid: that makes over {_FINEST_GRID:,} candidates. Use a larger step."
        )
    inner = range((column.low // step + 1) * step, column.high, step)
    return Quantile(column, Fraction(keys.q), (column.low, *inner, column.high))
