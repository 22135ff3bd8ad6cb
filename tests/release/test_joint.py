"""Joint noise: its tables against the exact law, and its draws against the tables."""

from decimal import localcontext
from fractions import Fraction

import numpy as np
import pytest

import blindsum
from alias_tables import exactly, law_of
from fit import fits, fits_laplace
from markers import slow
from protocol.circuits import blocks
from protocol.circuits.alias import AliasTable
from protocol.circuits.sampling import draw
from protocol.core import field
from protocol.core.binary import digits_of
from protocol.core.randomness import Randomness
from release.modes.joint import joint_precision
from release.noise.joint import DELTA, joint_noise
from release.noise.laplace import LAPLACE, geometric_law
from release.queries.query import Query
from release.statistics.columns import Category, Number
from release.statistics.mean import Mean
from release.statistics.quantile import Quantile
from release.statistics.totals import Sum
from releases import Clear, ClearGates, plan_of


def distance(law, weights):
    total = sum(weights.values())
    gaps = (exactly(law[v]) - w / total for v, w in weights.items())
    return sum(map(abs, gaps)) / 2


def distance_from_exact(scale, precision, signed):
    """Bound the total variation of one draw: that of each table, and the tail that is cut off."""
    law, rate = (LAPLACE.law if signed else geometric_law)(scale, precision), exactly(1 / scale)
    assert (law.offset, law.sign is not None) == (int(signed), signed)
    total, q, step = 0, (-rate).exp(), 1
    if signed:
        total += distance(law_of(law.sign), {0: 1 - q, 1: q, -1: q})
    for table in law.terms:
        # The tables must hold each binary digit once.
        assert table.values == tuple(range(0, step * len(table.values), step))
        total += distance(law_of(table), {v: (-rate * v).exp() for v in table.values})
        step *= len(table.values)
    return total + (-rate * step).exp()


def delta_of(plan, precision):
    orders = [
        (block.scale, block.size * (3 if it.picks else 1), not it.picks)
        for it in plan.layout
        for block in it.blocks
    ]
    worst = plan.epsilon * (2 if plan.neighbours.exposed else 1)
    with localcontext(prec=150):
        spread = sum(
            count * distance_from_exact(scale, precision, signed) for scale, count, signed in orders
        )
        return (1 + exactly(worst).exp()) * spread


PAY, MANY = Number("pay", 0, 2_000_000), Category("g", tuple(map(str, range(1000))))
PLANS = {
    "one cell": plan_of("joint", Query("q", Sum(Number("x", 0, 1)))),
    "many means": plan_of("joint", Query("q", Mean(PAY), (MANY,))),
    "tiny ε": plan_of("joint", Query("q", Sum(PAY)), epsilon=Fraction(1, 10**9)),
    "largest ε": plan_of("joint", Query("q", Mean(PAY)), epsilon=100),
    "a lone person": plan_of("joint", Query("q", Mean(PAY)), epsilon=20, people=(0,)),
    "quantiles": plan_of("joint", Query("q", Quantile(PAY, Fraction(1, 2), (0, 5, 9)), (MANY,))),
}


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_the_tables_are_within_the_stated_delta_and_coarser_ones_are_not(plan):
    precision = joint_precision(plan)
    assert delta_of(plan, precision) <= DELTA < delta_of(plan, precision - 12)


@pytest.fixture(params=["on bits", "in the field"])
def _each_way(request, monkeypatch):
    if request.param == "in the field":
        monkeypatch.setattr(Clear, "gates", lambda _: None)


each_way = pytest.mark.usefixtures("_each_way")


async def test_over_all_fair_bits_the_circuit_gives_each_value_just_its_weight():
    table = AliasTable((5, -1, 7, 0, 64, -300, 2, 1), (1, 16, 40, 7, 0, 150, 41, 1), 5)
    fair = table.index_bits + table.precision

    class Exhaustive(ClearGates):
        async def random(self, size):
            return digits_of(np.arange(2**fair, dtype=np.uint64), range(fair)).reshape(1, size)

    engine = Clear(None)
    engine.gates = lambda: Exhaustive(None)
    [drawn] = await draw(engine, [(table, 2**fair)])
    assert tuple(np.sum(field.decode(drawn) == it) for it in table.values) == table.weights


@each_way
async def test_draws_follow_their_table():
    table = AliasTable((5, -1, 7, 0), (1, 16, 40, 7), 4)
    assert law_of(table) == {
        v: Fraction(w, 64) for v, w in zip(table.values, table.weights, strict=True)
    }
    [drawn] = await draw(Clear(Randomness.repeatable(0)), [(table, 30_000)])
    counts = [np.sum(field.decode(drawn) == value) for value in table.values]
    assert sum(counts) == 30_000
    assert fits(counts, table.weights) > 1e-3
    assert fits(counts, (2, 15, 40, 7)) < 1e-12


async def noise(*orders):
    drawn = await joint_noise(Clear(Randomness.repeatable(*(n for _, n in orders))), orders)
    return [field.decode(it) for it in drawn]


@each_way
@pytest.mark.parametrize("scale", [Fraction(1, 2), Fraction(10, 3), Fraction(10**5)], ids=str)
async def test_noise_fits_laplace_and_no_scale_20_percent_off(scale):
    [drawn] = await noise((LAPLACE.law(scale, 45), 4000))
    assert fits_laplace(drawn, scale) > 1e-3
    assert max(fits_laplace(drawn, scale * off) for off in (0.8, 1.2)) < 1e-6


@pytest.mark.parametrize(("scheme", "n"), [("shamir", 3), *slow(("shamir", 6), ("robust", 4))])
def test_noise_on_real_shares_fits_laplace_and_no_scale_7_percent_off(scheme, n):
    async def program(mpc, mine):
        return await mpc.release(np.zeros(30_000, int), sensitivity=20, epsilon=1)

    inputs = {f"p{i}": None for i in range(n)}
    drawn = blindsum.simulate(program, inputs, protocol=scheme, broker="memory", seed=n).outputs[
        "p0"
    ]
    assert fits_laplace(drawn, 20) > 1e-3
    assert max(fits_laplace(drawn, 20 * off) for off in (0.93, 1.07)) < 1e-4


@each_way
async def test_orders_keep_their_own_law_across_batches(monkeypatch):
    monkeypatch.setattr(blocks, "PRODUCTS_AT_ONCE", 130_000)
    monkeypatch.setattr(ClearGates, "room", lambda *_: 333)
    both_ways, upward = LAPLACE.law(Fraction(2), 45), geometric_law(Fraction(9), 45)
    signed, none, upper = await noise((both_ways, 1001), (upward, 0), (upward, 999))
    assert fits_laplace(signed, 2) > 1e-3
    assert none.size == 0
    assert fits(np.bincount(upper, minlength=200), np.exp(-np.arange(200) / 9)) > 1e-3
