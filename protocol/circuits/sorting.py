"""Sorts and shuffles the columns of a shared table.

After a shuffle, keys that all differ are in a uniform order whatever they are. So quicksort may then
open its comparisons (Hamada, Kikuchi, Ikarashi, Chida and Takahashi). Each key ends in its column's
first position, which makes them differ, and the sort stable. Where the engine cannot shuffle, a
sorting network takes more comparisons, and opens none.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from protocol.circuits.blocks import random_bits
from protocol.circuits.bounds import BIT, Bounds
from protocol.circuits.comparison import comparisons_in_a_step, less_than
from protocol.circuits.field_bits import from_bits
from protocol.core import field
from protocol.core.engine import Engine
from protocol.core.field import HALF, Elements, Integers
from protocol.core.randomness import Randomness

_TAG_BITS = 60
_MOST_PIVOTS = 64


async def sort(
    engine: Engine, keys: Sequence[tuple[Elements, Bounds]], table: Elements
) -> Elements:
    """Put the columns in order of their `keys`, of which the first counts most."""
    size = table.shape[1]
    if size < 2:
        return table
    positions = engine.constant(np.arange(size, dtype=np.uint64))
    packed, bounds = _packed([*keys, (positions, Bounds(0, size - 1))])
    table = np.vstack([packed, table])
    if (mixed := await engine.shuffle(table)) is None:
        return (await _by_network(engine, table, bounds))[len(bounds) :]
    return mixed[len(bounds) :, await _quicksort(engine, mixed[: len(bounds)], bounds)]


async def shuffle(engine: Engine, table: Elements) -> Elements:
    if (mixed := await engine.shuffle(table)) is not None:
        return mixed
    tags = from_bits((await random_bits(engine, _TAG_BITS * table.shape[1])).reshape(_TAG_BITS, -1))
    return (await _by_network(engine, np.vstack([tags, table]), [Bounds(0, HALF)]))[1:]


async def permuted_by_each(engine: Engine, table: Elements) -> Elements:
    """Shuffle additive shares with no comparison: each party in turn sets a network's switches.

    It sets them as would sort a random order of its own. Its switches are its shares of them, and the
    others' shares are 0.
    """
    table, size = table.copy(), table.shape[1]
    order = Randomness(engine.rng.seed()).permutation(size)
    for party in engine.members:
        for lower, upper in _merge_exchange(size):
            crossed = (order[lower] > order[upper]) & (party == engine.me)
            order[lower[crossed]], order[upper[crossed]] = (
                order[upper[crossed]],
                order[lower[crossed]],
            )
            await _swap(engine, table, lower, upper, crossed.astype(np.uint64))
    return table


async def scatter(engine: Engine, places: Elements, table: Elements) -> Elements:
    """Move each column to its secret place. No two have the same, so shuffled, they may be opened."""
    mixed = await shuffle(engine, np.vstack([places, table]))
    return mixed[1:, np.argsort(await engine.reveal("order", mixed[0]))]


def expected_work(engine: Engine, size: int, *, shuffles: bool) -> tuple[int, int]:
    """Return about how many steps a sort takes, and how many comparisons."""
    if not shuffles:
        layers = math.comb(size.bit_length() + 1, 2)
        return layers, layers * size // 2
    pivots = _pivots(engine, size)
    # A step shrinks the logarithm of a stretch's length by so much, on average.
    steps = math.log(size) / sum(1 / it for it in range(2, pivots + 2))
    return round(steps) + 1, round(max(steps - 1, 0.7) * size * min(pivots, size))


def _pivots(engine: Engine, unsorted: int) -> int:
    return min(max(comparisons_in_a_step(engine) // unsorted, 1), _MOST_PIVOTS)


def _packed(keys: Sequence[tuple[Elements, Bounds]]) -> tuple[Elements, list[Bounds]]:
    """Make one key of neighbours that fit the field together. Only its differences need to."""
    *earlier, last = keys
    packed = [last]
    for key, bounds in reversed(earlier):
        lower, of_lower = packed[0]
        span = of_lower.high - of_lower.low + 1
        both = Bounds(0, (bounds.high - bounds.low + 1) * span - 1)
        if both.fits:
            packed[0] = field.add(field.mul(key, field.element(span)), lower), both
        else:
            packed.insert(0, (key, bounds))
    return np.stack([key for key, _ in packed]), [bounds for _, bounds in packed]


async def _precedes(engine: Engine, x: Elements, y: Elements, bounds: Sequence[Bounds]) -> Elements:
    """Row i of x and of y is key i."""
    *higher, last = range(len(bounds))
    before = await less_than(engine, x[last], y[last], bounds[last].gaps)
    for at in reversed(higher):
        if (gaps := bounds[at].gaps - BIT).fits:
            # That tips only a tie.
            before = await less_than(engine, field.sub(x[at], before), y[at], gaps)
            continue
        both = np.stack([x[at], y[at]])
        less, more = await less_than(engine, both, both[::-1], bounds[at].gaps)
        tied = field.sub(engine.constant(field.element(1)), field.add(less, more))
        before = field.add(less, await engine.multiply(tied, before))
    return before


async def _quicksort(engine: Engine, keys: Elements, bounds: Sequence[Bounds]) -> Integers:
    """Return the order. All unsorted stretches are split at once, each by its first few keys."""
    size = keys.shape[1]
    order, places = np.arange(size), np.arange(size)
    # For each place, the first place of its stretch.
    starts = np.zeros(size, np.int64)
    while unsorted := int(np.count_nonzero(starts != places)):
        pivots = _pivots(engine, unsorted)
        is_pivot, counts = places - starts < pivots, np.minimum(places - starts, pivots)
        own = np.repeat(places, counts)
        pivot = starts[own] + np.arange(own.size) - (np.cumsum(counts) - counts)[own]
        shares = await _precedes(engine, keys[:, order[pivot]], keys[:, order[own]], bounds)
        after = await engine.reveal("order", shares) == 1

        pivots_below = np.bincount(
            np.concatenate([own[after], pivot[~after & is_pivot[own]]]), None, size
        )
        parts = starts * 2 * (pivots + 1) + 2 * pivots_below + is_pivot
        moves = np.argsort(parts, kind="stable")
        # A pivot stands alone, so that this ends even if a liar has made the answers absurd.
        begins = (np.diff(parts[moves], prepend=-1) != 0) | is_pivot[moves]
        order, starts = order[moves], np.maximum.accumulate(places * begins)
    return order


async def _by_network(engine: Engine, table: Elements, bounds: Sequence[Bounds]) -> Elements:
    table = table.copy()
    for lower, upper in _merge_exchange(table.shape[1]):
        swapped = await _precedes(engine, table[:, upper], table[:, lower], bounds)
        await _swap(engine, table, lower, upper, swapped)
    return table


async def _swap(
    engine: Engine, table: Elements, lower: Integers, upper: Integers, where: Elements
) -> None:
    left, right = table[:, lower], table[:, upper]
    change = await engine.multiply(np.broadcast_to(where, left.shape), field.sub(right, left))
    table[:, lower], table[:, upper] = field.add(left, change), field.sub(right, change)


def _merge_exchange(size: int) -> Iterator[tuple[Integers, Integers]]:
    """Yield the layers of Batcher's network, for any size (Knuth, Algorithm 5.2.2M)."""
    powers = [1 << it for it in reversed(range(max(size - 1, 0).bit_length()))]
    for p in powers:
        for distance, half in [(p, 0), *((q - p, p) for q in powers if q > p)]:
            lower = np.flatnonzero(np.arange(size - distance) & p == half)
            if lower.size:
                yield lower, lower + distance
