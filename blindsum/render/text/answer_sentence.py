"""A result's first answer, in one sentence. It claims no gap that an interval leaves open."""

from collections.abc import Mapping, Sequence

from blindsum.render.text.gaps import Gap, gaps_in, margin_of, negated
from blindsum.render.text.measures import Record, rate_name, sides
from blindsum.render.text.opening import capital, group_name
from blindsum.render.text.outputs import outputs_sentence
from blindsum.render.text.subjects import Subject, measured
from blindsum.results.figures import figure
from blindsum.results.records import Contrast, Outcome, Row
from blindsum.results.synthetic import synthetic_tables
from parties.table.tally import counted


def answer_sentence(result: Outcome, query: int = 0) -> str:
    if not result.results:
        return outputs_sentence(result)
    if not result.queries:
        rows = [row for row in result.results if row.query == result.results[0].query]
        return _about_rows(rows, Subject(f"“{rows[0].query}”"), result.privacy.epsilon is not None)
    record = result.queries[query]
    if table := synthetic_tables(result).get(record["name"]):
        counts = "exact" if result.privacy.epsilon is None else "noisy"
        return f"The run made {counted(len(table.codes), 'synthetic row')} from {counts} counts."
    rows = [row for row in result.results if row.query == record["name"]]
    measure = next(row.measure for row in rows if row.measure != "intercept")
    rows = [row for row in rows if row.measure == measure]
    subject, reference = _subject(record, measure), record.get("reference")
    if record["statistic"] == "fairness" and rows[1:]:
        reference = reference or rows[0].group
    noisy = result.privacy.epsilon is not None
    if reference and (sentence := _about_gaps(rows, reference, subject, noisy)):
        return sentence
    return _about_rows(rows, subject, noisy)


def _subject(record: Record, measure: str | None) -> Subject:
    subject = measured(record, measure)
    if record["statistic"] == "fairness":
        subject = Subject(
            f"the {rate_name(measure or '')} (the share in which {sides(record, 0)[1]})"
        )
    where = f", among rows where {record['where']}" if "where" in record else ""
    return Subject(subject.name, subject.unit, subject.proviso + where)


def _about_rows(rows: Sequence[Row], subject: Subject, noisy: bool) -> str:
    sound = [row for row in rows if not row.too_small and row.value is not None]
    name = capital(subject.name)
    if not sound:
        name += f"{subject.proviso}," if subject.proviso else ""
        if not noisy:
            return f"{name} could not be worked out from these rows."
        if rows[1:] or rows[0].value is None:
            return f"{name} rests on too few rows to trust under this much noise."
        value = figure(rows[0].value, margin_of(rows[0]))
        return f"{name} came out as {value}, from too few rows to trust under this much noise."
    numbers = [row for row in sound if not isinstance(row.value, str)]
    least, most = (pick(numbers or sound, key=lambda it: it["value"]) for pick in (min, max))
    if not sound[1:] or not numbers:
        where = f" for {group_name(sound[0].group)}" if sound[0].group else ""
        amount = _amount(sound[0], subject, noisy)
        return f"{name}{where} is {amount}{_interval(sound[0], noisy)}{subject.proviso}."
    among = f"all {len(rows):,} groups" if rows[2:] else "both groups"
    if len(sound) < len(rows):
        among = f"the {len(sound):,} of {len(rows):,} groups with enough rows"
    if least.value == most.value:
        return f"In {among}, {subject.name} is {_amount(most, subject, noisy)}{subject.proviso}."
    if not rows[2:]:
        one, other = (f"{_amount(it, subject, noisy)} for {group_name(it.group)}" for it in sound)
        return f"{name} is {one}, and {other}{subject.proviso}."
    low, high = (f"{_amount(it, subject, noisy)} ({group_name(it.group)})" for it in (least, most))
    return (
        f"{capital(f'across {among}')}, {subject.name} runs from {low} to {high}{subject.proviso}."
    )


def _about_gaps(
    rows: Sequence[Row], reference: Mapping[str, str], subject: Subject, noisy: bool
) -> str | None:
    every = list(gaps_in([(row, None) for row in rows], reference))
    gaps = [it for it in every if not it.released.too_small and it.released.value is not None]
    if not gaps:
        return None
    if not (clear := [it for it in gaps if _is_clear(it)]):
        return f"No group clearly differs from {group_name(reference)} in {subject.name}{subject.proviso}."
    gap = max(clear, key=lambda it: abs(it.released["value"]))
    size = gap.released if gap.released["value"] > 0 else negated(gap.released)
    way = "higher" if size is gap.released else "lower"
    start = f"at the widest clear gap of {len(every):,}, " if every[1:] else ""
    return capital(
        f"{start}{subject.name} is {way} for {group_name(gap.row.group)} than for "
        f"{group_name(gap.other.group)}, by {_amount(size, subject, noisy)}{_interval(size, noisy)}"
        f"{subject.proviso}."
    )


def _is_clear(gap: Gap) -> bool:
    low, high = gap.released.interval or [gap.released["value"]] * 2
    return (low is not None and low > 0) or (high is not None and high < 0)


def _amount(it: Row | Contrast, subject: Subject, noisy: bool) -> str:
    if isinstance(it.value, str):
        return f"estimated to be {it.value}" if noisy else it.value
    about = "about" if noisy or it.interval else ""
    return " ".join(filter(None, [about, figure(it.value, margin_of(it)), subject.unit]))


def _interval(it: Row | Contrast, noisy: bool) -> str:
    if not noisy or (margin := margin_of(it)) is None:
        return ""
    return f" (95% interval {' to '.join(figure(end, margin) for end in it['interval'])})"
