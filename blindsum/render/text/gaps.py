"""Each group beside the group that it is compared with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from blindsum.results.records import Answer, Contrast, Row
from release.queries.contrasts import contrasts_of
from release.statistics.statistic import Estimate

# A released row, and the exact answer if that is to be shown.
Answered = tuple[Row, Answer | None]


@dataclass(frozen=True)
class Gap:
    """Always a group less its reference, or over it."""

    row: Row
    other: Row
    released: Contrast
    exact: Contrast | None


def gaps_in(
    answers: Sequence[Answered], reference: Mapping[str, str], kind: str = "difference"
) -> Iterator[Gap]:
    """The reference group has no gap to itself."""
    by_key = {(*row.group.values(), row.measure): (row, truth) for row, truth in answers}
    for row, truth in answers:
        other, its_truth = by_key[(*(row.group | dict(reference)).values(), row.measure)]
        if other is row:
            continue
        if kind in row:
            yield Gap(row, other, row[kind], truth[kind] if truth else None)
        else:
            exact = _contrast(truth, its_truth, kind) if truth and its_truth else None
            yield Gap(row, other, _contrast(row, other, kind), exact)


def _contrast(it: Answer, other: Answer, kind: str) -> Contrast:
    """The two intervals are laid end to end, which holds whether or not the noise is independent."""
    a, b = (Estimate(x.value, x.get("interval") and tuple(x["interval"])) for x in (it, other))
    found = contrasts_of(a, b, power=1)[kind]
    too_small = any(x.get("too_small") for x in (it, other))
    return Contrast(found.value, list(found.interval) if found.interval else None, too_small)


def negated(it: Answer | Contrast) -> Contrast:
    ends = it.get("interval")
    interval = [None if end is None else -end for end in reversed(ends)] if ends else None
    return Contrast(None if it.value is None else 0 - it["value"], interval, it.get("too_small"))


def margin_of(it: Mapping[str, Any]) -> float | None:
    low, high = it.get("interval") or (None, None)
    return None if low is None or high is None else float(high) / 2 - float(low) / 2
