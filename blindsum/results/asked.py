"""What each query asked, as a result records it. It follows from the study alone."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from blindsum.results.figures import figure
from release.queries.query import Query
from release.statistics.columns import Column, Number
from release.statistics.statistic import exact_amount


def query_record(query: Query) -> dict[str, Any]:
    """`verify` compares this with stored results, so a study's record must never change."""
    return _given(
        name=query.name,
        statistic=query.statistic.name,
        of=[column.name for column in query.statistic.columns],
        by=[column.name for column in query.by],
        reference=dict(query.reference) or None,
        **query.statistic.settings(),
        columns=list(map(_column_record, dict.fromkeys(query.columns))),
    )


def notes_on(query: Mapping[str, Any]) -> Iterator[str]:
    """Say what a reader needs to understand the figures of a query, given its record."""
    if "grid" in query:
        yield f"Each value is rounded up to a grid with a step of {figure(query['grid'])}."
    elif "q" in query:
        yield f"Each value is rounded up to an edge of the bins of {query['of'][0]}."
    for column in query["columns"]:
        if "unit" in column:
            yield f"The unit of {column['name']} is {column['unit']}."


def notes_by_query(queries: Iterable[Mapping[str, Any]] | None) -> dict[str, str]:
    """Leave out the queries that need no note."""
    return {it["name"]: note for it in queries or () if (note := " ".join(notes_on(it)))}


def _column_record(column: Column) -> dict[str, Any]:
    if not isinstance(column, Number):
        return _given(name=column.name, categories=list(column.labels))
    return _given(
        name=column.name,
        unit=column.unit,
        bounds=[exact_amount(end, column.decimals) for end in (column.low, column.high)],
        bins=[exact_amount(edge, column.decimals) for edge in column.bins] or None,
    )


def _given(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}
