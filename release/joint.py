"""Laplace noise drawn inside the computation, from bits that no t parties know or can bias.

The binary digits of a geometric number are independent (Dwork, Kenthapadi, McSherry, Mironov and
Naor), so a few digits at a time can be drawn from a small table. Laplace noise is then
S * (1 + G), where S is -1, 0 or 1.

Each table is rounded, and the highest digits are cut off, each at a cost of at most 2^-precision in
total variation. A mechanism within η of an ε-private one is (ε, (1 + e^ε) η)-private, and the
precision is set so that this δ, over all draws, is at most 2^-40.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import reduce
from itertools import pairwise

import numpy as np

from protocol import field
from protocol.field import Elements
from protocol.majority import HonestMajority
from protocol.sampling import Table, draw

DELTA = Fraction(1, 2**40)
# The precision grows with ε, and long before this the noise protects no one.
MAX_EPSILON = 100
_TABLE_DIGITS = 7
# No draw has more sources of error than this: 9 tables of digits, the sign and the cut-off.
_ERRORS_PER_DRAW = 11
# Bounds the memory that a party needs, however many cells there are.
_PRODUCTS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Order:
    scale: Fraction
    count: int
    # Laplace noise, or else its upper half: a geometric.
    signed: bool = True


def precision_for(epsilon: Fraction, draws: int) -> int:
    factor = math.ceil(math.log2(1 + math.exp(epsilon)) + 1e-9)
    return DELTA.denominator.bit_length() - 1 + factor + (_ERRORS_PER_DRAW * draws).bit_length()


def largest_draw(scale: Fraction, precision: int) -> int:
    return 1 << _digit_count(scale, precision) if scale else 0


async def joint_noise(
    engine: HonestMajority, orders: Sequence[Order], precision: int
) -> list[Elements]:
    """Return shares of the noise for each order."""
    tables = [tables_for(order, precision) if order.scale else [] for order in orders]
    noise = [field.zeros(order.count) for order in orders]
    for batch in _batches(orders, tables):
        sizes = [cells.stop - cells.start for _, cells in batch]
        wanted = [
            (table, size) for (i, _), size in zip(batch, sizes, strict=True) for table in tables[i]
        ]
        drawn = iter(await draw(engine, wanted))
        signs, magnitudes = [], []
        for (i, _), size in zip(batch, sizes, strict=True):
            parts = [next(drawn) for _ in tables[i]]
            ones = np.ones(size, dtype=np.uint64)
            signs.append(parts.pop() if orders[i].signed else ones)
            magnitudes.append(reduce(field.add, parts, ones * np.uint64(orders[i].signed)))
        products = await engine.multiply(np.concatenate(signs), np.concatenate(magnitudes))
        for (i, cells), own in zip(batch, np.split(products, np.cumsum(sizes)), strict=False):
            noise[i][cells] = own
    return noise


def tables_for(order: Order, precision: int) -> list[Table]:
    """Return the tables whose draws add up to G, and then, for Laplace noise, that of S."""
    digits = _digit_count(order.scale, precision)
    count = -(-digits // _TABLE_DIGITS)
    edges = [digits * k // count for k in range(count + 1)]
    with localcontext(prec=precision + 20):
        rate = Decimal(order.scale.denominator) / order.scale.numerator
        tables = []
        for low, high in pairwise(edges):
            values = [value << low for value in range(1 << (high - low))]
            tables.append(_table(values, [(-rate * value).exp() for value in values], precision))
        if order.signed:
            q = (-rate).exp()
            tables.append(_table([0, 1, -1, 0], [1 - q, q, q, Decimal(0)], precision))
    return tables


def _digit_count(scale: Fraction, precision: int) -> int:
    # P(G >= 2^digits) = exp(-2^digits / scale), and ln 2 < 0.7.
    return math.ceil(scale * precision * Fraction(7, 10)).bit_length()


def _table(values: Sequence[int], odds: Sequence[Decimal], precision: int) -> Table:
    whole, total = len(values) << precision, sum(odds)
    weights = [int(whole * each / total) for each in odds]
    weights[odds.index(max(odds))] += whole - sum(weights)
    return Table(tuple(values), tuple(weights), precision)


def _batches(
    orders: Sequence[Order], tables: Sequence[Sequence[Table]]
) -> Iterator[list[tuple[int, slice]]]:
    batch: list[tuple[int, slice]] = []
    room = _PRODUCTS_AT_ONCE
    for i, order in enumerate(orders):
        cost, done = sum(table.products for table in tables[i]), 0
        while cost and done < order.count:
            taken = min(order.count - done, max(room // cost, 1))
            batch.append((i, slice(done, done + taken)))
            done, room = done + taken, room - taken * cost
            if room < cost:
                yield batch
                batch, room = [], _PRODUCTS_AT_ONCE
    if batch:
        yield batch
