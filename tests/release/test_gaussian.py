"""Gaussian noise: its calibration, its draws in each mode, and what it is paid with."""

import math
from dataclasses import replace
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import opendp.prelude as dp
import pytest
from scipy import signal, stats
from scipy.special import logsumexp

from alias_tables import exactly, law_of
from fit import fits, tally
from markers import slow
from protocol.core import field
from protocol.core.randomness import Randomness
from release.accounting.concentrated import epsilon_for
from release.modes import MODES
from release.modes.joint import joint_precision
from release.noise import gaussian_tables
from release.noise.gaussian import GAUSSIAN
from release.noise.joint import ERRORS_PER_DRAW, joint_noise
from release.queries.query import Query
from release.statistics.columns import Category, Number
from release.statistics.commonest import Commonest
from release.statistics.totals import Count, Sum
from releases import NOISY_MODES, Clear, plan_of

GROUP = Category("g", ("a", "b"))
SIGMAS = [Fraction(it) for it in ("0.4", "1", "4.53", "35", "1000.5", "1e7", "1e12")]
ORDERS = (1.001, 2, 5, 20, 100)


def fits_gaussian(draws, sigma):
    sigma = float(sigma)
    edges = np.unique(np.floor(stats.norm.ppf(np.linspace(0.001, 0.999, 41)) * sigma))
    below = stats.norm.cdf((edges + 0.5) / sigma)
    if sigma < 1000:
        reach = int(12 * sigma) + 2
        odds = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
        below = np.cumsum(odds / odds.sum())[edges.astype(int) + reach]
    return fits(tally(draws, edges), np.diff([0, *below, 1]))


def divergence(first, second, order):
    """Both are logarithms of odds."""
    return logsumexp(order * first + (1 - order) * second) / (order - 1)


@pytest.mark.parametrize("epsilon", ["0.01", "1", "10"])
@pytest.mark.parametrize("delta", [Fraction(1, 1000), Fraction(1, 10**6), Fraction(1, 2**40)])
def test_sigma_is_private_by_opendp_and_one_a_thousandth_smaller_is_not(epsilon, delta):
    dp.enable_features("contrib")
    sigma = float(GAUSSIAN.at(delta).scale(1, Fraction(1), Fraction(epsilon)))

    def theirs(scale):
        noise = dp.m.make_gaussian(dp.atom_domain(T=int), dp.absolute_distance(T=int), scale)
        return dp.c.make_zCDP_to_approxDP(noise).map(1).epsilon(float(delta))

    assert theirs(sigma) <= float(epsilon) < theirs(sigma * 0.999)


@pytest.mark.parametrize("sigma", [*SIGMAS, Fraction(2**54)], ids=float)
def test_draws_fit_the_exact_law_and_not_a_slightly_wider_one(sigma):
    draws = GAUSSIAN.sample(Randomness.repeatable("g"), sigma, 200_000)
    assert fits_gaussian(draws, sigma) > 1e-3 > 1e-6 > fits_gaussian(draws, sigma * 1.02)
    assert np.abs(draws).max() <= GAUSSIAN.tail_bound(sigma, draws.size)
    noise = GAUSSIAN.distribution([float(sigma)], 1)
    assert noise.deviations[0, 0] == pytest.approx(draws.astype(float).std(), rel=0.01)
    assert np.mean(np.abs(draws) <= noise.margins[0]) > 0.948
    assert np.mean(np.abs(draws) < noise.margins[0]) < 0.952


@pytest.mark.parametrize("sigma", SIGMAS, ids=float)
async def test_joint_draws_fit_the_exact_law_and_not_a_slightly_wider_one(sigma):
    orders = [(GAUSSIAN.law(sigma, 50), 40_000)]
    [draws] = map(field.decode, await joint_noise(Clear(Randomness.repeatable("j")), orders))
    assert fits_gaussian(draws, sigma) > 1e-3 > 1e-6 > fits_gaussian(draws, sigma * 1.04)
    assert np.abs(draws).max() <= GAUSSIAN.law_bound(sigma, 50)
    if sigma > 1000:
        # Terms that were too narrow for their weights would leave a pattern in the residues.
        factor = orders[0][0].weights[1]
        assert fits(np.bincount(draws % factor), np.ones(factor)) > 1e-3


def distance_from_exact(sigma, precision):
    """Convolve the tables that the parties really use, in whole numbers."""
    law, odds, least, whole = GAUSSIAN.law(sigma, precision), np.ones(1, object), 0, 1
    for table, weight in zip(law.terms, law.weights, strict=True):
        own, unit = law_of(table), len(table.values) << precision
        wider = np.zeros(odds.size + weight * (len(table.values) - 1), object)
        for at, value in enumerate(table.values):
            wider[at * weight : at * weight + odds.size] += odds * int(own[value] * unit)
        odds, least, whole = wider, least + weight * table.values[0], whole * unit
    with localcontext(prec=60):
        values = range(least - 50 - int(5 * sigma), least + odds.size + 50 + int(5 * sigma))
        bell = {it: (-(it**2) / exactly(2 * sigma**2)).exp() for it in values}
        total, drawn = sum(bell.values()), dict(enumerate(odds, least))
        return sum(abs(Decimal(drawn.get(it, 0)) / whole - bell[it] / total) for it in values) / 2


