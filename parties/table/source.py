"""Where a table is, and how to read it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Mark = Literal[".", ","]


@dataclass(frozen=True)
class Source:
    """One party's file, and the scenario keys that settle how it is read."""

    path: Path
    decimal: Mark | None = None
    keep_totals: bool = False  # rows that look like totals or footnotes are people too

    def at(self, row: int) -> str:
        return f"{self.path}, row {row}"
