"""How often the 95% intervals hold the exact answer, for each statistic in each mode."""

from dataclasses import astuple
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from protocol.core.randomness import Randomness
from release.modes import MODES
from release.modes.readout import read_plain, read_release
from release.noise.gaussian import GAUSSIAN
from release.queries.query import Query
from release.statistics import STATISTICS as REGISTERED
from release.statistics.clamped import Clamped
from release.statistics.columns import Category, Number, Rows
from release.statistics.commonest import Commonest
from release.statistics.fairness import Fairness
from release.statistics.mean import Mean
from release.statistics.quantile import Quantile
from release.statistics.ratio import Ratio
from release.statistics.regression import Regression
from release.statistics.synthetic import Synthetic
from release.statistics.totals import Count, Sum
from release.statistics.variance import Variance
from releases import NOISY_MODES, PICKING_MODES, plan_of, released

PAY, HOURS = Number("pay", 0, 1000, bins=(0, 300, 1000)), Number("hours", 0, 40)
HIRED, ABLE = Category("hired", ("no", "yes")), Number("able", 0, 1)
OUTSIDE = Number("outside", 0, 1)
# How a table draws each column.
COLUMNS = {
    "pay": lambda rng, rows: rng.gamma(4, 80, rows).clip(0, 1000),
    "hours": lambda rng, rows: rng.integers(0, 41, rows),
    "hired": lambda rng, rows: rng.random(rows) < 0.4,
    "able": lambda rng, rows: rng.random(rows) < 0.6,
    "outside": lambda rng, rows: rng.random(rows) < 0.1,
}
# A new statistic needs only a line here, with the most that its intervals should cover.
STATISTICS = {
    "count": (Count(), 0.98),
    "sum": (Sum(PAY), 0.96),
    "mean": (Mean(PAY), 0.97),
    "clamped": (Clamped(OUTSIDE, PAY), 0.98),
    "variance": (Variance(PAY, 10**6), 0.98),
    "ratio": (Ratio(PAY, HOURS), 0.97),
    "regression": (Regression(PAY, (HOURS, HIRED), 10**6), 0.97),
    "fairness": (Fairness(HIRED, ABLE), 0.98),
    "fairness with a score": (Fairness(HIRED, ABLE, PAY), 0.97),
    # Its ends are candidates, and so cover more than they must.
    "median": (Quantile(PAY, Fraction(1, 2), (0, 200, 280, 290, 300, 310, 400, 1000)), 1),
}
PARTIES = 3


