"""One column's sum over another's."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from release.columns import Column, Integers, Number, Rows
from release.intervals import fieller
from release.spread import Spread
from release.statistics import Component, Estimate, Statistic, Totals


@dataclass(frozen=True)
class Ratio(Statistic):
    column: Number
    per: Number

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.column, self.per

    @property
    def components(self) -> tuple[Component, ...]:
        return tuple(
            Component(f"sum of {it.name}", it.low, it.high, it.decimals, column=it.name)
            for it in (self.column, self.per)
        )

    @property
    def error_note(self) -> str:
        return "if each column averages half of its larger bound"

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [rows.values[column.name] for column in self.columns]

    def estimate(self, totals: Totals, spread: Spread | None) -> list[Estimate]:
        return [self._estimate(top, bottom, spread) for top, bottom in totals.T.tolist()]

    def expected_error(self, spread: Spread) -> tuple[float, bool]:
        top, bottom = (max(-it.low, it.high) / 2 for it in (self.column, self.per))
        return float(spread.margin([1 / bottom, top / bottom**2])[0] * self._unit), True

    @property
    def _unit(self) -> Fraction:
        return Fraction(10**self.per.decimals, 10**self.column.decimals)

    def _estimate(self, top: int, bottom: int, spread: Spread | None) -> Estimate:
        if not bottom:
            return Estimate(None) if spread is None else Estimate(None, (None, None), True)
        value = float(Fraction(top, bottom) * self._unit)
        if spread is None:
            return Estimate(value)
        # The error is (noise on top - truth * noise on bottom) / bottom, and truth = ratio - error.
        weights, slope = np.array([1, -top / bottom]) / bottom, np.array([0, 1 / bottom])
        variances = spread.variances(1)[:, 0]
        least, most = fieller(
            variances, weights, slope, float(spread.margin_of_terms(variances * weights**2))
        )
        if least is None or most is None:
            return Estimate(value, (None, None), too_small=True)
        return Estimate(
            value, (value - most * float(self._unit), value - least * float(self._unit))
        )
