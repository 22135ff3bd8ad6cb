"""Each query's part of the page: its sentences, and its tables with their charts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from blindsum.render.html.axes import Scale, linear
from blindsum.render.public.cells import Cell, Shown, cells_of
from blindsum.render.public.sentences import (
    about_contrasts,
    about_estimates,
    reference_name,
)
from blindsum.render.public.subjects import notes_for, subject_of
from blindsum.render.text.opening import capital
from blindsum.render.text.subjects import Subject
from blindsum.results.saved import SavedQuery

MOST_ROWS = 1000
_MOST_SENTENCES = 8


@dataclass(frozen=True)
class BarChart:
    labels: str
    heading: str
    rows: Sequence[tuple[str, Shown | None]]
    # Bars start here: at 0, or at 1 for a ratio.
    base: int = 0

    @property
    def ranged(self) -> bool:
        return any(it and it.ends for _, it in self.rows)

    @property
    def axis(self) -> Scale | None:
        """None where there are no two numbers to set side by side."""
        drawn = [it for _, it in self.rows if it and it.number is not None]
        values = [float(value) for it in drawn for value in (it.value, *(it.ends or ()))]
        return linear([self.base, *values]) if values[1:] else None


@dataclass(frozen=True)
class Part:
    title: str | None
    sentences: list[str]
    chart: BarChart
    contrasts: list[BarChart]


@dataclass(frozen=True)
class QueryFinding:
    name: str
    parts: list[Part]
    notes: list[str]
    against: str
    # The columns of which some values are known to lie outside the bounds.
    clamped: list[str]
    held_back: int
    # Rows past those that the page has room for.
    left_out: int


def finding_of(query: SavedQuery, noisy: bool, clamped: list[str]) -> QueryFinding:
    cells = cells_of(query)
    if cells[0].group or cells[0].measure is None:
        by_measure = defaultdict(list)
        for cell in cells:
            by_measure[cell.measure].append(cell)
        room = max(MOST_ROWS // len(by_measure), 1)
        parts = [_groups(query, its, room, noisy) for its in by_measure.values()]
    else:
        parts = [_measures(query, cells, noisy)]
    return QueryFinding(
        query.name,
        parts,
        list(notes_for(query)),
        reference_name(query.reference),
        clamped,
        held_back=sum(cell.estimate is None for cell in cells),
        left_out=len(cells) - sum(len(part.chart.rows) for part in parts),
    )


def _groups(query: SavedQuery, cells: Sequence[Cell], room: int, noisy: bool) -> Part:
    """One measure, for each group."""
    subject, labels = subject_of(query, cells[0].measure), " · ".join(cells[0].group)
    named = [(" · ".join(cell.group.values()) or "all", cell) for cell in cells[:room]]
    compared = [(name, cell) for name, cell in named if cell.compared]
    contrasts = [
        BarChart(labels, "difference", [(name, it.difference) for name, it in compared]),
        BarChart(labels, "ratio", [(name, it.ratio) for name, it in compared], base=1),
    ]
    return Part(
        capital(subject.name) if cells[0].measure else None,
        [
            *about_estimates(cells, subject, noisy),
            *about_contrasts(cells, subject, query.reference, noisy),
        ],
        BarChart(labels, _heading(subject, noisy), [(name, it.estimate) for name, it in named]),
        contrasts if compared else [],
    )


def _measures(query: SavedQuery, cells: Sequence[Cell], noisy: bool) -> Part:
    """Each measure, where there are no groups."""
    subjects = [(subject_of(query, cell.measure), cell) for cell in cells[:MOST_ROWS]]
    sentences = [it for subject, cell in subjects for it in about_estimates([cell], subject, noisy)]
    rows = [(subject.name.removeprefix("the "), cell.estimate) for subject, cell in subjects]
    return Part(
        None, sentences[:_MOST_SENTENCES], BarChart("", _heading(Subject(""), noisy), rows), []
    )


def _heading(subject: Subject, noisy: bool) -> str:
    return subject.unit or ("estimate" if noisy else "value")
