"""What reading changed or left out."""

from collections import Counter
from dataclasses import dataclass, field

_MOSTLY_CLAMPED = " That is most of them: check that the column and its bounds are in one unit."


@dataclass
class Tally:
    """Filled while reading. It describes private data, so only the data's owner may see it."""

    rows: int = 0
    clamped: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def warnings(self, place: str) -> list[str]:
        clamped = [
            f'{place}, column "{name}": clamped {counted(count, "value")} to the bounds.'
            + (_MOSTLY_CLAMPED if count > max(1, (self.rows - self.missing[name]) / 2) else "")
            for name, count in (+self.clamped).items()
        ]
        missing = [
            f'{place}, column "{name}": left {counted(count, "row")} with a missing value '
            "out of the queries that use this column."
            for name, count in (+self.missing).items()
        ]
        return [*clamped, *missing, *(f"{place}: {note}" for note in self.notes)]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
