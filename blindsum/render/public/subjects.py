"""What a saved query measures, and the notes that the public needs with it."""

from collections.abc import Iterator
from dataclasses import replace

from blindsum.render.text.subjects import Subject, measured
from blindsum.results.asked import notes_on
from blindsum.results.figures import figure
from blindsum.results.saved import SavedQuery
from release.statistics.synthetic import NOT_A_FINDING

_NOTES = {
    "synthetic": f"The study also made synthetic rows, which are not on this page. {NOT_A_FINDING}",
    "fairness": "The decision is “{0}” and the outcome is “{1}”. A share of 0.25 is one in four.",
    "regression": (
        "These come from one linear fit. They show what goes "
        "with {0}, and not what causes it. The baseline is the fit at each number's 0 and each "
        "column's first category."
    ),
}


def subject_of(query: SavedQuery, measure: str | None) -> Subject:
    if (record := query.record) is None:
        return Subject(f"“{measure}”" if measure else "the figure")
    subject = measured(record, measure)
    among = f", among records where {where}" if (where := record.get("where")) else ""
    return replace(subject, proviso=subject.proviso + among)


def notes_for(query: SavedQuery) -> Iterator[str]:
    if (record := query.record) is None:
        yield "The result does not record how this figure was defined. The study that asked for it does."
        return
    yield from notes_on(record)
    if note := _NOTES.get(record["statistic"]):
        yield note.format(*record["of"], "", "")
    for name, (low, high) in query.bounded.items():
        if (low, high) != (0, 1):
            yield f"Any {name} below {figure(low)} or above {figure(high)} was counted as that limit."
