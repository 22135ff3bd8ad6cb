"""Where each party's data lies, and reading it into that party's vector."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from blindsum.scenario.complaints import suggestion
from blindsum.scenario.schema import FileKeys, PartyKeys, ScenarioKeys
from parties.table import Source, Tally, fold, read_table, read_values
from protocol.errors import InputError
from release.columns import Integers, Rows
from release.plan import Plan


@dataclass(frozen=True)
class Holding:
    """One person's values, or a table whose rows are dealt in turn to its owners."""

    owners: tuple[str, ...]
    content: Source | Mapping[str, object]

    def vectors(self, plan: Plan, scenario: Path) -> tuple[list[Integers], list[str]]:
        """Return each owner's vector, and the warnings that are for the owners alone."""
        tally, count = Tally(), len(self.owners)
        if not isinstance(self.content, Source):
            place = f'{scenario}, party "{self.owners[0]}"'
            rows = read_values(place, self.content, plan.columns, tally)
            return [plan.vector([rows])], tally.warnings(place)
        vectors = [np.zeros(plan.size, dtype=np.int64) for _ in self.owners]
        dealt = 0
        for rows in read_table(self.content, plan.columns, count * plan.max_rows, tally):
            for owner, vector in enumerate(vectors):
                vector += plan.vector([_every(rows, (owner - dealt) % count, count)])
            dealt += rows.count
        if plan.neighbours.complete and (missing := +tally.missing):
            raise InputError(
                f'{self.content.path}, column "{min(missing)}": it has empty cells, and '
                "release.complete promises none. Fill them in, or remove that key."
            )
        return vectors, tally.warnings(str(self.content.path))


def build_holdings(keys: ScenarioKeys, folder: Path) -> Sequence[Holding]:
    if keys.split is None:
        holdings = [_holding(party, keys, folder) for party in keys.party]
        _refuse_shared_files(holdings)
        return holdings
    if keys.party:
        raise InputError("split: give either [split] or [[party]] sections, not both.")
    owners = tuple(f"p{number + 1}" for number in range(keys.split.parties))
    return [Holding(owners, _source(folder, keys.split.data, keys.split))]


def _holding(party: PartyKeys, keys: ScenarioKeys, folder: Path) -> Holding:
    place = f'party "{party.name}"'
    if party.input is not None:
        raise InputError(
            f"{place}, input: that is for a `program`. For queries, give values or data."
        )
    if party.data is not None and party.values is None:
        return Holding((party.name,), _source(folder, party.data, party))
    if party.values is None or party.data is not None:
        raise InputError(
            f'{place}: give one of data = "file.csv" and values = {{ column = value }}.'
        )
    for name in party.values:
        if fold(name) not in map(fold, keys.columns):
            raise InputError(
                f'{place}, values: "{name}" is not under [columns]. {suggestion(name, keys.columns)}'
            )
    return Holding((party.name,), party.values)


def _source(folder: Path, data: str, keys: FileKeys) -> Source:
    path = folder / os.path.expanduser(data)  # noqa: PTH111 (Path.expanduser raises on ~typo)
    return Source(path, **keys.model_dump(include=set(FileKeys.model_fields)))


def _refuse_shared_files(holdings: Sequence[Holding]) -> None:
    """Rows that count twice would give a wrong total, and twice the stated ε."""
    owners: dict[str, str] = {}
    for holding in holdings:
        if isinstance(holding.content, Source):
            name = holding.owners[0]
            first = owners.setdefault(os.path.normpath(holding.content.path), name)
            if first != name:
                raise InputError(
                    f'party "{name}", data: "{first}" has the same file, so its rows would count '
                    "twice. Give each party its own, or deal one file out with [split]."
                )


def _every(rows: Rows, start: int, step: int) -> Rows:
    return Rows(
        len(range(start, rows.count, step)),
        {name: values[start::step] for name, values in rows.values.items()},
        {name: present[start::step] for name, present in rows.present.items()},
    )
