"""Keeps what a command would print, so that a page can say it in the same words."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from blindsum.render.text.terminal import Terminal

MOST_ROWS = 200


@dataclass(frozen=True)
class Passage:
    kind: Literal["heading", "paragraph", "entries", "table"]
    text: str = ""
    style: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    labels: int = 0


def transcript(show: Callable[..., None], *subjects: Any) -> list[Passage]:
    """Return what `show(terminal, *subjects)` prints, with long tables cut short."""
    show(keeper := _Keeper(), *subjects)
    return keeper.blocks


class _Keeper(Terminal):
    def __init__(self) -> None:
        self.blocks: list[Passage] = []

    def line(self, text: str = "", style: str = "") -> None:
        if text:
            self.blocks.append(Passage("paragraph", text.strip(), style))

    def paragraph(self, text: str, style: str = "", indent: int = 0) -> None:
        self.line(text, style)

    def heading(self, text: str) -> None:
        self.blocks.append(Passage("heading", text))

    def entries(self, entries: Mapping[str, str]) -> None:
        self._keep("entries", (), entries.items(), 1)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], labels: int) -> None:
        self._keep("table", header, rows, labels)

    def _keep(
        self,
        kind: Literal["entries", "table"],
        header: Sequence[str],
        rows: Iterable[Sequence[str]],
        labels: int,
    ) -> None:
        rest = iter(rows)
        if kept := list(islice(rest, MOST_ROWS)):
            self.blocks.append(Passage(kind, header=header, rows=kept, labels=labels))
        if left_out := sum(1 for _ in rest):
            self.line(f"And {left_out:,} more.", "dim")
