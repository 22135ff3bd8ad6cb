"""Cuts a user's table into rows that share nothing, so that a function can be given one alone."""

from collections.abc import Iterable, Mapping, Set
from copy import deepcopy
from typing import Any

import numpy as np

from protocol.core.errors import InputError

_KINDS = "a data frame, a dict of columns, an array or a list of rows"
_FIXED = {bool, int, float, str, type(None)}


def separate_rows(table: Any, name: str) -> list[Any]:
    if (names := column_names(table)) is not None:
        if len(set(names)) < len(names):
            raise InputError(f"`{name}` has two columns of one name. Rename one.")
        columns = [_cells(table[it], name) for it in names]
        if len(set(map(len, columns))) > 1:
            raise InputError(f"The columns of `{name}` differ in length. Give each a cell a row.")
        rows = [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]
    elif isinstance(table, list) or (isinstance(table, np.ndarray) and table.ndim):
        rows = [own_copy(it) for it in table]
    else:
        hint = " For (X, y), give list(zip(X, y))." if isinstance(table, tuple) else ""
        raise InputError(f"`{name}` is a {type(table).__name__}. Give {_KINDS}.{hint}")
    if not rows:
        raise InputError(f"`{name}` has no rows. Give {_KINDS}.")
    return rows


def own_copy(row: Any) -> Any:
    """A function may change what it is given. This is `deepcopy`, but quick for a table's row."""
    if type(row) is dict:
        return {key: it if type(it) in _FIXED else deepcopy(it) for key, it in row.items()}
    return deepcopy(row)


def column_names(table: Any) -> list[Any] | None:
    if isinstance(table, Mapping):
        return list(table)
    return list(table.columns) if hasattr(table, "columns") else None


def _cells(column: Any, name: str) -> list[Any]:
    if isinstance(column, str) or not isinstance(column, Iterable):
        raise InputError(f"A column of `{name}` is a single value. Give each a cell a row.")
    if isinstance(column, Mapping | Set) or hasattr(column, "columns"):
        raise InputError(
            f"A column of `{name}` is a {type(column).__name__}, whose items are no cells. Give a "
            'list for each column, as to_dict("list") does, or the data frame itself.'
        )
    return [_cell(it) for it in column]


def _cell(value: Any) -> Any:
    """One empty cell turns a whole column of integers to floats, which no other row may show."""
    plain = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return int(plain) if isinstance(plain, float) and plain.is_integer() else deepcopy(plain)
