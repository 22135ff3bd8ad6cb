"""What programs compute, against Python's own integers and against MPyC."""

import json
import operator
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blindsum
from protocol.circuits import field_comparison
from protocol.core import field
from protocol.core.field import HALF, P
from protocol.schemes.majority import HonestMajority
from protocol.schemes.shamir.engine import Shamir
from schemes import MULTIPLYING

EDGES = [0, 1, -1, 2**59, -(2**59), 2**59 - 1, 1 - 2**59, HALF, -HALF]
VECTORS = st.lists(
    st.sampled_from(EDGES) | st.integers(-9, 9) | st.integers(-HALF, HALF), min_size=3, max_size=3
)
multiplying = pytest.mark.parametrize("protocol", MULTIPLYING)
pytestmark = pytest.mark.usefixtures("unencrypted")


def everyones(program, inputs, protocol="shamir", n=4, **keys):
    inputs = {f"p{i}": inputs[i] if i < len(inputs) else None for i in range(n)}
    result = blindsum.simulate(program, inputs, protocol=protocol, broker="memory", **keys)
    assert list(result.outputs) == list(inputs), result.reason
    assert len({repr(output) for output in result.outputs.values()}) == 1
    return result.outputs["p0"]


async def smaller(mpc, x, y):
    return await mpc.where(await mpc.less_than(x, y), x, y)


def local(function):
    async def step(mpc, x, y):
        return function(x, y)

    return step, function


def shifted(x, y):
    return 5 - 3 * x[::-1] + y.sum()


# Each operation on secrets, and on object arrays of Python integers.
OPERATIONS = {
    "add": local(operator.add),
    "subtract": local(operator.sub),
    "shifted": local(shifted),
    "mul": (blindsum.Mpc.mul, operator.mul),
    "dot": (
        lambda mpc, x, y: mpc.dot(mpc.stack([x, y, -x]), y),
        lambda x, y: np.stack([x, y, -x]) @ y,
    ),
    "less_than": (blindsum.Mpc.less_than, operator.lt),
    "equal": (blindsum.Mpc.equal, operator.eq),
    "smaller": (smaller, np.minimum),
}
STEPS = st.lists(
    st.tuples(st.sampled_from(list(OPERATIONS)), st.integers(-2, 1), st.integers(-2, 1)),
    min_size=1,
    max_size=5,
)


def program_of(steps, bounds=None):
    async def program(mpc, mine):
        values = await mpc.share(mine, ["p0", "p1"], bounds=bounds)
        for name, i, j in steps:
            values.append(await OPERATIONS[name][0](mpc, values[i], values[j]))
        return (await mpc.open(mpc.stack(values))).tolist(), [value.bounds for value in values]

    return program


def plainly(steps, inputs, reduce=int):
    values = [np.array(vector, dtype=object) for vector in inputs]
    for name, i, j in steps:
        result = OPERATIONS[name][1](values[i], values[j])
        values.append(np.array([reduce(int(item)) for item in result], dtype=object))
    return [value.tolist() for value in values]


@multiplying
@settings(max_examples=25)
@given(steps=STEPS, x=VECTORS, y=VECTORS, n=st.integers(4, 5))
@pytest.mark.campaign
def test_random_programs_agree_with_integers_modulo_the_prime(protocol, steps, x, y, n):
    opened, _ = everyones(program_of(steps), [x, y], protocol, n)
    assert opened == plainly(steps, [x, y], lambda value: (value + HALF) % P - HALF)


@given(steps=STEPS, bits=st.sampled_from([3, 14, 29, 30, 59]), data=st.data())
def test_with_declared_bounds_a_program_is_exact_or_refused(steps, bits, data):
    bounds = data.draw(st.sampled_from([-(2**bits), -1, 0])), 2**bits
    vectors = st.lists(st.sampled_from(bounds) | st.integers(*bounds), min_size=3, max_size=3)
    inputs = [data.draw(vectors), data.draw(vectors)]
    try:
        opened, tracked = everyones(program_of(steps, bounds), inputs, n=3)
    except blindsum.InputError as error:
        refusal = str(error)
    else:
        assert opened == plainly(steps, inputs)
        assert all(
            lo <= min(it) <= max(it) <= hi for it, (lo, hi) in zip(opened, tracked, strict=True)
        )
        return
    assert "would wrap round" in refusal


