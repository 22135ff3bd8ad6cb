"""A classifier's error rates by group, all from one release of the confusion counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Self

import numpy as np

from protocol.core.field import Integers
from protocol.core.parameters import listed
from release.noise.distribution import Floats, NoiseDistribution
from release.statistics.arguments import Arguments
from release.statistics.columns import Column, Number, Rows, fold, refuse_repeats
from release.statistics.intervals import ratio_interval
from release.statistics.statistic import (
    COUNT,
    Axis,
    Component,
    Estimate,
    Statistic,
    Totals,
    centred_sum,
    centred_totals,
)

_MOST_IDENTITIES = 12
_YES = ("1", "yes", "y", "true", "t", "positive", "approved", "accepted")


@dataclass(frozen=True)
class _Measure:
    """A quotient of two weighted sums of a group's totals, which lies from `low` to `high`."""

    name: str
    top: Floats
    bottom: Floats
    low: float = 0
    high: float = 1


@dataclass(frozen=True)
class Fairness(Statistic):
    # Each of these two has the values 0 and 1.
    decision: Column
    outcome: Column
    score: Number | None = None

    name, needs, allows = "fairness", ("decision", "outcome"), ("score",)

    @classmethod
    def of(cls, asked: Arguments) -> Self:
        decision, outcome = _bit(asked, "decision"), _bit(asked, "outcome")
        score = asked.number("score") if "score" in asked.given else None
        if score and not score.bins:
            remedy = f"Add bins = [...] to columns.{score.name}."
            raise asked.error("score", f"calibration is by bin. {remedy}")
        fairness = cls(decision, outcome, score)
        refuse_repeats(asked.place, (it.name for it in (*fairness.columns, *asked.by)))
        return fairness

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.decision, self.outcome, *self.term_columns)

    @property
    def bits(self) -> tuple[Column, ...]:
        return self.decision, self.outcome

    @property
    def term_columns(self) -> tuple[Column, ...]:
        return (self.score,) if self.score else ()

    @property
    def axes(self) -> tuple[Axis, ...]:
        bits = (Axis(column, 2, np.asarray) for column in self.bits)
        return (*bits, *map(Axis.of_labels, self.term_columns))

    @property
    def components(self) -> tuple[Component, ...]:
        if self.score is None:
            return (COUNT,)
        return COUNT, centred_sum(f"sum of {self.score.name}", self.score, Fraction(1, 3))

    @property
    def error_note(self) -> str:
        return "for the selection rate. Each other rate rests on fewer rows"

    def opened(self) -> list[str]:
        *others, last = super().opened()
        return [*others, f"{last} for each combination of {listed(it.name for it in self.columns)}"]

    def cell_label(self, cell: int) -> dict[str, str]:
        labels = [("0", "1"), ("0", "1"), *(column.labels for column in self.term_columns)]
        names = (column.name for column in self.columns)
        return dict(zip(names, list(product(*labels))[cell], strict=True))

    def terms(self, rows: Rows) -> Sequence[Integers]:
        scores = (rows.values[column.name] for column in self.term_columns)
        return [np.ones(rows.count, dtype=np.int64), *scores]

    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        sums = self._by_group(centred_totals(self.components, totals))
        variances = None if noise is None else self._by_group(noise.variances(totals.shape[1]))
        # Every rate comes from the same four counts, none negative, so they fit each other exactly.
        confusion = sums[:, : self.cells_per_group].reshape(len(sums), 4, -1).sum(axis=2)
        columns = []
        for measure in self._measures():
            top, bottom = sums @ measure.top, sums @ measure.bottom
            parts = [np.maximum(confusion, 0) @ it for it in _RATES.get(measure.name, ())] or [
                top,
                bottom,
            ]
            values = [
                min(max(a / b, measure.low), measure.high) if b > 0 else None
                for a, b in zip(*(part.tolist() for part in parts), strict=True)
            ]
            if noise is None or variances is None:
                columns.append([Estimate(value, measure=measure.name) for value in values])
            else:
                columns.append(_bounded(measure, values, top, bottom, variances, noise))
        return [estimate for group in zip(*columns, strict=True) for estimate in group]

    def expected_error(self, noise: NoiseDistribution) -> tuple[float, bool]:
        variances = np.full(self.cells_per_group, noise.deviations[0][0] ** 2 / 4)
        return float(noise.margin_of_terms(variances)), True

    def remarks(self, groups: Sequence[str], estimates: Sequence[Estimate]) -> list[str]:
        each = len(estimates) // len(groups)
        rates = [
            {it.measure: it for it in estimates[k * each : (k + 1) * each]}
            for k in range(len(groups))
        ]
        ranges = [
            [float(end or 0) for end in it.interval or (it.value, it.value)]
            for it in (group["base_rate"] for group in rates)
            if it.value is not None
        ]
        if len(ranges) < 2 or max(low for low, _ in ranges) <= min(high for _, high in ranges):
            return []
        remarks = [
            "The base rates p differ, so no imperfect classifier can give these groups the same FPR, FNR "
            "and PPV all together: FPR = p/(1−p) · (1−PPV)/PPV · (1−FNR)."
        ]
        for name, group in zip(groups[:_MOST_IDENTITIES], rates, strict=False):
            p, ppv, fnr = (group[key].value for key in ("base_rate", "ppv", "fnr"))
            if (
                isinstance(p, float)
                and isinstance(ppv, float)
                and isinstance(fnr, float)
                and ppv
                and p < 1
            ):
                remarks.append(
                    f"{name}: {p:.3f}/{1 - p:.3f} · {1 - ppv:.3f}/{ppv:.3f} · {1 - fnr:.3f} = "
                    f"{p / (1 - p) * (1 - ppv) / ppv * (1 - fnr):.3f}, and FPR is {group['fpr'].value:.3f}."
                )
        return remarks

    def _by_group(self, totals: Floats) -> Floats:
        """Return a row for each group, with its counts and then any sums of scores."""
        return np.hstack([row.reshape(-1, self.cells_per_group) for row in totals])

    def _measures(self) -> Iterator[_Measure]:
        bins = self.cells_per_group // 4

        def counts(cells: Sequence[int], in_bins: Floats | None = None) -> Floats:
            weights = np.outer(cells, np.ones(bins) if in_bins is None else in_bins).ravel()
            return np.pad(weights, (0, weights.size * bool(self.score)))

        yield from (
            _Measure(name, counts(top), counts(bottom)) for name, (top, bottom) in _RATES.items()
        )
        if (score := self.score) is None:
            return
        for label, only in zip(score.labels, np.eye(bins), strict=True):
            yield _Measure(f"calibration {label}", counts(_POSITIVE, only), counts(_ALL, only))
        unit = 10**score.decimals
        for name, cells in (("balance_positive", _POSITIVE), ("balance_negative", _NEGATIVE)):
            rows = counts(cells)
            scores = (score.centre * rows + np.roll(rows, self.cells_per_group)) / unit
            yield _Measure(name, scores, rows, score.low / unit, score.high / unit)


