"""The circuits on bits, with the addends that leave them least room."""

import numpy as np
import pytest

from markers import slow
from protocol.circuits import blocks, comparison
from protocol.circuits.bounds import ANYTHING
from protocol.circuits.comparison import FULL_WIDTH, is_negative, is_zero, less_than
from protocol.core import field
from protocol.core.field import HALF
from protocol.core.randomness import Randomness
from releases import Awkward, Clear, ClearGates

TRIES = 150


def engine_with(gates, addends):
    engine = Clear(Randomness.repeatable(addends))
    engine.gates = lambda: gates(engine.rng, addends)
    return engine


def edges(width):
    most = 2**width - 1
    return np.repeat(np.clip([0, 1, -1, most, -most, most - 1, 1 - most], -most, most), TRIES)


@pytest.mark.parametrize("gates", [ClearGates, Awkward])
@pytest.mark.parametrize("addends", [1, 2, 3, 4, *slow(5, 8, 9, 22)])
async def test_signs_and_zeros_are_right_at_the_edges_of_every_width(gates, addends):
    engine = engine_with(gates, addends)
    for width in range(FULL_WIDTH + 1):
        x = edges(width)
        assert (await is_negative(engine, field.encode(x), width) == (x < 0)).all(), width
        assert (await is_zero(engine, field.encode(x), width) == (x == 0)).all(), width


async def test_those_edges_show_a_circuit_that_takes_too_few_digits():
    class Short(Awkward):
        def masks(self, size):
            return Awkward(self.rng, 8).masks(size)

    x = edges(20)
    assert (await is_negative(engine_with(Short, 2), field.encode(x), 20) != (x < 0)).any()


async def test_any_two_values_compare_though_their_difference_wraps():
    values = [0, 1, -1, HALF, -HALF, HALF - 1, 1 - HALF, HALF // 2 + 1, -(HALF // 2) - 1]
    x, y = (np.repeat(it.ravel(), 5) for it in np.meshgrid(values, values))
    less = await less_than(
        engine_with(Awkward, 3), field.encode(x), field.encode(y), ANYTHING - ANYTHING
    )
    assert (less == (x < y)).all()


async def test_blocks_on_bits_and_in_the_field_join_up_around_failed_attempts(monkeypatch):
    class Fails(ClearGates):
        async def to_field(self, bits, count):
            return None

    monkeypatch.setattr(ClearGates, "room", lambda *_: 13)
    monkeypatch.setattr(blocks, "PRODUCTS_AT_ONCE", 1000)
    engine, x = Clear(Randomness.repeatable(0)), np.arange(-29, 30) * (-1) ** np.arange(59)
    ways = iter([ClearGates, Fails, None, None, Fails, *[ClearGates] * 3])
    engine.gates = lambda: (way := next(ways)) and way(engine.rng)
    assert (await comparison.is_negative(engine, field.encode(x)) == (x < 0)).all()
    assert not list(ways)
