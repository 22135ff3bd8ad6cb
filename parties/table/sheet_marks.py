"""Read from a sheet's XML what calamine does not report.

It gives an empty cell both for an error such as #DIV/0! and for a formula that was never
calculated, and either would then pass for a missing value. This pass also measures the
sheet, before calamine lays all of it out in memory.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from parties.table.cells import UNCALCULATED

MAX_SHEET_CELLS = 30_000_000  # from A1 to the last row and column that hold anything
MAX_SHEET_CHARS = 2**30
_SUM_OF_RANGE = re.compile(r"(?:SUM\(|SUBTOTAL\(\d+,)([A-Z]+)\d+:\1\d+\)")
_SUM_OF_TABLE = re.compile(r"SUBTOTAL\(\d+,[\w.]*\[[^][@#]+\]\)")


class TooLarge(Exception):
    """Says which limit a sheet has passed, and the remedy."""


class SheetMarks:
    """Rows and columns count from 0, as calamine's do."""

    def __init__(self, archive: ZipFile, sheet: str, shared_lengths: Sequence[int]) -> None:
        self.flaws: dict[int, dict[int, str]] = defaultdict(dict)  # by row and column, a text
        self.sums: dict[int, list[int]] = defaultdict(list)  # cells that add up their own column
        self.hidden: set[int] = set()
        self._row = self._column = -1
        self._width = self._height = self._chars = 0
        self._shared_lengths = shared_lengths
        self._kind = ""
        self._parts: dict[str, str] = {}  # the open cell's formula and value
        self._inside = ""

        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        # Programs that cannot calculate ask for this, and some store 0 for every formula.
        self._stale = any(
            it.get("fullCalcOnLoad") in ("1", "true") for it in book.iterfind("{*}calcPr")
        )
        _parse(archive, _part(archive, book, sheet), self._start, self._text)
        self._end_cell()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = self._inside = tag.rpartition(":")[2]
        if tag == "c":
            self._end_cell()
            letters = attributes.get("r", "").rstrip("0123456789")
            self._column = _position(letters) if letters else self._column + 1
            self._kind = attributes.get("t", "")
        elif tag in ("f", "v", "is"):
            if self._column >= self._width or self._row >= self._height:
                self._grow()
            if tag == "f" or self._parts or self._kind in ("e", "s"):
                self._parts[tag] = ""
        elif tag == "row":
            self._end_cell()
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            if attributes.get("hidden") in ("1", "true"):
                self.hidden.add(self._row)
        elif tag == "extLst":  # its formulas belong to no cell
            self._end_cell()
            self._row = -1

    def _grow(self) -> None:
        self._width = max(self._width, self._column + 1)
        self._height = max(self._height, self._row + 1)
        if self._width * self._height > MAX_SHEET_CELLS:
            raise TooLarge(
                f"spans more than {MAX_SHEET_CELLS:,} cells. "
                "Delete any stray cells far from the table, or save the sheet as CSV."
            )

    def _text(self, text: str) -> None:
        if self._inside in self._parts:
            self._parts[self._inside] += text.strip()

    def _end_cell(self) -> None:
        if not self._parts:
            return
        formula, value = self._parts.get("f", "").replace("$", ""), self._parts.get("v")
        self._parts = {}
        if self._kind == "s":
            self._count_shared(value)
            return
        if self._kind == "e":
            self.flaws[self._row][self._column] = value or "#VALUE!"
        elif (self._stale and value == "0") or not (value or self._kind in ("str", "inlineStr")):
            self.flaws[self._row][self._column] = UNCALCULATED
        summed = _SUM_OF_RANGE.fullmatch(formula)
        if (summed and _position(summed[1]) == self._column) or _SUM_OF_TABLE.fullmatch(formula):
            self.sums[self._row].append(self._column)

    def _count_shared(self, index: str | None) -> None:
        """The file holds a shared text once, but calamine copies it into each cell."""
        self._chars += self._shared_lengths[int(index or 0)]
        if self._chars > MAX_SHEET_CHARS:
            raise TooLarge(
                f"holds more than {MAX_SHEET_CHARS:,} characters of text. Save the sheet as CSV."
            )


def shared_lengths(archive: ZipFile) -> list[int]:
    """Measure the texts that cells refer to by number."""
    lengths = [0]

    def start(tag: str, _: object) -> None:
        if tag.rpartition(":")[2] == "si":
            lengths.append(0)

    def text(text: str) -> None:
        lengths[-1] += len(text)

    for name in archive.namelist():
        if name.lower() == "xl/sharedstrings.xml":
            _parse(archive, name, start, text)
    return lengths[1:] or [0]


def _parse(
    archive: ZipFile,
    part: str,
    start: Callable[[str, dict[str, str]], None],
    text: Callable[[str], None],
) -> None:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.CharacterDataHandler = start, text
    with archive.open(part) as file:
        parser.ParseFile(file)


def _part(archive: ZipFile, book: ElementTree.Element, sheet: str) -> str:
    """Find the file in the archive that holds a sheet."""
    entry = {it.get("name"): it for it in book.iterfind(".//{*}sheet")}[sheet]
    [link] = (value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {it.get("Id"): it.get("Target", "") for it in links}[link]
    path = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
    return {name.lower(): name for name in archive.namelist()}[path.lower()]


@cache
def _position(letters: str) -> int:
    position = 0
    for letter in letters.upper():
        position = 26 * position + ord(letter) - ord("A") + 1
    return position - 1
