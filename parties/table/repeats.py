"""Notice a column that looks like a person's id and repeats, in a table with no `person_id`."""

import re
from collections.abc import Collection

import numpy as np

from parties.table.cells import ABSENT, quoted
from parties.table.layout import Layout
from parties.table.source import WHERE
from parties.table.tally import counted
from protocol.core.field import Integers
from release.statistics.columns import fold

_KEPT = 2**16
_ID = r"(id|no|nr|n[º°]|num|n[uú]m[eé]ro|number|nummer|#)"
_PERSON = (
    r"(emp|ee|staff|associate|file|pers|worker|payroll|badge"
    r"|mitarbeiter|salari[eé]|werknemer|dipendente)\w*"
)
_OF_A_PERSON = re.compile(
    rf"(?!employer|employment){_PERSON}\W*{_ID}\.?|{_ID}\W+(\w+\W)?{_PERSON}"
    r"|p?id|idcode|nr\.?|employee|ssn|matr[ií]c\w+"
)
_CODE = re.compile(r"[A-Za-z]{1,3}-?\d{3,}")


def id_like(layout: Layout, used: Collection[int]) -> int | None:
    """Go by the header, or else by codes like E1042 in the first column."""
    for position, name in enumerate(layout.header[: layout.width]):
        if position not in used and _OF_A_PERSON.fullmatch(fold(name).replace("_", " ")):
            return position
    first = layout.first_cells(0)
    return 0 if 0 not in used and first and all(map(_CODE.fullmatch, first)) else None


class Repeats:
    """Follows ever fewer ids, chosen by their hash, so that memory stays flat."""

    def __init__(self, header: str, rows_per_person: int) -> None:
        self.header, self.rows_per_person = header, rows_per_person
        self._ids, self._counts, self._mask = np.zeros(0, np.int64), np.zeros(0, np.int64), 0

    def add(self, ids: Integers) -> None:
        ids = ids[(ids != ABSENT) & (ids & self._mask == 0)]
        weights = np.concatenate([self._counts, np.ones(len(ids), np.int64)])
        self._ids, places = np.unique(np.concatenate([self._ids, ids]), return_inverse=True)
        self._counts = np.bincount(places, weights).astype(np.int64)
        while len(self._ids) > _KEPT:
            self._mask = 2 * self._mask + 1
            # One that is known to repeat stays, so that it is not forgotten.
            stay = self._ids & self._mask == 0
            stay[self._counts.argmax()] = True
            self._ids, self._counts = self._ids[stay], self._counts[stay]

    def notes(self) -> list[str]:
        if (most := int(self._counts.max(initial=0))) <= self.rows_per_person:
            return []
        return [
            f"{quoted(self.header)} looks like a person's id, and one value stands in {most:,} rows. "
            f"Each row is counted as a person, and the study protects {counted(self.rows_per_person, 'row')} "
            f"of anyone. Set `person_id` and `combine` {WHERE}."
        ]
