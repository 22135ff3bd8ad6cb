"""Says what each unknown stands for, in the words of the scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from blindsum.lab.probing import Unknown
from blindsum.lab.views import PUBLIC, Place, Source
from parties.workloads.made_up import is_person
from parties.workloads.study import Study
from protocol.core.engine import Shape
from release.queries.linkage import key_name
from release.queries.plan import Plan
from release.statistics.statistic import COUNT, Axis, exact_amount
from release.vertical.encode import key_count, parts_at

_DRAWS = {
    "input": "input",
    "dealt": "dealt input",
    "noise": "noise",
    "mask": "small mask",
    "uniform": "random draw",
    "seed": "mask",
}


@dataclass(frozen=True)
class Slot:
    """One place in a party's vector."""

    label: str
    decimals: int = 0
    # What the place says of a party that is one person: a column's value, or its group if it is 1.
    column: str | None = None
    group: Mapping[str, str] | None = None
    # Which of its query's cells it is, and whether every row is in that one.
    within: tuple[str, str] = ("", "")
    alone: bool = True


class Naming:
    def __init__(self, study: Study, shapes: Mapping[Source, Shape]) -> None:
        self.study, self._shapes = study, shapes
        self._cells: list[Slot] = []
        for query, blocks in ((it.query, it.blocks) for it in study.plan.layout):
            for block in blocks:
                component = block.component
                for labels, group in zip(query.cell_labels(), query.cell_groups(), strict=True):
                    where = "".join(f", {name} {label}" for name, label in labels.items())
                    label = f"{component.name} in {query.name}{where}" + f" ÷ {component.grid}" * (
                        component.grid > 1
                    )
                    counted = group if component == COUNT else None
                    self._cells.append(
                        Slot(
                            *(label, component.decimals, component.column, counted),
                            *((query.name, where), query.cell_count == 1 and not query.where),
                        )
                    )

    def cell(self, unknown: Unknown) -> Slot:
        source, position = unknown
        if (plan := self.study.plan).row_owners:
            return self._in_row(plan, unknown)
        if self._cells:
            return self._cells[position] if position < len(self._cells) else Slot("number of rows")
        name = "input" + f" {source.nth + 1}" * bool(source.nth)
        index = np.unravel_index(position, self._shapes[source])
        return Slot(name + str(list(map(int, index))) * bool(index))

    def _in_row(self, plan: Plan, unknown: Unknown) -> Slot:
        row, place = divmod(unknown.position, self._shapes[unknown.source][1])
        if plan.link and place < len(plan.link.keys):
            return Slot(f"hash of {key_name(plan.link.keys[place])} in row {row + 1}")
        place -= key_count(plan)
        for part in parts_at(plan, unknown.source.owner):
            if place < part.width:
                break
            place -= part.width
        layer, axes = part.layers[place // part.places], [part.query.axes[at] for at in part.axes]
        at = np.unravel_index(place % part.places, [axis.size for axis in axes]) if axes else ()
        where = "".join(
            f", {it.column.name} {_place(it, int(k))}" for it, k in zip(axes, at, strict=True)
        )
        return Slot(f"{layer.name} in row {row + 1}{where}", layer.decimals)

    def quantity(self, unknown: Unknown) -> str:
        """Return what a party's input is at this place, such as "salary"."""
        cell, plan = self.cell(unknown), self.study.plan
        plainly = is_person(plan, unknown.source.owner)
        return cell.column if plainly and cell.column and cell.alone else cell.label

    def owner(self, role: int) -> str:
        return "the " * (role == self.study.params.curator) + self.study.roles[role]

    def draw(self, source: Source) -> str:
        return f"{self.owner(source.owner)}'s {_DRAWS[source.kind]}"

    def sight(self, place: Place, is_seed: bool) -> str:
        if place.kind == "own":
            number = f" {place.nth + 1}" * (place.step != "input" or bool(place.nth))
            return f"{self.owner(place.holder)}'s own {_DRAWS[place.step]}{number}"
        if place.holder == PUBLIC:
            return "the public result"
        if place.kind == "output":
            return f"the result at {self.owner(place.holder)}"
        if place.kind == "form":
            link = f"{self.owner(place.sender)} sent {self.owner(place.holder)}"
            return f"the number, shapes or labels of the messages that {link}"
        recipient = place.part if place.kind == "size" else place.holder
        what = (
            "the size of what" if place.kind == "size" else "the seed that" if is_seed else "what"
        )
        step = f'"{place.step}"' + f" no. {place.nth + 1}" * bool(place.nth)
        return f"{what} {self.owner(place.sender)} sent {self.owner(recipient)} at {step}"

    def recovered(self, known: Mapping[Unknown, int]) -> dict[str, dict[str, Any]]:
        """Gather exactly known places by party: a person's values, or a table's totals."""
        found: dict[str, dict[str, Any]] = {}
        for source in sorted({unknown.source for unknown in known}):
            places = {it: value for it, value in sorted(known.items()) if it.source == source}
            if entries := self._entries(source, places):
                found.setdefault(self.study.roles[source.owner], {}).update(entries)
        return found

    def _entries(self, source: Source, places: Mapping[Unknown, int]) -> dict[str, Any]:
        plan, cells = self.study.plan, {it: self.cell(it) for it in places}
        if not self._cells and len(places) == np.prod(self._shapes[source]):
            whole = np.reshape(list(places.values()), self._shapes[source])
            return {cells[min(cells)].label.partition("[")[0]: whole.tolist()}
        amounts = {it: exact_amount(places[it], cells[it].decimals) for it in places}
        if is_person(plan, source.owner):
            values = _personal([(cells[it], amounts[it]) for it in places])
            if values:
                return values
        return {cells[it].label: amounts[it] for it in places}


def _personal(places: Sequence[tuple[Slot, Any]]) -> dict[str, Any]:
    """A person adds zeros to every cell but its own, so a zero is its value only in that one."""
    values: dict[str, Any] = {}
    own = {cell.within for cell, amount in places if amount}
    for cell, amount in places:
        if cell.group and amount == 1:
            values = {**cell.group, **values}
        elif cell.column and (cell.alone or cell.within in own):
            values[cell.column] = amount
    return values


def _place(axis: Axis, at: int) -> str:
    labels = (*axis.column.labels, *["missing"] * axis.gaps)
    return labels[at] if len(labels) == axis.size else str(at)
