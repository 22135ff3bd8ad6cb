"""Statistics that pick one of a public list of candidates: a quantile, or the commonest value.

The parties gather a histogram of the candidates. Where the protocol or the curator can, only the
pick is opened. Otherwise the histogram is opened, with noise, and the pick is read off it.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from protocol import field
from protocol.field import Elements
from release.columns import Column, Integers, Number, Rows
from release.intervals import MISS, Floats
from release.sensitivity import Neighbours
from release.spread import Spread
from release.statistics import (
    COUNT,
    Amount,
    Axis,
    Component,
    Estimate,
    Statistic,
    Totals,
    exact_amount,
)


class Choice(Statistic):
    # How many picks a group takes under noise: the answer, and perhaps its interval's ends.
    noisy_picks = 1

    @property
    def components(self) -> tuple[Component, ...]:
        return (COUNT,)

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [np.ones(rows.count, dtype=np.int64)]

    @property
    def loss_per_row(self) -> int:
        """Losses are whole numbers, in steps of one row over this."""
        return 1

    @property
    @abstractmethod
    def candidates(self) -> str:
        """Say in words what there is to pick from."""

    @abstractmethod
    def losses(self, histogram: Elements, scale: Fraction) -> list[Elements]:
        """Score each candidate, for each pick and group. Its loss is the largest of these scores.

        They are affine in the histogram (group by candidate), so they apply to shares too.
        """

    @abstractmethod
    def loss_sensitivity(self, neighbours: Neighbours, groups: int) -> int:
        """Return the most that one person moves any loss, added up over the groups."""

    @abstractmethod
    def largest_loss(self, rows: int, scale: Fraction) -> int: ...

    @abstractmethod
    def from_picks(self, picks: Integers) -> list[Estimate]:
        """Turn positions (pick by group) into estimates. -1 stands for an empty group."""

    def selection_error(self, scale: Fraction) -> float:
        """Return by how many rows a pick misses the best, at most, 95 times in 100."""
        return self.slack(scale, MISS) / self.loss_per_row

    def slack(self, scale: Fraction, miss: float) -> int:
        """Return the excess loss that a pick stays under, but for a chance of `miss`."""
        return math.ceil(scale * math.log(self.cells_per_group / miss))


@dataclass(frozen=True)
class Quantile(Choice):
    """The least edge that has a share q of the rows at or below it."""

    column: Number
    q: Fraction
    edges: tuple[int, ...]

    noisy_picks = 3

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

    def _candidate_of(self, values: Integers) -> Integers:
        return np.searchsorted(self.edges, values).astype(np.int64)

    def losses(self, histogram: Elements, scale: Fraction) -> list[Elements]:
        """An edge loses by the rows that it falls short of the rank, or that the last one passed it.

        The interval's ends aim at ranks so far off that noise seldom carries them across the truth.
        """
        below = field.running_total(histogram)
        a, b = (field.element(term) for term in self.q.as_integer_ratio())
        surplus = field.sub(field.mul(below, b), field.mul(below[:, -1:], a))
        slack = self.slack(scale, MISS / 2) + 1
        shifts = field.encode([0, slack, -slack] if scale else [0])
        surplus = field.add(surplus, shifts[:, None, None])
        short = field.sub(field.element(0), surplus)
        # The first edge cannot be passed, nor the last fall short: each has its one score twice.
        passed = np.concatenate([short[..., :1], surplus[..., :-1]], axis=2)
        return [np.concatenate([short[..., :-1], passed[..., -1:]], axis=2), passed]

    def loss_sensitivity(self, neighbours: Neighbours, groups: int) -> int:
        a, b = self.q.as_integer_ratio()
        one_way = max(a, b - a)
        change = one_way if not neighbours.replace else b if groups == 1 else 2 * one_way
        return change * neighbours.rows_per_person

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

    def estimate(self, totals: Totals, spread: Spread | None) -> list[Estimate]:
        below = np.cumsum(totals[0].reshape(-1, len(self.edges)), axis=1)
        a, b = self.q.as_integer_ratio()
        surplus = (below * b - below[:, -1:] * a)[:, :-1]
        picks = (surplus < 0).sum(axis=1)
        if spread is None:
            return self.from_picks(np.where(below[:, -1] > 0, picks, -1)[None])
        # The truth is the first edge whose surplus is not negative; rule out those surely not it.
        margin, places = self._margins(spread, len(below))[:, :-1] * b, np.arange(surplus.shape[1])
        lowest = np.where(surplus >= -margin, places, places.size).min(axis=1)
        highest = np.where(surplus < margin, places + 1, 0).max(axis=1)
        return self.from_picks(np.stack([picks, lowest, highest]))

    def expected_error(self, spread: Spread) -> tuple[float, bool]:
        return float(self._margins(spread, 1)[0, round(self.q * (len(self.edges) - 1))]), False

    def _margins(self, spread: Spread, groups: int) -> Floats:
        """Return the margin, in rows, of (rows up to each edge) - q * (all rows)."""
        cells = groups * len(self.edges)
        variances = np.broadcast_to(spread.deviations[0] ** 2, cells).reshape(groups, -1)

        def moment(power: int) -> Floats:
            upto, q = np.cumsum(variances**power, axis=1), float(self.q)
            return np.asarray(
                (1 - q) ** (2 * power) * upto + q ** (2 * power) * (upto[:, -1:] - upto)
            )

        return spread.margin_of(moment(1), moment(2)) + 0.5

    def _amount(self, pick: int) -> Amount:
        edge = self.edges[min(max(pick, 0), len(self.edges) - 1)]
        return exact_amount(edge, self.column.decimals)


@dataclass(frozen=True)
class Commonest(Choice):
    """The mode: the label that most rows have, and of several, the first."""

    column: Column

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (Axis.of_labels(self.column),)

    @property
    def candidates(self) -> str:
        return f"the {self.cells_per_group:,} labels of {self.column.name}"

    def losses(self, histogram: Elements, scale: Fraction) -> list[Elements]:
        return [field.sub(field.element(0), histogram)[None]]

    def loss_sensitivity(self, neighbours: Neighbours, groups: int) -> int:
        return (2 if neighbours.replace and groups > 1 else 1) * neighbours.rows_per_person

    def largest_loss(self, rows: int, scale: Fraction) -> int:
        return rows

    def from_picks(self, picks: Integers) -> list[Estimate]:
        labels = dict(enumerate(self.column.labels))
        return [Estimate(labels.get(pick)) for pick in picks[0].tolist()]

    def estimate(self, totals: Totals, spread: Spread | None) -> list[Estimate]:
        counts = totals[0].reshape(-1, self.cells_per_group)
        if spread is None:
            return self.from_picks(np.where(counts.any(axis=1), counts.argmax(axis=1), -1)[None])
        margins = np.broadcast_to(spread.whole_margin(0), totals[0].shape).reshape(counts.shape)
        # Noise alone could have made a group in which no count stands clear of zero.
        doubtful = (counts <= margins).all(axis=1).tolist()
        picked = self.from_picks(counts.argmax(axis=1)[None])
        return [replace(it, too_small=doubt) for it, doubt in zip(picked, doubtful, strict=True)]

    def expected_error(self, spread: Spread) -> tuple[float, bool]:
        variance = spread.deviations[0][:1] ** 2
        return float(spread.margin_of(2 * variance, 2 * variance**2)[0]), False
