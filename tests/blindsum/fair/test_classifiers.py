"""The fairness LP and its kin, against closed forms and programs written out in full."""

import math
from itertools import permutations, product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, linprog

import blindsum
from blindsum import InputError, fair

DIVERGENCES = ["tv", "infinity"]
TWO, OPPOSITE = [[0, 0.3], [0.3, 0]], [[0, 1], [1, 0]]


def population(n, k=2, seed=0, scale=1.0):
    rng = np.random.default_rng(seed)
    x = rng.random((n, 2))
    return scale * np.linalg.norm(x[:, None] - x, axis=2), rng.random((n, k)), x


def least_loss(d, loss, divergence, groups=None, gap=None):
    """Every pair at once, and total variation as the most that any set of outcomes differs by."""
    (n, k), rows, ceilings = loss.shape, [], []
    eye, events = np.eye(n), list(product([0, 1], repeat=k))
    for x, y in permutations(range(n), 2):
        if divergence == "tv":
            rows += [np.kron(eye[x] - eye[y], it) for it in events]
            ceilings += [d[x, y]] * len(events)
        else:
            rows += [np.kron(eye[x] - np.exp(d[x, y]) * eye[y], it) for it in np.eye(k)]
            ceilings += [0] * k
    for s, t in permutations(set(groups) if groups is not None else (), 2):
        mix = eye[groups == s].mean(0) - eye[groups == t].mean(0)
        rows += [np.kron(mix, it) for it in events]
        ceilings += [gap] * len(events)
    return linprog(loss.ravel(), rows, ceilings, np.kron(eye, np.ones(k)), np.ones(n)).fun


@pytest.mark.parametrize(
    ("divergence", "due"), [("tv", 0.35), ("infinity", 1 / (1 + math.exp(0.3)))]
)
def test_two_people_who_merit_opposite_outcomes(divergence, due):
    p = blindsum.fair.optimal(TWO, OPPOSITE, divergence)
    assert fair.price_of_fairness(p, OPPOSITE) == pytest.approx(due, abs=1e-9)


@pytest.mark.parametrize("gap", [None, 0.02])
@pytest.mark.parametrize("k", [1, 2, 3, 4])
@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_adding_pairs_lazily_finds_the_whole_programs_optimum(divergence, k, gap):
    d, loss, x = population(24, k, seed=k)
    groups = None if gap is None else (3 * x[:, 0]).astype(int)
    p = fair.optimal(d, loss, divergence, groups=groups, max_gap=gap)
    assert (p * loss).sum() == pytest.approx(least_loss(d, loss, divergence, groups, gap), abs=1e-6)
    assert fair.violations(p, d, divergence) == []
    assert gap is None or fair.parity_gap(p, groups) <= gap + 1e-7


@pytest.mark.parametrize("scale", [0, 1e-7, 30, 1e6])
@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_extreme_distances_twins_and_no_triangle_inequality(divergence, scale):
    d, loss, _ = population(30, scale=scale)
    d[0, 1] = d[1, 0] = d[1, 2] = d[2, 1] = 0
    assert fair.violations(fair.optimal(d, loss, divergence), d, divergence) == []
    assert fair.violations(fair.exponential(d), d, divergence) == []


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_the_loss_does_not_matter(unit):
    d, loss, _ = population(20)
    assert fair.optimal(d, loss * unit) == pytest.approx(fair.optimal(d, loss), abs=1e-6)


@pytest.mark.parametrize("scale", [0.7, 4])
def test_the_largest_fair_gap_is_the_earthmover_distance(scale):
    d, _, x = population(30, scale=scale)
    s = np.argsort(np.argsort(x[:, 0])) < 10
    # Two copies of each of the 10 are matched with the 20.
    cost = np.minimum(d, 1)[s][:, ~s].repeat(2, axis=0)
    due = cost[linear_sum_assignment(cost)].mean()
    widest = fair.optimal(d, np.c_[np.where(s, 1 / 10, -1 / 20), np.zeros(30)])
    assert fair.parity_gap(widest, s) == pytest.approx(due, abs=1e-7)
    assert fair.earthmover(d, s) == pytest.approx(due, abs=1e-7)


def test_the_earthmover_bound_covers_the_furthest_two_groups():
    x = np.array([0.2, 0, 0.7])
    assert fair.earthmover(abs(x[:, None] - x), list("abc")) == pytest.approx(0.7)


def test_the_exponential_map_needs_half_the_distance():
    x = np.array([0, *[1] * 20])
    d = abs(x[:, None] - x)
    whole = np.exp(-d) / np.exp(-d).sum(1, keepdims=True)
    assert 1 < fair.violations(whole, d, "infinity")[0].difference <= 2
    assert fair.exponential(2 * d) == pytest.approx(whole)
    assert fair.violations(fair.exponential(d), d, "infinity") == []
    moved = fair.distance_moved(fair.exponential(TWO), TWO)
    assert moved == pytest.approx(0.3 / (1 + math.exp(0.15)), abs=1e-9)


