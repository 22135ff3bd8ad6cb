"""The variance of a column, which divides by the count."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from protocol.core.field import Integers
from release.noise.distribution import Floats, NoiseDistribution
from release.statistics.arguments import Arguments
from release.statistics.columns import Column, Factor, Number, Rows
from release.statistics.intervals import ratio_interval
from release.statistics.products import product_component, product_terms
from release.statistics.statistic import (
    COUNT,
    Amount,
    Component,
    Estimate,
    Statistic,
    Totals,
    centred_sum,
    centred_totals,
)


@dataclass(frozen=True)
class Variance(Statistic):
    column: Number
    # At all parties together. It sets the grid of the squares.
    most_rows: int

    name = "variance"

    @classmethod
    def of(cls, asked: Arguments) -> Self:
        return cls(asked.number("column"), asked.most_rows)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def components(self) -> tuple[Component, ...]:
        factor = Factor(self.column)
        return (
            COUNT,
            centred_sum("sum", self.column),
            product_component(factor, factor, self.most_rows),
        )

    @property
    def error_note(self) -> str:
        return "for a small variance, about a mean halfway from the middle of the bounds to one end"

    def terms(self, rows: Rows) -> Sequence[Integers]:
        factor = Factor(self.column)
        squares = product_terms(factor, factor, self.components[2].grid, rows)
        return [np.ones(rows.count, dtype=np.int64), rows.values[self.column.name], squares]

    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        if noise is None:
            return [Estimate(self._exact(*group)) for group in totals.T.tolist()]
        radius, unit, squares = self.column.radius, 100**self.column.decimals, self.components[2]
        count, offset, second = centred_totals(self.components, totals)
        mean = np.clip(offset / np.maximum(count, 1), -radius, radius)
        # The sum of squares about that mean.
        about = (
            squares.grid * (second + squares.centre * count) - 2 * mean * offset + mean**2 * count
        )
        lows, highs = ratio_interval(
            about, count, lambda variance: self._margin(mean, variance, noise), 0, radius**2
        )
        values = np.clip(about / np.maximum(count, 1), 0, radius**2)
        fewest = 10 * self.expected_error(noise)[0] * unit / radius**2
        return [
            Estimate(
                value / unit if n > 0 else None,
                (min(low, value) / unit, max(high, value) / unit),
                n < fewest,
            )
            for n, value, low, high in np.stack([count, values, lows, highs], axis=1).tolist()
        ]

    def reach(self, span: Amount, share: float | None) -> Amount | None:
        """The mean square moves by share * radius^2, and the squared mean by four times that."""
        return share and min(5 * share, 1) * self.column.radius**2 / 100**self.column.decimals

    def expected_error(self, noise: NoiseDistribution) -> tuple[float, bool]:
        margin = self._margin(np.array([self.column.radius / 2]), np.zeros(1), noise)
        return float(margin[0]) / 100**self.column.decimals, True

    def _exact(self, count: int, total: int, squares: int) -> float | None:
        if count <= 0:
            return None
        mean = Fraction(total, count) - self.column.centre
        variance = Fraction(squares * self.components[2].grid, count) - mean**2
        return float(max(variance, 0) / 100**self.column.decimals)

    def _margin(self, mean: Floats, variance: Floats, noise: NoiseDistribution) -> Floats:
        """Return the margin of (sum of squares about the mean) - variance * count."""
        squares = self.components[2]
        on_count = float(squares.grid * squares.centre) + mean**2 - variance
        return noise.margin([on_count, -2 * mean, float(squares.grid)])
