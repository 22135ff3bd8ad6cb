"""A result as the columns of a data frame."""

from decimal import Decimal
from typing import Any

import numpy as np

from blindsum.output.spreadsheet import result_table
from blindsum.result import Outcome


def frame_columns(result: Outcome) -> dict[str, list[object]]:
    """Return the columns of --csv, each of one type, or a program's output at each party."""
    if result.outputs is not None:
        return {"party": list(result.outputs), "output": plain(list(result.outputs.values()))}
    header, *rows = result_table(result)
    columns = {str(name): [row[at] for row in rows] for at, name in enumerate(header)}
    # A mode's answer is a category, and would turn every number in its column into text.
    categories: list[object] = [it if isinstance(it, str) else None for it in columns["value"]]
    for name in list(columns)[header.index("value") :]:
        if name != "too_small":
            columns[name] = list(map(_number, columns[name]))
    if any(categories):
        columns = {f"group {it}" if it == "category" else it: its for it, its in columns.items()}
        columns["category"] = categories
    return columns


def plain(output: object) -> Any:
    """Put Python's numbers and lists in place of NumPy's."""
    if isinstance(output, np.ndarray | np.generic):
        return output.tolist()
    if isinstance(output, dict):
        return {key: plain(value) for key, value in output.items()}
    return list(map(plain, output)) if isinstance(output, list | tuple) else output


def _number(cell: object) -> float:
    return float(cell) if isinstance(cell, int | float | Decimal) else float("nan")
