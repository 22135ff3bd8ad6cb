"""One column's sum over another's."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from protocol.core.field import Integers
from release.noise.distribution import NoiseDistribution
from release.statistics.arguments import Arguments
from release.statistics.columns import Column, Number, Rows, refuse_repeats
from release.statistics.intervals import fieller
from release.statistics.statistic import Component, Estimate, Statistic, Totals


@dataclass(frozen=True)
class Ratio(Statistic):
    column: Number
    per: Number

    name, needs = "ratio", ("column", "per")

    @classmethod
    def of(cls, asked: Arguments) -> Self:
        refuse_repeats(f"{asked.place}, per", (asked.given[key].name for key in cls.needs))
        return cls(asked.number("column"), asked.number("per"))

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

    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        return [self._estimate(top, bottom, noise) for top, bottom in totals.T.tolist()]

    def expected_error(self, noise: NoiseDistribution) -> tuple[float, bool]:
        top, bottom = (max(-it.low, it.high) / 2 for it in (self.column, self.per))
        return float(noise.margin([1 / bottom, top / bottom**2])[0] * self._unit), True

    @property
    def _unit(self) -> Fraction:
        return Fraction(10**self.per.decimals, 10**self.column.decimals)

    def _estimate(self, top: int, bottom: int, noise: NoiseDistribution | None) -> Estimate:
        if not bottom:
            return Estimate(None) if noise is None else Estimate(None, (None, None), True)
        value = float(Fraction(top, bottom) * self._unit)
        if noise is None:
            return Estimate(value)
        # The error is (noise on top - truth * noise on bottom) / bottom, and truth = ratio - error.
        weights, slope = np.array([1, -top / bottom]) / bottom, np.array([0, 1 / bottom])
        variances = noise.variances(1)[:, 0]
        least, most = fieller(
            variances, weights, slope, float(noise.margin_of_terms(variances * weights**2))
        )
        if least is None or most is None:
            return Estimate(value, (None, None), too_small=True)
        return Estimate(
            value, (value - most * float(self._unit), value - least * float(self._unit))
        )
