"""Builds the plan from a scenario's [[query]] and [release]."""

from collections.abc import Sequence
from fractions import Fraction

from blindsum.scenario.columns import Columns, build_columns, find_column
from blindsum.scenario.complaints import refuse_repeats, suggestion
from blindsum.scenario.schema import QueryKeys, ScenarioKeys
from blindsum.scenario.separate import holders_of
from blindsum.scenario.statistics import build_statistic
from parties.table import fold
from protocol.errors import InputError
from release.columns import Column
from release.plan import Plan
from release.query import Query
from release.sensitivity import Neighbours


def build_plan(keys: ScenarioKeys) -> Plan:
    columns = build_columns(keys.columns)
    if not keys.query:
        raise InputError("query: there is none. Add a [[query]] with a name and a statistic.")
    refuse_repeats("query", (query.name for query in keys.query))
    release = keys.release
    if {release.mode, *release.compare} != {"exact"} and release.epsilon is None:
        raise InputError(
            'release.epsilon: this key is missing. Add epsilon = 1 under [release], or mode = "exact".'
        )
    people = tuple(
        at for at, party in enumerate(keys.party) if party.values is not None or party.person
    )
    one_person_each = 0 < len(people) == len(keys.party)
    max_rows = 1 if one_person_each else release.max_rows
    most_rows = max_rows * (keys.split.parties if keys.split else len(keys.party))
    queries = tuple(_query(query, columns, most_rows) for query in keys.query)
    holders = holders_of(keys, columns, queries)
    # Where rows are joined by their order, everyone knows how many there are.
    replace = one_person_each or bool(holders)
    return Plan(
        queries,
        Neighbours(replace, one_person_each or release.complete, release.rows_per_person, people),
        None if release.epsilon is None else Fraction(release.epsilon),
        max_rows,
        min_rows=int(one_person_each),
        holders=holders,
    )


def _query(keys: QueryKeys, columns: Columns, most_rows: int) -> Query:
    place = f'query "{keys.name}"'
    refuse_repeats(f"{place}, by", keys.by)
    by = tuple(find_column(f"{place}, by", name, columns) for name in keys.by)
    for column in by:
        if not column.labels:
            raise InputError(
                f'{place}, by: "{column.name}" is a number. Add bins = [...] to columns.{column.name}.'
            )
    statistic = build_statistic(place, keys, columns, most_rows)
    return Query(keys.name, statistic, by, Fraction(keys.weight), _reference(place, keys, by))


def _reference(place: str, keys: QueryKeys, by: Sequence[Column]) -> tuple[tuple[str, str], ...]:
    place, found = f"{place}, reference", []
    if keys.reference and keys.statistic == "mode":
        raise InputError(f"{place}: a mode is a label, and labels have no difference. Remove it.")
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
