"""Open a CSV or TSV file."""

import csv
import glob
import io
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from parties.table.blocks import (
    MAX_ROW_CHARS,
    ends_in_quotes,
    next_block,
    read_lines,
    requoted,
    rows_before,
    unclosed_quote,
)
from parties.table.layout import SAMPLE_ROWS, Layout, check_width, find_layout
from parties.table.scan import Database, Readers, RowBlock, Scanned, Table, scan
from parties.table.sieve import ragged
from parties.table.source import TableSource
from protocol.core.errors import InputError

DELIMITERS = ",;\t|"
HEAD_CHARS = 2**18  # the header lies within this much text
_UTF_8_TAILS = bytes(range(0x80, 0xC0)).decode("cp1252", "ignore")
_MARKUP = re.compile(r'\s*(<(\?xml|!doctype|html|table)\b|(\[\s*)?\{\s*")', re.IGNORECASE)

# No cell is ever NULL, since an unquoted one cannot be a line break. So NULL means that the row
# ended early, and a spare last column that is not NULL means that it went on too long.
_DIALECT = """
    auto_detect = false, header = false, delim = $delimiter, quote = '"', escape = '"',
    new_line = '\\n', comment = '', strict_mode = true, compression = 'none', parallel = false,
    null_padding = true, nullstr = chr(10), allow_quoted_nulls = false, columns = $columns
"""
_END = "#END"  # suspect, as a footnote is, so its text comes back


class _Dialect(NamedTuple):
    delimiter: str
    layout: Layout
    first_row: int  # the number of the row under the header
    start: int  # where in the text that row begins


def open_delimited(
    database: Database, file: TextIO, source: TableSource, names: Sequence[str]
) -> Table:
    head = read_lines(file, HEAD_CHARS, source).lstrip("\ufeff")
    dialect = _find_dialect(head, names, source)
    notes: list[str] = []

    def blocks(readers: Readers) -> Iterator[Scanned]:
        row, begun = dialect.first_row, head[dialect.start :]
        while text := next_block(file, dialect.delimiter, source, begun):
            if file.encoding == "cp1252" and not notes and (odd := _misread_utf_8(text)):
                at = row + rows_before(text[: odd.start()], dialect.delimiter)
                notes.append(
                    f'seems to mix encodings: row {at} reads "{odd[0]}". Export it all as UTF-8.'
                )
            scanned = _scan_text(database, text, dialect, readers, source, row)
            yield scanned
            row, begun = row + scanned.count, ""

    return Table(source, dialect.layout, lambda readers: _read_ahead(blocks(readers)), notes)