@pytest.mark.parametrize("sigma", ["0.05", "0.7", "4.53", "29", "35", *slow("500", "900")])
def test_the_tables_are_as_near_the_exact_law_as_is_charged_for(sigma):
    plan = plan_of("joint", Query("q", Count()), noise=GAUSSIAN)
    cost, precision = plan.cost(), joint_precision(plan)
    odds = 1 + math.exp(epsilon_for(cost.rho, cost.stray / 2))
    assert odds * float(distance_from_exact(Fraction(sigma), precision)) <= cost.stray / 2
    if Fraction(sigma) > 1:
        assert odds * float(distance_from_exact(Fraction(sigma), precision - 14)) > cost.stray / 2


@pytest.mark.parametrize("precision", [45, 60, 74, *slow(150, 400)])
def test_the_widest_noise_has_no_more_tables_than_are_charged_for(precision):
    law = GAUSSIAN.law(Fraction(2**54), precision)
    variances = [sum(odds * it**2 for it, odds in law_of(table).items()) for table in law.terms]
    assert 3 * len(law.terms) <= gaussian_tables.AS_DRAWS * ERRORS_PER_DRAW
    assert sum(
        it * weight**2 for it, weight in zip(variances, law.weights, strict=True)
    ) / 2**108 == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize("sigma", [70, 500, 2200, 3000])
def test_uniform_terms_are_as_near_the_exact_law_as_is_claimed(sigma):
    """At a low precision they come in at a σ for which the law can be worked out."""
    terms, weights = gaussian_tables._weighted(Fraction(sigma), 24)
    assert terms[0].variance is None
    odds = np.ones(1)
    for term, weight in zip(terms, weights, strict=True):
        term = replace(term, reach=2 * term.reach) if term.variance else term
        spaced = np.zeros(2 * term.reach * weight + 1)
        spaced[::weight] = term.odds()
        odds = signal.fftconvolve(odds, spaced / spaced.sum())
    bell = stats.norm(odds.size // 2, sigma).pdf(np.arange(odds.size))
    assert 2.0**-34 < np.abs(odds - bell).sum() / 2 < 2.0**-24


def rho_of_shares(scale, sharers):
    """The exact cost of a move by 1 under a sum of shares, over some orders."""
    values = np.arange(-300, 301)
    share = -0.5 * values**2 * sharers / float(scale) ** 2
    total = share = share - logsumexp(share)
    for _ in range(sharers - 1):
        wide = np.pad(total, 300, constant_values=-np.inf)
        total = logsumexp(np.lib.stride_tricks.sliding_window_view(wide, 601) + share, axis=1)
    return max(divergence(total[1:], total[:-1], it) / it for it in ORDERS)


@pytest.mark.parametrize(("sigma", "sharers"), [("0.5", 2), ("0.8", 5), ("1", 12), ("4.53", 3)])
def test_shares_cost_no_more_than_one_draw_but_only_once_they_are_widened(sigma, sharers):
    sigma = Fraction(sigma)
    widened, due = GAUSSIAN.for_shares(sigma, sharers), float(1 / (2 * sigma**2))
    assert rho_of_shares(widened, sharers) <= due * (1 + 1e-9)
    if sigma > 4:
        assert widened < sigma * 1.0001
    else:
        assert rho_of_shares(sigma, sharers) > 1.1 * due


def test_wide_shares_add_up_to_the_law_and_too_few_do_not():
    rng = Randomness.repeatable("s")
    shares = [GAUSSIAN.share(rng, Fraction(9), 10, 30_000) for _ in range(10)]
    assert fits_gaussian(sum(shares), 9) > 1e-3 > 1e-6 > fits_gaussian(sum(shares[1:]), 9)


def rho_of_two_outcomes(ups, downs):
    """The most that a mechanism can cost, if its log odds move up or down by these amounts."""
    chance = -np.expm1(-downs) / (np.exp(ups) - np.exp(-downs))
    second = np.log([chance, 1 - chance]).T
    first = second + np.array([ups, -downs]).T
    return max(divergence(*it, at) / at for it in zip(first, second, strict=True) for at in ORDERS)


@pytest.mark.parametrize("epsilon", [1, 8])
@pytest.mark.parametrize("mode", ["curator", "joint", "local"])
def test_picks_and_responses_cost_just_their_part_of_rho(mode, epsilon):
    pure = Query("pure", Count() if mode == "local" else Commonest(GROUP), (GROUP,))
    plan = plan_of(mode, pure, Query("q", Sum(Number("x", 0, 4))), noise=GAUSSIAN, epsilon=epsilon)
    [block] = plan.layout[0].blocks
    its, cuts = float(block.sensitivity / block.scale), np.linspace(0.01, 0.99, 99)
    # Only the exponential mechanism moves the odds up and down by ε in all.
    ups, downs = (its * cuts, its * (1 - cuts)) if mode == "curator" else np.full((2, 1), its)
    assert not plan.layout[0].noisy
    assert 0.94 <= rho_of_two_outcomes(ups, downs) / float(plan.cost().rho / 2) <= 1.001


@pytest.mark.parametrize("mode", NOISY_MODES)
def test_the_cost_is_the_delta_that_was_asked_for_in_every_mode(mode):
    plan = plan_of(mode, Query("q", Count()), noise=GAUSSIAN.at(Fraction(1, 2**50)))
    assert MODES[mode].cost(plan).delta == Fraction(1, 2**50)