def test_a_threshold_fails_worst_at_the_cut_and_a_ramp_passes():
    x = np.array([0.1, 0.45, 0.55, 0.8, 1.6])
    d = abs(x[:, None] - x)
    for divergence, last in ("tv", []), ("infinity", [(1, 4), (0, 4)]):
        found = fair.violations(x > 0.5, d, divergence)
        assert [it[:2] for it in found] == [(1, 2), (1, 3), (0, 2), (0, 3), *last]
    assert fair.violations(x > 0.5, d)[0][2:] == pytest.approx((1, 0.1))
    assert fair.violations(x.clip(0, 1), d) == []


@pytest.mark.parametrize(("n", "gap"), [(14, 0), (14, 0.1), (130, 0)])
@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_affirmative_action_keeps_the_papers_three_promises(divergence, n, gap):
    d, _, x = population(n)
    s, loss = np.argsort(np.argsort(x[:, 0])) < 7, np.c_[x[:, 0], 1 - x[:, 0]]
    p, moved, clusters = fair.affirmative_action(d, loss, s, divergence, max_gap=gap)
    assert clusters == (None if n == 14 else 114)
    assert fair.parity_gap(p, s) <= gap + 1e-7
    assert all(s[it.first] != s[it.second] for it in fair.violations(p, d, divergence))
    excess = abs(p[s, 1][:, None] - p[~s, 1]) - d[s][:, ~s]
    assert excess.max(axis=1).mean() <= moved + 1e-7


def test_affirmative_action_still_picks_the_best_where_parity_alone_cannot():
    # The best of S is the twin of the worst of T.
    x = np.array([0, 0, 0, 1, 1, 1, 1, 2])
    d, s, merits = abs(x[:, None] - x), np.arange(8) < 4, np.array([0, 0, 0, 1, 0, 0, 0, 1])
    loss = np.c_[merits, 1 - merits]
    assert fair.affirmative_action(d, loss, s).probabilities[:, 1] == pytest.approx(merits)
    assert fair.price_of_fairness(fair.optimal(d, loss, groups=s, max_gap=0), loss) > 0.1


@pytest.mark.parametrize(
    ("distance", "said"),
    [
        ([[0, -1], [-1, 0]], r"distance\[0, 1\] is -1.0. .* negative"),
        ([[0, 1], [2, 0]], "symmetric"),
        ([[0, np.nan], [np.nan, 0]], "finite"),
        ([[0, np.inf], [np.inf, 0]], "finite"),
        ([[1, 1], [1, 1]], "themselves"),
        ([0, 1], "n × n"),
        ([[0, "far"], [1]], "only numbers"),
    ],
)
def test_a_bad_distance_is_refused_everywhere(distance, said):
    for call in (
        lambda: fair.optimal(distance, OPPOSITE),
        lambda: fair.exponential(distance),
        lambda: fair.violations([0, 1], distance),
        lambda: fair.earthmover(distance, [0, 1]),
        lambda: fair.distance_moved(OPPOSITE, distance),
        lambda: fair.affirmative_action(distance, OPPOSITE, [True, False]),
    ):
        with pytest.raises(InputError, match=said):
            call()


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: fair.optimal(TWO, [[0, 1]]), "Give 2 rows"),
        (lambda: fair.optimal(TWO, OPPOSITE, "kl"), '"tv" or "infinity"'),
        (lambda: fair.optimal(TWO, OPPOSITE, max_gap=0), "both"),
        (lambda: fair.optimal(TWO, OPPOSITE, groups=[0, 1], max_gap=-1), "0 or more"),
        (lambda: fair.optimal(TWO, np.ones((2, 601))), "limit of 1,200"),
        (lambda: fair.exponential(np.zeros((2001, 2001))), "limit of 2,000"),
        (lambda: fair.earthmover(TWO, [1, 1]), "2 to 10"),
        (lambda: fair.earthmover(TWO, [1, np.nan]), "each person a group"),
        (lambda: fair.earthmover(np.zeros((11, 11)), range(11)), "2 to 10"),
        (lambda: fair.violations([0, 50], TWO), "from 0 to 1"),
        (lambda: fair.violations([[0.5, 0.4], [0, 1]], TWO), "must be 1"),
        (lambda: fair.affirmative_action(TWO, OPPOSITE, ["a", "b"]), "True or False"),
    ],
)
def test_other_bad_input(call, said):
    with pytest.raises(InputError, match=said):
        call()


@pytest.mark.campaign
@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_a_thousand_people(divergence):
    d, _, x = population(1000)
    loss = np.c_[x[:, 0], 1 - x[:, 0]]
    p = fair.optimal(d, loss, divergence)
    assert fair.violations(p, d, divergence) == []
    assert fair.price_of_fairness(p, loss) < 0.9 * fair.price_of_fairness([0.5] * 1000, loss)