@multiplying
@pytest.mark.parametrize("most", [2**59 - 1, 2**59, None])
def test_every_pair_of_edges_compares_rightly(protocol, most):
    edges = np.array([edge for edge in EDGES if abs(edge) <= (most or HALF)])

    async def program(mpc, mine):
        [x] = await mpc.share(mine, ["p0"], bounds=most and (-most, most))
        both = [await compare(x[:, None], x) for compare in (mpc.less_than, mpc.equal)]
        return (await mpc.open(mpc.stack(both))).tolist()

    less, equal = everyones(program, [edges], protocol)
    assert less == (edges[:, None] < edges).tolist()
    assert equal == (edges[:, None] == edges).tolist()


def test_a_product_is_refused_just_when_it_could_wrap():
    def square(most):
        return everyones(program_of([("mul", 0, 1)], (-most, most)), [[most], [-most]])[0][-1]

    assert square(2**30 - 1) == [-((2**30 - 1) ** 2)]
    with pytest.raises(blindsum.InputError, match="product could reach 1,152,921,504,606,846,976"):
        square(2**30)


@multiplying
@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (2, 1, 3)])
def test_every_operation_keeps_odd_shapes(protocol, shape):
    async def program(mpc, mine):
        x = await mpc.sum(mine, bounds=(0, 9))
        bits = await mpc.random_bits(shape)
        results = [await mpc.mul(x, x), await mpc.less_than(x, 9), await mpc.equal(x, 9)]
        return await mpc.open(mpc.stack([*results, await mpc.where(bits, x, x)]))

    opened = everyones(program, [np.full(shape, 2)] * 4, protocol)
    assert np.array_equal(opened, [np.full(shape, value) for value in (64, 1, 0, 8)])


@pytest.mark.parametrize("left", [(3,), (2, 3)])
@pytest.mark.parametrize("right", [(3,), (3, 4)])
def test_dot_is_the_matrix_product_of_secret_or_public_operands(left, right):
    a, b = (np.random.default_rng(1).integers(-99, 99, shape) for shape in (left, right))

    async def program(mpc, mine):
        x, y = await mpc.share(mine, ["p0", "p1"])
        return [await mpc.open(await mpc.dot(*pair)) for pair in [(x, y), (a, y), (x, b), (a, b)]]

    assert np.array_equal(everyones(program, [a, b]), [a @ b] * 4)


def cost_of(operation, length, protocol):
    async def program(mpc, mine):
        await operation(mpc, await mpc.sum(np.arange(length)))

    inputs = dict.fromkeys("abcd")
    return blindsum.simulate(program, inputs, protocol=protocol, broker="memory").cost


@multiplying
@pytest.mark.parametrize("name", ["mul", "dot", "less_than", "equal", "random_bits"])
def test_rounds_do_not_grow_with_length(protocol, name):
    def operation(mpc, x):
        return mpc.random_bits(x.shape) if name == "random_bits" else getattr(mpc, name)(x, x)

    assert cost_of(operation, 1, protocol).rounds == cost_of(operation, 40, protocol).rounds


def test_a_comparison_of_a_million_elements_runs_in_blocks():
    async def program(mpc, mine):
        x = await mpc.sum(np.arange(1000), bounds=(0, 999))
        return int(await mpc.open((await mpc.less_than(x[:, None], x)).sum()))

    assert everyones(program, [], n=3) == 1000 * 999 // 2


