"""The released rows as tables, beside the exact answers where a simulator has them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, zip_longest
from typing import Any, TypeVar

from blindsum.render.text.gaps import Answered, Gap, gaps_in, margin_of, negated
from blindsum.render.text.measures import (
    Record,
    coefficient_names,
    is_share,
    rate_meanings,
    rate_name,
    regression_note,
)
from blindsum.render.text.opening import row_labels
from blindsum.render.text.terminal import Terminal
from blindsum.results.asked import clamping_note, notes_by_query, sampled
from blindsum.results.figures import figure
from blindsum.results.records import Answer, Contrast, Outcome, Row, SimulatedOutcome
from protocol.core.parameters import listed

# An estimate, and the exact answer if that is to be shown.
Pair = tuple[Row | Contrast, Answer | Contrast | None]
_AnyAnswer = TypeVar("_AnyAnswer", bound=Answer)

# How a row and a title say each kind of gap, and its value where two groups are alike.
_CONTRASTS = {"difference": ("minus", "against", 0), "ratio": ("divided by", "to", 1)}


@dataclass(frozen=True)
class AnswerTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # How many leading columns are text.
    labels: int
    # What each row was written from. None for one on another scale than the rest.
    pairs: Sequence[Pair | None]
    left_out: int
    # What its figures are of, where the title does not say.
    note: str = ""
    glossary: Mapping[str, str] = field(default_factory=dict)
    # The value that means no difference.
    parity: int | None = None
    # Whether each row has two groups' figures before their difference.
    side_by_side: bool = False


def show_answers(out: Terminal, result: Outcome, most: int | None = None) -> None:
    for query, tables in answer_tables(result, most):
        for table in tables:
            out.heading(table.title)
            out.table(table.header, table.rows, table.labels)
            if table.left_out:
                out.line(f" And {table.left_out:,} more rows.")
            if table.note:
                out.paragraph(table.note, indent=1)
            if table.glossary:
                out.line()
                out.entries(table.glossary)
        for remark in remarks_on(result, query):
            out.paragraph(remark, indent=1)
    if notes := footnotes(result):
        out.line()
    for note in notes:
        out.paragraph(note)


def footnotes(result: Outcome) -> list[str]:
    at = " at this ε" * (result.privacy.epsilon is not None)
    marked = (
        [f"* Too few rows to trust{at}."] if any(row.too_small for row in result.results) else []
    )
    clamped = clamping_note(result.queries) if result.results else ""
    return [*marked, clamped] if clamped else marked


def remarks_on(result: Outcome, query: str) -> list[str]:
    return [remark["text"] for remark in result.remarks or () if remark["query"] == query]


def answer_tables(
    result: Outcome, most: int | None = None
) -> Iterator[tuple[str, list[AnswerTable]]]:
    """Yield each query's name, with its estimates and then any comparison with its reference."""
    noisy, notes = result.privacy.epsilon is not None, notes_by_query(result.queries)
    records = {it["name"]: it for it in result.queries or ()}
    references = {k: v for it in records.values() for k, v in it.get("reference", {}).items()}
    simulation = result.simulation if isinstance(result, SimulatedOutcome) else None
    truths = simulation.truth if simulation and (noisy or simulation.outcome == "wrong") else []
    for query, group in groupby(zip_longest(result.results, truths), key=lambda it: it[0].query):
        record, answers = records.get(query, {}), list(group)
        writer = _Tables(query, noisy or query in sampled(result.queries), most)
        if record.get("statistic") == "regression":
            first, *others = writer.regression(answers, record, references)
        elif record.get("statistic") == "fairness":
            first, *others = writer.rates(answers, record)
        else:
            first, *others = writer.plain(answers, record.get("reference"))
        note = " ".join(filter(None, [first.note, notes.get(query)]))
        yield query, [replace(first, note=note), *others]


def opened_sentence(opened: Mapping[str, Any]) -> str:
    steps = [f"{figure(step)} for the {name}" for name, step in opened.get("rounding", {}).items()]
    rounding = f". Each row's term was rounded to a step of {listed(steps)}" * bool(steps)
    return f"{listed(opened['values'])}, {opened['method']}{rounding}"


