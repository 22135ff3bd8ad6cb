"""Learning a distance, from an arbiter who knows the true one."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from blindsum import InputError, fair

PEOPLE = np.random.default_rng(0).random((300, 2))
TRUE = cdist(PEOPLE, PEOPLE)


def closer(r, x, y):
    return math.dist(r, x) < math.dist(r, y)


def learned(representatives, people=PEOPLE, **options):
    it = fair.LearnedDistance(PEOPLE[:representatives], closer, math.dist, **options)
    it.add(people)
    return it


@pytest.mark.parametrize(("representatives", "kept"), [(1, 0.4), (3, 0.7), (10, 0.9)])
def test_it_never_overestimates_and_keeps_more_with_more_representatives(representatives, kept):
    it = learned(representatives)
    assert (it.distance() <= TRUE + 1e-12).all()
    assert it.distance().sum() > kept * TRUE.sum()
    assert (it.distance(rounded=True) <= TRUE + 0.05).all()
    assert it.numeric_questions < 50 * representatives < it.comparisons / 10


def test_with_no_granularity_it_is_the_largest_difference_in_distance_from_a_representative():
    due = abs(TRUE[:3, :, None] - TRUE[:3, None, :]).max(axis=0)
    assert learned(3, granularity=0).distance() == pytest.approx(due, abs=1e-9)


def test_the_counts_are_the_calls_and_neither_order_nor_ties_need_many_numbers():
    compared, measured = [], []
    it = fair.LearnedDistance(
        [0],
        lambda r, x, y: compared.append(x) or x < y,
        lambda r, x: measured.append(x) or x,
    )
    it.add([*np.linspace(0, 1, 500), *[3] * 100, *[9] * 100])
    assert (it.comparisons, it.numeric_questions) == (len(compared), len(measured))
    assert len(measured) < 50


def test_new_people_take_few_numbers_or_no_questions_at_all():
    it = learned(3, PEOPLE[:200])
    asked, true = it.numeric_questions, TRUE[200:, 200:]
    guess = it.predict(PEOPLE[:200], PEOPLE[200:])
    assert it.numeric_questions == asked
    assert guess.sum() > 0.5 * true.sum()
    assert (guess > true).mean() < 0.01
    it.add(PEOPLE[200:])
    assert it.numeric_questions - asked < 15
    assert (it.distance() <= TRUE + 1e-12).all()


def test_a_rule_that_is_fair_by_the_learned_distance_is_fair_by_the_true_one():
    d, x = learned(3, PEOPLE[:80]).distance(), PEOPLE[:80, 0]
    assert fair.violations(fair.optimal(d, np.c_[x, 1 - x]), TRUE[:80, :80]) == []


@pytest.mark.parametrize(
    ("how_far", "said"),
    [
        (lambda r, x: -1, "0 or more"),
        (lambda r, x: math.nan, "finite"),
        (lambda r, x: 1 / x, "one distance"),
    ],
)
def test_an_arbiter_who_makes_no_sense_is_refused(how_far, said):
    with pytest.raises(InputError, match=said):
        fair.LearnedDistance([0], lambda r, x, y: x < y, how_far).add([1, 2, 3])
