"""Tables, paragraphs and numbers for a terminal. Users' text is never read as markup."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from rich import box
from rich.console import Console
from rich.table import Table

from release.statistics import Amount

_WIDEST_PROSE = 100


class Terminal:
    def __init__(self, *, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
        self._prose = (
            min(self.console.width, _WIDEST_PROSE) if self.console.is_terminal else _WIDEST_PROSE
        )
        # A table is as wide as its figures: a narrow window may fold a line, but never cut a number.
        self.console.width = 10_000

    def line(self, text: str = "", style: str = "") -> None:
        self.console.print(_safe(text), style=style)

    def paragraph(self, text: str, style: str = "") -> None:
        for line in textwrap.wrap(text, self._prose, break_on_hyphens=False):
            self.line(line, style)

    def heading(self, text: str) -> None:
        self.line()
        self.line(text, "bold")

    def entries(self, entries: Mapping[str, str]) -> None:
        width = max(map(len, entries), default=0) + 4
        for name, text in entries.items():
            lines = textwrap.wrap(text, max(self._prose - width, 20), break_on_hyphens=False)
            for number, line in enumerate(lines):
                self.line(f"  {'' if number else name}".ljust(width) + line)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], labels: int) -> None:
        """The first `labels` columns are text, and the rest figures."""
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for number, name in enumerate(header):
            table.add_column(_safe(name), justify="left" if number < labels else "right")
        for row in rows:
            table.add_row(*map(_safe, row))
        self.console.print(table)


def figure(value: Amount | None, margin: float | None = None) -> str:
    """Show a number in full, or with the decimals that its margin of error supports."""
    if value is None:
        return "undefined"
    if isinstance(value, float) and margin:
        return f"{value:z,.{max(0, min(12, 1 - math.floor(math.log10(margin))))}f}"
    if isinstance(value, float) and value != round(value, 9):
        return f"{value:,.2f}" if abs(value) >= 1000 else f"{value:.6g}"
    return f"{Decimal(str(value)):,f}".removesuffix(".0")


def _safe(text: str) -> str:
    return "".join(c if c.isprintable() or c in "\n\xa0" else ascii(c)[1:-1] for c in text)