def _read_ahead(blocks: Iterator[Scanned]) -> Iterator[Scanned]:
    """Let DuckDB scan the next block while the caller works on this one."""
    # From the first, the caller learns the spellings that make the rest fast.
    yield from islice(blocks, 1)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (scanned := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield scanned


def _misread_utf_8(text: str) -> re.Match[str] | None:
    """One search for each first letter is many times faster than one for all."""
    found = (re.search(f"{it}[{_UTF_8_TAILS}]", text) for it in "ÂÃÄÅâ" if it in text)
    return min(filter(None, found), key=re.Match.start, default=None)


def _find_dialect(text: str, names: Sequence[str], source: TableSource) -> _Dialect:
    """Choose the delimiter that finds most of `names`, and then that splits rows most evenly."""
    if not text.strip():
        raise InputError(f"{source} is empty. It needs at least a header row.")
    if _MARKUP.match(text):
        raise InputError(f"{source} holds HTML, XML or JSON. Save the table as CSV or .xlsx.")
    # Excel obeys a first line like this, and neither shows nor numbers it.
    hint = re.match(r'"?sep=([^"\n])"?[,;\t]*\n', text, re.IGNORECASE)
    delimiters, start = (hint[1], hint.end()) if hint else (DELIMITERS, 0)

    def merit(dialect: _Dialect) -> tuple[int, bool, int, int, int]:
        layout = dialect.layout
        even = sum(len(row) == layout.width for row in layout.sample)
        return layout.found(names), len(layout.header) > 1, even, -layout.titles, layout.width

    dialects = [_dialect(text, start, delimiter, names) for delimiter in delimiters]
    best = max(filter(None, dialects), key=merit, default=None)
    if best is None:
        raise InputError(f"{source} has no header row. Save it as CSV with one at the top.")
    check_width(max(len(best.layout.header), best.layout.width), source)
    if ends_in_quotes(text[start : best.start], best.delimiter, inside=False):
        raise unclosed_quote(source.at(best.layout.header_row))
    return best


def _dialect(text: str, start: int, delimiter: str, names: Sequence[str]) -> _Dialect | None:
    file = io.StringIO(text)
    file.seek(start)
    rows, ends = [], []
    with suppress(csv.Error):  # a broken row ends the sample; reading it later reports it
        for row in islice(
            csv.reader(file, delimiter=delimiter, skipinitialspace=True), SAMPLE_ROWS
        ):
            rows.append(row)
            ends.append(file.tell())
    layout = find_layout(rows, names)
    if layout is None:
        return None
    assert layout.header_row
    return _Dialect(delimiter, layout, layout.header_row + 1, ends[layout.header_row - 1])


def _scan_text(
    database: Database,
    text: str,
    dialect: _Dialect,
    readers: Readers,
    source: TableSource,
    row: int,
) -> Scanned:
    import duckdb

    width = dialect.layout.width
    query = f"FROM read_csv($path, {_DIALECT}, max_line_size = {4 * MAX_ROW_CHARS})"
    parameters = {
        "delimiter": dialect.delimiter,
        "columns": {f"c{position}": "VARCHAR" for position in range(width + 1)},
    }

    try:
        with _lent_path(_prepared(text)) as path:
            block = RowBlock(query, {**parameters, "path": path})
            scanned = scan(database, block, dialect.layout, readers, row)
        if scanned.suspects.pop(scanned.count - 1, None) == [_END]:
            return replace(scanned, count=scanned.count - 1)
        problem = unclosed_quote(source.at(row + rows_before(text, dialect.delimiter)))
    except duckdb.Error as error:
        problem = _explain(str(error), width, source, row)
    except UnicodeEncodeError as error:
        place = source.at(row + rows_before(error.object[: error.start], dialect.delimiter))
        raise InputError(
            f"{place} is not in the encoding of the rows above: the file mixes encodings, or is "
            "cut short. Retype the row's accented letters and symbols, or export it all as UTF-8."
        ) from None
    if (mended := requoted(text, dialect.delimiter)) == text:
        raise problem
    return _scan_text(database, mended, dialect, readers, source, row)


def _prepared(block: str) -> bytes:
    """Make sure that DuckDB drops no row unseen.

    It skips empty lines, which would put the row numbers out, so each gets a space. It also stops
    without an error at a quote that never closes, which a last row of our own reveals.
    """
    lines = re.sub(r"\n(?=\n)", "\n ", "\n" + block.removesuffix("\n") + "\n")
    return f"{lines[1:]}{_END}\n".encode()


@contextmanager
def _lent_path(data: bytes) -> Iterator[str]:
    """Lend `data` a path. On Linux it stays in memory, so even a crash leaves nothing behind."""
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("rows"), "w+b") as file:
            file.write(data)
            file.seek(0)
            yield f"/dev/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory(prefix="blindsum-") as folder:
            path = Path(folder, "rows")
            path.write_bytes(data)
            yield glob.escape(str(path))


def _explain(error: str, width: int, source: TableSource, first_row: int) -> InputError:
    line = re.search(r"CSV Error on Line: (\d+)", error)
    place = source.at(first_row + int(line[1]) - 1) if line else str(source)
    if "Expected Number of Columns" in error:
        return ragged(place, "too many cells", width)
    if "unterminated quote" in error or "Maximum line size" in error:
        return unclosed_quote(place)
    return InputError(f"{place} cannot be read as a table. Save it again as CSV.")
