"""Read a party's private table into rows of integers. docs/tables.md gives the rules."""

from parties.table.cells import fold
from parties.table.frames import is_frame
from parties.table.reader import read_table
from parties.table.source import Frame, Reading, Source
from parties.table.spellings import spelt_values
from parties.table.tally import Tally
from parties.table.text import read_text
from parties.table.values import read_values

__all__ = [
    "Frame",
    "Reading",
    "Source",
    "Tally",
    "fold",
    "is_frame",
    "read_table",
    "read_text",
    "read_values",
    "spelt_values",
]
