"""The limits of a person admit the vector of every row, and of nothing else."""

import itertools
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from protocol.circuits.claims import is_within, range_claims, with_digits
from protocol.core import field
from release.queries.one_row import _Circuit, one_row_limits
from release.queries.plan import Plan
from release.queries.query import Query
from release.statistics.columns import Category, Number, Rows
from release.statistics.commonest import Commonest
from release.statistics.fairness import Fairness
from release.statistics.mean import Mean
from release.statistics.quantile import Quantile
from release.statistics.ratio import Ratio
from release.statistics.regression import Regression
from release.statistics.totals import Count, Sum
from release.statistics.variance import Variance

X, Y = Number("x", -2, 3, bins=(-2, 0, 3)), Number("y", 0, 2, bins=(0, 1, 2))
TEAM, HIRED, STAYED = (
    Category("team", ("a", "b", "c")),
    Number("hired", 0, 1),
    Number("stayed", 0, 1),
)
QUERIES = {
    "count": Query("", Count(), (TEAM, X)),
    "ungrouped count": Query("", Count()),
    "sum": Query("", Sum(X), (TEAM,)),
    "sum by its own bins": Query("", Sum(X), (X,)),
    "mean": Query("", Mean(X), (Y,)),
    "variance": Query("", Variance(X, 10), (TEAM,)),
    "ratio": Query("", Ratio(X, Y)),
    "quantile": Query("", Quantile(X, Fraction(1, 2), (-2, -1, 2, 3))),
    "mode": Query("", Commonest(TEAM)),
    "regression": Query("", Regression(X, (TEAM, Y), 10)),
    "fairness": Query("", Fairness(HIRED, STAYED, Y)),
}
PLANS = {name: Plan((query,)) for name, query in QUERIES.items()} | {
    "several that must agree": Plan(
        tuple(QUERIES[it] for it in ("sum", "quantile", "mode", "mean"))
    )
}
PASSES, ALSO = Number("passes", 0, 1), Number("also", 0, 1)
PLANS |= {f"filtered {name}": Plan((replace(it, where=PASSES),)) for name, it in QUERIES.items()}
PLANS["filters that must agree"] = Plan(
    (
        replace(QUERIES["sum"], where=PASSES),
        replace(QUERIES["ungrouped count"], where=PASSES),
        replace(QUERIES["ratio"], where=ALSO),
        QUERIES["quantile"],
    )
)
PLANS["a filtered sum, which may be 0 either way"] = Plan(
    (Query("", Sum(X), where=PASSES), Query("", Sum(X), where=ALSO), Query("", Sum(Y), where=ALSO))
)


def vector_of(plan, row):
    values = {column.name: np.array([it]) for column, it in zip(plan.columns, row, strict=True)}
    return plan.vector([Rows(1, values, dict.fromkeys(values, np.array([True])))])


def real_vectors(plan):
    rows = itertools.product(*(range(it.low, it.high + 1) for it in plan.columns))
    return {tuple(vector_of(plan, row).tolist()) for row in rows}


def provable_vectors(plan):
    """Try every small value for every hint, as a cheater could, and list the vectors that pass."""
    circuit = _Circuit(plan, {column.name: column.low for column in plan.columns})
    values = list(circuit.values)

    def holds(last):
        sums = (it for it in circuit.ranges if max(it[0]) == last)
        return all(
            low <= sum(values[at] * weight for at, weight in weights.items()) <= high
            for weights, low, high in sums
        ) and all(values[x] * values[y] == values[z] for x, y, z in circuit.products if z == last)

    def search(at):
        if at == len(values):
            made = {z: values[x] * values[y] for x, y, z in circuit.products}
            yield tuple(made[z] for z in range(plan.size))
            return
        for values[at] in range(-10, 11):
            if holds(at):
                yield from search(at + 1)

    return set(search(plan.size))


@pytest.mark.parametrize("name", PLANS)
def test_whatever_the_hints_only_real_rows_pass(name):
    assert provable_vectors(PLANS[name]) == real_vectors(PLANS[name])


@pytest.mark.parametrize("name", PLANS)
def test_every_row_finds_its_hints_and_no_vector_beside_one_does(name):
    plan, choose = PLANS[name], random.Random(name)
    limits, real = one_row_limits(plan), real_vectors(plan)
    for vector in sorted(real):
        assert is_within(field.encode(vector), limits)
        near = list(vector)
        near[choose.randrange(plan.size)] += choose.choice([-1, 1, 2**40, -(2**59)])
        assert is_within(field.encode(near), limits) == (tuple(near) in real)


@pytest.mark.parametrize("radius", [10**7, 2**29 - 1, 2**29, 10**9 + 7, 10**13, 2**57])
def test_a_square_on_a_grid_is_tied_to_its_value_however_wide_the_bounds(radius):
    x, choose = Number("x", 5 - radius, 5 + radius), random.Random(radius)
    plan = Plan((Query("", Variance(x, 4)), Query("", Regression(x, (Y, TEAM), 4))))
    limits, squares = one_row_limits(plan), plan.blocks[2]
    circuit = _Circuit(plan, {"x": 0, "y": 0, "team": 0})
    [term] = [y for _, y, z in circuit.products if z == squares.cells.start]
    # Exact while the square fits the field, and else to a ten-millionth of its range.
    off = 1 if radius < 2**29 else squares.component.high // 10**7
    for value in [x.low, x.high, 5, *(choose.randint(x.low, x.high) for _ in range(30))]:
        dealt = field.encode(vector_of(plan, (value, 2, 1)))
        assert is_within(dealt, limits)
        hinted = with_digits(dealt, limits)[: plan.size + limits.hint_count]
        for by in (off, -off):
            forged = hinted.copy()
            forged[[squares.cells.start, term]] = field.add(hinted[term], field.element(by))
            assert (limits.slacks(forged) > limits.most.astype(np.uint64)).any()


def test_many_dealers_at_once_make_the_claims_that_each_makes_alone():
    plan = PLANS["several that must agree"]
    limits = one_row_limits(plan)
    vectors = [*sorted(real_vectors(plan))[:2], [7] * plan.size]
    dealt = np.stack([with_digits(field.encode(it), limits) for it in vectors])
    together = vars(range_claims(dealt, limits))
    for row, alone in enumerate(vars(range_claims(it, limits)) for it in dealt):
        assert all(np.array_equal(together[name][row], alone[name]) for name in alone)


@pytest.mark.parametrize("guarded", [True, False])
def test_a_value_cannot_wrap_round_into_a_bin(guarded, monkeypatch):
    x = Number("x", -9 * 10**17, 9 * 10**17, bins=(-9 * 10**17, 8 * 10**17, 9 * 10**17))
    plan = Plan((Query("", Count(), (x,)),))
    if not guarded:
        monkeypatch.setattr(_Circuit, "_keep_from_wrapping", lambda *_: None)
    limits = one_row_limits(plan)
    for value in (x.low, -1, 8 * 10**17 - 1, 8 * 10**17, x.high):
        assert is_within(field.encode(vector_of(plan, [value])), limits)
    # After the two counts come the hints: 1, the value, and a bit for each bin.
    forged = _Circuit(plan, {"x": -1}).values
    forged[:2] = forged[4:6] = 0, 1
    passes = (limits.slacks(field.encode(forged)) <= limits.most.astype(np.uint64)).all()
    assert passes != guarded
