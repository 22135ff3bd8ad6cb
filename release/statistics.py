"""Each statistic: what one row adds to its totals, and how noisy totals become an estimate."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from release.columns import Column, Integers, Number, Rows
from release.intervals import Floats, ratio_interval
from release.spread import Spread

Amount = int | float | Decimal
# Whole numbers, except for counts that were corrected for randomized response.
Totals = NDArray[Any]


@dataclass(frozen=True)
class Component:
    """One total that a statistic needs for each group. A row adds from `low` to `high` to it."""

    name: str
    low: int
    high: int
    decimals: int = 0
    # Noise is added to total - centre * count, which one row moves less than the total itself.
    centre: int = 0
    # The column, if a row adds just its value.
    column: str | None = None
    # Its part of the query's ε, against the other components' weights.
    weight: Fraction = Fraction(1)
    # A row adds to only one component of a family, so they share their ε as groups do.
    family: str | None = None
    # A row's term was divided by this and rounded, so that the total fits the field.
    grid: int = 1
    # The position of a count that is 1 for each row that adds to this component.
    gate: int = 0


COUNT = Component("count", 1, 1)


@dataclass(frozen=True)
class Estimate:
    value: Amount | str | None
    # An end that is None is unbounded.
    interval: tuple[Amount | None, Amount | None] | None = None
    # Judged from noisy totals alone, so the mark itself gives nothing away.
    too_small: bool = False
    measure: str | None = None
    # Against the query's reference group, if it has one.
    difference: "Estimate | None" = None
    ratio: "Estimate | None" = None


@dataclass(frozen=True)
class Axis:
    """Sorts rows into `size` cells by their value in one column."""

    column: Column
    size: int
    index: Callable[[Integers], Integers]

    @classmethod
    def of_labels(cls, column: Column) -> "Axis":
        return cls(column, len(column.labels), column.group_of)


class Statistic(ABC):
    @property
    @abstractmethod
    def columns(self) -> tuple[Column, ...]:
        """The columns that a row must have filled in to count."""

    @property
    @abstractmethod
    def components(self) -> tuple[Component, ...]:
        """The totals to gather. COUNT, where there is one, comes first."""

    @property
    def axes(self) -> tuple[Axis, ...]:
        """What splits each group further into cells."""
        return ()

    @property
    def cells_per_group(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def term_columns(self) -> tuple[Column, ...]:
        """The columns that `terms` reads."""
        return () if self.axes else self.columns

    @property
    def error_note(self) -> str | None:
        """What `expected_error` is the error of, and assumes, where that is not plain."""
        return None

    def cell_label(self, cell: int) -> dict[str, str]:
        return {"candidate": str(cell + 1)} if self.axes else {}

    def remarks(self, groups: Sequence[str], estimates: Sequence[Estimate]) -> list[str]:
        """Return what a reader of these estimates should be told."""
        return []

    @abstractmethod
    def terms(self, rows: Rows) -> Sequence[Integers]:
        """Return what each row adds to each component."""

    @abstractmethod
    def estimate(self, totals: Totals, spread: Spread | None) -> list[Estimate]:
        """Turn totals (component by cell) into estimates, group by group. Exact ones have no `spread`."""

    @abstractmethod
    def expected_error(self, spread: Spread) -> tuple[float, bool]:
        """Return the 95% margin, and whether it is to be divided by the size of the group."""


@dataclass(frozen=True)
class Count(Statistic):
    @property
    def columns(self) -> tuple[Column, ...]:
        return ()

    @property
    def components(self) -> tuple[Component, ...]:
        return (COUNT,)

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [np.ones(rows.count, dtype=np.int64)]

    def estimate(self, totals: Totals, spread: Spread | None) -> list[Estimate]:
        return [
            replace(it, too_small=bool(it.interval) and _reaches_zero(*it.interval or ()))
            for it in _plain_totals(totals[0], spread, decimals=0)
        ]

    def expected_error(self, spread: Spread) -> tuple[float, bool]:
        return float(spread.whole_margin(0)[0]), False


@dataclass(frozen=True)
class Sum(Statistic):
    column: Number

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def components(self) -> tuple[Component, ...]:
        it = self.column
        return (Component("sum", it.low, it.high, it.decimals, column=it.name),)

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [rows.values[self.column.name]]

    def estimate(self, totals: Totals, spread: Spread | None) -> list[Estimate]:
        return _plain_totals(totals[0], spread, self.column.decimals)

    def expected_error(self, spread: Spread) -> tuple[float, bool]:
        return float(spread.whole_margin(0)[0]) / 10**self.column.decimals, False


@dataclass(frozen=True)
class Mean(Statistic):
    column: Number

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def centre(self) -> int:
        return self.column.centre

    @property
    def components(self) -> tuple[Component, ...]:
        return COUNT, centred_sum("sum", self.column)

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [np.ones(rows.count, dtype=np.int64), rows.values[self.column.name]]

    def estimate(self, totals: Totals, spread: Spread | None) -> list[Estimate]:
        low, high, unit = self.column.low, self.column.high, 10**self.column.decimals
        pairs = totals.T.tolist()
        if spread is None:
            return [Estimate(sum_ / (count * unit) if count > 0 else None) for count, sum_ in pairs]
        centre, fewest = self.centre, self.smallest_useful_group(spread)
        # Centre in whole numbers: in a float, a large sum would round by more than its noise.
        centred = [sum_ - centre * count for count, sum_ in pairs]
        lows, highs = ratio_interval(
            np.array(centred, dtype=np.float64),
            totals[0].astype(np.float64),
            lambda offset: self._margin(offset, spread),
            low - centre,
            high - centre,
        )
        estimates = []
        for (count, sum_), below, above in zip(pairs, lows.tolist(), highs.tolist(), strict=True):
            value, lower, upper = None, (centre + below) / unit, (centre + above) / unit
            if count > 0:
                value = min(max(sum_, low * count), high * count) / (count * unit)
                # A mean that was clamped can fall outside the means that fit the noisy totals.
                lower, upper = min(lower, value), max(upper, value)
            estimates.append(Estimate(value, (lower, upper), too_small=count < fewest))
        return estimates

    def smallest_useful_group(self, spread: Spread) -> int:
        """Return the size at which the margin falls to a tenth of the column's range."""
        margin: float = self.expected_error(spread)[0] * 10**self.column.decimals
        return math.ceil(10 * margin / (self.column.high - self.column.low))

    def expected_error(self, spread: Spread) -> tuple[float, bool]:
        worst = self._margin(np.array([float(self.column.high - self.centre)]), spread)
        return float(worst[0]) / 10**self.column.decimals, True

    def _margin(self, offset: Floats, spread: Spread) -> Floats:
        """Return the margin of sum - mean * count, for a mean that is `offset` from the centre.

        Half a step allows for whole-number noise.
        """
        return spread.margin([offset, 1.0]) + 0.5


