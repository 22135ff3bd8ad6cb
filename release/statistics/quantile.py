"""A quantile, picked from a public grid."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from protocol.core import field
from protocol.core.field import Elements, Integers
from release.noise.distribution import MISS, Floats, NoiseDistribution
from release.statistics.arguments import Arguments
from release.statistics.columns import Column, Number, in_steps
from release.statistics.sensitivity import Neighbours
from release.statistics.statistic import Amount, Axis, Choice, Estimate, Totals, exact_amount

# How many steps the grid has at most, if no step is given, and at all.
_DEFAULT_GRID, _FINEST_GRID = 100, 10_000


@dataclass(frozen=True)
class Quantile(Choice):
    """The least edge that has a share q of the rows at or below it."""

    column: Number
    q: Fraction
    edges: tuple[int, ...]
    # Between the edges, unless they are those of the column's bins.
    step: int | None = None

    name, allows = "quantile", ("q", "grid")
    whole_steps = True
    noisy_picks = 3

    @classmethod
    def of(cls, asked: Arguments) -> Self:
        column, q, grid = asked.number("column"), asked.given.get("q"), asked.given.get("grid")
        if q is None or Fraction(q).denominator > 10_000:
            raise asked.error(
                "q", "give a share with at most four decimals, such as q = 0.5 for the median."
            )
        if grid is None and column.bins:
            return cls(column, Fraction(q), column.bins)
        span = column.high - column.low
        round_steps = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
        step = next(step for step in round_steps if span <= _DEFAULT_GRID * step)
        if grid is not None:
            step = in_steps(f"{asked.place}, grid", grid, column.decimals)
        if span > _FINEST_GRID * step:
            raise asked.error(
                "grid", f"that makes over {_FINEST_GRID:,} candidates. Use a larger step."
            )
        inner = range((column.low // step + 1) * step, column.high, step)
        return cls(column, Fraction(q), (column.low, *inner, column.high), step)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (Axis(self.column, len(self.edges), self._candidate_of),)

    @property
    def loss_per_row(self) -> int:
        return self.q.denominator

    @property
    def candidates(self) -> str:
        edges = [f"{self.column.amount(edge).normalize():f}" for edge in self.edges]
        shown = edges if len(edges) <= 6 else [*edges[:3], "…", edges[-1]]
        return f"the {len(edges):,} values {', '.join(shown)}"

    def settings(self) -> dict[str, Amount]:
        grid = {"grid": exact_amount(self.step, self.column.decimals)} if self.step else {}
        return {"q": float(self.q), **grid}

    def _candidate_of(self, values: Integers) -> Integers:
        return np.searchsorted(self.edges, values).astype(np.int64)

    def losses(self, histogram: Elements, scale: Fraction, one: Elements) -> list[Elements]:
        """An edge loses by the rows that it falls short of the rank, or that the last one passed it.

        The interval's ends aim at ranks so far off that noise seldom carries them across the truth.
        """
        below = field.running_total(histogram)
        a, b = (field.element(term) for term in self.q.as_integer_ratio())
        surplus = field.sub(field.mul(below, b), field.mul(below[:, -1:], a))
        slack = self.slack(scale, MISS / 2) + 1
        shifts = field.mul(one, field.encode([0, slack, -slack] if scale else [0]))
        surplus = field.add(surplus, shifts[:, None, None])
        short = field.sub(field.element(0), surplus)
        # The first edge cannot be passed, nor the last fall short: each has its one score twice.
        passed = np.concatenate([short[..., :1], surplus[..., :-1]], axis=2)
        return [np.concatenate([short[..., :-1], passed[..., -1:]], axis=2), passed]

    def loss_sensitivity(self, neighbours: Neighbours, groups: int) -> int:
        a, b = self.q.as_integer_ratio()
        one_way = max(a, b - a)
        return one_way if not neighbours.replace else b if groups == 1 else 2 * one_way

    def largest_loss(self, rows: int, scale: Fraction) -> int:
        return rows * self.q.denominator + self.slack(scale, MISS / 2) + 1

    def from_picks(self, picks: Integers) -> list[Estimate]:
        if len(picks) == 1:
            return [
                Estimate(self._amount(pick) if pick >= 0 else None) for pick in picks[0].tolist()
            ]
        whole = (0, len(self.edges) - 1)
        return [
            Estimate(
                self._amount(own[0]),
                (self._amount(min(own)), self._amount(max(own))),
                too_small=(min(own), max(own)) == whole and len(self.edges) > 2,
            )
            for own in picks.T.tolist()
        ]

    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        below = np.cumsum(totals[0].reshape(-1, len(self.edges)), axis=1)
        a, b = self.q.as_integer_ratio()
        surplus = (below * b - below[:, -1:] * a)[:, :-1]
        picks = (surplus < 0).sum(axis=1)
        if noise is None:
            return self.from_picks(np.where(below[:, -1] > 0, picks, -1)[None])
        # The truth is the first edge whose surplus is not negative; rule out those surely not it.
        margin, places = self._margins(noise, len(below))[:, :-1] * b, np.arange(surplus.shape[1])
        lowest = np.where(surplus >= -margin, places, places.size).min(axis=1)
        highest = np.where(surplus < margin, places + 1, 0).max(axis=1)
        return self.from_picks(np.stack([picks, lowest, highest]))

    def with_rounding(self, estimate: Estimate) -> Estimate:
        is_finest = len(self.edges) > self.column.high - self.column.low
        if is_finest or isinstance(value := estimate.value, str | None):
            return estimate
        low, high = estimate.interval or (value, value)
        return replace(estimate, interval=(self._least_rounded_to[low], high))

    @cached_property
    def _least_rounded_to(self) -> dict[Amount | None, Amount]:
        starts = (self.edges[0], *(edge + 1 for edge in self.edges[:-1]))
        return {
            self._amount(pick): exact_amount(start, self.column.decimals)
            for pick, start in enumerate(starts)
        }

    def expected_error(self, noise: NoiseDistribution) -> tuple[float, bool]:
        return float(self._margins(noise, 1)[0, round(self.q * (len(self.edges) - 1))]), False

    def _margins(self, noise: NoiseDistribution, groups: int) -> Floats:
        """Return the margin, in rows, of (rows up to each edge) - q * (all rows)."""
        cells = groups * len(self.edges)
        variances = np.broadcast_to(noise.deviations[0] ** 2, cells).reshape(groups, -1)

        def moment(power: int) -> Floats:
            upto, q = np.cumsum(variances**power, axis=1), float(self.q)
            return np.asarray(
                (1 - q) ** (2 * power) * upto + q ** (2 * power) * (upto[:, -1:] - upto)
            )

        return noise.margin_of(moment(1), moment(2)) + 0.5

    def _amount(self, pick: int) -> Amount:
        edge = self.edges[min(max(pick, 0), len(self.edges) - 1)]
        return exact_amount(edge, self.column.decimals)
