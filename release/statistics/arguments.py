"""What a [[query]] gives its statistic."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from protocol.core.errors import InputError
from release.statistics.columns import Column, Number


@dataclass(frozen=True)
class Arguments:
    # The query's place in its scenario, and the name of its statistic.
    place: str
    statistic: str
    # Its keys, with columns in place of their names.
    given: Mapping[str, Any]
    by: tuple[Column, ...]
    # The most rows that all parties together may hold.
    most_rows: int
    # Turns a condition on the study's columns into a column of 0 and 1.
    condition: Callable[[str], Number]
    # Whether every row is promised to have every value.
    complete: bool = False

    def error(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.place}, {key}: {problem}")

    def number(self, key: str) -> Number:
        if not isinstance(column := self.given[key], Number):
            raise self.error(
                key,
                f'"{column.name}" holds categories, which have no {self.statistic}. Name a column '
                "with bounds.",
            )
        return column

    def labelled(self, key: str, column: Column) -> Column:
        if len(column.labels) < 2:
            remedy = f"Give columns.{column.name} two or more bins or categories."
            raise self.error(key, f"this needs several labels. {remedy}")
        return column
