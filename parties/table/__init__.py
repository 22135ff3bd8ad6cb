"""Read a party's private table into rows of integers. docs/tables.md gives the rules."""

from parties.table.frames import is_frame
from parties.table.reader import read_table
from parties.table.source import Frame, Reading, TableSource
from parties.table.spellings import spelt_values
from parties.table.tally import Tally
from parties.table.text import read_text
from parties.table.values import read_values
from release.statistics.columns import fold

__all__ = [
    "Frame",
    "Reading",
    "TableSource",
    "Tally",
    "fold",
    "is_frame",
    "read_table",
    "read_text",
    "read_values",
    "spelt_values",
]
