"""Where each party's data lies, and reading it into that party's vector."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from blindsum.scenario.complaints import refuse_repeats, suggestion
from blindsum.scenario.schema import FileKeys, PartyKeys, ScenarioKeys
from parties.table import (
    Frame,
    Reading,
    Source,
    Tally,
    fold,
    is_frame,
    read_table,
    read_values,
    spelt_values,
)
from protocol.errors import InputError
from release.columns import Integers, Rows
from release.joining import row_count_complaint
from release.plan import Plan
from release.separate import columns_at, own_rows


@dataclass(frozen=True)
class Holding:
    """One person's values, or a table whose rows are dealt in turn to its owners."""

    owners: tuple[str, ...]
    # None in a real study, whose file holds no one's data.
    content: Source | Mapping[str, object] | None
    # Its owner's position, where parties hold different columns.
    position: int | None = None

    def vectors(self, plan: Plan, scenario: Path) -> tuple[list[Integers], list[str]]:
        """Return each owner's vector, and the warnings that are for the owners alone."""
        tally, count = Tally(), len(self.owners)
        if self.content is None:
            raise InputError(
                f'{scenario}, party "{self.owners[0]}": it has a key and no data. Run each party '
                "with `blindsum party`, or to simulate, give each its data."
            )
        if not isinstance(self.content, Source):
            if self.position is not None:
                return [np.zeros(0, dtype=np.int64)], []
            place = f'{scenario}, party "{self.owners[0]}"'
            rows = read_values(place, self.content, plan.columns, tally)
            return [plan.vector([rows])], tally.warnings(place)
        if self.position is None:
            batches = read_table(self.content, plan.columns, count * plan.max_rows, tally)
            vectors = _dealt(plan, batches, count)
        else:
            batches = read_table(
                self.content, columns_at(plan, self.position), plan.max_rows, tally
            )
            vectors = [own_rows(plan, self.position, _at_most(plan, self.content, batches))]
        if plan.neighbours.complete and (missing := +tally.missing):
            raise InputError(
                f'{self.content}, column "{min(missing)}": it has empty cells, and '
                "release.complete promises none. Fill them in, or remove that key."
            )
        return vectors, tally.warnings(str(self.content))


def build_holdings(
    keys: ScenarioKeys, folder: Path, frames: Mapping[str, object]
) -> Sequence[Holding]:
    """`frames` stand in for `data`, by the party's name or as "split"."""
    if keys.split is not None and keys.party:
        raise InputError("split: give either [split] or [[party]] sections, not both.")
    named = _named_frames(frames, ["split"] if keys.split else [it.name for it in keys.party])
    if keys.split is None:
        apart = any(party.holds for party in keys.party)
        holdings = [_holding(it, keys, folder, named.get(it.name), apart) for it in keys.party]
        if apart:
            # Nothing counts twice here, so holders may read their columns from one file.
            return [replace(holding, position=at) for at, holding in enumerate(holdings)]
        _refuse_shared_tables(holdings)
        return holdings
    if (table := named.get("split") or _file(folder, keys.split.data)) is None:
        raise InputError('split.data: this key is missing. Add data = "file.csv".')
    owners = tuple(f"p{number + 1}" for number in range(keys.split.parties))
    return [Holding(owners, Source(table, build_reading("split.", keys.split, keys.columns)))]


def own_holding(keys: ScenarioKeys, me: int, content: Path | dict[str, object] | None) -> Holding:
    """Give one party of a real study its table, or its values."""
    own = {"data": str(content)} if isinstance(content, Path) else {"values": content}
    apart = any(party.holds for party in keys.party)
    holding = _holding(keys.party[me].model_copy(update=own), keys, Path(), None, apart)
    return replace(holding, position=me if apart else None)


def build_reading(place: str, keys: FileKeys, columns: Collection[str]) -> Reading:
    """`columns` are the study's names, and `place` is what comes before a key in a message."""
    fields = keys.model_dump(include=set(FileKeys.model_fields))
    for key in "headers", "spellings", "missing":
        refuse_repeats(place + key, fields[key])
        fields[key] = {
            _column(place + key, name, columns): value for name, value in fields[key].items()
        }
    return Reading(**fields)


