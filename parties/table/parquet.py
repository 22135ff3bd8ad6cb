"""Open a Parquet file."""

import glob
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from parties.table.layout import check_width
from parties.table.scan import Database, Readers, RowBlock, Scanned, Table, scan
from parties.table.source import TableSource
from parties.table.typed import layout_under, typed_block
from protocol.core.errors import InputError

BLOCK_CELLS = 2**22
_FILE = "read_parquet($path, hive_partitioning = false, binary_as_string = true)"


def open_parquet(database: Database, path: Path, source: TableSource) -> Table:
    file = {"path": glob.escape(str(path.absolute()))}
    with _explained(source):
        # DuckDB renames a column whose name repeats, so the names come from the file's schema.
        schema = database.execute("SELECT name, num_children FROM parquet_schema($path)", file)
        header = _top_level(schema.fetchall())
        check_width(len(header), source)
        described = database.execute(f"FROM {_FILE} LIMIT 0", file).description
        kinds = [str(column[1]) for column in described]

    step = BLOCK_CELLS // max(len(kinds), 16)

    def block(start: int, used: Container[int] = ()) -> RowBlock:
        names = ", ".join(f"v{position}" for position in range(len(kinds)))
        return typed_block(
            [_text(f"v{at}", kind, at in used) for at, kind in enumerate(kinds)],
            f"{_FILE} AS file({names}) WHERE file_row_number BETWEEN {start} AND {start + step - 1}",
            parameters=file,
            stored={position: "true" for position, kind in enumerate(kinds) if _is_number(kind)},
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


def _text(value: str, kind: str, used: bool) -> str:
    """DuckDB writes a decimal exactly, and a float as its shortest decimal."""
    if _is_number(kind) and not used:  # all that matters is that the cell holds some number
        return f"CASE WHEN {value} IS NOT NULL THEN '0' END"
    if kind.startswith("TIMESTAMP"):
        return f"regexp_replace({value}::VARCHAR, ' 00:00:00$', '')"
    return f"{value}::VARCHAR"


@contextmanager
def _explained(source: TableSource) -> Iterator[None]:
    import duckdb

    try:
        yield
    except (duckdb.Error, UnicodeError):
        raise InputError(
            f"{source} cannot be read as Parquet: it is damaged, cut short or encrypted. "
            "Export it again."
        ) from None
