"""Synthetic rows as a file or a data frame. Several tables are stacked, as --csv stacks queries."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from blindsum.render.export.spreadsheet import write_csv
from blindsum.results.synthetic import synthetic_tables
from blindsum.scenario.errors import suggestion
from protocol.core.errors import InputError

# A column's declared labels, in order, and its cells.
Labelled = tuple[list[str], list[str | None]]


def synthetic_columns(result: Mapping[str, Any], query: str | None = None) -> dict[str, Labelled]:
    if not (tables := synthetic_tables(result)):
        why = result.get("reason") or 'Add a query with statistic = "synthetic".'
        raise InputError(f"synthetic: this result has no synthetic rows. {why}")
    if query is not None:
        if query not in tables:
            raise InputError(
                f'synthetic: no query "{query}" makes rows. {suggestion(query, tables)}'
            )
        tables = {query: tables[query]}
    labels = {
        name: [label for label in its if label is not None]
        for table in tables.values()
        for name, its in zip(table.source.names, table.source.labels, strict=True)
    }
    cells: dict[str, list[str | None]] = {name: [] for name in labels}
    queries: list[str | None] = []
    for asked, table in tables.items():
        own, count = table.columns(), len(table.codes)
        queries += [asked] * count
        for name, its in cells.items():
            its += own.get(name) or [None] * count
    columns = {name: (labels[name], cells[name]) for name in labels}
    if len(tables) == 1:
        return columns
    renamed = {"column query" if name == "query" else name: it for name, it in columns.items()}
    return {"query": (list(tables), queries), **renamed}


def write_synthetic(path: Path, result: Mapping[str, Any]) -> None:
    columns = synthetic_columns(result)
    rows = zip(*(cells for _, cells in columns.values()), strict=True)
    write_csv(path, chain([tuple(columns)], rows))
