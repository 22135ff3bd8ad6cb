from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from fit import laplace_sum_law
from protocol.core import field
from protocol.core.randomness import Randomness
from release.modes.curator import CURATED, curated_release
from release.modes.readout import read_release
from release.noise.laplace import LAPLACE
from release.queries.plan import Plan
from release.queries.query import Query
from release.statistics.columns import Category, Number
from release.statistics.mean import Mean
from release.statistics.sensitivity import Neighbours
from release.statistics.totals import Count, Sum

# Each group is one trial. Coverage then has a standard error of 0.003.
TRIALS = Category("trial", tuple(map(str, range(5000))))
PAY = Number("pay", 20_000, 200_000)


def releases(statistic, totals, epsilon=1):
    plan = Plan((Query("q", statistic, (TRIALS,)),), Neighbours(), Fraction(epsilon), 10**6)
    exact = field.encode(np.repeat(totals, len(TRIALS.labels)))
    noisy = field.decode(curated_release(plan, Randomness.repeatable(totals), exact))
    return [estimate for _, _, estimate in read_release(plan, CURATED, noisy, 1)]


def laplace_margin(scale):
    return LAPLACE.distribution([scale], 1).whole_margin(0)[0]


def coverage(estimates, truth):
    return np.mean([it.interval[0] <= truth <= it.interval[1] for it in estimates])


@pytest.mark.parametrize("scale", [0.1, 0.5, 1, 2.5, 1000, 1e9])
def test_the_margin_is_the_least_that_covers_95_percent(scale):
    noise, margin = stats.dlaplace(1 / scale), laplace_margin(scale)
    assert 2 * noise.sf(margin) <= 0.05 < 2 * noise.sf(margin - 1)


@pytest.mark.parametrize(("a", "b"), [(1, 0), (3, 1), (1, 3), (2, 2)])
def test_the_margin_of_two_draws(a, b):
    rng = np.random.default_rng(0)
    sizes = np.abs(rng.laplace(0, a, 400_000) + rng.laplace(0, b, 400_000))
    assert LAPLACE.distribution([1e6 * a, 1e6 * b], 1).margin([1, 1]) / 1e6 == pytest.approx(
        np.quantile(sizes, 0.95), rel=0.01
    )


@pytest.mark.parametrize("draws", [1.1, 4 / 3, 2, 5, 50])
def test_the_margin_of_several_draws_covers_95_percent_however_narrow_the_noise(draws):
    for scale in np.geomspace(0.1, 3, 120):
        law = laplace_sum_law(scale, draws)
        margin = LAPLACE.distribution([scale], draws).whole_margin(0)[0]
        assert law[np.abs(np.arange(law.size) - law.size // 2) <= margin].sum() > 0.9495


def test_counts_and_sums_are_covered_95_times_in_100():
    assert coverage(releases(Count(), [40], Fraction(1, 20)), 40) == pytest.approx(0.95, abs=0.01)
    assert coverage(releases(Sum(PAY), [10**7]), 10**7) == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize("mean", [30_000, 110_000, 180_000])
def test_means_are_covered_95_times_in_100(mean):
    estimates = releases(Mean(PAY), [1000, 1000 * mean])
    assert coverage(estimates, mean) == pytest.approx(0.95, abs=0.01)
    assert not any(estimate.too_small for estimate in estimates)


def test_an_interval_that_ignored_the_noise_in_the_count_would_cover_too_little():
    estimates, naive = releases(Mean(PAY), [1000, 30_000_000]), laplace_margin(180_000) / 1000
    assert np.mean([abs(estimate.value - 30_000) <= naive for estimate in estimates]) < 0.92


def test_narrow_bounds_far_from_zero_lose_no_precision():
    low = 10**12
    estimates = releases(Mean(Number("x", low, low + 100)), [10**6, 10**6 * (low + 30)])
    assert coverage(estimates, low + 30) > 0.94
    assert max(abs(estimate.value - low - 30) for estimate in estimates) < 0.01


@pytest.mark.parametrize("column", [PAY, Number("flag", 0, 1)])
def test_a_tiny_group_stays_covered_marked_and_within_bounds(column):
    estimates = releases(Mean(column), [3, 2 * column.low + column.high], Fraction(1, 2))
    assert coverage(estimates, (2 * column.low + column.high) / 3) > 0.94
    assert np.mean([estimate.too_small for estimate in estimates]) > 0.99
    assert any(estimate.value is None for estimate in estimates)
    for estimate in estimates:
        lower, upper = estimate.interval
        assert column.low <= lower <= upper <= column.high
        assert estimate.value is None or lower <= estimate.value <= upper
