"""How often the 95% intervals hold the exact answer, for each statistic in each mode."""

from dataclasses import astuple
from fractions import Fraction

import numpy as np
import pytest

from protocol.randomness import Randomness
from release.choices import Commonest, Quantile
from release.columns import Category, Number, Rows
from release.query import Query
from release.readout import read_plain, read_release
from release.statistics import Count, Mean, Sum
from releases import NOISY_MODES, plan_of, released

PAY = Number("pay", 0, 1000)
# How a table draws each column.
COLUMNS = {"pay": lambda rng, rows: rng.gamma(4, 80, rows).clip(0, 1000)}
# A new statistic needs only a line here, with the most that its intervals should cover.
STATISTICS = {
    "count": (Count(), 0.98),
    "sum": (Sum(PAY), 0.96),
    "mean": (Mean(PAY), 0.97),
    # Its ends are candidates, and so cover more than they must.
    "median": (Quantile(PAY, Fraction(1, 2), (0, 200, 280, 290, 300, 310, 400, 1000)), 1),
}
PARTIES = 3


def readings(statistic, mode, trials, epsilon=1, rows=600):
    """Yield each noisy estimate with the exact one. Each group of each run is a trial."""
    # Every row adds local noise to every group, so few groups keep that mode useful.
    groups = 4 if mode == "local" else 200
    by = Category("g", tuple(map(str, range(groups))))
    plan = plan_of(mode, Query("q", statistic, (by,)), epsilon=epsilon)
    draw, count = np.random.default_rng(0), rows * groups // PARTIES
    vectors = []
    for _ in range(PARTIES):
        values = {name: make(draw, count).astype(np.int64) for name, make in COLUMNS.items()}
        values["g"] = draw.integers(0, groups, count)
        vectors.append(plan.vector([Rows(count, values, dict.fromkeys(values, np.True_))]))
    truths = [reading[-1] for reading in read_plain(plan, sum(vectors))]
    rng = Randomness.repeatable(mode)
    for _ in range(-(-trials // groups)):
        noisy = read_release(plan, released(plan, vectors, rng), PARTIES)
        yield from zip((reading[-1] for reading in noisy), truths, strict=True)


def assert_covers(name, mode, trials):
    statistic, most = STATISTICS[name]
    pairs = list(readings(statistic, mode, trials))
    share = np.mean([it.interval[0] <= truth.value <= it.interval[1] for it, truth in pairs])
    print(f"{name}, {mode}: {share:.1%} of {len(pairs):,}")
    chance = 3 * np.sqrt(0.95 * 0.05 / trials)
    assert 0.95 - chance <= share <= most + chance


@pytest.mark.parametrize("mode", NOISY_MODES)
@pytest.mark.parametrize("name", STATISTICS)
def test_intervals_cover(name, mode):
    assert_covers(name, mode, 60 if mode == "local" else 200)


@pytest.mark.campaign
@pytest.mark.parametrize("mode", NOISY_MODES)
@pytest.mark.parametrize("name", STATISTICS)
def test_intervals_cover_in_many_trials(name, mode):
    assert_covers(name, mode, 600 if mode == "local" else 2000)


@pytest.mark.parametrize("mode", ["curator", "distributed", "local"])
@pytest.mark.parametrize("name", STATISTICS)
def test_empty_groups_and_extreme_epsilons_give_only_numbers(name, mode):
    for epsilon, rows in [(1, 0), (Fraction(1, 10**6), 3), (800, 0), (800, 3), (10**100, 3)]:
        for it, _ in readings(STATISTICS[name][0], mode, 1, epsilon, rows):
            value, (low, high), *_ = astuple(it)
            assert not np.isnan(np.array([low, high, value or 0], float)).any()
            assert low <= high
            assert value is None or low <= value <= high


@pytest.mark.parametrize("mode", ["distributed", "local"])
def test_a_mode_read_off_a_histogram_is_marked_where_noise_alone_could_have_made_it(mode):
    statistic = Commonest(Number("pay", 0, 1000, bins=(0, 500, 1000)))
    small, large = (list(readings(statistic, mode, 40, 1, rows)) for rows in (1, 3000))
    assert np.mean([it.too_small for it, _ in small]) > 0.85
    assert all(it == truth for it, truth in large)
