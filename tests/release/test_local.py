import math
from fractions import Fraction

import numpy as np
import pytest

from fit import fits, fits_laplace_sum
from protocol.core.errors import InputError
from protocol.core.randomness import Randomness
from release.modes.local import LOCAL, on_each_row
from release.modes.readout import read_release
from release.noise.laplace import LAPLACE
from release.noise.response import randomized_response, response_odds
from release.queries.measurement import Measurement
from release.queries.query import Query
from release.queries.responses import Responses
from release.statistics.columns import Category, Number
from release.statistics.mean import Mean
from release.statistics.totals import Count
from releases import plan_of, released

LN_3 = Fraction(math.log(3))


def survey(answers, **keys):
    by = Category("answer", tuple(map(str, range(answers))))
    return plan_of("local", Query("q", Count(), (by,)), **keys)


@pytest.mark.parametrize("answers", [2, 5])
def test_the_truth_is_e_to_the_epsilon_times_as_likely_as_each_other_answer(answers):
    truths = np.array([0, 60_000, 0, 0, 0][:answers])
    reported = randomized_response(Randomness.repeatable(0), truths, 1 / LN_3)
    assert reported.sum() == 60_000
    assert fits(reported, np.where(truths, 3, 1)) > 1e-3
    assert fits(reported, np.where(truths, 3.3, 1)) < 1e-12


def test_ln_3_is_the_two_coin_survey():
    plan = survey(2, epsilon=LN_3, complete=True)
    assert response_odds(plan.blocks[0].scale, plan.layout[0].answers) == pytest.approx(
        (1 / 2, 1 / 4)
    )


@pytest.mark.parametrize("missing", [0, 1000])
async def test_the_estimate_is_unbiased_whatever_is_missing(missing):
    plan, rng = survey(3, complete=not missing), Randomness.repeatable(missing)
    assert isinstance(plan.layout[0], Responses)
    vector = np.array([2000, 500, 0, 2500 + missing])
    releases = [await released(plan, "local", [vector], rng) for _ in range(30)]
    runs = [[it.estimate.value for it in read_release(plan, LOCAL, run, 1)] for run in releases]
    chance = 3.5 * np.std(runs, axis=0) / math.sqrt(len(runs))
    assert (np.abs(np.mean(runs, axis=0) - vector[:3]) < chance).all()
    assert chance.max() < 90


def test_each_row_adds_a_draw_of_its_own_to_every_cell():
    noise = on_each_row(LAPLACE, Randomness.repeatable(0), Fraction(2), 5, 60_000)
    assert fits_laplace_sum(noise, 2, 5) > 1e-3
    assert fits_laplace_sum(noise, 2, 4) < 1e-12


def test_many_answers_get_laplace_noise_instead():
    assert [type(survey(k).layout[0]) for k in (4, 40)] == [Responses, Measurement]
    assert survey(40).layout[0].noise is LAPLACE


@pytest.mark.parametrize(
    ("plan", "seconds"),
    [(plan_of("local", Query("q", Mean(Number("x", 0, 9)))), 20), (survey(2, epsilon=LN_3), 18)],
    ids=["laplace", "response"],
)
def test_noise_that_would_outlast_the_timeout_is_refused(plan, seconds):
    vector = np.array([0, 0, 9_999_999])
    with pytest.raises(InputError, match=rf"Set protocol\.timeout to {seconds} or more"):
        LOCAL.check_input(plan, "north", vector, 10)
    LOCAL.check_input(plan, "north", vector, seconds)


def test_a_vanishing_epsilon_is_refused_plainly():
    with pytest.raises(InputError, match=r"Raise release\.epsilon"):
        survey(2, epsilon=Fraction(1, 10**200))
