"""Counts and sums: totals that are released as they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from protocol.core.field import Integers
from release.noise.distribution import NoiseDistribution
from release.statistics.arguments import Arguments
from release.statistics.columns import Column, Number, Rows
from release.statistics.statistic import (
    COUNT,
    Amount,
    Component,
    Estimate,
    Statistic,
    Totals,
    exact_amount,
)
from release.statistics.survey import SURVEY_KEYS, Survey
from release.statistics.surveyed import SurveyedCount, SurveyedSum


@dataclass(frozen=True)
class Count(Statistic):
    name = "count"
    needs: ClassVar[tuple[str, ...]] = ()
    allows: ClassVar[tuple[str, ...]] = SURVEY_KEYS
    whole_steps = is_head_count = True

    @classmethod
    def of(cls, asked: Arguments) -> Statistic:
        return SurveyedCount(survey, asked.most_rows) if (survey := Survey.of(asked)) else cls()

    @property
    def columns(self) -> tuple[Column, ...]:
        return ()

    @property
    def components(self) -> tuple[Component, ...]:
        return (COUNT,)

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [np.ones(rows.count, dtype=np.int64)]

    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        return [
            replace(it, too_small=bool(it.interval) and _reaches_zero(*it.interval or ()))
            for it in _plain_totals(totals[0], noise, decimals=0)
        ]

    def reach(self, span: Amount, share: float | None) -> Amount | None:
        return span

    def expected_error(self, noise: NoiseDistribution) -> tuple[float, bool]:
        return float(noise.whole_margin(0)[0]), False


@dataclass(frozen=True)
class Sum(Statistic):
    column: Number

    name, allows = "sum", SURVEY_KEYS
    whole_steps = True

    @classmethod
    def of(cls, asked: Arguments) -> Statistic:
        column, survey = asked.number("column"), Survey.of(asked)
        return SurveyedSum(survey, asked.most_rows, column) if survey else cls(column)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def components(self) -> tuple[Component, ...]:
        it = self.column
        return (Component("sum", it.low, it.high, it.decimals, column=it.name),)

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [rows.values[self.column.name]]

    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        return _plain_totals(totals[0], noise, self.column.decimals)

    def reach(self, span: Amount, share: float | None) -> Amount | None:
        return span

    def expected_error(self, noise: NoiseDistribution) -> tuple[float, bool]:
        return float(noise.whole_margin(0)[0]) / 10**self.column.decimals, False


def _reaches_zero(low: Any, high: Any) -> bool:
    return bool(low <= 0 and low < high)


def _plain_totals(totals: Totals, noise: NoiseDistribution | None, decimals: int) -> list[Estimate]:
    if noise is None:
        return [Estimate(exact_amount(total, decimals)) for total in totals.tolist()]
    margins = np.broadcast_to(noise.whole_margin(0), totals.shape).astype(np.int64).tolist()
    return [
        Estimate(
            exact_amount(total, decimals),
            (exact_amount(total - margin, decimals), exact_amount(total + margin, decimals)),
        )
        for total, margin in zip(totals.tolist(), margins, strict=True)
    ]
