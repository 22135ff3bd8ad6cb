"""Squares and cross-products of a row's values, on a grid coarse enough for their totals to fit."""

from fractions import Fraction

import numpy as np

from protocol.core.field import HALF, Integers
from release.statistics.columns import Category, Factor, Rows
from release.statistics.statistic import Component

# Noise needs room too: with only a few rows, it is far larger than their total.
_FEWEST_ROWS_ASSUMED = 10**5


def product_component(
    a: Factor, b: Factor, most_rows: int, weight: Fraction = Fraction(1)
) -> Component:
    """`most_rows` is the most that all parties together may hold."""
    largest, grid = a.radius * b.radius, 1
    while largest > grid * max(HALF // (4 * max(most_rows, _FEWEST_ROWS_ASSUMED)), 1):
        grid *= 10
    high, decimals = -(-largest // grid), a.decimals + b.decimals
    dummies = [isinstance(factor.column, Category) for factor in (a, b)]
    if a == b and not any(dummies):
        name = f"sum of squares of {a.name}"
        return Component(
            name, 0, high, decimals, high // 2, factors=(a, b), weight=weight, grid=grid
        )
    name = f"count of {a.name}" if a == b else f"sum of {a.name} × {b.name}"
    family = repr((a.column.name, b.column.name)) if any(dummies) else None
    low = 0 if all(dummies) else -high
    return Component(
        name, low, high, decimals, factors=(a, b), weight=weight, family=family, grid=grid
    )


def product_terms(a: Factor, b: Factor, grid: int, rows: Rows) -> Integers:
    # Python's integers are slow, and needed only where a product could pass 64 bits.
    kind = object if a.radius * b.radius >= 2**62 else np.int64
    products = a.of(rows).astype(kind) * b.of(rows).astype(kind)
    # A missing cell's value means nothing, and its product might not fit.
    products[~(rows.present[a.column.name] & rows.present[b.column.name])] = 0
    return np.asarray((products + grid // 2) // grid, dtype=np.int64)
