"""Reduces a party's table, or one person's values, to its vector."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from parties.table import TableSource, Tally, read_table, read_values
from parties.table.reader import RAISE_FOR_ALL
from parties.workloads.linkable import linkable_lines
from parties.workloads.workload import DataSource, missing_data
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.queries.plan import Plan
from release.statistics.columns import Column, Rows, with_inputs
from release.vertical.aggregate import row_count_complaint
from release.vertical.encode import columns_at, line_width, own_rows


def vectors_of(source: DataSource, plan: Plan, place: Path) -> tuple[list[Integers], list[str]]:
    """Return each owner's vector, and the warnings that are for the owners alone."""
    tally, count = source.tally or Tally(), len(source.owners)
    bits = [column for query in plan.queries for column in query.statistic.bits]
    keeping = (it.statistic for it in plan.queries if it.statistic.keeps_missing)
    tally.kept = {column.name for it in keeping for column in it.columns}
    if source.content is None:
        raise missing_data(place, source.owners[0])
    if not isinstance(source.content, TableSource):
        if source.position is not None:
            return [np.zeros(0, dtype=np.int64)], []
        party = f'{place}, party "{source.owners[0]}"'
        rows = _own_row(party, source.content, plan, tally, bits)
        _refuse_negative_weights(party, plan, tally)
        return [plan.vector([rows])], tally.warnings(party)
    each = (plan.link or plan.neighbours).rows_per_person
    read = partial(read_table, source.content, rows_per_person=each, bits=bits)
    if source.position is None:
        most, remedy = count * plan.max_rows, RAISE_FOR_ALL
        if source.max_rows:
            most, remedy = source.max_rows, f'Raise the `max_rows` of party "{source.owners[0]}".'
        vectors = _dealt(plan, read(plan.columns, most, tally, remedy), count)
    elif plan.link:
        vectors = [linkable_lines(plan, source, tally, read)]
    else:
        at = source.position
        batches = _at_most(plan, source.content, read(columns_at(plan, at), plan.max_rows, tally))
        none = np.zeros((0, line_width(plan, at)), np.int64)
        vectors = [np.vstack([none, *(own_rows(plan, at, rows) for rows in batches)])]
    _refuse_negative_weights(str(source.content), plan, tally)
    gaps = [named for column, named in _measured(plan).items() if tally.missing[column.name]]
    if plan.neighbours.complete and gaps:
        lacks = "rows for which its formula has no value" if gaps[0].formula else "empty cells"
        tally.refuse(
            f'{source.content}, column "{gaps[0].name}": it has {lacks}, and '
            "release.complete promises none. Fill them in, or remove that key."
        )
    if source.content.reading.where and plan.counts_rows:
        tally.notes.append(
            "this study makes the number of rows public, so no noise hides how many pass this "
            "table's `where`. If that is private, ask for a `where` on each query instead."
        )
    return vectors, tally.warnings(str(source.content))


def _refuse_negative_weights(place: str, plan: Plan, tally: Tally) -> None:
    for column in dict.fromkeys(it.statistic.weights for it in plan.queries):
        if column and column.name in tally.spreads and tally.spreads[column.name].least < 0:
            tally.refuse(f'{place}, column "{column.name}": a weight is negative. Correct it.')


def _measured(plan: Plan) -> dict[Column, Column]:
    """Return each column that is more than a filter, with the one that the study names for it."""
    return {
        column: (column in it.statistic.columns and it.statistic.tests_bounds_of) or column
        for it in plan.queries
        for column in (*it.statistic.columns, *it.by)
    }


def _own_row(
    party: str, values: Mapping[str, object], plan: Plan, tally: Tally, bits: Sequence[Column]
) -> Rows:
    """A filter with no value leaves the row out. A refusal would show the others that it has none."""
    measured, undefined = _measured(plan), dict[str, Integers]()
    for test in (it for it in plan.columns if it not in measured):
        try:
            read_values(party, values, [test], Tally())
        except InputError:
            # A value that is bad in itself is still an error.
            given = [it for it in with_inputs([test]) if not it.formula]
            read_values(party, values, given, Tally())
            undefined[test.name] = np.zeros(1, np.int64)
            tally.notes.append(f'"{test.name.strip()}" has no value, so it leaves this row out.')
    defined = [it for it in plan.columns if it.name not in undefined]
    row = read_values(party, values, defined, tally, bits)
    absent = dict.fromkeys(undefined, np.zeros(1, np.bool_))
    return Rows(1, {**row.values, **undefined}, {**row.present, **absent})


def _dealt(plan: Plan, batches: Iterable[Rows], owners: int) -> list[Integers]:
    vectors, dealt = [np.zeros(plan.size, dtype=np.int64) for _ in range(owners)], 0
    for rows in batches:
        for owner, vector in enumerate(vectors):
            vector += plan.vector([_every(rows, (owner - dealt) % owners, owners)])
        dealt += rows.count
    return vectors


def _at_most(plan: Plan, source: TableSource, batches: Iterable[Rows]) -> Iterator[Rows]:
    """Stop before more rows are in memory than could be joined."""
    count = 0
    for rows in batches:
        if complaint := row_count_complaint(plan, {str(source): (count := count + rows.count)}):
            raise InputError(f"{source}: {complaint}")
        yield rows


def _every(rows: Rows, start: int, step: int) -> Rows:
    return Rows(
        len(range(start, rows.count, step)),
        {name: values[start::step] for name, values in rows.values.items()},
        {name: present[start::step] for name, present in rows.present.items()},
    )
