"""The one way from a saved row to the page. A figure that is held back gets no further."""

from dataclasses import dataclass

from blindsum.results.figures import figure
from blindsum.results.saved import Figure, SavedQuery, SavedRow
from release.statistics.statistic import Amount


@dataclass(frozen=True)
class Shown:
    value: Amount | str
    ends: tuple[Amount, Amount] | None

    @property
    def number(self) -> float | None:
        return None if isinstance(self.value, str) else float(self.value)

    @property
    def text(self) -> str:
        return figure(self.value, self._margin)

    @property
    def range(self) -> str:
        return " to ".join(figure(end, self._margin) for end in self.ends or ())

    @property
    def sign(self) -> int | None:
        """None if its interval leaves that open."""
        low, high = self.ends or (self.number or 0, self.number or 0)
        return 1 if low > 0 else -1 if high < 0 else 0 if low == high else None

    def times(self, factor: int) -> "Shown":
        assert not isinstance(self.value, str)
        ends = self.ends and sorted(end * factor for end in self.ends)
        return Shown(self.value * factor, (ends[0], ends[1]) if ends else None)

    @property
    def _margin(self) -> float | None:
        return float(self.ends[1]) / 2 - float(self.ends[0]) / 2 if self.ends else None


@dataclass(frozen=True)
class Cell:
    """Each figure is None if it is held back, or if there is none."""

    group: dict[str, str]
    measure: str | None
    estimate: Shown | None
    # Whether it is compared with a reference group, as that group itself is not.
    compared: bool
    difference: Shown | None
    ratio: Shown | None


def cells_of(query: SavedQuery) -> list[Cell]:
    return [_cell(query, row) for row in query.rows]


def _cell(query: SavedQuery, row: SavedRow) -> Cell:
    other, estimate = query.reference_of(row), _shown(row)
    both_shown = estimate is not None and (other is None or _shown(other) is not None)
    difference, ratio = (
        _shown(it) if it and both_shown and not query.is_unreliable(row, it) else None
        for it in (row.difference, row.ratio)
    )
    compared = row.difference is not None and other is not row
    return Cell(row.group, row.measure, estimate, compared, difference, ratio)


def _shown(it: Figure) -> Shown | None:
    if it.too_small or it.value is None or (it.interval and not it.ends):
        return None
    return Shown(it.value, it.ends)
