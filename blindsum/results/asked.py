"""What each query asked, as a result records it. It follows from the study alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from blindsum.results.figures import figure
from protocol.core.parameters import listed
from release.queries.query import Query
from release.statistics.clamped import Clamped
from release.statistics.columns import Column, Number, with_inputs
from release.statistics.statistic import exact_amount


def query_record(query: Query) -> dict[str, Any]:
    """`verify` compares this with stored results, so a study's record must never change."""
    test = query.where.formula if query.where else None
    named = (*query.statistic.subjects, *query.by, *(test.inputs if test else ()), *_further(query))
    return _given(
        name=query.name,
        statistic=query.statistic.name,
        of=[column.name for column in query.statistic.subjects],
        by=[column.name for column in query.by],
        reference=dict(query.reference) or None,
        where=test.text if test else None,
        consistent=query.consistent or None,
        filled_in=[column.name for column in query.also] or None,
        **query.statistic.settings(),
        columns=list(map(_column_record, dict.fromkeys((*named, *with_inputs(named))))),
    )


def _further(query: Query) -> tuple[Column, ...]:
    it = query.statistic
    return (
        *query.also,
        *filter(None, [it.weights]),
        *(it.population.columns if it.population else ()),
    )


def notes_on(query: Mapping[str, Any]) -> Iterator[str]:
    """Say what a reader needs to understand the figures of a query, given its record."""
    if query["statistic"] == Clamped.name:
        yield f"Each value is the share of rows whose {query['of'][0]} lies outside its bounds."
    if "marginals" in query:
        yield "These count the real rows. They are pooled from the counts of every pair of columns."
    if "where" in query:
        yield f"A row counts only where {query['where']}."
    if "consistent" in query:
        yield "Noisy counts are fitted to add up, with none negative. That raises the smallest a little."
    if "filled_in" in query:
        yield f"A row counts only if it has {listed(query['filled_in'])} too."
    if "survey_weight" in query:
        yield f"Each row is weighted by {query['survey_weight']}."
    if "population" in query:
        yield f"Rows are weighted to a population's public counts by {listed(query['population'])}."
    if "sampling" in query:
        yield "Its intervals cover sampling error too, as if each row were drawn independently."
    if "grid" in query:
        yield f"Each value is rounded up to a grid with a step of {figure(query['grid'])}."
    elif "q" in query:
        yield f"Each value is rounded up to an edge of the bins of {query['of'][0]}."
    for column in query["columns"]:
        if "formula" in column:
            yield f"The formula of {column['name']} is {column['formula']}."
        if "unit" in column:
            yield f"The unit of {column['name']} is {column['unit']}."


def notes_by_query(queries: Iterable[Mapping[str, Any]] | None) -> dict[str, str]:
    """Leave out the queries that need no note."""
    return {it["name"]: note for it in queries or () if (note := " ".join(notes_on(it)))}


def is_weighted(query: Mapping[str, Any]) -> bool:
    return "survey_weight" in query or "population" in query


def sampled(queries: Iterable[Mapping[str, Any]] | None) -> set[str]:
    """Name the queries whose intervals cover sampling error. They have one even with no noise."""
    return {it["name"] for it in queries or () if it.get("sampling")}


def clamped_for(query: Mapping[str, Any]) -> list[str]:
    measured = [] if query["statistic"] == Clamped.name else query["of"]
    return [*measured, *query["by"], *filter(None, [query.get("survey_weight")])]


def clamping_note(queries: Sequence[Mapping[str, Any]] | None) -> str:
    """Name the bounds that figures rest on, unless a query says how many of those rows pass them."""
    queries = queries or ()
    shares = [it for it in queries if it["statistic"] == Clamped.name]
    measured = {(it["of"][0], it.get("where")) for it in shares}
    bounds = {
        f"{name} from {' to '.join(map(figure, column['bounds']))}": None
        for query in queries
        for column in query["columns"]
        if (name := column["name"]) in clamped_for(query)
        and "bounds" in column
        and measured.isdisjoint([(name, None), (name, query.get("where"))])
    }
    return f"Figures are of values clamped to the bounds: {listed(bounds)}." if bounds else ""


def _column_record(column: Column) -> dict[str, Any]:
    formula = column.formula.text if column.formula else None
    if not isinstance(column, Number):
        otherwise = None if column.otherwise is None else column.labels[column.otherwise]
        return _given(
            name=column.name, categories=list(column.labels), otherwise=otherwise, formula=formula
        )
    return _given(
        name=column.name,
        unit=column.unit,
        bounds=[exact_amount(end, column.decimals) for end in (column.low, column.high)],
        bins=[exact_amount(edge, column.decimals) for edge in column.bins] or None,
        formula=formula,
    )


def _given(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}
