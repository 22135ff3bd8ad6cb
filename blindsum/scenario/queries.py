"""Builds the plan from a scenario's [[query]] and [release]."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from blindsum.scenario.columns import Columns, build_columns, condition, find_column
from blindsum.scenario.errors import suggestion
from blindsum.scenario.linkage import linkage_of, within_limits
from blindsum.scenario.population import read_population
from blindsum.scenario.schema import QueryKeys, ScenarioKeys
from blindsum.scenario.vertical import holders_of
from parties.table import fold
from parties.table.formulas import labels_passing
from protocol.core.errors import InputError
from protocol.core.parameters import listed
from release.modes import MODES
from release.queries.consistency import MOST_CELLS, MOST_COLUMNS, linked, tables
from release.queries.plan import Plan
from release.queries.query import Query
from release.statistics import STATISTICS
from release.statistics.arguments import Arguments
from release.statistics.columns import Column, refuse_repeats
from release.statistics.sensitivity import Neighbours
from release.statistics.statistic import Statistic
from release.statistics.survey import SURVEY_KEYS


def build_plan(keys: ScenarioKeys, folder: Path) -> Plan:
    columns = build_columns(keys.columns)
    if not keys.query:
        raise InputError("query: there is none. Add a [[query]] with a name and a statistic.")
    refuse_repeats("query", (query.name for query in keys.query))
    release = keys.release
    if release.epsilon is None and any(
        MODES[it].private for it in (release.mode, *release.compare)
    ):
        raise InputError(
            'release.epsilon: this key is missing. Add epsilon = 1 under [release], or mode = "exact".'
        )
    release.check_delta()
    people = tuple(
        at for at, party in enumerate(keys.party) if party.values is not None or party.person
    )
    one_person_each = 0 < len(people) == len(keys.party)
    link = linkage_of(keys)
    max_rows = link.rows if link else 1 if one_person_each else release.max_rows
    most_rows = max_rows * (keys.split.parties if keys.split else len(keys.party))
    complete = one_person_each or release.complete
    queries = tuple(_query(query, columns, most_rows, complete, folder) for query in keys.query)
    if release.consistent:
        queries = _on_the_same_rows(queries)
    holders = holders_of(keys, columns, queries)
    # Where rows are joined by their order, everyone knows how many there are.
    replace = one_person_each or bool(holders)
    plan = Plan(
        queries,
        Neighbours(replace, complete, release.rows_per_person, people),
        None if release.epsilon is None else Fraction(release.epsilon),
        max_rows,
        min_rows=int(one_person_each),
        noise=release.noise_at_delta(),
        row_caps=tuple(_row_caps(keys, people, bool(holders))),
        holders=holders,
    )
    return within_limits(plan.linked_by(link)) if link else plan


def _on_the_same_rows(queries: tuple[Query, ...]) -> tuple[Query, ...]:
    """Counts can add up only if a row with an empty cell is left out of them all."""
    queries = tuple(replace(it, consistent=it.statistic.is_head_count) for it in queries)
    if not any(it.consistent for it in queries):
        raise InputError(
            "release.consistent: that is for plain counts, and there is none. Remove it."
        )
    if wide := [it.name for it in queries if it.consistent and len(it.by) > MOST_COLUMNS]:
        raise InputError(
            f'release.consistent: "{wide[0]}" has over {MOST_COLUMNS} columns in `by`. Group by fewer.'
        )
    also: dict[str, tuple[Column, ...]] = {}
    for table in tables(queries):
        for columns, its in linked(table):
            if (cells := math.prod(len(it.labels) for it in columns)) > MOST_CELLS:
                raise InputError(
                    f'release.consistent: "{its[-1].name}" and the counts that share its columns make a '
                    f"table of {cells:,} cells, and the limit is {MOST_CELLS:,}. Group by fewer columns."
                )
        every = dict.fromkeys(column for query in table for column in query.by)
        also |= {query.name: tuple(it for it in every if it not in query.by) for query in table}
    return tuple(replace(query, also=also.get(query.name, ())) for query in queries)


def _row_caps(
    keys: ScenarioKeys, people: Collection[int], joined: bool
) -> Iterator[tuple[int, int]]:
    for at, party in enumerate(keys.party):
        if party.max_rows is None or keys.link:
            continue
        place = f'party "{party.name}", max_rows'
        if not party.max_rows:
            raise InputError(f"{place}: it must be 1 or more, unless there is a [link].")
        if at in people:
            raise InputError(f"{place}: a person has exactly one row. Remove it.")
        if joined:
            raise InputError(f"{place}: all holders have the same rows. Use release.max_rows.")
        if party.max_rows > keys.release.max_rows:
            raise InputError(
                f"{place}: no table may pass release.max_rows, {keys.release.max_rows:,}. Raise that too."
            )
        yield at, party.max_rows


def _query(
    keys: QueryKeys, columns: Columns, most_rows: int, complete: bool, folder: Path
) -> Query:
    place = f'query "{keys.name}"'
    refuse_repeats(f"{place}, by", keys.by)
    by = tuple(find_column(f"{place}, by", name, columns) for name in keys.by)
    for column in by:
        if not column.labels:
            raise InputError(
                f'{place}, by: "{column.name}" is a number. Add bins = [...] to columns.{column.name}.'
            )
    kind = STATISTICS[keys.statistic]
    given = _given(place, keys, kind, columns, folder)
    derive = partial(condition, place, columns=columns)
    statistic = kind.of(Arguments(place, kind.name, given, by, most_rows, derive, complete))
    if keys.population and keys.where:
        raise InputError(
            f"{place}, where: a frame counts everyone, so the rows that pass would stand for them all. "
            "Make the condition a column of categories, with a formula, and put that in `by`."
        )
    if keys.population and not (by or statistic.subjects):
        raise InputError(f"{place}: that would only give the frame's own total. Add by = [...].")
    where = None if keys.where is None else condition(f"{place}, where", keys.where, columns)
    only = tuple(labels_passing(where.formula).items()) if where and where.formula else ()
    return Query(
        keys.name, statistic, by, Fraction(keys.weight), _reference(place, keys, by), where, only
    )


def _given(
    place: str, keys: QueryKeys, kind: type[Statistic], columns: Columns, folder: Path
) -> dict[str, Any]:
    """Return the keys that are for the statistic, with columns in place of their names."""
    own = keys.model_fields_set - {"name", "statistic", "by", "weight", "reference", "where"}
    for key in sorted(own - {*kind.needs, *kind.allows}):
        grouping = f', or use by = ["{keys.column}"]' if key == "column" and not kind.needs else ""
        if key in (*SURVEY_KEYS, "interval"):
            takers = listed(name for name, it in STATISTICS.items() if key in it.allows)
            raise InputError(f"{place}, {key}: that is worked out for {takers} alone. Remove it.")
        raise InputError(f"{place}, {key}: a {_noun(kind)} has none. Remove it{grouping}.")
    given = {
        key: it for key in (*kind.needs, *kind.allows) if (it := getattr(keys, key)) is not None
    }
    for key in (key for key in kind.needs if key not in given):
        example = '["..."]' if key == "on" else '"..."'
        raise InputError(f"{place}: a {_noun(kind)} needs `{key}`. Add {key} = {example}.")
    for key, value in given.items():
        find = partial(find_column, f"{place}, {key}", columns=columns)
        if key == "population":
            given[key] = read_population(f"{place}, {key}", folder / value, columns)
        elif isinstance(value, str):
            given[key] = find(value)
        elif key == "on":
            given[key] = tuple(map(find, value))
    return given


def _noun(kind: type[Statistic]) -> str:
    return f"{kind.name} table" if kind.makes_rows else kind.name


def _reference(place: str, keys: QueryKeys, by: Sequence[Column]) -> tuple[tuple[str, str], ...]:
    place, found = f"{place}, reference", []
    if keys.reference and not STATISTICS[keys.statistic].numeric:
        raise InputError(
            f"{place}: a {keys.statistic} is a label, and labels have no difference. Remove it."
        )
    refuse_repeats(place, keys.reference or ())
    for name, label in (keys.reference or {}).items():
        column = next((it for it in by if fold(it.name) == fold(name)), None)
        if column is None:
            raise InputError(f'{place}: "{name}" is not in `by`. Add it there.')
        labels = {fold(it): it for it in column.labels}
        if fold(label) not in labels:
            raise InputError(
                f'{place}: {name} has no "{label}". {suggestion(label, column.labels)}'
            )
        found.append((column.name, labels[fold(label)]))
    return tuple(found)
