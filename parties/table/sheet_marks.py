"""Read from a sheet's XML what calamine does not report.

It gives an empty cell both for an error such as #DIV/0! and for a formula that was never
calculated, and either would then pass for a missing value.
"""

import posixpath
import re
from collections import defaultdict
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from parties.table.cells import UNCALCULATED

_SUM_OF_RANGE = re.compile(r"(?:SUM\(|SUBTOTAL\(\d+,)([A-Z]+)\d+:\1\d+\)")
_SUM_OF_TABLE = re.compile(r"SUBTOTAL\(\d+,[\w.]*\[[^][@#]+\]\)")


class SheetMarks:
    """Rows and columns count from 0, as calamine's do."""

    def __init__(self, archive: ZipFile, sheet: str) -> None:
        self.flaws: dict[int, dict[int, str]] = defaultdict(dict)  # by row and column, a text
        self.sums: dict[int, list[int]] = defaultdict(list)  # cells that add up their own column
        self.hidden: set[int] = set()
        self._row = self._column = -1
        self._kind = ""
        self._parts: dict[str, str] = {}  # the open cell's formula and value
        self._inside = ""

        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        # Programs that cannot calculate ask for this, and some store 0 for every formula.
        self._stale = any(
            it.get("fullCalcOnLoad") in ("1", "true") for it in book.iterfind("{*}calcPr")
        )
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = self._text
        with archive.open(_part(archive, book, sheet)) as file:
            parser.ParseFile(file)
        self._end_cell()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = self._inside = tag.rpartition(":")[2]
        if tag == "c":
            self._end_cell()
            letters = attributes.get("r", "").rstrip("0123456789")
            self._column = _position(letters) if letters else self._column + 1
            self._kind = attributes.get("t", "")
        elif tag == "f" or (tag == "v" and (self._parts or self._kind == "e")):
            self._parts[tag] = ""
        elif tag == "row":
            self._end_cell()
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            if attributes.get("hidden") in ("1", "true"):
                self.hidden.add(self._row)
        elif tag == "extLst":  # its formulas belong to no cell
            self._end_cell()
            self._row = -1

    def _text(self, text: str) -> None:
        if self._inside in self._parts:
            self._parts[self._inside] += text.strip()

    def _end_cell(self) -> None:
        if not self._parts:
            return
        formula, value = self._parts.get("f", "").replace("$", ""), self._parts.get("v")
        self._parts = {}
        if self._kind == "e":
            self.flaws[self._row][self._column] = value or "#VALUE!"
        elif (self._stale and value == "0") or not (value or self._kind in ("str", "inlineStr")):
            self.flaws[self._row][self._column] = UNCALCULATED
        summed = _SUM_OF_RANGE.fullmatch(formula)
        if (summed and _position(summed[1]) == self._column) or _SUM_OF_TABLE.fullmatch(formula):
            self.sums[self._row].append(self._column)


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
