"""Cut a table's text into blocks of whole rows, so that memory stays flat."""

import re
from typing import TextIO

from parties.table.source import TableSource
from parties.table.text import holds_nul
from protocol.core.errors import InputError

BLOCK_CHARS = 2**22
BLOCK_LINES = 2**18  # a row takes memory however short it is
MAX_ROW_CHARS = 2**20


def read_lines(file: TextIO, size: int, source: TableSource) -> str:
    """Read `size` characters, and on to the end of that line."""
    text, rest = file.read(size), file.readline(MAX_ROW_CHARS)
    if "\0" in text or "\0" in rest:
        raise holds_nul(source)
    if len(rest) == MAX_ROW_CHARS:
        raise InputError(
            f"{source} has a line of over {MAX_ROW_CHARS:,} characters. "
            "Save it as CSV, with one row to a line."
        )
    return text + rest


def next_block(file: TextIO, delimiter: str, source: TableSource, begun: str = "") -> str:
    """Return the next whole rows, or "" at the end. `begun` is text already read."""
    lines, room, breaks = [begun], BLOCK_CHARS - len(begun), begun.count("\n")
    while piece := read_lines(file, max(0, min(room, BLOCK_LINES // 4)), source):
        lines.append(piece)
        room, breaks = room - len(piece), breaks + piece.count("\n")
        if room <= 0 or breaks >= BLOCK_LINES:
            break
    lines, room = ["".join(lines)], MAX_ROW_CHARS
    inside = ends_in_quotes(lines[0], delimiter, inside=False)
    # If the quote never closes, the scan of this block reports it, with its row.
    while inside and room > 0 and (line := read_lines(file, 0, source)):
        inside = ends_in_quotes(line, delimiter, inside)
        lines.append(line)
        room -= len(line)
    return "".join(lines)


def unclosed_quote(place: str) -> InputError:
    return InputError(
        f"{place}: a quote is not closed at the end of its cell. "
        'Close it, and write any quote inside the cell as "".'
    )


def requoted(rows: str, delimiter: str) -> str:
    """Quote properly each cell that goes on after its closing quote, as in "A" shift.

    One that spans lines is left to be refused: its first quote may have swallowed other rows.
    """

    def mended(cell: re.Match[str]) -> str:
        text = cell[0].strip()
        if not cell[1].strip() or "\n" in text:
            return cell[0]
        return '"' + (text[1:-1] if text.endswith('"') else text).replace('"', '""') + '"'

    return _quoted_cell(delimiter).sub(mended, rows)


def rows_before(text: str, delimiter: str) -> int:
    """Count the rows that end in `text`."""
    return _quoted_cell(delimiter).sub("", text).count("\n")


def _quoted_cell(delimiter: str) -> re.Pattern[str]:
    inner = rf"[^\n{re.escape(delimiter)}]"
    return re.compile(rf'(?<!{inner}) ?"(?:[^"]++|"")*+"?({inner}*)')


def ends_in_quotes(lines: str, delimiter: str, inside: bool) -> bool:
    """Tell whether a quoted cell is open after `lines`, given whether one was open before.

    Only odd runs of quotes matter. At the start of a cell, such a run opens or closes one.
    Anywhere else it closes one or is plain text, as in 5'11", so the search backwards stops.
    """
    if '"' not in lines:
        return inside
    odd_run = rf'"(?<!"")(?:"")*+(?!")( ?(?:[\n{re.escape(delimiter)}]|\Z))?'
    flipped = False
    for run in re.finditer(odd_run, lines[::-1]):
        if run[1] is None:
            return flipped
        flipped = not flipped
    return inside != flipped
