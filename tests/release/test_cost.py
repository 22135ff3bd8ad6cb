"""Privacy costs, against the δ that small mechanisms really need, found over all sets of outputs."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from release.accounting.cost import ADD_REMOVE, NO_PRIVACY, REPLACE, PrivacyCost
from release.accounting.ledger import Entry, Ledger

LN_2, DELTA = Fraction(math.log(2)), Fraction(1, 100)
EACH = PrivacyCost(LN_2, DELTA)


def delta_needed(one, other, epsilon):
    """The worst set of outputs holds just those that are over e^ε times as likely on one side."""
    odds = math.exp(epsilon)
    return max(np.maximum(p - odds * q, 0).sum() for p, q in [(one, other), (other, one)])


def alarm(people):
    """The law of a bit that is never set with no one there, and likelier as fast as EACH allows."""
    chance = 0.0
    for _ in range(people):
        chance = 2 * chance + float(DELTA)
    return np.array([1 - chance, chance])


def test_costs_add_up_exactly():
    tenth = PrivacyCost(Fraction("0.1"), Fraction(1, 2**40))
    assert sum([tenth] * 3, PrivacyCost()) == PrivacyCost(Fraction("0.3"), Fraction(3, 2**40))


def test_the_sum_covers_two_releases_and_neither_of_its_parts_can_be_saved():
    # Randomized response, which with odds of δ gives its input away.
    one = np.array([0.01, 0.66, 0.33, 0])
    assert delta_needed(one, one[::-1], LN_2) == pytest.approx(DELTA)
    twice, both = np.outer(one, one).ravel(), EACH + EACH
    assert DELTA < delta_needed(twice, twice[::-1], both.epsilon) <= both.delta
    assert delta_needed(twice, twice[::-1], both.epsilon * 0.99) > both.delta


def test_a_cost_fits_only_if_both_its_parts_do():
    hair = Fraction(1, 10**30)
    assert EACH.fits(EACH)
    assert not PrivacyCost(LN_2 + hair).fits(EACH)
    assert not PrivacyCost(delta=DELTA + hair).fits(EACH)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_a_group_costs_just_what_the_worst_mechanism_needs(size):
    laws, group = [alarm(people) for people in range(size + 1)], EACH.for_group(size)
    for pair in pairwise(laws):
        assert delta_needed(*pair, LN_2) == pytest.approx(DELTA)
    needed = delta_needed(laws[0], laws[-1], group.epsilon)
    assert group.epsilon == size * LN_2
    assert needed - 1e-15 <= group.delta <= needed * (1 + 1e-6)


def test_a_huge_epsilon_leaves_a_groups_delta_a_probability():
    assert PrivacyCost(Fraction(10**100), DELTA).for_group(3).delta == 1
    assert PrivacyCost(Fraction(10**100)).for_group(3) == PrivacyCost(Fraction(3 * 10**100))


def test_a_replacement_is_a_group_of_two():
    assert EACH.for_replacement() == EACH.for_group(2)


def test_a_ledger_of_mixed_neighbours_counts_each_add_remove_charge_twice(tmp_path):
    ledger = Ledger(tmp_path / "ana.sqlite")
    ledger.create("ana", Fraction(10))

    def after(run, epsilon, neighbours):
        assert (
            ledger.charge(Entry(run, "study", PrivacyCost(Fraction(epsilon)), neighbours)) is None
        )
        return ledger.balance().spent.epsilon, ledger.balance().spent_if_mixed

    assert after("a", 1, ADD_REMOVE) == (1, None)
    assert after("b", 0, NO_PRIVACY) == (1, None)
    assert after("c", 3, REPLACE) == (4, 5)
    assert after("d", 2, ADD_REMOVE) == (6, 9)
