"""The released rows as tables, each row with its place on a chart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from blindsum.render.html.axes import Scale, linear
from blindsum.render.text.answers import AnswerTable, Pair, answer_tables, remarks_on
from blindsum.render.text.transcript import MOST_ROWS
from blindsum.results.asked import sampled
from blindsum.results.records import Outcome
from release.statistics.statistic import Amount


@dataclass(frozen=True)
class Point:
    value: float | None
    exact: float | None
    # An unbounded end is infinite.
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Chart:
    table: AnswerTable
    marks: Sequence[Point]
    # None where there is no number to draw, as for a mode.
    axis: Scale | None
    noisy: bool


def charts(result: Outcome) -> Iterator[tuple[list[Chart], list[str]]]:
    """Yield each query's charts, and the remarks on it."""
    for query, tables in answer_tables(result, MOST_ROWS):
        noisy = result.privacy.epsilon is not None or query in sampled(result.queries)
        yield [_chart(table, noisy) for table in tables], remarks_on(result, query)


def _chart(table: AnswerTable, noisy: bool) -> Chart:
    marks = list(map(_mark, table.pairs))
    values = [
        value
        for mark in marks
        for value in (mark.value, mark.exact, *(mark.interval or ()))
        if value is not None and abs(value) != float("inf")
    ]
    parity = table.parity
    # One exact number has nothing to be compared with.
    axis = linear(values if parity is None else [*values, parity]) if values[1:] else None
    return Chart(table, marks, axis, noisy)


def _mark(pair: Pair | None) -> Point:
    if pair is None:
        return Point(None, None, None)
    it, truth = pair
    interval = None
    if it.interval and not isinstance(it.value, str):
        low, high = it.interval
        interval = float("-inf" if low is None else low), float("inf" if high is None else high)
    return Point(_number(it.value), _number(truth.value) if truth else None, interval)


def _number(value: Amount | str | None) -> float | None:
    return None if isinstance(value, str | None) else float(value)
