"""Estimates from samples, against the population that they were drawn from."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from statsmodels.api import WLS

from protocol.core.randomness import Randomness
from release.modes import MODES
from release.modes.readout import read_release
from release.noise.gaussian import GAUSSIAN
from release.queries.query import Query
from release.statistics.columns import Category, Number, Rows
from release.statistics.quantile import Quantile
from release.statistics.survey import Census, Survey
from release.statistics.surveyed import SurveyedCount, SurveyedMean, SurveyedSum
from releases import plan_of, released

PAY, WEIGHT = Number("pay", 0, 1000), Number("weight", 0, 400)
AGE, OWNS = Category("age", ("young", "middle", "old")), Category("owns", ("no", "yes"))
PEOPLE, WEIGHTS = np.array([30_000, 45_000, 25_000]), np.array([50, 100, 200])
_draw = np.random.default_rng(0)
AGES = np.repeat(np.arange(3), PEOPLE)
TOWN = {
    "age": AGES,
    "pay": _draw.gamma(5, np.array([40, 80, 60])[AGES]).clip(0, 1000).astype(np.int64),
    "owns": (_draw.random(AGES.size) < np.array([0.2, 0.6, 0.8])[AGES]).astype(np.int64),
    "weight": WEIGHTS[AGES],
}
OWNERS_PAY = TOWN["pay"][TOWN["owns"] == 1]
TRUTHS = {"count": OWNERS_PAY.size, "sum": OWNERS_PAY.sum(), "mean": OWNERS_PAY.mean()}
KINDS = {"count": SurveyedCount, "sum": SurveyedSum, "mean": SurveyedMean}
DESIGNS = {
    "sampling": Survey((OWNS,), sampling=True),
    "survey_weight": Survey((OWNS,), WEIGHT, sampling=True),
    "population": Survey((OWNS,), None, Census((AGE,), tuple(PEOPLE)), sampling=True),
}


def sample(draw, chances):
    """`chances` are by age. It is with replacement, so that the rows are independent."""
    ages = np.repeat(np.arange(3), draw.poisson(chances * PEOPLE))
    drawn = np.cumsum(PEOPLE)[ages] - 1 - draw.integers(PEOPLE[ages])
    return Rows(
        drawn.size, {name: it[drawn] for name, it in TOWN.items()}, dict.fromkeys(TOWN, np.True_)
    )


async def for_owners(plan, mode, rows, rng):
    vector = plan.vector([rows])
    release = await released(plan, mode, [vector, 0 * vector, 0 * vector], rng)
    return list(read_release(plan, MODES[mode], release, 3))[1].estimate


def planned(statistic, mode, **keys):
    return plan_of(mode, Query("q", statistic, (OWNS,)), **keys)


def surveyed(kind, survey):
    return KINDS[kind](survey, 10**6, None if kind == "count" else PAY)


async def share_held(statistic, truth, chances, mode, trials, fresh=True, **keys):
    plan, draw, rng = (
        planned(statistic, mode, **keys),
        np.random.default_rng(1),
        Randomness.repeatable(0),
    )
    rows, held = sample(draw, chances), 0
    if not fresh:
        truth = (await for_owners(planned(statistic, "exact"), "exact", rows, rng)).value
    for _ in range(trials):
        low, high = (
            await for_owners(plan, mode, sample(draw, chances) if fresh else rows, rng)
        ).interval
        held += (low is None or low <= truth) and (high is None or truth <= high)
    return held / trials


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("mode", "keys"),
    [
        ("exact", {}),
        ("curator", {"epsilon": 0.3}),
        ("curator", {"epsilon": 3}),
        ("distributed", {"epsilon": 3, "noise": GAUSSIAN}),
    ],
    ids=["exact", "much noise", "little noise", "gaussian"],
)
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("kind", KINDS)
async def test_intervals_hold_the_populations_figure(kind, design, mode, keys):
    is_even = design == "sampling"
    truth = TRUTHS[kind] / (100 if is_even and kind != "mean" else 1)
    chances = 0.01 if is_even else 1 / WEIGHTS
    share = await share_held(surveyed(kind, DESIGNS[design]), truth, chances, mode, 1000, **keys)
    print(f"{kind}, {design}, {mode} {keys}: {share:.1%}")
    assert 0.93 < share < 0.98


@pytest.mark.campaign
@pytest.mark.parametrize("design", ["survey_weight", "population"])
@pytest.mark.parametrize("kind", KINDS)
async def test_without_sampling_they_hold_the_samples_weighted_figure(kind, design):
    statistic = surveyed(kind, replace(DESIGNS[design], sampling=False))
    share = await share_held(statistic, None, 1 / WEIGHTS, "curator", 1000, fresh=False)
    print(f"{kind}, {design}: {share:.1%}")
    assert 0.93 < share < 0.975


@pytest.mark.campaign
@pytest.mark.parametrize("mode", ["exact", "curator"])
async def test_a_medians_interval_holds_the_populations(mode):
    statistic = Quantile(PAY, Fraction(1, 2), tuple(range(0, 1001, 4)), sampling=True)
    share = await share_held(statistic, np.median(OWNERS_PAY), 0.02, mode, 600, epsilon=3)
    print(f"median, {mode}: {share:.1%}")
    assert share > 0.93


async def test_a_skewed_sample_misses_without_weights():
    statistic, chances = surveyed("mean", DESIGNS["sampling"]), 3 / WEIGHTS
    assert await share_held(statistic, TRUTHS["mean"], chances, "exact", 20) < 0.5


async def test_a_weighted_mean_and_its_error_are_those_of_statsmodels():
    rows, plan = (
        sample(np.random.default_rng(2), 1 / WEIGHTS),
        planned(surveyed("mean", DESIGNS["survey_weight"]), "exact"),
    )
    it = await for_owners(plan, "exact", rows, Randomness.repeatable(0))
    pay, weights = (rows.values[name][rows.values["owns"] == 1] for name in ("pay", "weight"))
    fit = WLS(pay, np.ones(pay.size), weights).fit(cov_type="HC0")
    assert it.value == pytest.approx(fit.params[0])
    assert np.ptp(it.interval) == pytest.approx(np.ptp(fit.conf_int()), rel=0.01)


@pytest.mark.parametrize("kind", KINDS)
async def test_a_stratum_with_no_rows_gives_no_figure(kind):
    rows, plan = (
        sample(np.random.default_rng(2), np.array([0.01, 0.01, 0])),
        planned(surveyed(kind, DESIGNS["population"]), "exact"),
    )
    assert (await for_owners(plan, "exact", rows, Randomness.repeatable(0))).value is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("design", ["sampling", "survey_weight"])
async def test_a_few_rows_are_marked_since_they_say_little_of_their_own_spread(kind, design):
    plan = planned(surveyed(kind, DESIGNS[design]), "exact")
    for chance, is_marked in [(0, True), (0.0001, True), (0.005, False)]:
        it = await for_owners(
            plan, "exact", sample(np.random.default_rng(2), chance), Randomness.repeatable(0)
        )
        assert it.too_small == is_marked, chance
