"""Quantiles and modes: exact picks, the exponential mechanism and noisy maximum."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from fit import fits
from protocol.core import field
from protocol.core.field import HALF
from protocol.core.randomness import Randomness
from release.modes import MODES
from release.modes.readout import read_plain, read_release
from release.noise.exponential import choose
from release.queries.query import Query
from release.statistics.columns import Category, Number
from release.statistics.commonest import Commonest
from release.statistics.quantile import Quantile
from releases import PICKING_MODES, plan_of, released, rows_of

LABEL, X = Category("x", ("a", "b", "c")), Number("x", 0, 30)
EDGES = (0, 10, 20, 30)


def groups(count):
    return (Category("g", tuple(map(str, range(count)))),)


async def picks(mode, counts, trials):
    plan = plan_of(mode, Query("q", Commonest(LABEL), groups(trials)))
    totals = await released(plan, mode, [np.tile(counts, trials)], Randomness.repeatable(mode))
    assert not totals[: plan.size].any()
    return np.bincount(totals[plan.size :], minlength=3)


def noisy_maximum_law(counts, scale):
    """Add a geometric draw to each count. Of several largest, the first wins."""
    draws, q = np.arange(200), np.exp(-1 / scale)
    return [
        np.sum(
            (1 - q)
            * q**draws
            * np.prod(
                [
                    1 - q ** np.maximum(own + draws - other + (j > i), 0)
                    for j, other in enumerate(counts)
                    if j != i
                ],
                axis=0,
            )
        )
        for i, own in enumerate(counts)
    ]


def test_the_exponential_mechanism_follows_its_law_however_large_the_losses():
    excess = np.array([3, 0, 7, 1, 10**15])
    chosen = choose(Randomness.repeatable(0), np.tile(excess - 10**17, (30_000, 1)), Fraction(5, 2))
    counts = np.bincount(chosen)
    assert len(counts) == 4
    assert fits(counts, np.exp(-excess[:4] / 2.5)) > 1e-3
    assert fits(counts, np.exp(-excess[:4] / 2.8)) < 1e-9


async def test_the_curator_picks_a_mode_with_odds_of_e_to_half_epsilon_a_row():
    counts = np.array([4, 6, 3])
    picked = await picks("curator", counts, 20_000)
    assert fits(picked, np.exp(counts / 2)) > 1e-3
    assert fits(picked, np.exp(counts / 2.3)) < 1e-9


async def test_a_joint_pick_follows_the_law_of_noisy_maximum():
    counts = [4, 6, 3]
    picked = await picks("joint", counts, 2000)
    assert fits(picked, noisy_maximum_law(counts, 2)) > 1e-3
    assert max(fits(picked, noisy_maximum_law(counts, scale)) for scale in (1.5, 2.7)) < 1e-4


@pytest.mark.parametrize("q", [Fraction(1, 2), Fraction(1, 4), Fraction(9, 10)], ids=str)
def test_a_quantile_is_numpys_rounded_up_to_an_edge(q):
    plan, draw = plan_of("exact", Query("q", Quantile(X, q, EDGES))), np.random.default_rng(0)
    for size in [1, 2, 4, 10, 20] * 8:
        values = draw.choice([0, 1, 10, 11, 20, 30], size)
        [(*_, it)] = read_plain(plan, plan.vector([rows_of({"x": values})]))
        assert it.value == 10 * np.ceil(np.quantile(values, float(q), method="inverted_cdf") / 10)


@pytest.mark.parametrize(
    "statistic",
    [Commonest(LABEL), Quantile(X, Fraction(1, 2), EDGES), Quantile(X, Fraction(3, 4), (0, 30))],
    ids=["mode", "median", "two edges"],
)
async def test_exact_picks_on_shares_match_the_histogram_through_ties_and_empty_groups(statistic):
    histograms = np.array(list(product(range(3), repeat=statistic.cells_per_group)))
    plan = plan_of("exact", Query("q", statistic, groups(len(histograms))))
    totals, rng = field.encode(histograms.ravel()), Randomness.repeatable(0)
    on_shares = await released(plan, "exact", [histograms.ravel()], rng)
    in_the_clear = plan.with_picks(totals, [it.pick(rng, totals) for it in plan.selections])
    assert on_shares[plan.size :].size == len(histograms)
    assert on_shares.tolist() == field.decode(in_the_clear).tolist()
    readings = list(read_release(plan, MODES["exact"], on_shares, 3))
    assert readings == list(read_plain(plan, histograms.ravel()))
    assert [it.value is None for *_, it in readings] == (~histograms.any(axis=1)).tolist()


@pytest.mark.parametrize("mode", PICKING_MODES)
async def test_a_quantile_of_an_empty_group_is_marked(mode):
    plan = plan_of(mode, Query("q", Quantile(X, Fraction(1, 2), EDGES), groups(100)))
    vector = np.concatenate([np.zeros(200, np.int64), np.tile([50, 200, 100, 50], 50)])
    release = await released(plan, mode, [vector], Randomness.repeatable(0))
    readings = read_release(plan, MODES[mode], release, 3)
    marks = [it.too_small for *_, it in readings]
    assert np.mean(marks[:50]) > 0.9
    assert not any(marks[50:])


async def test_a_liar_who_wraps_a_count_lets_one_person_decide_the_curators_pick():
    """This is why ε for a pick is promised against liars under robust alone."""
    plan, rng = plan_of("curator", Query("q", Commonest(LABEL))), Randomness.repeatable(0)
    for person, possible in [(0, {0}), (1, {1, 2})]:
        vectors = [[HALF, 0, 0], [person, 0, 0]]
        assert {(await released(plan, "curator", vectors, rng))[-1] for _ in range(20)} == possible
