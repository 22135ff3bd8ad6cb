"""Each statistic: what one row adds to its totals, and how noisy totals become an estimate."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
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


COUNT = Component("count", 1, 1)


@dataclass(frozen=True)
class Estimate:
    value: Amount | str | None
    interval: tuple[Amount, Amount] | None = None
    # Judged from the noisy count alone, so the mark itself gives nothing away.
    too_small: bool = False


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
    def cells_per_group(self) -> int:
        return 1

    def cell_of(self, rows: Rows) -> Integers:
        """Return which of its group's cells each row adds to."""
        return np.zeros(rows.count, dtype=np.int64)

    @abstractmethod
    def terms(self, rows: Rows) -> Sequence[Integers]:
        """Return what each row adds to each component."""

    @abstractmethod
    def estimate(self, totals: Totals, spread: Spread | None) -> list[Estimate]:
        """Turn totals (component by cell) into one estimate a group. Exact ones have no `spread`."""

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
            replace(
                it,
                too_small=it.interval is not None
                and it.interval[0] <= 0
                and it.interval[0] < it.interval[1],
            )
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
        return (self.column.low + self.column.high) // 2

    @property
    def components(self) -> tuple[Component, ...]:
        column = self.column
        return COUNT, Component(
            "sum", column.low, column.high, column.decimals, self.centre, column.name
        )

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


def exact_amount(steps: int, decimals: int) -> Amount:
    """Return steps * 10^-decimals as an int or a float, or as a Decimal if a float would round."""
    if not decimals:
        return steps
    exact = Decimal(f"{steps}E-{decimals}")
    return float(exact) if Decimal(repr(float(exact))) == exact else exact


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
