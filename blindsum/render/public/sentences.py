"""Findings in plain sentences. None claims a difference that its interval leaves open."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from blindsum.render.public.cells import Cell, Shown
from blindsum.render.text.opening import capital, group_name
from blindsum.render.text.subjects import Subject
from protocol.core.parameters import listed

# Past so many groups, one sentence sums them up.
_MOST_TOLD = 4


def about_estimates(cells: Sequence[Cell], subject: Subject, noisy: bool) -> Iterator[str]:
    shown = [(cell.group, cell.estimate) for cell in cells if cell.estimate]
    if len(shown) <= _MOST_TOLD:
        for group, it in shown:
            opening = f"For {group_name(group)}, {subject.name}" if group else capital(subject.name)
            yield f"{opening} is {_amount(it, subject, noisy)}{_range(it, noisy)}{subject.proviso}."
    elif all(it.number is not None for _, it in shown):
        ordered = sorted(shown, key=lambda it: it[1].number or 0)
        least, most = (
            f"{_amount(it, subject, noisy)} ({group_name(group)})"
            for group, it in (ordered[0], ordered[-1])
        )
        yield (
            f"Across the {len(shown):,} groups with a figure, {subject.name} runs from {least} to "
            f"{most}{subject.proviso}."
        )
    else:
        [(label, count)] = Counter(it.text for _, it in shown).most_common(1)
        yield f"In {count:,} of the {len(shown):,} groups with an answer, {subject.name} came out as {label}."


def about_contrasts(
    cells: Sequence[Cell], subject: Subject, reference: dict[str, str] | None, noisy: bool
) -> Iterator[str]:
    gaps = [(cell, cell.difference) for cell in cells if cell.compared and cell.difference]
    if len(gaps) > _MOST_TOLD:
        signs = Counter(gap.sign for _, gap in gaps)
        words = {1: "higher", -1: "lower", 0: "the same", None: "too close to call"}
        counts = (f"{word} in {signs[sign]:,}" for sign, word in words.items() if signs[sign])
        yield f"In {len(gaps):,} comparisons with {reference_name(reference)}, it is {listed(counts)}."
        if noisy:
            yield "Chance alone can make about 1 comparison in 20 look like a difference."
        return
    for cell, gap in gaps:
        ours = group_name(cell.group)
        theirs = group_name(cell.group | reference) if reference else reference_name(None)
        if gap.sign is None:
            yield f"Whether it is higher for {ours} or for {theirs} is too close to call."
        elif gap.sign == 0:
            yield f"It comes out the same for {ours} as for {theirs}."
        else:
            size, way = gap.times(gap.sign), "higher" if gap.sign > 0 else "lower"
            yield (
                f"For {ours} it is {way} than for {theirs}, by {_amount(size, subject, noisy)}"
                f"{_range(size, noisy)}.{_as_share(cell, noisy)}"
            )


def reference_name(reference: Mapping[str, str] | None) -> str:
    return group_name(reference) if reference else "the reference group"


def _as_share(cell: Cell, noisy: bool) -> str:
    """A share of a figure says something only if both are positive."""
    if not (cell.estimate and cell.ratio and cell.estimate.sign == cell.ratio.sign == 1):
        return ""
    share = cell.ratio.times(100)
    about = "about " if noisy or share.ends else ""
    return f" That is {about}{share.text}% as much{_range(share, noisy, '%')}."


def _amount(it: Shown, subject: Subject, noisy: bool) -> str:
    if it.number is None:
        return f"estimated to be {it.text}" if noisy else it.text
    return " ".join(filter(None, ["about" if noisy or it.ends else "", it.text, subject.unit]))


def _range(it: Shown, noisy: bool, unit: str = "") -> str:
    if not it.ends or it.ends[0] == it.ends[1]:
        return ""
    return f" ({'likely' if noisy else 'from'} {it.range.replace(' to', f'{unit} to')}{unit})"
