"""Where a table is, and how to read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

# Where the keys that say how to read a table go. A real study has no `data` to put them beside.
WHERE = "under this table's [[party]] or [split]"

Mark = Literal[".", ","]
COMBINATIONS = ("sum", "mean", "min", "max", "first", "last")


@dataclass(frozen=True)
class Reading:
    """How one party's table is to be read. None of it is part of the agreed study."""

    decimal: Mark | None = None
    keep_totals: bool = False  # rows that look like totals or footnotes are people too
    sheet: str | None = None
    # These go by the study's column name: this table's header for it, its ways of writing each
    # of the study's values, and its ways of writing that there is none.
    headers: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # By the study's column name, a formula over this table's headers.
    formulas: Mapping[str, str] = field(default_factory=dict)
    where: str | None = None
    person_id: str | None = None
    # By the study's column name, how a person's rows become one: one of COMBINATIONS.
    combine: Mapping[str, str] = field(default_factory=dict)

    def header_of(self, name: str) -> str:
        return self.headers.get(name, name)


@dataclass(frozen=True, eq=False)
class Frame:
    """A pandas or polars data frame, and what to call it in a message."""

    name: str
    content: Any = field(repr=False)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class TableSource:
    table: Path | Frame
    reading: Reading = field(default_factory=Reading)

    def __str__(self) -> str:
        sheet = self.reading.sheet
        return str(self.table) if sheet is None else f'{self.table}, sheet "{sheet}"'

    def at(self, row: int | None) -> str:
        return str(self) if row is None else f"{self}, row {row}"