async def readings(
    statistic, mode, trials, epsilon=1, rows=600, reference=(), groups=None, seed=0, **keys
):
    """Return each noisy estimate with the exact one. Each group of each run is a trial."""
    # Every row adds local noise to every group, so few groups keep that mode useful.
    groups = groups or (4 if mode == "local" else 200)
    by = Category("g", tuple(map(str, range(groups))))
    plan = plan_of(mode, Query("q", statistic, (by,), reference=reference), epsilon=epsilon, **keys)
    draw, count = np.random.default_rng(0), rows * groups // PARTIES
    vectors = []
    for _ in range(PARTIES):
        values = {name: make(draw, count).astype(np.int64) for name, make in COLUMNS.items()}
        values["g"] = draw.integers(0, groups, count)
        vectors.append(plan.vector([Rows(count, values, dict.fromkeys(values, np.True_))]))
    truths = [reading[-1] for reading in read_plain(plan, sum(vectors))]
    rng = Randomness.repeatable(mode, *[seed] * bool(seed))
    pairs = []
    for _ in range(-(-trials // groups)):
        noisy = read_release(plan, MODES[mode], await released(plan, mode, vectors, rng), PARTIES)
        pairs += zip((reading[-1] for reading in noisy), truths, strict=True)
    return pairs


def holds(estimate, truth):
    low, high = estimate.interval
    return (low is None or low <= truth.value) and (high is None or truth.value <= high)


async def assert_covers(name, mode, trials, **keys):
    statistic, most = STATISTICS[name]
    # These need more ε for their intervals to be bounded, and so to be put to the test.
    epsilon = (200 if mode == "local" else 4) if name in ("variance", "ratio", "regression") else 1
    pairs = await readings(statistic, mode, trials, epsilon, **keys)
    share = np.mean([holds(it, truth) for it, truth in pairs])
    print(f"{name}, {mode}: {share:.1%} of {len(pairs):,}")
    chance = 3 * np.sqrt(0.95 * 0.05 / trials)
    assert 0.95 - chance <= share <= most + chance


def test_every_statistic_with_an_interval_has_a_line():
    # Synthetic rows have no groups, so their intervals are tested in test_synthesis.py.
    apart = {Commonest, Synthetic}
    assert {type(it) for it, _ in STATISTICS.values()} == set(REGISTERED.values()) - apart


@pytest.mark.parametrize("mode", NOISY_MODES)
@pytest.mark.parametrize("name", ["count", "sum", "mean"])
async def test_intervals_cover(name, mode):
    await assert_covers(name, mode, 60 if mode == "local" else 200)


@pytest.mark.campaign
@pytest.mark.parametrize("mode", NOISY_MODES)
@pytest.mark.parametrize("name", STATISTICS)
async def test_intervals_cover_in_many_trials(name, mode):
    # Local noise is drawn for every row and total, and these have many totals.
    slow = name in ("variance", "ratio", "regression", "fairness with a score")
    await assert_covers(name, mode, 2000 if mode != "local" else 60 if slow else 600)


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *product(STATISTICS, ["curator", "distributed"]),
        *product(["count", "sum", "mean"], ["joint", "local"]),
    ],
)
async def test_intervals_cover_gaussian_noise(name, mode):
    await assert_covers(name, mode, 400 if mode == "local" else 2000, noise=GAUSSIAN)


@pytest.mark.parametrize(
    ("name", "mode"), [("mean", "curator"), ("count", "local"), ("sum", "curator")]
)
@pytest.mark.campaign
async def test_contrasts_with_a_reference_group_cover(name, mode):
    statistic, pairs = STATISTICS[name][0], []
    # The groups of one run share their reference's noise, so many runs are needed.
    for run in range(60):
        found = await readings(
            statistic, mode, 1, rows=600, reference=(("g", "0"),), groups=5, seed=run
        )
        pairs += found[1:]
    for key in ("difference", "ratio"):
        share = np.mean([holds(getattr(it, key), getattr(truth, key)) for it, truth in pairs])
        assert 0.91 <= share <= (1 if mode == "local" else 0.99)


@pytest.mark.parametrize("mode", [it for it in NOISY_MODES if MODES[it].max_epsilon == np.inf])
@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.campaign
async def test_empty_groups_and_extreme_epsilons_give_only_numbers(name, mode):
    for epsilon, rows in [(1, 0), (Fraction(1, 10**6), 3), (800, 0), (800, 3), (10**100, 3)]:
        for it, _ in await readings(STATISTICS[name][0], mode, 1, epsilon, rows):
            value, (low, high), *_ = astuple(it)
            low, high = -np.inf if low is None else low, np.inf if high is None else high
            assert not np.isnan(np.array([low, high, value or 0], float)).any()
            assert value is None or np.isfinite(float(value))
            assert low <= high
            assert value is None or low <= value <= high


@pytest.mark.parametrize("mode", [it for it in NOISY_MODES if it not in PICKING_MODES])
async def test_a_mode_read_off_a_histogram_is_marked_where_noise_alone_could_have_made_it(mode):
    statistic = Commonest(Number("pay", 0, 1000, bins=(0, 500, 1000)))
    small, large = [await readings(statistic, mode, 40, 1, rows) for rows in (1, 3000)]
    assert np.mean([it.too_small for it, _ in small]) > 0.85
    assert all(it == truth for it, truth in large)