# Over the cells true negative, false negative, false positive and true positive.
_ALL, _POSITIVE, _NEGATIVE, _SELECTED = (1, 1, 1, 1), (0, 1, 0, 1), (1, 0, 1, 0), (0, 0, 1, 1)
_RATES = {
    "selection_rate": (_SELECTED, _ALL),
    "base_rate": (_POSITIVE, _ALL),
    "fpr": ((0, 0, 1, 0), _NEGATIVE),
    "fnr": ((0, 1, 0, 0), _POSITIVE),
    "ppv": ((0, 0, 0, 1), _SELECTED),
}


def _bit(asked: Arguments, key: str) -> Column:
    column: Column = asked.given[key]
    if isinstance(column, Number):
        fits = (column.low, column.high, column.decimals) == (0, 1, 0)
    else:
        fits = len(column.labels) == 2 and fold(column.labels[0]) not in _YES
    if not fits:
        raise asked.error(
            key,
            f"give columns.{column.name} either bounds = [0, 1], or two categories with the "
            'positive one second, like ["no", "yes"].',
        )
    return column


def _bounded(
    measure: _Measure,
    values: Sequence[float | None],
    top: Floats,
    bottom: Floats,
    variances: Floats,
    noise: NoiseDistribution,
) -> list[Estimate]:
    def margin(quotient: Floats) -> Floats:
        return noise.margin_of_terms(
            variances * (measure.top - quotient[:, None] * measure.bottom) ** 2
        )

    lows, highs = ratio_interval(top, bottom, margin, measure.low, measure.high)
    middle = margin(np.full(top.shape, (measure.low + measure.high) / 2))
    few = bottom * (measure.high - measure.low) < 10 * middle
    return [
        Estimate(
            value,
            (low, high) if value is None else (min(low, value), max(high, value)),
            small,
            measure.name,
        )
        for value, low, high, small in zip(
            values, lows.tolist(), highs.tolist(), few.tolist(), strict=True
        )
    ]