@multiplying
@pytest.mark.parametrize("most", [0, 1, 2**20 - 1, 2**20, 2**59])
def test_comparisons_are_right_at_the_ends_of_their_bounds(protocol, most):
    a, b = np.array([0, 0, most, most, most // 2]), np.array([0, most, 0, most, most // 2])

    async def program(mpc, mine):
        x, y = await mpc.share(mine, ["p0", "p1"], bounds=(0, most))
        return await mpc.open(mpc.stack([await mpc.less_than(x, y), await mpc.equal(x, y)]))

    assert np.array_equal(everyones(program, [a, b], protocol), [a < b, a == b])


def test_a_dot_product_sends_what_one_product_does():
    dot = cost_of(lambda mpc, x: mpc.dot(x, x), 5000, "shamir")
    one = cost_of(lambda mpc, x: mpc.mul(x[0], x[0]), 5000, "shamir")
    # Only the step's label is longer.
    assert (dot.rounds, dot.bytes) == (one.rounds, pytest.approx(one.bytes, abs=1000))


@multiplying
def test_random_bits_are_fair_and_fresh(protocol):
    async def program(mpc, mine):
        return await mpc.open(mpc.stack([await mpc.random_bits(2000) for _ in range(2)]))

    first, second = everyones(program, [], protocol, seed=1)
    assert set(first) == {0, 1}
    for bits in (first, first ^ second, first[1:] ^ first[:-1]):
        assert bits.mean() == pytest.approx(0.5, abs=0.04)


def test_what_a_comparison_in_the_field_opens_is_uniform_whatever_is_compared(monkeypatch):
    def share_of_ones_in_each_bit():
        seen.clear()
        everyones(program_of([("equal", 0, 1)]), [[7] * 500, [0] * 500], n=3, seed=1)
        return ((seen[0][:, None] >> np.arange(field.BITS, dtype=np.uint64)) & 1).mean(axis=0)

    async def watched(self, step, x, reveal=HonestMajority.reveal):
        opened = await reveal(self, step, x)
        seen.extend([opened] * (step == "masked"))
        return opened

    async def no_mask(engine, count):
        return field.zeros(count)

    seen = []
    monkeypatch.setattr(Shamir, "gates", lambda _: None)
    monkeypatch.setattr(HonestMajority, "reveal", watched)
    assert share_of_ones_in_each_bit() == pytest.approx(0.5, abs=0.1)
    monkeypatch.setattr(field_comparison, "random_bits", no_mask)
    assert share_of_ones_in_each_bit() != pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "protocol",
    [it if it == "shamir" else pytest.param(it, marks=pytest.mark.campaign) for it in MULTIPLYING],
)
def test_thirty_one_parties(protocol):
    async def program(mpc, mine):
        total = await mpc.sum(mine, bounds=(0, 30))
        return await mpc.open(await mpc.mul(total, total))

    assert everyones(program, range(31), protocol, n=31) == 465**2


# With no -M option, MPyC is one party in one process, and opens no socket.
IN_MPYC = """
import json, sys
from mpyc.runtime import mpc
secint = mpc.SecInt(61)
x, y = ([secint(value) for value in vector] for vector in json.load(sys.stdin))
results = [
    *mpc.schur_prod(x, y),
    *(a < b for a, b in zip(x, y)),
    *(a == b for a, b in zip(x, y)),
    *(mpc.min(a, b) for a, b in zip(x, y)),
    mpc.in_prod(x, y),
]
print(json.dumps(mpc.run(mpc.output(results))))
"""


def test_mpyc_agrees():
    async def program(mpc, mine):
        x, y = await mpc.share(mine, ["p0", "p1"])
        parts = [
            await OPERATIONS[name][0](mpc, x, y)
            for name in ("mul", "less_than", "equal", "smaller")
        ]
        return (await mpc.open(mpc.concatenate([*parts, (await mpc.dot(x, y))[None]]))).tolist()

    inputs = [[2**59, -(2**59), -7, 0, 12_345, -1], [1, 1, -7, -3, 54_321, 2**40]]
    command = [sys.executable, "-c", IN_MPYC, "--no-log"]
    theirs = json.loads(subprocess.check_output(command, input=json.dumps(inputs), text=True))
    for protocol in MULTIPLYING:
        assert everyones(program, inputs, protocol) == theirs
