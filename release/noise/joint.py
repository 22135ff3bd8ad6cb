"""Noise drawn inside the computation, from bits that no t parties know or can bias.

Each table is rounded, and the tail is cut off, each at a cost of at most 2^-precision in
total variation. A mechanism within η of an ε-private one is (ε, (1 + e^ε) η)-private, and the
precision is set so that this δ, over all draws, is at most 2^-40.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import islice

import numpy as np

from protocol.circuits.sampling import AliasTable, draw
from protocol.core import field
from protocol.core.engine import Engine
from protocol.core.field import Elements

DELTA = Fraction(1, 2**40)
# No law may have more sources of error than this: 9 tables of terms, the sign and the cut-off.
_ERRORS_PER_DRAW = 11
# Bounds the memory that a party needs, however many cells there are.
PRODUCTS_AT_ONCE = 250_000


@dataclass(frozen=True)
class JointLaw:
    """A draw is sign * (offset + the sum of one draw from each of `terms`)."""

    terms: Sequence[AliasTable]
    offset: int = 0
    sign: AliasTable | None = None

    def __post_init__(self) -> None:
        if len(self.tables) >= _ERRORS_PER_DRAW:
            raise ValueError("the δ that is charged does not cover so many tables")

    @property
    def tables(self) -> Sequence[AliasTable]:
        return [*self.terms, self.sign] if self.sign else self.terms


# A law, and how many draws from it.
Order = tuple[JointLaw, int]


def precision_for(epsilon: Fraction, draws: int) -> int:
    factor = math.ceil(math.log2(1 + math.exp(epsilon)) + 1e-9)
    return DELTA.denominator.bit_length() - 1 + factor + (_ERRORS_PER_DRAW * draws).bit_length()


async def joint_noise(engine: Engine, orders: Sequence[Order]) -> list[Elements]:
    """Return shares of the noise for each order."""
    noise = [field.zeros(count) for _, count in orders]
    for batch in _batches(orders):
        laws, sizes = [orders[i][0] for i, _ in batch], [it.stop - it.start for _, it in batch]
        wanted = [(it, size) for law, size in zip(laws, sizes, strict=True) for it in law.tables]
        drawn = iter(await draw(engine, wanted))
        signs, magnitudes = [], []
        for law, size in zip(laws, sizes, strict=True):
            ones = engine.constant(np.ones(size, dtype=np.uint64))
            offsets = field.mul(ones, field.element(law.offset))
            magnitudes.append(reduce(field.add, islice(drawn, len(law.terms)), offsets))
            signs.append(next(drawn) if law.sign else ones)
        products = await engine.multiply(np.concatenate(signs), np.concatenate(magnitudes))
        for (i, cells), own in zip(batch, np.split(products, np.cumsum(sizes)), strict=False):
            noise[i][cells] = own
    return noise


def rounded_table(values: Sequence[int], odds: Sequence[Decimal], precision: int) -> AliasTable:
    whole, total = len(values) << precision, sum(odds)
    weights = [int(whole * each / total) for each in odds]
    weights[odds.index(max(odds))] += whole - sum(weights)
    return AliasTable(tuple(values), tuple(weights), precision)


def _batches(orders: Sequence[Order]) -> Iterator[list[tuple[int, slice]]]:
    batch: list[tuple[int, slice]] = []
    room = PRODUCTS_AT_ONCE
    for i, (law, count) in enumerate(orders):
        cost, done = sum(table.products for table in law.tables), 0
        while done < count:
            taken = min(count - done, max(room // cost, 1))
            batch.append((i, slice(done, done + taken)))
            done, room = done + taken, room - taken * cost
            if room < cost:
                yield batch
                batch, room = [], PRODUCTS_AT_ONCE
    if batch:
        yield batch
