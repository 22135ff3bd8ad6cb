"""Each statistic: what one row adds to its totals, and how noisy totals become an estimate."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from release.columns import Column, Integers, Number, Rows
from release.intervals import Floats, laplace_margin, laplace_pair_margin, ratio_interval

Amount = int | float | Decimal


@dataclass(frozen=True)
class Component:
    """One total that a statistic needs for each group. A row adds from `low` to `high` to it."""

    name: str
    low: int
    high: int
    decimals: int = 0
    # Noise is added to total - centre * count, which one row moves less than the total itself.
    centre: int = 0


COUNT = Component("count", 1, 1)


@dataclass(frozen=True)
class Estimate:
    value: Amount | None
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

    @abstractmethod
    def terms(self, rows: Rows) -> Sequence[Integers]:
        """Return what each row adds to each component."""

    @abstractmethod
    def estimate(self, totals: Integers, scales: Sequence[float] | None) -> list[Estimate]:
        """Turn totals (component by group) into one estimate a group.

        `scales` is the Laplace scale of each component, or None if the totals are exact.
        """

    @abstractmethod
    def expected_error(self, scales: Sequence[float]) -> tuple[float, bool]:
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

    def estimate(self, totals: Integers, scales: Sequence[float] | None) -> list[Estimate]:
        estimates = _plain_totals(totals[0], scales, decimals=0)
        margin = laplace_margin(scales[0]) if scales else 0
        return [
            replace(estimate, too_small=0 < margin >= count)
            for estimate, count in zip(estimates, totals[0].tolist(), strict=True)
        ]

    def expected_error(self, scales: Sequence[float]) -> tuple[float, bool]:
        return laplace_margin(scales[0]), False


@dataclass(frozen=True)
class Sum(Statistic):
    column: Number

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def components(self) -> tuple[Component, ...]:
        return (Component("sum", self.column.low, self.column.high, self.column.decimals),)

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [rows.values[self.column.name]]

    def estimate(self, totals: Integers, scales: Sequence[float] | None) -> list[Estimate]:
        return _plain_totals(totals[0], scales, self.column.decimals)

    def expected_error(self, scales: Sequence[float]) -> tuple[float, bool]:
        return laplace_margin(scales[0]) / 10**self.column.decimals, False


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
        return COUNT, Component("sum", column.low, column.high, column.decimals, self.centre)

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [np.ones(rows.count, dtype=np.int64), rows.values[self.column.name]]

    def estimate(self, totals: Integers, scales: Sequence[float] | None) -> list[Estimate]:
        low, high, unit = self.column.low, self.column.high, 10**self.column.decimals
        pairs = totals.T.tolist()
        if scales is None:
            return [Estimate(sum_ / (count * unit) if count > 0 else None) for count, sum_ in pairs]
        centre, fewest = self.centre, self.smallest_useful_group(scales)
        # Centre in whole numbers: in a float, a large sum would round by more than its noise.
        centred = [sum_ - centre * count for count, sum_ in pairs]
        lows, highs = ratio_interval(
            np.array(centred, dtype=np.float64),
            totals[0].astype(np.float64),
            lambda offset: self._margin(offset, scales),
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

    def smallest_useful_group(self, scales: Sequence[float]) -> int:
        """Return the size at which the margin falls to a tenth of the column's range."""
        margin: float = self.expected_error(scales)[0] * 10**self.column.decimals
        return math.ceil(10 * margin / (self.column.high - self.column.low))

    def expected_error(self, scales: Sequence[float]) -> tuple[float, bool]:
        worst = self._margin(np.array([float(self.column.high - self.centre)]), scales)
        return float(worst[0]) / 10**self.column.decimals, True

    def _margin(self, offset: Floats, scales: Sequence[float]) -> Floats:
        """Return the margin of sum - mean * count, for a mean that is `offset` from the centre.

        Half a step allows for whole-number noise.
        """
        return laplace_pair_margin(scales[1], np.abs(offset) * scales[0]) + 0.5


def exact_amount(steps: int, decimals: int) -> Amount:
    """Return steps * 10^-decimals as an int or a float, or as a Decimal if a float would round."""
    if not decimals:
        return steps
    exact = Decimal(f"{steps}E-{decimals}")
    return float(exact) if Decimal(repr(float(exact))) == exact else exact


def _plain_totals(
    totals: Integers, scales: Sequence[float] | None, decimals: int
) -> list[Estimate]:
    if scales is None:
        return [Estimate(exact_amount(total, decimals)) for total in totals.tolist()]
    margin = laplace_margin(scales[0])
    return [
        Estimate(
            exact_amount(total, decimals),
            (exact_amount(total - margin, decimals), exact_amount(total + margin, decimals)),
        )
        for total in totals.tolist()
    ]
