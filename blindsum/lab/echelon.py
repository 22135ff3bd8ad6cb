"""Gaussian elimination modulo p, on sparse rows of Python integers."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from protocol.core.field import P

K = TypeVar("K")

# The coefficient in each column. Zeros are left out, and lower columns are eliminated first.
Form = dict[int, int]


class Echelon:
    """A basis for the span of some rows, in which each row starts in a column of its own."""

    def __init__(self, rows: Iterable[Mapping[int, int]] = ()) -> None:
        self.rows: dict[int, Form] = {}
        for row in rows:
            self.add(row)

    def add(self, row: Mapping[int, int]) -> None:
        rest = dict(row)
        while rest and (lead := min(rest)) in self.rows:
            subtract(rest, rest[lead], self.rows[lead])
        if rest:
            inverse = pow(rest[lead], -1, P)
            self.rows[lead] = {column: value * inverse % P for column, value in rest.items()}

    def remainder(self, row: Mapping[int, int], keep: int | None = None) -> Form:
        """Clear every column in which a basis row starts, but for `keep`."""
        rest = dict(row)
        while leads := [column for column in rest if column in self.rows and column != keep]:
            subtract(rest, rest[min(leads)], self.rows[min(leads)])
        return rest


def subtract(row: dict[K, int], times: int, other: Mapping[K, int]) -> None:
    for column, value in other.items():
        if left := (row.get(column, 0) - times * value) % P:
            row[column] = left
        else:
            del row[column]
