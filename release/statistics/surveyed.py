"""Counts, sums and means of a sample: with weights, or with intervals for sampling error too.

Each is a function of moments, the sums over a cell of weight^p * (value - centre)^k. An estimate is
where a residual, the weighted sum of (value - centre - offset), takes a given value. The residual's
error follows from the moments by linearisation, and the second moments give its sampling error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from protocol.core.field import HALF, Integers
from release.noise.distribution import NORMAL_MARGIN, Floats, NoiseDistribution
from release.statistics.arguments import Arguments
from release.statistics.columns import Column, Number, Rows
from release.statistics.intervals import ratio_interval
from release.statistics.statistic import COUNT, Axis, Component, Estimate, Statistic, Totals
from release.statistics.survey import Census, Survey

# The powers p and k.
Moment = tuple[int, int]
_ROWS, _VALUES, _SQUARES = (1, 0), (1, 1), (2, 2)
_SECOND_MOMENTS = (2, 0), (2, 1), _SQUARES
# They only size an interval, so they get less of the ε.
_SECOND_WEIGHT = Fraction(1, 5)
# Noise needs room too: with only a few rows, it is far larger than their total.
_FEWEST_ROWS_ASSUMED = 10**7
# The standard deviations of its noise that are added to a sampling variance.
_HIDDEN = 0.3
# Fewer rows than this, in a group and in a stratum, say too little about their own spread.
_FEW_ROWS, _FEW_IN_STRATUM = 30, 5


@dataclass(frozen=True)
class Surveyed(Statistic):
    survey: Survey
    # At all parties together. It sets the grid of the moments.
    most_rows: int
    column: Number | None = None

    # Whether it is a ratio to the weighted count.
    is_mean = False

    @classmethod
    def of(cls, asked: Arguments) -> NoReturn:
        raise NotImplementedError("the plain statistic of that name builds it")

    @property
    def term_columns(self) -> tuple[Column, ...]:
        return tuple(filter(None, (self.column, self.survey.weight)))

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*self.term_columns, *self.survey.further)

    @property
    def subjects(self) -> tuple[Column, ...]:
        return (self.column,) if self.column else ()

    @property
    def weights(self) -> Number | None:
        return self.survey.weight

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(map(Axis.of_labels, self.survey.further))

    @property
    def population(self) -> Census | None:
        return self.survey.population

    @property
    def error_note(self) -> str:
        weights = ", if weights average half of their upper bound" if self.survey.weight else ""
        return f"of the noise alone{weights}"

    def settings(self) -> dict[str, Any]:
        return self.survey.settings()

    def opened(self) -> list[str]:
        cells = f" for each of {self.cells_per_group:,} strata" if self.axes else ""
        return [f"{it}{cells}" for it in super().opened()]

    def cell_label(self, cell: int) -> dict[str, str]:
        places = np.unravel_index(cell, [it.size for it in self.axes]) if self.axes else ()
        return {it.name: it.labels[at] for it, at in zip(self.survey.further, places, strict=True)}

    @cached_property
    def components(self) -> tuple[Component, ...]:
        return tuple(map(self._component, self._moments))

    def terms(self, rows: Rows) -> Sequence[Integers]:
        weight, value = (
            np.ones(rows.count, np.int64) if it is None else rows.values[it.name]
            for it in (self.survey.weight, self.column)
        )
        terms = []
        for (p, k), it in zip(self._moments, self.components, strict=True):
            # Where a total would not fit unrounded, a float has digits to spare.
            kind = np.int64 if it.grid == 1 else np.float64
            exact = weight.astype(kind) ** p * (value - self._centre).astype(kind) ** k
            rounded = exact if it.grid == 1 else np.rint(exact / it.grid).astype(np.int64)
            terms.append(rounded.clip(it.low, it.high))
        return terms

    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        fit = _Fit(self, totals, noise)
        unit = 10.0 ** (self.column.decimals if self.column else 0)
        if self.column and self.is_mean:
            ends, small = self._means(fit, self.column)
        else:
            ends, small = self._totals(fit)
            # A frame counts people, whatever the steps of the weights.
            unit *= 1 if self.survey.population else self._weight_unit
        ends[0, fit.lacking] = np.nan
        has_interval = noise is not None or self.survey.sampling
        return [
            Estimate(value, (low, high) if has_interval else None, has_interval and mark)
            for (value, low, high), mark in zip(_known(ends.T / unit), small.tolist(), strict=True)
        ]

    def _means(self, fit: "_Fit", column: Number) -> tuple[Floats, NDArray[np.bool_]]:
        """Return the values and their intervals' ends as three rows, and which are too small."""
        least, most = column.low - self._centre, column.high - self._centre
        top = fit.residual(np.zeros(len(fit.weighted)))
        values = (top / np.where(fit.weighted > 0, fit.weighted, np.nan)).clip(least, most)
        lows, highs = ratio_interval(top, fit.weighted, fit.margin, least, most)
        lows, highs = np.where(fit.shaky, least, lows), np.where(fit.shaky, most, highs)
        # A rare value at a bound may have been missed. This is Wilson's reach after no event.
        lows = np.fmin(lows, values + fit.unseen * (least - values))
        highs = np.fmax(highs, values + fit.unseen * (most - values))
        ends = np.stack([values, np.fmin(lows, values), np.fmax(highs, values)]) + self._centre
        return ends, fit.shaky | fit.few | ~(highs - lows <= (most - least) / 5)

    def _totals(self, fit: "_Fit") -> tuple[Floats, NDArray[np.bool_]]:
        # A count is the sum of a value that is 1 above its centre.
        offset = np.full(len(fit.weighted), -float(self._centre) if self.column else -1.0)
        values, margin = fit.residual(offset), np.where(fit.shaky, np.nan, fit.margin(offset))
        small = fit.shaky | fit.few | (not self.column) & (values <= margin) & (margin > 0)
        if self.survey.sampling and not self.survey.population:
            # The next row might have been the largest that the bounds allow.
            it = self.components[0]
            one_row = NORMAL_MARGIN * max(-it.low, it.high) * it.grid
            margin, small = np.maximum(margin, one_row), small | (margin < one_row)
            if self.column and it.low * it.high >= 0:
                small |= NORMAL_MARGIN * np.abs(values) < math.sqrt(_FEW_ROWS / 2) * margin
        return np.stack([values, values - margin, values + margin]), small

    def remarks(self, groups: Sequence[str], estimates: Sequence[Estimate]) -> list[str]:
        if self.survey.population and any(it.too_small or it.value is None for it in estimates):
            return [
                "Some of these rest on too few rows. Weighting needs enough of them in every stratum, "
                "so merge the small strata."
            ]
        return []

    def expected_error(self, noise: NoiseDistribution) -> tuple[float, bool]:
        it, frame, first = self.column, self.survey.population, [_ROWS, _VALUES]
        pulls = {
            _ROWS: max(-it.low + self._centre, it.high - self._centre) if it else 1,
            _VALUES: 1,
        }
        weights = [
            pulls[moment] * component.grid if moment in first else 0
            for moment, component in zip(self._moments, self.components, strict=True)
        ]
        margin = float(noise.margin(weights)[0]) * math.sqrt(self.cells_per_group)
        margin /= 10**it.decimals if it else 1
        if not (self.is_mean or frame):
            return margin / self._weight_unit, False
        people = sum(frame.counts) / len(self.survey.strata) if frame and not self.is_mean else 1
        return margin * people / (self.survey.weight.high / 2 if self.survey.weight else 1), True

    @property
    def _weight_unit(self) -> int:
        return int(10 ** (self.survey.weight.decimals if self.survey.weight else 0))

    @property
    def _centre(self) -> int:
        return self.column.centre if self.column and (self.is_mean or self.survey.population) else 0

    @cached_property
    def _moments(self) -> list[Moment]:
        with_rows = self.column is None or self.is_mean or self.survey.population
        moments = [_ROWS, _VALUES, *(_SECOND_MOMENTS if self.survey.sampling else ())]
        needed = (it for it in moments if it[1] == 0 or self.column)
        return list(
            dict.fromkeys(self._same_as(it) for it in needed if with_rows or it[0] == it[1])
        )

    def _same_as(self, moment: Moment) -> Moment:
        """With no weights, their square is no other total."""
        return moment if self.survey.weight or moment == _SQUARES else (1, moment[1])

    def _component(self, moment: Moment) -> Component:
        (p, k), weight, it = moment, self.survey.weight, self.column
        if not (weight or k):
            return COUNT
        weights = (weight.low, weight.high) if weight else (1,)
        values = [it.low - self._centre, it.high - self._centre] if it else [1]
        values += [0] if values[0] < 0 < values[-1] else []
        corners = [w**p * x**k for w in weights for x in values]
        room = max(HALF // (4 * max(self.most_rows, _FEWEST_ROWS_ASSUMED)), 1)
        grid = 1
        while max(map(abs, corners)) > grid * room:
            grid *= 10
        factors = [(weight, p), (it, k)]
        return Component(
            "sum of "
            + " × ".join(f.name + "²" * (power - 1) for f, power in factors if f and power),
            min(corners) // grid,
            -(-max(corners) // grid),
            sum(f.decimals * power for f, power in factors if f),
            weight=_SECOND_WEIGHT if p == 2 else Fraction(1),
            grid=grid,
            opaque=True,
        )


class SurveyedCount(Surveyed):
    name = "count"


class SurveyedSum(Surveyed):
    name = "sum"


class SurveyedMean(Surveyed):
    name, is_mean = "mean", True


class _Fit:
    """One release's moments, by group and cell, with each cell raised to its stratum's count."""

    def __init__(
        self, statistic: Surveyed, totals: Totals, noise: NoiseDistribution | None
    ) -> None:
        survey, shape = statistic.survey, statistic.survey.strata.shape
        self._statistic, self._survey, self._noise = statistic, survey, noise
        grids = np.array([[float(it.grid)] for it in statistic.components])
        variances = (noise.variances(totals.shape[1]) if noise else 0 * totals) * grids**2
        self._totals, self._variances = (
            dict[Moment, Floats](zip(statistic._moments, it.reshape(-1, *shape), strict=True))
            for it in (totals * grids, variances)
        )
        self._raised, self._per_row = np.ones(shape), np.zeros(shape)
        lacking = shaky = np.zeros(shape, np.bool_)
        if survey.population:
            people = np.array(survey.population.counts, float)[survey.strata]
            sampled, wobble = (
                survey.in_stratum(self._of(_ROWS)),
                survey.in_stratum(self._variance(_ROWS)),
            )
            self._per_row = 1 / np.where(sampled > 0, sampled, np.inf)
            self._raised = people * self._per_row
            # Linearisation holds only where a stratum stands well clear of its noise.
            lacking, shaky = ((people > 0) & (sampled <= it) for it in (0, 5 * np.sqrt(wobble)))
        self.lacking, self.shaky = lacking.any(axis=1), shaky.any(axis=1)
        self.weighted = (self._raised * self._of(_ROWS)).sum(axis=1)
        self.few, self.unseen = np.zeros(shape[0], np.bool_), np.zeros(shape[0])
        if survey.sampling and _ROWS in self._totals:
            # Kish's effective number of rows is the total weight squared, over the sum of its squares.
            squares = self._of(_SECOND_MOMENTS[0])
            rows = self.weighted**2 / np.maximum((self._raised**2 * squares).sum(axis=1), 1e-9)
            self.few = (rows <= _FEW_ROWS) | (self.weighted <= 0)
            self.unseen = NORMAL_MARGIN**2 / (rows + NORMAL_MARGIN**2)
            if survey.population:
                thin = sampled**2 < _FEW_IN_STRATUM * survey.in_stratum(squares)
                self.few |= (thin & (people > 0)).any(axis=1)

    def residual(self, offset: Floats) -> Floats:
        return np.asarray((self._raised * self._residuals(offset[:, None])).sum(axis=1))

    def margin(self, offset: Floats) -> Floats:
        # A row more in a stratum lowers the weight of the rest, by the stratum's mean residual.
        drag = self._residuals(offset[:, None]) * self._per_row
        pull, on_rows = offset[:, None] + drag, self._variance(_ROWS)
        terms = [self._variance(_VALUES), pull**2 * on_rows, drag**2 * self._elsewhere(on_rows)]
        variances = np.hstack([self._raised**2 * it for it in terms])
        sampled = self._sampling_variance(pull, drag) if self._survey.sampling else 0
        if self._noise is None:
            return np.asarray(NORMAL_MARGIN * np.sqrt(sampled + 0 * offset))
        return self._noise.margin_of(variances.sum(axis=1) + sampled, (variances**2).sum(axis=1))

    def _sampling_variance(self, pull: Floats, drag: Floats) -> Floats:
        """Add up the rows' squared residuals. Noise could hide them, so it is added in part."""
        factors = dict(zip(_SECOND_MOMENTS, [pull**2, -2 * pull, np.ones(1)], strict=True))
        own = sum(factor * self._of(it) for it, factor in factors.items())
        wobble = sum(factor**2 * self._variance(it) for it, factor in factors.items())
        squares = self._raised**2 * (own + drag**2 * self._elsewhere(self._of(_SECOND_MOMENTS[0])))
        hidden = np.sqrt((self._raised**4 * wobble).sum(axis=1))
        return np.asarray(np.maximum(squares.sum(axis=1), 0) + _HIDDEN * hidden)

    def _residuals(self, offset: Floats) -> Floats:
        return self._of(_VALUES) - offset * self._of(_ROWS)

    def _elsewhere(self, cells: Floats) -> Floats:
        return np.asarray(self._survey.in_stratum(cells) - cells)

    def _of(self, moment: Moment) -> Floats:
        return self._totals.get(self._statistic._same_as(moment), 0 * self._per_row)

    def _variance(self, moment: Moment) -> Floats:
        return self._variances.get(self._statistic._same_as(moment), 0 * self._per_row)


def _known(numbers: Floats) -> list[list[Any]]:
    return [[None if math.isnan(it) else it for it in row] for row in numbers.tolist()]
