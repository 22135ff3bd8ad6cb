"""Turns a release, or plain totals, into the rows of a result."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from blindsum.result import Answer, Contrast, Row
from release.columns import Integers
from release.plan import Plan
from release.readout import Reading, read_plain, read_release
from release.statistics import Estimate


def released_answers(
    plan: Plan, totals: Integers, included: int
) -> tuple[list[Row], list[dict[str, str]] | None]:
    """Return the rows, and any remarks on them."""
    readings = list(read_release(plan, totals, included))
    rows = [
        Row(query.name, group, it.measure, it.value, _ends(it), it.too_small, **_contrasts(it))
        for query, group, it in readings
    ]
    return rows, _remarks(readings) or None


def true_answers(plan: Plan, totals: Integers) -> list[Answer]:
    return [
        Answer(query.name, group, it.measure, it.value, **_contrasts(it))
        for query, group, it in read_plain(plan, totals)
    ]


def _ends(estimate: Estimate) -> list[Any] | None:
    return None if estimate.interval is None else list(estimate.interval)


def _contrasts(estimate: Estimate) -> dict[str, Contrast]:
    both = {"difference": estimate.difference, "ratio": estimate.ratio}
    return {name: Contrast(it.value, _ends(it)) for name, it in both.items() if it is not None}


def _remarks(readings: Sequence[Reading]) -> list[dict[str, str]]:
    remarks = []
    for _, its in groupby(readings, key=lambda reading: reading[0].name):
        queries, _, estimates = zip(*its, strict=True)
        query = queries[0]
        groups = [", ".join(group.values()) for group in query.groups()]
        texts = query.statistic.remarks(groups, estimates)
        remarks += [{"query": query.name, "text": text} for text in texts]
    return remarks
