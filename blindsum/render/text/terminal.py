"""Tables, paragraphs and numbers for a terminal. Users' text is never read as markup."""

import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import TextIO

from rich.cells import cell_len, set_cell_size
from rich.console import Console

_WIDEST_PROSE = 100
# No-break spaces, and the joiners that Persian, Indic scripts and emoji need.
_HARMLESS = "\n\xa0\u202f\u3000\u200c\u200d"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit and discard standard output, even if only the remarks had lost their reader."""
        self.quiet = True
        if not self.stderr:
            super().on_broken_pipe()


class Terminal:
    def __init__(self, *, stderr: bool = False, file: TextIO | None = None) -> None:
        self.console = _Console(
            file=file,
            stderr=stderr,
            # Under NO_COLOR, Rich would still write bold.
            color_system=None if file or os.environ.get("NO_COLOR") else "auto",
            force_jupyter=False,
            markup=False,
            highlight=False,
            emoji=False,
        )
        self._prose = (
            min(self.console.width, _WIDEST_PROSE) if self.console.is_terminal else _WIDEST_PROSE
        )
        # A table is as wide as its figures: a narrow window may fold a line, but never cut a number.
        self.console.width = 10_000

    def line(self, text: str = "", style: str = "") -> None:
        self.console.print(printable(text), style=style)

    def paragraph(self, text: str, style: str = "", indent: int = 0) -> None:
        for line in textwrap.wrap(text, self._prose - indent, break_on_hyphens=False):
            self.line(" " * indent + line, style)

    def heading(self, text: str) -> None:
        self.line()
        self.line(text, "bold")

    def entries(self, entries: Mapping[str, str]) -> None:
        width = max((cell_len(printable(name)) for name in entries), default=0) + 4
        for name, text in entries.items():
            lines = textwrap.wrap(text, max(self._prose - width, 20), break_on_hyphens=False)
            for number, line in enumerate(lines):
                self.line(set_cell_size(f"  {'' if number else printable(name)}", width) + line)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], labels: int) -> None:
        """The first `labels` columns are text, and the rest figures."""
        # Rich's own table takes minutes over a histogram with many groups.
        cells = [[printable(cell.replace("\n", " ")) for cell in row] for row in (header, *rows)]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

        def padded(number: int, cell: str) -> str:
            gap = " " * (widths[number] - cell_len(cell))
            return cell + gap if number < labels else gap + cell

        head, *body = (" " + "   ".join(starmap(padded, enumerate(row))) for row in cells)
        self.line(head.rstrip(), "bold")
        self.line("─" * (cell_len(head) + 1))
        self.console.file.writelines(f"{line.rstrip(' ')}\n" for line in body)


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _HARMLESS else ascii(c)[1:-1] for c in text)