def families_of(components: Sequence[Component]) -> list[str | int]:
    """One with no family is its own, by position: users' column names can make two names alike."""
    return [it.family or position for position, it in enumerate(components)]


def centred_sum(name: str, column: Number, weight: Fraction = Fraction(1)) -> Component:
    return Component(
        name, column.low, column.high, column.decimals, column.centre, column.name, weight
    )


def exact_amount(steps: int, decimals: int) -> Amount:
    """Return steps * 10^-decimals as an int or a float, or as a Decimal if a float would round."""
    if not decimals:
        return steps
    exact = Decimal(f"{steps}E-{decimals}")
    return float(exact) if Decimal(repr(float(exact))) == exact else exact


def centred_totals(components: Sequence[Component], totals: Totals) -> Floats:
    """Take each centre off in whole numbers: as a float, a large sum rounds by more than its noise."""
    exact = totals.astype(object)
    return np.array(
        [row - it.centre * exact[0] for it, row in zip(components, exact, strict=True)], float
    )


def _reaches_zero(low: Any, high: Any) -> bool:
    return bool(low <= 0 and low < high)


def _plain_totals(totals: Totals, spread: Spread | None, decimals: int) -> list[Estimate]:
    if spread is None:
        return [Estimate(exact_amount(total, decimals)) for total in totals.tolist()]
    margins = np.broadcast_to(spread.whole_margin(0), totals.shape).astype(np.int64).tolist()
    return [
        Estimate(
            exact_amount(total, decimals),
            (exact_amount(total - margin, decimals), exact_amount(total + margin, decimals)),
        )
        for total, margin in zip(totals.tolist(), margins, strict=True)
    ]
