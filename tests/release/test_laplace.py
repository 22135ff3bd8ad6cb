from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fit import fits_laplace, laplace_edges, same_distribution
from protocol.core.randomness import Randomness
from release.noise.geometric import MAX_SCALE, bernoulli_exp, rounded_up
from release.noise.laplace import LAPLACE
from release.queries.query import Query
from release.statistics.columns import Number
from release.statistics.mean import Mean
from releases import NOISY_MODES, plan_of, released, rows_of

SCALES = [Fraction(1, 2), Fraction(1), Fraction(10, 3), Fraction(225_000), Fraction(MAX_SCALE, 64)]
# Its terms are too long to sample, so it is rounded up first.
SCALES.append(Fraction(7 * 10**30 + 1, 10**30))
DRAWS = 40_000


def draws(scale, count=DRAWS):
    return LAPLACE.sample(Randomness.repeatable(scale), scale, count)


@pytest.mark.parametrize("scale", SCALES, ids=str)
def test_draws_fit_the_exact_distribution(scale):
    assert fits_laplace(draws(scale), scale) > 1e-3


@pytest.mark.parametrize("scale", SCALES, ids=str)
@pytest.mark.parametrize("error", [Fraction(85, 100), Fraction(115, 100)], ids=str)
def test_the_check_rejects_a_scale_15_percent_off(scale, error):
    assert fits_laplace(draws(scale * error), scale) < 1e-12


def test_the_check_rejects_rounded_continuous_noise():
    assert fits_laplace(np.random.default_rng(0).laplace(0, 1, DRAWS).round(), 1) < 1e-12


def test_low_bits_are_even_where_a_float_sampler_leaves_gaps():
    def evenness(noise):
        return stats.chisquare(np.bincount(noise & 7, minlength=8)).pvalue

    floating = np.random.default_rng(0).laplace(0, MAX_SCALE, DRAWS).astype(np.int64)
    assert evenness(draws(Fraction(MAX_SCALE))) > 1e-3
    assert evenness(floating) < 1e-12


@pytest.mark.parametrize("scale", [Fraction(3, 2), Fraction(1000)], ids=str)
def test_draws_match_opendp(scale):
    import opendp.prelude as dp

    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T="i64")), dp.l1_distance(T="i64")
    mechanism = dp.m.make_laplace(*space, scale=float(scale))
    assert mechanism.map(1) == pytest.approx(1 / scale)
    theirs, edges = mechanism([0] * DRAWS), laplace_edges(scale)
    # OpenDP takes no seed, so this can fail by chance: about once in 10^9 runs.
    assert same_distribution(draws(scale), theirs, edges) > 1e-9
    assert same_distribution(draws(scale * Fraction(115, 100)), theirs, edges) < 1e-9


@pytest.mark.campaign
@pytest.mark.parametrize("scale", SCALES, ids=str)
def test_millions_of_draws_show_even_a_scale_1_percent_off(scale):
    sample = draws(scale, 3_000_000)
    assert fits_laplace(sample, scale) > 1e-3
    assert fits_laplace(sample, scale * Fraction(101, 100)) < 1e-9


@pytest.mark.parametrize(("top", "bottom"), [(0, 1), (1, 1), (1, 3), (7, 7)])
def test_coins_have_exponential_odds(top, bottom):
    coins = bernoulli_exp(Randomness.repeatable(top, bottom), np.full(DRAWS, top), bottom)
    assert stats.binomtest(int(coins.sum()), DRAWS, np.exp(-top / bottom)).pvalue > 1e-3


@pytest.mark.parametrize("mode", NOISY_MODES)
async def test_a_scale_of_zero_adds_nothing(mode):
    """The count is public here, so only the sum gets noise."""
    plan = plan_of(mode, Query("q", Mean(Number("x", 0, 10**6))), replace=True, complete=True)
    vector, rng = plan.vector([rows_of({"x": [1, 2, 3]})]), Randomness.repeatable(mode)
    counts, sums, *_ = np.transpose([await released(plan, mode, [vector], rng) for _ in range(3)])
    assert plan.blocks[0].scale == 0
    assert counts.tolist() == [3, 3, 3]
    assert 6 not in sums


@given(st.integers(1, 10**40), st.integers(10**24, 10**40))
def test_a_scale_is_rounded_only_upward_and_only_a_little(top, bottom):
    scale = Fraction(top, bottom)
    rounded = rounded_up(scale)
    assert scale <= rounded <= scale + max(scale, 1) / 2**52
    assert max(rounded.as_integer_ratio()) <= 2**55


@pytest.mark.parametrize("scale", [Fraction(1, 10), Fraction(1), Fraction(10**9)], ids=str)
@pytest.mark.parametrize("count", [1, 10**6])
def test_the_tail_bound_holds(scale, count):
    q = 1 / float(scale)
    one_draw = 2 * np.exp(-q * (LAPLACE.tail_bound(scale, count) + 1)) / (1 + np.exp(-q))
    assert count * one_draw < 2**-40
