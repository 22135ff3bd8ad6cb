"""The public description of a study's columns, and rows in the integer form it gives them."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from protocol.core.errors import InputError
from protocol.core.field import Integers

MAX_DECIMALS = 9
# Bounds, in steps of 10^-decimals, stay below this in size.
MAX_STEPS = 10**18
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


@dataclass(frozen=True)
class Formula:
    """How each owner works a column out from others of the same row, before they are clamped."""

    text: str
    # Hashing or printing these in turn would take time exponential in a chain's length.
    inputs: tuple["Column", ...] = field(compare=False, repr=False)


@dataclass(frozen=True)
class Number:
    """A numeric column. Bounds, bin edges and values all count steps of 10^-decimals."""

    name: str
    low: int
    high: int
    decimals: int = 0
    bins: tuple[int, ...] = ()
    unit: str | None = None
    formula: Formula | None = None

    @property
    def centre(self) -> int:
        return (self.low + self.high) // 2

    @property
    def radius(self) -> int:
        """How far a value can lie from the centre."""
        return self.high - self.centre

    def amount(self, steps: int) -> Decimal:
        """Return what a whole number of steps stands for, exactly."""
        return Decimal(f"{steps}E-{self.decimals}")

    @property
    def labels(self) -> tuple[str, ...]:
        """Name the bins. Each holds its lower edge, and the last also its upper one."""
        edges = [f"{self.amount(edge).normalize():f}" for edge in self.bins]
        return tuple(
            f"[{low}, {high}{']' if high == edges[-1] else ')'}" for low, high in pairwise(edges)
        )

    def group_of(self, values: Integers) -> Integers:
        return np.searchsorted(self.bins[1:-1], values, side="right").astype(np.int64)


@dataclass(frozen=True)
class Category:
    """A column of declared labels. A value is the position of its label."""

    name: str
    labels: tuple[str, ...]
    # The position of the label that stands for any other text.
    otherwise: int | None = None
    formula: Formula | None = None

    low = 0

    @property
    def high(self) -> int:
        return len(self.labels) - 1

    def group_of(self, values: Integers) -> Integers:
        return values


Column = Number | Category


@dataclass(frozen=True)
class Rows:
    """A batch of rows, by column name. Where `present` is false the value means nothing."""

    count: int
    values: Mapping[str, Integers]
    present: Mapping[str, NDArray[np.bool_]]


@dataclass(frozen=True)
class Factor:
    """A number less its centre, or whether a category has the label at position `label`."""

    column: Number | Category
    label: int = 0

    @property
    def name(self) -> str:
        it = self.column
        return it.name if isinstance(it, Number) else f"{it.name}={it.labels[self.label]}"

    @property
    def radius(self) -> int:
        return self.column.radius if isinstance(self.column, Number) else 1

    @property
    def centre(self) -> int:
        return self.column.centre if isinstance(self.column, Number) else 0

    @property
    def decimals(self) -> int:
        return self.column.decimals if isinstance(self.column, Number) else 0

    def of(self, rows: Rows) -> Integers:
        values = rows.values[self.column.name]
        if isinstance(self.column, Number):
            return np.asarray(values - self.centre)
        return np.asarray(values == self.label, dtype=np.int64)


def with_inputs(columns: Iterable[Column]) -> tuple[Column, ...]:
    """Return these and all that they are worked out from, each after its own inputs."""
    found: dict[str, Column] = {}

    def add(column: Column) -> None:
        if column.name not in found:
            for it in column.formula.inputs if column.formula else ():
                add(it)
            found[column.name] = column

    for column in columns:
        add(column)
    return tuple(found.values())


def fold(text: str) -> str:
    """Return the form in which headers and categories are compared."""
    text = unicodedata.normalize("NFKC", text.translate(_INVISIBLE))
    return " ".join(unicodedata.normalize("NFKC", text.casefold()).split())


def refuse_repeats(place: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if fold(name) in seen:
            raise InputError(f'{place}: "{name}" appears twice. Give each its own name.')
        seen.add(fold(name))


def in_steps(place: str, amount: Decimal, decimals: int) -> int:
    steps: Fraction = Fraction(amount) * 10**decimals
    if steps.denominator != 1:
        raise InputError(f"{place}: {amount} has more than {decimals} decimals. Raise `decimals`.")
    if abs(steps) >= MAX_STEPS:
        raise InputError(
            f"{place}: {amount} is too large, and totals could wrap round. "
            "Use narrower bounds or fewer decimals."
        )
    return steps.numerator
