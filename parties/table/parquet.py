"""Open a Parquet file."""

import glob
import re
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from parties.table.arrow_types import TimeType, time_types
from parties.table.layout import check_width
from parties.table.scan import Database, Readers, RowBlock, Scanned, Table, scan
from parties.table.source import TableSource
from parties.table.typed import layout_under, typed_block
from protocol.core.errors import InputError

BLOCK_CELLS = 2**22
_FILE = "read_parquet($path, hive_partitioning = false)"


def open_parquet(database: Database, path: Path, source: TableSource) -> Table:
    file = {"path": glob.escape(str(path.absolute()))}
    with _explained(source):
        # DuckDB renames a column whose name repeats, so the names come from the file's schema.
        schema = database.execute("SELECT name, num_children FROM parquet_schema($path)", file)
        header = _top_level(schema.fetchall())
        check_width(len(header), source)
        described = database.execute(f"FROM {_FILE} LIMIT 0", file).description
        kinds = [str(column[1]) for column in described]
        query = "SELECT value FROM parquet_kv_metadata($path) WHERE key = 'ARROW:schema'"
        stored = database.execute(query, file).fetchall()
        times = time_types(stored[0][0]) if stored else {}

    step = BLOCK_CELLS // max(len(kinds), 16)

    def block(start: int, used: Container[int] = ()) -> RowBlock:
        names = ", ".join(f"v{position}" for position in range(len(kinds)))
        return typed_block(
            [
                _text(f"v{at}", kind, times.get(header[at]), at in used)
                for at, kind in enumerate(kinds)
            ],
            f"{_FILE} AS file({names}) WHERE file_row_number BETWEEN {start} AND {start + step - 1}",
            parameters=file,
            stored={
                at: "true"
                for at, kind in enumerate(kinds)
                if _is_number(kind) and header[at] not in times
            },
        )

    with _explained(source):
        layout = layout_under(header, database, block(0), source)

    def blocks(readers: Readers) -> Iterator[Scanned]:
        start, count = 0, step
        used = {position for position, _ in readers}
        while count == step:
            with _explained(source):
                scanned = scan(database, block(start, used), layout, readers, start + 1)
            yield scanned
            start, count = start + scanned.count, scanned.count

    return Table(source, layout, blocks)


def _top_level(schema: Sequence[tuple[str, int | None]]) -> list[str]:
    """The schema is a tree, listed depth first from its root."""
    names, nested = [], 0
    for name, children in schema[1:]:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
    return names


def _is_number(kind: str) -> bool:
    return not kind.endswith("]") and (
        kind.endswith("INT")
        or kind.startswith(("INTEGER", "UINTEGER", "FLOAT", "DOUBLE", "DECIMAL"))
    )


def _text(value: str, kind: str, time: TimeType | None, used: bool) -> str:
    """Write a value as `text_of` does. DuckDB writes a float as its shortest decimal."""
    if kind == "VARCHAR":
        return value
    if kind in ("FLOAT", "DOUBLE"):
        value = f"(CASE WHEN NOT isnan({value}) THEN {value} END)"
    text = f"{value}::VARCHAR"
    if kind == "BLOB":  # some writers do not mark their text as such
        text = f"coalesce(try(decode({value})), {text})"
    elif kind == "BIGINT" and time:
        text = f"to_microseconds(({value}::HUGEINT * 1_000_000 // {time.ticks})::BIGINT)::VARCHAR"
    elif kind.startswith("TIMESTAMP"):
        if kind.endswith("ZONE"):
            value = _local(value, time.zone if time else "")
        text = f"regexp_replace({value}::VARCHAR, ' 00:00:00$', '')"
    elif _is_number(kind):  # if it is not used, all that matters is that there is some number
        return text if used else f"CASE WHEN {value} IS NOT NULL THEN '0' END"
    return f"CASE WHEN {value} IS NOT NULL THEN coalesce(try({text}), '#VALUE!') END"


def _local(instant: str, zone: str) -> str:
    """Give the time in the zone that the file names, never in this machine's."""
    if re.fullmatch(r"[-+]\d\d:\d\d", zone):
        return f"(timezone('UTC', {instant}) + INTERVAL '{zone.lstrip('+')}:00')"
    name = zone if re.fullmatch(r"[\w/+-]+", zone, re.ASCII) else "UTC"
    return f"timezone('{name}', {instant})"


@contextmanager
def _explained(source: TableSource) -> Iterator[None]:
    import duckdb

    try:
        yield
    except (duckdb.Error, ValueError, IndexError):
        raise InputError(
            f"{source} cannot be read as Parquet: it is damaged, cut short or encrypted, or holds "
            "a time past the year 290,000. Export it again, with only the columns of the study."
        ) from None
