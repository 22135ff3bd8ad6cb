"""Each group's difference from a reference group, and its ratio to it.

The intervals are put together from the two groups' own, which may be lopsided (Zou and Donner's method
of variance estimates recovery).
"""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from release.queries.query import Query
from release.statistics.statistic import Amount, Estimate

_UNBOUNDED = (None, None)


def with_contrasts(query: Query, estimates: Sequence[Estimate], in_squares: bool) -> list[Estimate]:
    """Errors add `in_squares` only if they are independent sums of noise. Others lie end to end."""
    groups = query.groups()
    each = len(estimates) // len(groups)
    position = {tuple(group.values()): at for at, group in enumerate(groups)}
    compared = []
    for at, it in enumerate(estimates):
        reference = position[tuple((groups[at // each] | dict(query.reference)).values())]
        other = estimates[reference * each + at % each]
        both, mark = (
            contrasts_of(it, other, 2 if in_squares else 1),
            it.too_small or other.too_small,
        )
        difference, ratio = (replace(both[key], too_small=mark) for key in ("difference", "ratio"))
        compared.append(replace(it, difference=difference, ratio=ratio))
    return compared


def contrasts_of(it: Estimate, other: Estimate, power: int) -> dict[str, Estimate]:
    unknown = None if it.interval is None else _UNBOUNDED
    if isinstance(it.value, str | None) or isinstance(other.value, str | None):
        return dict.fromkeys(("difference", "ratio"), Estimate(None, unknown))
    a, b = float(it.value), float(other.value)
    difference, ratio = _minus(it.value, other.value), a / b if b else None
    if it is other:
        return {
            "difference": Estimate(difference, unknown and (0, 0)),
            "ratio": Estimate(ratio, unknown and ((1, 1) if b else _UNBOUNDED)),
        }
    if (ours := _reach(it, a)) is None or (theirs := _reach(other, b)) is None:
        return {"difference": Estimate(difference, unknown), "ratio": Estimate(ratio, unknown)}

    def reach(times: float, upward: bool) -> float:
        """How far a - times * b may be off, in one direction."""
        pulled = abs(times) * theirs[upward == (times < 0)]
        return float((ours[upward] ** power + pulled**power) ** (1 / power))

    def last_plausible(start: float, step: float) -> float:
        def plausible(times: float) -> bool:
            return abs(a - times * b) <= reach(times, a - times * b < 0)

        while plausible(start + step):
            step *= 2
        for _ in range(60):
            step /= 2
            start += step * plausible(start + step)
        return start

    ends: tuple[float | None, float | None] = _UNBOUNDED
    if ratio is not None and abs(b) > 1.000001 * theirs[b < 0]:
        step = (abs(ratio) + max(ours) / abs(b)) or 1
        ends = last_plausible(ratio, -step), last_plausible(ratio, step)
    return {
        "difference": Estimate(difference, (a - b - reach(1, False), a - b + reach(1, True))),
        "ratio": Estimate(ratio, ends),
    }


def _reach(it: Estimate, value: float) -> tuple[float, float] | None:
    """Return how far the interval reaches below the value, and above it."""
    low, high = it.interval or _UNBOUNDED
    return None if low is None or high is None else (value - float(low), float(high) - value)


def _minus(a: Amount, b: Amount) -> Amount:
    """By way of their text, so that 0.3 less 0.1 is 0.2."""
    if isinstance(a, int) and isinstance(b, int):
        return a - b
    exact = Decimal(str(a)) - Decimal(str(b))
    return exact if isinstance(a, Decimal) or isinstance(b, Decimal) else float(exact)