@dataclass(frozen=True)
class _Tables:
    """Writes the tables of one query."""

    query: str
    by_chance: bool
    most: int | None

    def plain(
        self, answers: Sequence[Answered], reference: Mapping[str, str] | None, of: str = "measure"
    ) -> list[AnswerTable]:
        first = answers[0][0]
        header = [*first.group, *([of] if first.measure else []), "released"]
        labels = [row_labels(row) for row, _ in answers]
        tables = [self._table(self.query, header, labels, answers)]
        for kind, (sign, word, parity) in _CONTRASTS.items():
            if reference and (gaps := list(gaps_in(answers, reference, kind))):
                against = _side(reference, reference)
                header = [*_apart(first, reference), ", ".join(reference)]
                header += [of, kind] if first.measure else [kind]
                labels = [
                    [
                        *_apart(it.row, reference).values(),
                        f"{_side(it.row.group, reference)} {sign} {against}",
                        *filter(None, [it.row.measure]),
                    ]
                    for it in gaps
                ]
                title = f"{self.query}: {kind} {word} {against}"
                tables.append(
                    replace(self._table(title, header, labels, _pairs(gaps)), parity=parity)
                )
        return tables

    def regression(
        self, answers: Sequence[Answered], record: Record, references: Mapping[str, str]
    ) -> list[AnswerTable]:
        names = coefficient_names(record, references)
        named = [
            (_renamed(row, *name), truth and _renamed(truth, *name))
            for row, truth in answers
            for name in [names.get(row.measure or "", (row.measure or "", 1))]
        ]
        fit, *gaps = self.plain(named, record.get("reference"), "term")
        # The baseline is a level, and every other row is a difference.
        pairs = [
            None if row.measure == "intercept" else pair
            for (row, _), pair in zip(answers, fit.pairs, strict=False)
        ]
        return [replace(fit, pairs=pairs, parity=0, note=regression_note(record, names)), *gaps]

    def rates(self, answers: Sequence[Answered], record: Record) -> list[AnswerTable]:
        named = [(_renamed(row, rate_name(row.measure or "")), truth) for row, truth in answers]
        each, *contrasts = map(_only_shares, self.plain(named, record.get("reference"), "rate"))
        first = answers[0][0]
        reference = record.get("reference") or first.group
        if not (gaps := list(gaps_in(named, reference))):
            return [replace(each, glossary=rate_meanings(record))]
        both = replace(self._side_by_side(gaps, reference), glossary=rate_meanings(record))
        # Side by side, a group's own figure has no room for its interval or its exact answer.
        has_more = len(each.header) > each.labels + 1
        alone = [replace(each, title=f"{self.query}: each group alone")] if has_more else []
        return [_only_shares(both), *contrasts[1:], *alone]

    def _side_by_side(self, gaps: Sequence[Gap], reference: Mapping[str, str]) -> AnswerTable:
        order = list(dict.fromkeys(it.row.measure for it in gaps))
        first, against = gaps[0].row, _side(reference, reference)
        gaps = sorted(gaps, key=lambda it: order.index(it.row.measure))
        is_one_pair = len(gaps) == len(order)
        by = [] if is_one_pair else list(first.group)
        ours = _side(first.group, reference) if is_one_pair else "this group"
        header = ["rate", *by, ours, against, f"{ours} minus {against}"]
        labels = [
            [
                it.row.measure or "",
                *(it.row.group[name] for name in by),
                *(_value(row, self.by_chance) for row in (it.row, it.other)),
            ]
            for it in gaps
        ]
        title = f"{self.query}, by {listed(first.group)}"
        table = self._table(title, header, labels, _pairs(gaps), " difference")
        return replace(table, labels=1 + len(by), parity=0, side_by_side=True)

    def _table(
        self,
        title: str,
        header: Sequence[str],
        labels: Sequence[Sequence[str]],
        pairs: Sequence[Pair],
        what: str = "",
    ) -> AnswerTable:
        """The last of the header names the estimates, and the rest the labels."""
        shown = pairs[: self.most]
        ranged = any(it.interval for it, _ in shown)
        extra = ["95% interval" if self.by_chance else "range within the grid"] if ranged else []
        extra += [] if shown[0][1] is None else [f"exact{what}"]
        rows = [
            [*start, *_cells(*it, ranged, self.by_chance)]
            for start, it in zip(labels, shown, strict=False)
        ]
        left_out = len(pairs) - len(shown)
        return AnswerTable(title, [*header, *extra], rows, len(header) - 1, shown, left_out)


def _apart(row: Row, reference: Mapping[str, str]) -> dict[str, str]:
    """The part of a row's group within which it is compared."""
    return {name: label for name, label in row.group.items() if name not in reference}


def _side(group: Mapping[str, str], reference: Mapping[str, str]) -> str:
    labels = ", ".join(group[name] for name in reference)
    return f"({labels})" if len(reference) > 1 else labels


def _pairs(gaps: Sequence[Gap]) -> list[Pair]:
    return [(it.released, it.exact) for it in gaps]


def _renamed(it: _AnyAnswer, name: str, sign: int = 1) -> _AnyAnswer:
    changes: dict[str, Any] = {"measure": name}
    if sign < 0:
        turned = negated(it)
        changes |= {key: turned[key] for key in ("value", "interval") if key in it}
        changes["difference"] = it.difference and negated(it.difference)
    return replace(it, **changes)


def _only_shares(table: AnswerTable) -> AnswerTable:
    at = 0 if table.side_by_side else table.labels - 1
    pairs = [
        it if is_share(row[at]) else None for row, it in zip(table.rows, table.pairs, strict=True)
    ]
    return replace(table, pairs=pairs)


def _value(it: Row | Contrast, noisy: bool) -> str:
    value = figure(it.value, margin_of(it)) if noisy else _noiseless(it, margin_of(it))
    return f"* {value}" if it.too_small else value


def _cells(
    it: Row | Contrast, truth: Answer | Contrast | None, ranged: bool, noisy: bool
) -> list[str]:
    cells, margin = [_value(it, noisy)], margin_of(it)
    if ranged:
        ends = (figure(end, margin) for end in it.interval or ())
        cells.append("unbounded" if margin is None else " to ".join(ends))
    return cells if truth is None else [*cells, _noiseless(truth, margin)]


def _noiseless(it: Answer | Contrast, margin: float | None) -> str:
    """Even so, a gap between two values on a grid is known only roughly."""
    low, high = it.get("interval") or (0, 0)
    is_rough = it.value is not None and (low is None or low != high)
    return f"about {figure(it.value, margin)}" if is_rough else figure(it.value, margin)
