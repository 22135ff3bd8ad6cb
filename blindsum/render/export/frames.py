"""A result as the columns of a data frame."""

from decimal import Decimal

from blindsum.render.export.spreadsheet import result_table
from blindsum.results.figures import plain
from blindsum.results.records import Outcome


def frame_columns(result: Outcome) -> dict[str, list[object]]:
    """Return the columns of --csv, each of one type, or a program's output at each party."""
    if result.outputs is not None:
        return {"party": list(result.outputs), "output": plain(list(result.outputs.values()))}
    header, *rows = result_table(result)
    columns = {str(name): [row[at] for row in rows] for at, name in enumerate(header)}
    # A mode's answer is a category, and would turn every number in its column into text.
    categories: list[object] = [it if isinstance(it, str) else None for it in columns["value"]]
    for name in list(columns)[header.index("value") :]:
        if not name.endswith(("too_small", "note")):
            columns[name] = list(map(_number, columns[name]))
    if any(categories):
        columns = {f"group {it}" if it == "category" else it: its for it, its in columns.items()}
        columns["category"] = categories
    return columns


def _number(cell: object) -> float:
    return float(cell) if isinstance(cell, int | float | Decimal) else float("nan")