def check_spellings(holdings: Sequence[Holding], plan: Plan) -> None:
    """Refuse a spelling of something that the study lacks, without reading any data."""
    for holding, column in product(holdings, plan.columns):
        if isinstance(holding.content, Source):
            try:
                spelt_values(column, holding.content.reading)
            except InputError as error:
                [name, *others] = holding.owners
                place = "split." if others else f'party "{name}", '
                raise InputError(f"{place}{error}") from None


def _named_frames(frames: Mapping[str, object], names: Sequence[str]) -> dict[str, Frame]:
    if not isinstance(frames, Mapping):
        raise InputError(
            'data: map each party\'s name to its frame, as in {"north": frame}, '
            'or give {"split": frame}.'
        )
    for name, frame in frames.items():
        if name not in names:
            raise InputError(f'data: no party is named "{name}". {suggestion(str(name), names)}')
        if not is_frame(frame):
            raise InputError(
                f'data["{name}"]: it is a {type(frame).__name__}. Give a pandas or polars DataFrame.'
            )
    return {name: Frame(f'data["{name}"]', frame) for name, frame in frames.items()}


def _holding(
    party: PartyKeys, keys: ScenarioKeys, folder: Path, frame: Frame | None, apart: bool
) -> Holding:
    """`apart` says that parties hold different columns."""
    place = f'party "{party.name}"'
    if party.input is not None:
        raise InputError(
            f"{place}, input: that is for a `program`. For queries, give values or data."
        )
    table = frame or _file(folder, party.data)
    if party.person and table is not None:
        raise InputError(f"{place}, person: one person has `values`, not `data`. Remove one.")
    if table is not None and party.values is None:
        if apart and not party.holds:
            raise InputError(
                f"{place}, holds: others hold only some columns. List this party's too."
            )
        reading = build_reading(f"{place}, ", party, keys.columns)
        return Holding((party.name,), Source(table, reading))
    if party.values is None and apart and not party.holds:
        return Holding((party.name,), {})
    if party.values is None and party.key is not None:
        build_reading(f"{place}, ", party, keys.columns)
        return Holding((party.name,), None)
    if party.values is None or table is not None:
        raise InputError(
            f'{place}: give one of data = "file.csv" and values = {{ column = value }}.'
        )
    if for_tables := party.model_fields_set & set(FileKeys.model_fields):
        raise InputError(
            f"{place}, {min(for_tables)}: that is for `data`, not `values`. Remove it."
        )
    for name in party.values:
        _column(f"{place}, values", name, keys.columns)
    return Holding((party.name,), party.values)


def _column(place: str, name: str, columns: Collection[str]) -> str:
    for column in columns:
        if fold(column) == fold(name):
            return column
    raise InputError(f'{place}: "{name}" is not under [columns]. {suggestion(name, columns)}')


def _file(folder: Path, data: str | None) -> Path | None:
    # Path.expanduser raises on ~typo.
    return None if data is None else folder / os.path.expanduser(data)  # noqa: PTH111


def _refuse_shared_tables(holdings: Sequence[Holding]) -> None:
    """Rows that count twice would give a wrong total, and twice the stated ε."""
    users: dict[object, list[tuple[str, str | None]]] = defaultdict(list)
    for holding in holdings:
        if not isinstance(holding.content, Source):
            continue
        name, table, sheet = holding.owners[0], holding.content.table, holding.content.reading.sheet
        sharing = users[_identity(table)]
        for other, its_sheet in sharing:
            if sheet is None or its_sheet is None or fold(sheet) == fold(its_sheet):
                raise InputError(
                    f'party "{name}", data: "{other}" has the same '
                    f"{'file' if isinstance(table, Path) else 'frame'}, so its rows would count "
                    "twice. Give each party its own, or its own `sheet`, or deal it out with [split]."
                )
        sharing.append((name, sheet))


def _identity(table: Path | Frame) -> object:
    if isinstance(table, Frame):
        return id(table.content)
    try:
        return os.path.realpath(table)
    except ValueError:  # no such path can exist, which reading it will say
        return table


def _dealt(plan: Plan, batches: Iterable[Rows], owners: int) -> list[Integers]:
    vectors, dealt = [np.zeros(plan.size, dtype=np.int64) for _ in range(owners)], 0
    for rows in batches:
        for owner, vector in enumerate(vectors):
            vector += plan.vector([_every(rows, (owner - dealt) % owners, owners)])
        dealt += rows.count
    return vectors


def _at_most(plan: Plan, source: Source, batches: Iterable[Rows]) -> Iterator[Rows]:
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
