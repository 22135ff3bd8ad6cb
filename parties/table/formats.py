"""Open a table by what it holds, whatever its name says."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from parties.table.delimited import open_delimited
from parties.table.frames import open_frame
from parties.table.parquet import open_parquet
from parties.table.scan import Table, reading_cursor
from parties.table.source import Frame, TableSource
from parties.table.text import MAX_TABLE_BYTES, as_text, open_bytes
from parties.table.workbook import RESAVE, open_workbook
from protocol.core.errors import InputError


@contextmanager
def open_table(source: TableSource, names: Sequence[str]) -> Iterator[Table]:
    """`names` are the headers that the caller needs. They help to find the header and the sheet."""
    with _interruptible(), reading_cursor() as database:
        if isinstance(source.table, Frame):
            _refuse_sheet(source)
            yield open_frame(database, source.table.content, source)
            return
        with open_bytes(source.table, MAX_TABLE_BYTES) as file:
            start = file.read(5)
            if start.startswith(b"PK\x03\x04"):
                yield open_workbook(database, file, source, names)
                return
            if start.startswith(b"\xd0\xcf\x11\xe0"):
                raise InputError(f"{source.table} is an old .xls file, or has a password. {RESAVE}")
            _refuse_sheet(source)
            # A header may well start with PAR1, but no control character follows it.
            if start.startswith(b"PAR1") and start[4:] < b" " and start[4:] not in b"\t\r\n":
                yield open_parquet(database, source.table, source)
                return
            with as_text(source.table, file, "surrogateescape") as text:  # to name a bad byte's row
                yield open_delimited(database, text, source, names)


@contextmanager
def _interruptible() -> Iterator[None]:
    """DuckDB turns Ctrl-C into a RuntimeError, which a reader may then take for a damaged file."""
    try:
        yield
    except Exception as error:
        for it in (error, error.__context__):
            if isinstance(it, RuntimeError) and it.args == ("Query interrupted",):
                raise KeyboardInterrupt from None
        raise


def _refuse_sheet(source: TableSource) -> None:
    if source.reading.sheet is not None:
        raise InputError(f"{source.table} is not a workbook, and has no sheets. Remove `sheet`.")
