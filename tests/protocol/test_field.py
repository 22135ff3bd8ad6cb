import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.core import field
from protocol.core.field import HALF, P
from protocol.core.randomness import Randomness

EDGES = [0, 1, 2, 2**30 - 1, 2**30, 2**31 - 1, 2**31, 2**32, 2**60, HALF, HALF + 1, P - 2, P - 1]
elements = st.sampled_from(EDGES) | st.integers(0, P - 1)
OPERATIONS = [(field.add, int.__add__), (field.sub, int.__sub__), (field.mul, int.__mul__)]


def array(values):
    return np.array(values, dtype=np.uint64)


@pytest.mark.parametrize(("ours", "plain"), OPERATIONS)
@given(st.lists(st.tuples(elements, elements), min_size=1))
def test_arithmetic_matches_python(ours, plain, pairs):
    # Short arrays and long ones take different routes.
    for copies in (1, 40):
        a, b = array(pairs * copies).T
        assert ours(a, b).tolist() == [plain(x, y) % P for x, y in pairs] * copies


@pytest.mark.parametrize(("ours", "plain"), OPERATIONS)
def test_every_pair_of_edge_values_by_broadcasting(ours, plain):
    got = ours(array(EDGES)[:, None], array(EDGES))
    assert got.tolist() == [[plain(x, y) % P for y in EDGES] for x in EDGES]


@pytest.mark.parametrize(("ours", "plain"), OPERATIONS)
def test_long_strided_arrays_and_scalars(ours, plain):
    a, b = Randomness.repeatable(1).elements((40_001, 2)).T
    assert ours(a, b).tolist() == [
        plain(x, y) % P for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]
    assert ours(a, field.element(-3)).tolist() == [plain(x, -3) % P for x in a.tolist()]
    assert ours(field.element(5), field.element(-3)).tolist() == plain(5, -3) % P


@given(st.lists(st.sampled_from([-HALF, -1, HALF]) | st.integers(-HALF, HALF)))
def test_signed_values_survive(values):
    assert field.encode(values).tolist() == [value % P for value in values]
    assert field.decode(field.encode(values)).tolist() == values


@pytest.mark.parametrize("edge", [-(2**63), -P - 1, -P, -HALF, -1, 0, P - 1, P, 2**63 - 1])
def test_one_unusual_integer_in_a_long_array_is_encoded(edge):
    assert field.encode([5] * 99 + [edge]).tolist() == [5] * 99 + [edge % P]


@pytest.mark.parametrize("length", [1, 100])
def test_an_encoding_shares_no_memory_with_the_input(length):
    """A program may go on to change its array, which reaches `encode` uncopied."""
    values = np.arange(length, dtype=np.int64)
    assert not np.shares_memory(field.encode(values), values)
    assert values.tolist() == list(range(length))


@given(st.lists(elements))
def test_total_matches_python(values):
    assert field.total(array(values)).tolist() == sum(values) % P


def test_halving_undoes_doubling():
    values = np.concatenate([array(EDGES), Randomness.repeatable(4).elements(17_000)])
    assert np.array_equal(field.halve(field.add(values, values)), values)


def test_total_of_many_large_elements_does_not_overflow():
    assert (
        field.total(np.full((2, 100_000), P - 1, np.uint64), axis=1).tolist() == [P - 100_000] * 2
    )


@given(elements.filter(bool))
def test_inverse_root(x):
    assert field.inverse_root(array([x * x % P])).tolist()[0] * x % P in (1, P - 1)


def test_inverse_roots_of_a_long_array_match_python():
    values = np.concatenate([array(EDGES), Randomness.repeatable(2).elements(17_000)])
    checked = [*range(500), *range(-1000, 0)]
    roots = field.inverse_root(values)[checked].tolist()
    assert roots == [pow(x, (P - 3) // 4, P) for x in values[checked].tolist()]


@pytest.mark.parametrize("length", [0, 1, 200, 17_000])
@pytest.mark.parametrize(
    "weights", [[3, -3, 1], [8, 0, 0], [-8, 0, 0], [-4, 4, 0], [4, 4, 1], [-9, 0, 0], [HALF] * 3]
)
def test_matmul_by_small_weights_matches_python(weights, length):
    rows = array(EDGES)[Randomness.repeatable(3).below(len(EDGES), 3 * length)].reshape(3, length)
    expected = np.array([weights], dtype=object) @ rows.astype(object) % P
    assert field.matmul(field.encode([weights]), list(rows)).tolist() == expected.tolist()


@pytest.mark.parametrize("depth", [1, 7, 682])
def test_matmul_matches_python(depth):
    rng = Randomness.repeatable(depth)
    matrix, rows = rng.elements((3, depth)), rng.elements((depth, 300))
    matrix[0], rows[:, 0] = P - 1, P - 1
    expected = matrix.astype(object) @ rows.astype(object) % P
    assert field.matmul(matrix, rows).tolist() == expected.tolist()


@pytest.mark.parametrize("denominator", range(2, 10))
@pytest.mark.parametrize("numerators", [[1, 2], [8, 0], [-8, 0], [3, -5], [5, 4]])
def test_matmul_by_small_fractions_matches_python(numerators, denominator):
    weights = [[each * pow(denominator, -1, P) % P for each in numerators], [1, P - 1]]
    rows = array([np.repeat(EDGES, len(EDGES)), EDGES * len(EDGES)])
    expected = np.array(weights, dtype=object) @ rows.astype(object) % P
    assert field.matmul(array(weights), rows).tolist() == expected.tolist()


@pytest.mark.parametrize("shape", [(), (0,), (3, 2), (17_000,)])
@pytest.mark.parametrize("count", [0, 7, 8, 30])
@pytest.mark.parametrize(("sign", "value"), [(1, P - 1), (-1, 0), (-1, P - 1)])
def test_a_signed_sum_does_not_overflow_or_alter_its_terms(shape, count, sign, value):
    start, term = np.full(shape, P - 1, np.uint64).T, np.full(shape, value, np.uint64).T
    got = field.signed_sum(start, [(sign, term)] * count)
    assert np.array_equal(got, np.full(shape, (count * sign * value - 1) % P, np.uint64).T)
    assert (start == P - 1).all()
    assert (term == value).all()


@pytest.mark.parametrize("length", [4095, 4096, 9000])
@pytest.mark.parametrize(("left", "right"), [((), ()), ((2,), ()), ((3, 1), (2,))])
def test_inner_products_match_python(left, right, length):
    rng = Randomness.repeatable(length)
    a, b = rng.elements((*left, length)), rng.elements((*right, length))
    # This value's halves and limbs are all ones, or nearly.
    a[..., :5000], b[..., :5000] = P - 1, P - 1
    expected = (a.astype(object) * b.astype(object)).sum(axis=-1) % P
    assert field.inner(a, b).tolist() == np.asarray(expected).tolist()
