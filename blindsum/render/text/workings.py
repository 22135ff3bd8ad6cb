"""A coalition's arithmetic, written out so that a reader can check it by hand."""

from collections.abc import Sequence
from dataclasses import dataclass

from blindsum.results.figures import figure
from blindsum.results.working import Summand, Working
from release.statistics.statistic import exact_amount

_MOST_SUMMANDS = 40
_MASKED = (
    "The total is off by small masks. They know how large those can be, which gives the range. "
)


@dataclass(frozen=True)
class WrittenSum:
    # What a reader should know before it.
    preface: str
    line: str
    # Each number as the line writes it.
    numbers: Sequence[tuple[str, Summand]]
    wraps: bool


def written_sums(working: Working) -> list[WrittenSum]:
    masked = _MASKED if working.masked else ""
    again = "The messages give the same total. "
    ways = (masked, working.summands), (again, working.from_messages)
    return [_written(working, summands, preface) for preface, summands in ways if summands]


def _written(working: Working, summands: Sequence[Summand], preface: str) -> WrittenSum:
    wraps = sum(it.weight * it.value for it in summands) != working.total
    if wraps:
        preface += "Shares and masks are numbers modulo the prime p = 2^61 − 1. "
        if working.decimals:
            preface += f"They count steps of {figure(exact_amount(1, working.decimals))}."

    def number(value: int) -> str:
        return figure(exact_amount(value, 0 if wraps else working.decimals)).replace("-", "−")

    def term(it: Summand) -> str:
        value = f"({number(it.value)})" if it.value < 0 else number(it.value)
        return value if abs(it.weight) == 1 else f"{abs(it.weight)} × {value}"

    shown = summands[:_MOST_SUMMANDS]
    added, taken = ([term(it) for it in shown if it.weight * sign > 0] for sign in (1, -1))
    left = " + ".join(added) or "0"
    if taken:
        left += f" − ({' + '.join(taken)})" if taken[1:] else f" − {taken[0]}"
    if rest := len(summands) - len(shown):
        left += f", with {rest:,} more terms,"
    line = f"{left} = {number(working.total)}{' (mod p)' if wraps else ''}"
    return WrittenSum(preface.strip(), line, [(number(it.value), it) for it in shown], wraps)
