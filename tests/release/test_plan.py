"""The privacy loss of a plan, found by trying every pair of neighbours on a small domain."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from fit import fits_laplace
from protocol.core import field
from protocol.core.errors import InputError
from protocol.core.field import HALF
from protocol.core.randomness import Randomness
from release.modes.capacity import check_capacity
from release.modes.curator import CURATED, curated_release
from release.modes.exact import EXACT
from release.queries.plan import Plan
from release.queries.query import Query
from release.statistics.columns import Category, Number, Rows
from release.statistics.mean import Mean
from release.statistics.sensitivity import Neighbours
from release.statistics.totals import Count, Sum

GROUP = Category("g", ("a", "b"))
NEIGHBOURS = {
    "add-remove": Neighbours(),
    "two rows": Neighbours(rows_per_person=2),
    "replace": Neighbours(replace=True),
    "replace, complete": Neighbours(replace=True, complete=True),
}


def rows(*people):
    """Each row is (x, g), and None is an empty cell."""
    cells = {name: [person[at] for person in people] for at, name in enumerate("xg")}
    return Rows(
        len(people),
        {
            name: np.array([cell or 0 for cell in column], np.int64)
            for name, column in cells.items()
        },
        {name: np.array([c is not None for c in column], bool) for name, column in cells.items()},
    )


def noised_quantities(plan, vector):
    """Return the totals to which independent noise is added, each with its scale."""
    return [
        (vector[block.cells] - block.component.centre * vector[it.blocks[0].cells], block.scale)
        for it in plan.layout
        for block in it.blocks
    ]


def worst_loss(plan, x, truly):
    gap = [] if truly.complete else [None]
    kinds = list(product([*range(x.low, x.high + 1), *gap], [0, 1, *gap]))
    people = [plan.vector([rows(*[kind] * truly.rows_per_person)]) for kind in kinds]
    others = people if truly.replace else [plan.vector([])]
    return max(
        sum(
            int(np.abs(change).sum()) / scale if scale else np.inf
            for change, scale in noised_quantities(plan, one - other)
            if change.any()
        )
        for one, other in product(people, others)
    )


@pytest.mark.parametrize("neighbours", NEIGHBOURS.values(), ids=NEIGHBOURS)
@pytest.mark.parametrize("bounds", [(0, 3), (2, 4), (-3, 1), (-4, -1)], ids=str)
@pytest.mark.parametrize("by", [(), (GROUP,)], ids=["whole", "grouped"])
@pytest.mark.parametrize("statistic", [Sum, Mean])
def test_the_worst_neighbour_costs_exactly_epsilon(neighbours, bounds, by, statistic):
    x = Number("x", *bounds)
    plan = Plan((Query("q", statistic(x), by),), neighbours, Fraction(3, 4), 10)
    loss = worst_loss(plan, x, neighbours)
    assert loss <= Fraction(3, 4)
    # Here the count moves most when a row leaves, and the sum when it stays and changes.
    if not (statistic is Mean and neighbours == NEIGHBOURS["replace"] and not by):
        assert loss == Fraction(3, 4)


@pytest.mark.parametrize("truly", [NEIGHBOURS["replace"], NEIGHBOURS["two rows"]])
def test_the_check_catches_noise_sized_for_the_wrong_neighbours(truly):
    x = Number("x", 0, 4)
    plan = Plan((Query("q", Mean(x), (GROUP,)),), Neighbours(), Fraction(1), 10)
    assert worst_loss(plan, x, truly) == 2


def test_queries_share_epsilon_by_weight():
    x = Number("x", 0, 4)
    queries = Query("mean", Mean(x), (GROUP,), Fraction(3)), Query("count", Count(), (GROUP,))
    plan = Plan(queries, Neighbours(), Fraction(1), 10)
    shares = [block.epsilon for block in plan.blocks]
    assert shares == [Fraction(3, 8), Fraction(3, 8), Fraction(1, 4)]
    assert worst_loss(plan, x, Neighbours()) == 1


def test_each_total_gets_independent_noise_of_its_own_scale():
    many = Category("g", tuple(map(str, range(20_000))))
    plan = Plan((Query("q", Mean(Number("x", 100, 300)), (many,)),), Neighbours(), Fraction(1), 10)
    noise = field.decode(curated_release(plan, Randomness.repeatable(0), field.zeros(plan.size)))
    (on_count, _), (on_centred_sum, _) = noised_quantities(plan, noise)
    assert fits_laplace(on_count, 2) > 1e-3
    assert fits_laplace(on_centred_sum, 200) > 1e-3
    assert abs(np.corrcoef(on_count, on_centred_sum)[0, 1]) < 0.03


def test_an_empty_cell_leaves_its_row_out_of_only_the_queries_that_use_it():
    x = Number("x", 0, 9)
    queries = Query("n", Count()), Query("sum", Sum(x)), Query("mean", Mean(x), (GROUP,))
    batches = [rows((1, 0), (None, 0)), rows((2, None), (4, 1), (5, 1))]
    assert Plan(queries, Neighbours(), None, 10).vector(batches).tolist() == [5, 12, 1, 2, 1, 9]


def test_a_bin_holds_its_lower_edge_and_the_last_also_its_upper():
    x = Number("x", 0, 100, 1, (0, 25, 100))
    assert x.labels == ("[0, 2.5)", "[2.5, 10]")
    assert x.group_of(np.array([0, 24, 25, 100])).tolist() == [0, 0, 1, 1]


def sum_plan(low, high, max_rows, epsilon=None):
    return Plan((Query("q", Sum(Number("x", low, high))),), Neighbours(), epsilon, max_rows)


@pytest.mark.parametrize("sign", [1, -1])
def test_capacity_refuses_exactly_the_totals_that_would_wrap(sign):
    def survives(total):
        return field.decode(field.encode([total])).tolist() == [total]

    bound, fitting = sign * 10**12, HALF // (3 * 10**12)
    check_capacity(sum_plan(*sorted([0, bound]), fitting), EXACT, 3)
    assert survives(3 * fitting * bound)
    with pytest.raises(InputError, match=f"max_rows to {fitting:,} or less"):
        check_capacity(sum_plan(*sorted([0, bound]), fitting + 1), EXACT, 3)
    assert not survives(3 * (fitting + 1) * bound)


def test_capacity_leaves_room_for_the_noise():
    with pytest.raises(InputError, match=r"Raise release\.epsilon"):
        check_capacity(sum_plan(0, 10**12, HALF // (3 * 10**12), Fraction(1)), CURATED, 3)
