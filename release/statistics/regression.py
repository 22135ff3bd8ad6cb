"""Least squares from sums and sums of products, which may be noisy.

Let M hold the sums of products of (1, the predictors, the response). With c = (-β, 1), the fit solves
M c = 0 in all rows but the last. Noise E on M then moves any combination l of the coefficients by
exactly w' E c, where w = M^-1 l and c is the true one. The intervals invert that, by Fieller's method.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from protocol.core.field import Integers
from release.noise.distribution import Floats, NoiseDistribution
from release.statistics.arguments import Arguments
from release.statistics.columns import Category, Column, Factor, Number, Rows, refuse_repeats
from release.statistics.intervals import fieller
from release.statistics.products import product_component, product_terms
from release.statistics.statistic import (
    COUNT,
    Component,
    Estimate,
    Statistic,
    Totals,
    centred_sum,
    centred_totals,
    families_of,
)

MAX_COEFFICIENTS = 50
# An eigenvalue under this, with the matrix scaled to a diagonal of ones, counts as zero.
_SINGULAR = 1e-11


@dataclass(frozen=True)
class Regression(Statistic):
    column: Number
    on: tuple[Column, ...]
    # At all parties together. It sets the grid of the products.
    most_rows: int

    name, needs = "regression", ("column", "on")

    @classmethod
    def of(cls, asked: Arguments) -> Self:
        regression = cls(asked.number("column"), asked.given["on"], asked.most_rows)
        refuse_repeats(f"{asked.place}, on", (column.name for column in regression.columns))
        for column in regression.on:
            if isinstance(column, Category):
                asked.labelled("on", column)
        if (count := len(regression.factors)) > MAX_COEFFICIENTS:
            raise asked.error(
                "on",
                f"that makes {count:,} coefficients, and the limit is {MAX_COEFFICIENTS}. Use fewer "
                "columns or categories.",
            )
        return regression

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column, *self.on)

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The predictors, with a dummy for each label but a category's first, and then the response."""
        return tuple(
            Factor(column, label)
            for column in (*self.on, self.column)
            for label in (range(1, len(column.labels)) if isinstance(column, Category) else [0])
        )

    @property
    def components(self) -> tuple[Component, ...]:
        return tuple(self._entries.values())

    @property
    def error_note(self) -> str:
        return (
            f"for {self.factors[0].name}, if the columns are unrelated and spread evenly over their "
            "bounds. Real data fills less of them, and gives a larger error"
        )

    def terms(self, rows: Rows) -> Sequence[Integers]:
        terms = [np.ones(rows.count, dtype=np.int64)]
        for (i, j), component in list(self._entries.items())[1:]:
            a, b = self.factors[(i or j) - 1], self.factors[j - 1]
            terms.append(
                rows.values[b.column.name]
                if component.column
                else product_terms(a, b, component.grid, rows)
            )
        return terms

    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        names = ["intercept", *(factor.name for factor in self.factors[:-1])]
        estimates = []
        for sums in centred_totals(self.components, totals).T:
            matrix = self._effects @ sums
            fitted = self._exact(matrix) if noise is None else self._noisy(matrix, noise)
            estimates += [replace(it, measure=name) for it, name in zip(fitted, names, strict=True)]
        return estimates

    def expected_error(self, noise: NoiseDistribution) -> tuple[float, bool]:
        first, size = self.factors[0].column, len(self.factors)
        # The inverse of M for one evenly spread row: in the first predictor's row, and in its units.
        w = np.zeros(size + 1)
        if isinstance(first, Number):
            w[1] = 3
        else:
            labels = len(first.labels)
            w[:labels], w[0], w[1] = labels, -labels, 2 * labels
        weights = np.einsum("i,ik->k", w, self._effects[:, -1]) * self._readings[1, 1]
        return float(noise.margin_of_terms(noise.variances(1)[:, 0] * weights**2)), True

    @cached_property
    def _entries(self) -> dict[tuple[int, int], Component]:
        """The entries of M that must be gathered. Position 0 is the constant, and the last the response."""
        last, entries = len(self.factors), {(0, 0): COUNT}
        for j, factor in enumerate(self.factors, 1):
            entries[0, j] = (
                centred_sum(f"sum of {factor.name}", factor.column)
                if isinstance(factor.column, Number)
                else product_component(factor, factor, self.most_rows)
            )
        for (i, a), (j, b) in combinations_with_replacement(enumerate(self.factors, 1), 2):
            # A dummy is its own square, and two of one column are never both set.
            if i < last and not (isinstance(a.column, Category) and a.column == b.column):
                dummies = [k for k, it in ((i, a), (j, b)) if isinstance(it.column, Category)]
                product = product_component(a, b, self.most_rows)
                entries[i, j] = replace(product, gate=max(dummies, default=0))
        # Noise on the sums with the response goes straight into the fit, so they get half of ε.
        keys = list(zip(entries, families_of(list(entries.values())), strict=True))
        families = [{key for (_, j), key in keys if (j == last) == side} for side in (False, True)]
        weight = Fraction(len(families[0]), len(families[1]))
        return {
            at: replace(it, weight=weight) if at[1] == last else it for at, it in entries.items()
        }

    @cached_property
    def _effects(self) -> Floats:
        """Maps centred totals to M, with each factor scaled to lie within -1..1."""
        size = len(self.factors) + 1
        effects = np.zeros((size, size, len(self._entries)))
        for k, ((i, j), component) in enumerate(self._entries.items()):
            dummy = not i and j and isinstance(self.factors[j - 1].column, Category)
            for place in [(i, j), (j, i), *[(j, j)] * bool(dummy)]:
                effects[place][k] = component.grid
            if i and component.centre:
                effects[i, j, 0] = component.grid * component.centre
        radii = np.array([1.0, *(factor.radius for factor in self.factors)])
        return np.asarray(effects / np.outer(radii, radii)[:, :, None])

    @cached_property
    def _rounding(self) -> Floats:
        """The most that one row's rounding adds to each entry of the predictors' part of M."""
        halves = [0.5 * (it.grid > 1) for it in self._entries.values()]
        return np.asarray(self._effects[:-1, :-1] @ halves)

    @cached_property
    def _readings(self) -> Floats:
        """Maps the scaled coefficients to the reported ones, but for the response's centre."""
        *predictors, response = self.factors
        readings = np.diag([1.0, *(10**it.decimals / it.radius for it in predictors)])
        readings[0, 1:] = [-it.centre / it.radius for it in predictors]
        return np.asarray(readings * response.radius / 10**response.decimals)

    def _reported(self, coefficients: Floats) -> list[float]:
        values = self._readings @ coefficients
        values[0] += self.column.centre / 10**self.column.decimals
        return list(values.tolist())

    def _exact(self, matrix: Floats) -> list[Estimate]:
        """A coefficient that the rounded data cannot tell from others has no value."""
        scale = np.sqrt(np.maximum(np.diag(matrix)[:-1], 0))
        scale[scale == 0] = 1
        sizes, directions = np.linalg.eigh(matrix[:-1, :-1] / np.outer(scale, scale))
        directions /= scale[:, None]
        blur = np.einsum("id,ij,jd->d", abs(directions), self._rounding, abs(directions))
        kept = sizes > _SINGULAR + blur * matrix[0, 0]
        fit = directions[:, kept] @ (matrix[:-1, -1] @ directions[:, kept] / sizes[kept])
        loads = np.abs(self._readings @ directions)
        free = loads[:, ~kept].sum(axis=1) > 1e-8 * loads.sum(axis=1)
        return [
            Estimate(None if lost else value)
            for value, lost in zip(self._reported(fit), free, strict=True)
        ]

    def _noisy(self, matrix: Floats, noise: NoiseDistribution) -> list[Estimate]:
        variances, effects = noise.variances(1)[:, 0], self._effects[:-1]
        sizes, directions = np.linalg.eigh(matrix[:-1, :-1])
        # Where noise has flattened the matrix, or turned it inside out, it is held at the noise's size.
        shaken = np.einsum("id,ijk,jd->dk", directions, effects[:, :-1], directions, optimize=True)
        floor = np.maximum(np.sqrt(shaken**2 @ variances), _SINGULAR * max(sizes[-1], 1))
        inverse = directions / np.maximum(sizes, floor) @ directions.T
        fit, estimates = inverse @ matrix[:-1, -1], []
        for value, reading in zip(self._reported(fit), self._readings, strict=True):
            w = inverse @ reading
            moved = np.einsum("i,ijk->jk", w, effects)
            weights, slope = np.append(-fit, 1) @ moved, w @ moved[:-1] / (reading @ w)
            margin = float(noise.margin_of_terms(variances * weights**2))
            least, most = fieller(variances, weights, slope, margin)
            if least is None or most is None or (sizes < floor).any():
                estimates.append(Estimate(value, (None, None), too_small=True))
            else:
                estimates.append(Estimate(value, (value - most, value - least)))
        return estimates
