"""Synthetic rows, from the noisy counts of every pair of columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, product
from typing import Any, Self

import numpy as np

from protocol.core.field import Integers
from protocol.core.parameters import listed
from release.noise.distribution import NoiseDistribution
from release.statistics.arguments import Arguments
from release.statistics.columns import Column, refuse_repeats
from release.statistics.statistic import Axis, Estimate, Statistic, Totals
from release.statistics.synthesis.table import MOST_ROWS, Marginals
from release.statistics.totals import Count

MOST_COLUMNS, MOST_LABELS, MOST_CELLS = 40, 500, 50_000
MISSING, ROWS = "(missing)", "rows"
NOT_A_FINDING = (
    "A finding in synthetic rows is not yet a finding. The rows are made up to fit pairs of columns, so "
    "what involves three columns or few people may be lost or invented, and a test run on them is too "
    "sure of itself. Use them to choose a query, and ask that of the real data."
)


@dataclass(frozen=True)
class _Marginal(Count):
    over: tuple[Axis, ...] = ()

    is_head_count, keeps_missing = False, True

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(axis.column for axis in self.over)

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.over


@dataclass(frozen=True)
class Synthetic(Count):
    """Its estimates are the number of rows, and then the count of each label of each column."""

    on: tuple[Column, ...] = ()
    # Whether a row can lack a value.
    gaps: bool = True

    name, needs, allows = "synthetic", ("on",), ()
    is_head_count, keeps_missing, makes_rows = False, True, True

    @classmethod
    def of(cls, asked: Arguments) -> Self:
        on = asked.given["on"]
        if asked.by:
            raise asked.error("by", "synthetic rows have no groups. Move these columns to `on`.")
        refuse_repeats(f"{asked.place}, on", (column.name for column in on))
        if not 2 <= len(on) <= MOST_COLUMNS:
            remedy = "Name fewer" if on[1:] else f'For one, use a count with by = ["{on[0].name}"]'
            raise asked.error("on", f"it takes from 2 to {MOST_COLUMNS} columns. {remedy}.")
        for column in on:
            if not column.labels:
                raise asked.error(
                    "on", f'"{column.name}" is a number. Add bins = [...] to columns.{column.name}.'
                )
            asked.labelled("on", column)
        it, widest = cls(on, not asked.complete), max(on, key=lambda column: len(column.labels))
        for what, count, most in (
            ("columns have {:,} categories and bins", sum(it._sizes), MOST_LABELS),
            ("pairs of columns have {:,} cells", it.cells_per_group, MOST_CELLS),
        ):
            if count > most:
                raise asked.error(
                    "on",
                    f"its {what.format(count)} in all, and the limit is {most:,}. Name fewer columns, "
                    f'or merge some of the {len(widest.labels):,} labels of "{widest.name}".',
                )
        refuse_repeats(f"{asked.place}, on", it._measures)
        return it

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.on

    @property
    def term_columns(self) -> tuple[Column, ...]:
        return ()

    @cached_property
    def marginals(self) -> tuple[Statistic, ...]:
        axes = [Axis.of_labels(column, self.gaps) for column in self.on]
        return tuple(map(_Marginal, combinations(axes, 2)))

    @property
    def cells_per_group(self) -> int:
        return sum(a * b for a, b in combinations(self._sizes, 2))

    @property
    def error_note(self) -> str:
        return "for each count of a pair of columns. The rows are made from all of those counts"

    def settings(self) -> dict[str, Any]:
        return {"marginals": "every pair of columns"}

    def opened(self) -> list[str]:
        pairs = len(self.marginals)
        which = f"all {pairs:,} pairs of its columns" if pairs > 1 else "its two columns"
        return [f"the {self.cells_per_group:,} counts of {which}"]

    def cell_label(self, cell: int) -> dict[str, str]:
        return dict(self._cells[cell])

    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        tables = self._tables(totals)
        found = _pooled([table.reshape(1, -1) for table in tables.values()], noise)
        for at in range(len(self.on)):
            own = [it if pair[0] == at else it.T for pair, it in tables.items() if at in pair]
            found += _pooled(own, noise)
        return [
            Estimate(count, ends, ends is not None and ends[0] <= 0 < ends[1] - ends[0], measure)
            for (count, ends), measure in zip(found, self._measures, strict=True)
        ]

    def source_of_rows(self, totals: Totals, noise: NoiseDistribution | None) -> Marginals:
        tables = self._tables(totals).values()
        [(rows, _)] = _pooled([table.reshape(1, -1) for table in tables], None)
        return Marginals(
            tuple(column.name for column in self.on),
            tuple((*column.labels, *[None] * self.gaps) for column in self.on),
            tuple(tuple(table.ravel().tolist()) for table in tables),
            # Its last digits may differ between machines.
            0.0 if noise is None else float(f"{noise.deviations[0, 0]:.3g}"),
            max(rows, 0),
            peaked=noise is not None and noise.draws == 1,
        )

    def remarks(self, groups: Sequence[str], estimates: Sequence[Estimate]) -> list[str]:
        rows, texts = estimates[0], [NOT_A_FINDING]
        if rows.interval is None:
            texts.append(
                "Warning: the marginals have no noise, so the synthetic rows protect no one. A rare "
                "pair of values in them is a real person's."
            )
        if rows.too_small:
            texts.append(
                "Warning: the noise outweighs even the number of rows, so the synthetic ones say nothing "
                "of the data. Raise ε, or use fewer columns."
            )
        if faint := [
            it.measure.removesuffix(f"={MISSING}")
            for it in estimates
            if it.measure and it.measure.endswith(f"={MISSING}") and _is_faint(it)
        ]:
            texts.append(
                f"Warning: values may be missing in {listed(faint)}, but too few to stand well clear "
                "of the noise, so the synthetic rows may have none."
            )
        if isinstance(rows.value, int) and rows.value > MOST_ROWS:
            texts.append(f"Only {MOST_ROWS:,} synthetic rows are made, so each stands for several.")
        return texts

    @property
    def _sizes(self) -> list[int]:
        return [len(column.labels) + self.gaps for column in self.on]

    @property
    def _named(self) -> list[list[tuple[str, str]]]:
        return [
            [(it.name, label) for label in (*it.labels, *[MISSING] * self.gaps)] for it in self.on
        ]

    @cached_property
    def _cells(self) -> list[tuple[tuple[str, str], tuple[str, str]]]:
        return [cell for a, b in combinations(self._named, 2) for cell in product(a, b)]

    @property
    def _measures(self) -> list[str]:
        return [ROWS, *(f"{name}={label}" for its in self._named for name, label in its)]

    def _tables(self, totals: Totals) -> dict[tuple[int, int], Integers]:
        sizes, pairs = self._sizes, list(combinations(range(len(self.on)), 2))
        pieces = np.split(totals[0], np.cumsum([sizes[a] * sizes[b] for a, b in pairs])[:-1])
        return {
            pair: it.reshape(sizes[pair[0]], -1) for pair, it in zip(pairs, pieces, strict=True)
        }


def _is_faint(count: Estimate) -> bool:
    """Whether it is about 2 to 4 deviations above 0. The rows take missing values from about 3."""
    low, high = count.interval or (None, None)
    return isinstance(low, int) and isinstance(high, int) and 0 < 2 * low < high - low


def _pooled(
    tables: Sequence[Integers], noise: NoiseDistribution | None
) -> list[tuple[int, tuple[int, int] | None]]:
    """Each table's row sums estimate the same counts. Weight them by their noise, in exact fractions."""
    widths = [table.shape[1] for table in tables]
    common = math.lcm(*widths)
    weights = [common // width for width in widths]
    sums = sum(
        it * table.astype(object).sum(axis=1) for it, table in zip(weights, tables, strict=True)
    )
    counts = [round(Fraction(it, sum(weights))) for it in np.asarray(sums).tolist()]
    if noise is None:
        return [(count, None) for count in counts]
    parts = np.repeat([it / sum(weights) for it in weights], widths)
    margin = round(float(noise.margin_of_terms((parts * noise.deviations[0, 0]) ** 2)))
    return [(count, (count - margin, count + margin)) for count in counts]
