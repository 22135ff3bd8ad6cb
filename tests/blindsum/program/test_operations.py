"""Random programs of every operation, each step held to NumPy within the error that it states."""

import random
from decimal import Decimal
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest

import blindsum
from fit import fits
from parties.program import releasing
from protocol.core.field import HALF
from schemes import MULTIPLYING

LENGTH, TINY = 6, Fraction(1, 2**23)
multiplying = pytest.mark.parametrize("protocol", MULTIPLYING)
pytestmark = pytest.mark.usefixtures("unencrypted")
each = lambda function, operands=1: np.frompyfunc(function, operands, 1)  # noqa: E731


def real(function):
    return each(lambda it: Fraction(function(Decimal(it.numerator) / it.denominator)))


def down_to(step, x):
    return x // step * step


# Each takes operands as arrays of fractions, and the step of the result. It returns what is due, and
# how far from that the result may be. The first item is the call.
OPERATIONS = {
    "mul": (lambda mpc, x, y: mpc.mul(x, y), lambda x, y, step: (x * y, step / 2)),
    "scale": (
        lambda mpc, x, y: mpc.mul(-0.037, x),
        lambda x, y, step: (x * Fraction(-0.037), step * 9 / 16),
    ),
    "dot": (
        lambda mpc, x, y: mpc.dot(mpc.stack([x] * LENGTH), y),
        lambda x, y, step: (np.full(LENGTH, x @ y), step / 2),
    ),
    "truncate": (
        lambda mpc, x, y: mpc.truncate(x, 5),
        lambda x, y, step: (down_to(step, x / 32), 0),
    ),
    "divide": (
        lambda mpc, x, y: mpc.divide(x, y),
        lambda x, y, step: (down_to(step, each(lambda a, b: b and a / b, 2)(x, y)), 0),
    ),
    "floor_divide": (
        lambda mpc, x, y: mpc.floor_divide(x, y),
        lambda x, y, step: (each(lambda a, b: b and a // b, 2)(x, y), 0),
    ),
    "third": (lambda mpc, x, y: mpc.divide(x, -3), lambda x, y, step: (down_to(step, x / -3), 0)),
    "sqrt": (
        lambda mpc, x, y: mpc.sqrt(x),
        lambda x, y, step: (real(Decimal.sqrt)(np.maximum(x, Fraction(0))) - step / 2, step / 2),
    ),
    "exp": (
        lambda mpc, x, y: mpc.exp(x),
        lambda x, y, step: (
            (due := real(Decimal.exp)(np.maximum(x, Fraction(-99)))),
            step / 2 + TINY * due,
        ),
    ),
    "abs": (lambda mpc, x, y: mpc.abs(x), lambda x, y, step: (abs(x), 0)),
    "maximum": (lambda mpc, x, y: mpc.maximum(x, y), lambda x, y, step: (np.maximum(x, y), 0)),
    "minimum": (
        lambda mpc, x, y: mpc.minimum(x, 2.5),
        lambda x, y, step: (np.minimum(x, Fraction(5, 2)), 0),
    ),
    "clip": (lambda mpc, x, y: mpc.clip(x, -1, 4), lambda x, y, step: (np.clip(x, -1, 4), 0)),
    "less_than": (lambda mpc, x, y: mpc.less_than(x, y), lambda x, y, step: (1 * (x < y), 0)),
    "sort": (lambda mpc, x, y: mpc.sort(x), lambda x, y, step: (np.sort(x), 0)),
}
for name in ("max", "min", "argmax", "argmin"):
    OPERATIONS[name] = (
        lambda mpc, x, y, name=name: getattr(mpc, name)(mpc.stack([x, y, -x]), axis=0),
        lambda x, y, step, name=name: (getattr(np, name)(np.stack([x, y, -x]), axis=0), 0),
    )


async def log_of_positive(mpc, x, y):
    return await mpc.log(await mpc.maximum(x, 0.5))


async def sorted_by(mpc, x, y):
    return (await mpc.sort_by(x, y))[1]


async def taken(mpc, x, y):
    return await mpc.take(x, await mpc.floor_divide(y, 1))


OPERATIONS |= {
    "log": (
        log_of_positive,
        lambda x, y, step: (real(Decimal.ln)(np.maximum(x, Fraction(1, 2))), step / 2 + TINY),
    ),
    "sort_by": (sorted_by, lambda x, y, step: (y[np.argsort(x, kind="stable")], 0)),
    "take": (
        taken,
        lambda x, y, step: (np.array([x[it // 1] if 0 <= it < LENGTH else 0 for it in y]), 0),
    ),
}


def run(program, inputs=(), protocol="shamir", n=4, **keys):
    inputs = {f"p{i}": inputs[i] if i < len(inputs) else None for i in range(n)}
    result = blindsum.simulate(program, inputs, protocol=protocol, broker="memory", **keys)
    assert result.status == "released", result.reason
    assert len({repr(output) for output in result.outputs.values()}) == 1
    return result


def output(program, *arguments, **keys):
    return run(program, *arguments, **keys).outputs["p0"]


def declared(draw):
    """Return the keys of an input, and values at its ends, at 0, and anywhere between."""
    bits = draw.choice([0, 4, 16, 16, 16, 28])
    most = draw.choice([1, 6, 25, 1000, 2 ** (29 - bits), 2 ** (52 - bits)])
    low = draw.choice([-most, -most, 0, 1])
    between = [draw.randint(low << bits, most << bits) for _ in range(2)]
    steps = [low << bits, most << bits, max(low << bits, 0), *between, between[0]]
    draw.shuffle(steps)
    return {"bounds": (low, most), "fraction_bits": bits}, np.ldexp(steps, -bits) if bits else steps


def check_random_program(seed, names, protocol, **keys):
    """Return how many of its steps were not refused."""
    draw = random.Random(seed)
    (first, x), (second, y) = declared(draw), declared(draw)
    picks = [(name, draw.random(), draw.random()) for name in names]

    async def program(mpc, mine):
        values, steps = [], []
        for sender, its in (("p0", first), ("p1", second)):
            values += await mpc.share(mine, [sender], shape=LENGTH, **its)
        for name, *places in picks:
            i, j = (int(it * len(values)) for it in places)
            try:
                values.append(await OPERATIONS[name][0](mpc, values[i], values[j]))
                steps.append((name, i, j))
            except blindsum.InputError as refusal:
                if "would wrap round" not in str(refusal):
                    raise
        # As whole steps, which a float could not hold.
        opened = [await mpc.open(type(it)(it._engine, it._shares, None, b"")) for it in values]
        return steps, [
            (it.tolist(), x.fraction_bits, x._bounds) for it, x in zip(opened, values, strict=True)
        ]

    steps, opened = output(program, [x, y], protocol, seed=seed, **keys)
    assert all(bounds.low <= min(it) <= max(it) <= bounds.high for it, _, bounds in opened), seed
    values = [np.array([Fraction(it, 2**bits) for it in its]) for its, bits, _ in opened]
    for (name, i, j), found, (_, bits, _) in zip(steps, values[2:], opened[2:], strict=True):
        due, error = OPERATIONS[name][1](values[i], values[j], Fraction(1, 2**bits))
        assert (abs(found - due) <= error).all(), (seed, name)
    return len(steps)


@multiplying
@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_is_within_its_error(name, protocol):
    # Some seeds give bounds that it refuses.
    assert any(check_random_program(seed, [name] * 2, protocol) for seed in range(len(name), 99))


def random_names(seed, count):
    return random.Random(f"names {seed}").choices(list(OPERATIONS), k=count)


@pytest.mark.campaign
@pytest.mark.parametrize(("protocol", "n"), [("shamir", 3), ("shamir", 6), ("robust", 4)])
@pytest.mark.parametrize("first", [0, 10])
def test_random_programs_are_within_their_error(protocol, n, first):
    seeds = range(first, first + 10)
    assert sum(check_random_program(it, random_names(it, 6), protocol, n=n) for it in seeds) > 40


CHEATS = ["bad-multiply", "bad-gate", "bad-shuffle", "bad-reshare", "split-key", "crash", "random"]


@pytest.mark.campaign
@pytest.mark.parametrize("strategy", CHEATS)
def test_they_are_with_a_cheater_too(strategy):
    adversary = {"corrupt": ["p2"], "strategy": strategy, "effort": 0}
    names = ["sort_by", *list(OPERATIONS)[CHEATS.index(strategy) :: len(CHEATS)]]
    for seed in range(2):
        assert check_random_program(seed, names, "robust", adversary=adversary)


@multiplying
@pytest.mark.campaign
def test_without_bounds_the_whole_range_of_integers_divides_and_sorts(protocol):
    a, b = np.array([HALF, -HALF, HALF, -HALF, 7, 0]), np.array([1, HALF, -3, -HALF, 0, -HALF])

    async def program(mpc, mine):
        x, y = await mpc.share(mine, ["p0", "p1"])
        results = [await mpc.floor_divide(x, y), await mpc.sort(x), await mpc.truncate(x, 59)]
        return await mpc.open(mpc.stack([*results, await mpc.abs(x), await mpc.maximum(x, y)]))

    with np.errstate(divide="ignore"):
        due = [a // b, np.sort(a), a >> 59, abs(a), np.maximum(a, b)]
    assert np.array_equal(output(program, [a, b], protocol), due)


@pytest.mark.parametrize("bounds", [None, (-10, 10)])
def test_floats_go_in_and_come_out_and_a_run_without_bounds_says_so(bounds):
    async def program(mpc, mine):
        x = await mpc.sum(mine, bounds=bounds, fraction_bits=16)
        results = [await mpc.mul(x, x), 1.5 - x, await mpc.divide(1, x), await mpc.exp(x)]
        results += [
            await mpc.mul(x, 1e-3),
            await mpc.dot(np.eye(2) / 3, x),
            await mpc.divide(x, 0.001),
        ]
        return await mpc.open(mpc.stack(results))

    x, result = np.array([0.75, -2.25]), run(program, [[0.25, -0.75]] * 3, n=3)
    due = [x * x, 1.5 - x, 1 / x, np.exp(x), x / 1000, x / 3, x * 1000]
    assert result.outputs["p0"] == pytest.approx(np.array(due), abs=2**-15)
    assert any("no bounds" in it for it in result.warnings) == (bounds is None)


def test_fixed_point_adds_up_and_is_released_under_additive():
    async def program(mpc, mine):
        total = await mpc.sum(mine, bounds=(0, 1), fraction_bits=8)
        return await mpc.open(total + 0.5), await mpc.release(total, sensitivity=0.01, epsilon=1)

    exact, noisy = output(program, [np.full(2000, 0.25)] * 4, "additive", seed=0)
    assert (exact == 1.5).all()
    # 0.01 is rounded up to 3 steps, each element adds one, and four parties each add a third of a draw.
    assert np.std(noisy - 1) == pytest.approx(2003 / 256 * np.sqrt(2 * 4 / 3), rel=0.1)


def test_a_release_allows_for_one_person_tipping_the_rounding_of_every_element(monkeypatch):
    async def program(mpc, mine):
        mean = await mpc.divide(await mpc.sum(mine, bounds=(0, 10**5)), 10**5)
        return await mpc.open(mean), await mpc.release(mean, sensitivity=50 / 10**5, epsilon=100)

    def noted(size, steps, real=releasing._Array):
        allowed.append(steps)
        return real(size, steps)

    allowed, zeros = [], [[0] * 50] * 2
    monkeypatch.setattr(releasing, "_Array", noted)
    before, after = (output(program, [[it] * 50, *zeros], n=3)[0] for it in (1, 2))
    assert np.ceil(2**16 * 50 / 10**5) < 2**16 * abs(after - before).sum() <= allowed[0]


@pytest.mark.parametrize("bounds", [None, (0, 10**9)])
def test_public_floats_of_any_size_keep_their_digits(bounds):
    x, weights = np.array([10**9, 5, 10**8]), np.array([0.001, 30.0, 2e-6])

    async def program(mpc, mine):
        [secret] = await mpc.share(mine, ["p0"], bounds=bounds, fraction_bits=16)
        results = [await mpc.mul(secret, weights), await mpc.divide(secret, [1e9, 0.003, 0.1])]
        results += [
            await mpc.dot(np.tile(weights, (3, 1)), secret),
            await mpc.floor_divide(secret, 0.75),
        ]
        return await mpc.open(mpc.stack(results))

    due = [x * weights, x / [1e9, 0.003, 0.1], [x @ weights] * 3, x // 0.75]
    assert output(program, [x], n=3) == pytest.approx(np.array(due), abs=2**-16, rel=0)


@pytest.mark.parametrize(
    ("most", "constant", "warned"), [(1, 0.1, False), (1e-5, 0.1, True), (1, 1e-6, True)]
)
def test_a_constant_or_a_bound_that_the_steps_cannot_hold_is_warned_of(most, constant, warned):
    async def program(mpc, mine):
        await mpc.open(await mpc.sum(0, bounds=(0, most), fraction_bits=16) + constant)

    assert any("so small" in it for it in run(program, n=3).warnings) == warned


@pytest.mark.parametrize(("least", "warned"), [(1, True), (0, False)])
def test_robust_warns_if_a_missing_sender_could_widen_a_quotient(least, warned):
    async def program(mpc, mine):
        await mpc.divide(1, mpc.stack(await mpc.share(2, bounds=(least, 10), shape=())))

    assert any("leave out 0" in it for it in run(program, protocol="robust").warnings) == warned


def test_bounds_follow_a_clip_a_square_and_a_truncation_by_a_numpy_integer():
    async def program(mpc, mine):
        x = await mpc.clip(await mpc.sum(1), -(2**25), 2**20)
        half = await mpc.truncate(x, np.int64(1))
        return x.bounds, (await mpc.mul(x, x)).bounds, type(half._bounds.low)

    assert output(program, n=3) == ((-(2**25), 2**20), (0, 2**50), int)


@pytest.mark.parametrize("shape", [(0,), (1,), (2, 0), (0, 2), (2, 1, 3)])
def test_operations_keep_odd_shapes(shape):
    plain = np.arange(np.prod(shape), 0, -1).reshape(shape)

    async def program(mpc, mine):
        [x] = await mpc.share(mine, ["p0"], bounds=(0, 9))
        calls = [mpc.sqrt(x), mpc.log(x), mpc.exp(x), mpc.divide(x, x), mpc.sort(x), mpc.abs(x)]
        results = [await it for it in (*calls, mpc.take(x, np.arange(len(x))))]
        _, moved = await mpc.sort_by(-np.arange(len(x)), x)
        return await mpc.open(mpc.stack([*results, moved])), (await mpc.shuffle(x)).shape

    due = [np.sqrt(plain), np.log(plain), np.exp(plain), plain / plain, np.sort(plain), plain]
    opened, shuffled = output(program, [plain], n=3)
    assert opened == pytest.approx(np.array([*due, plain, plain[::-1]]), abs=1e-4)
    assert shuffled == shape


@pytest.mark.parametrize(("protocol", "n"), [("shamir", 3), ("shamir", 5), ("robust", 4)])
def test_a_shuffle_keeps_rows_whole_and_gives_every_order_alike(protocol, n):
    async def program(mpc, mine):
        [x] = await mpc.share(mine, ["p0"])
        return (await mpc.open(mpc.stack([await mpc.shuffle(x) for _ in range(60)]))).tolist()

    rows = [[0, 10], [1, 11], [2, 12]]
    drawn = output(program, [rows], protocol, n, seed=n)
    counts = [drawn.count(list(order)) for order in permutations(rows)]
    assert sum(counts) == 60
    assert fits(counts, [1] * 6) > 1e-3


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda mpc, x: x >> 1, "mpc.truncate(x, bits)"),
        (lambda mpc, x: abs(x), "mpc.abs(x)"),
        (lambda mpc, x: x / 2, "mpc.divide(x, y)"),
        (lambda mpc, x: 2 // x, "mpc.floor_divide(x, y)"),
        (lambda mpc, x: np.ones(2) / x, "mpc.divide(x, y)"),
        (lambda mpc, x: np.sqrt(x), "mpc.sqrt(x)"),
        (lambda mpc, x: np.sort(x), "mpc.sort(x)"),
        (lambda mpc, x: np.max(x), "mpc.max(x)"),
        (lambda mpc, x: x.mean(), "mpc.divide(x.sum(axis), count)"),
        (lambda mpc, x: np.concatenate([x, x]), "mpc.concatenate"),
        (lambda mpc, x: np.sin(x), "has no value here"),
        (lambda mpc, x: sorted(x), "mpc.less_than"),
        (lambda mpc, x: x[x[0]], "mpc.take(x, index)"),
        (lambda mpc, x: x & x, "mpc.mul(x, y)"),
        (lambda mpc, x: x * 0.5, "mpc.mul(x, y)"),
        (lambda mpc, x: mpc.divide(x, [1, 0]), "is or holds 0"),
        (lambda mpc, x: mpc.divide(x << 40, x), "quotient could reach 329,853,488,332,800"),
        (lambda mpc, x: mpc.divide(x, 1e-15), "mpc.clip"),
        (lambda mpc, x: mpc.floor_divide(x, 0.7), "floor_divide(10 * x, 7)"),
        (lambda mpc, x: mpc.max(x, axis=(0,)), "one axis"),
        (lambda mpc, x: 2**x, "mpc.exp(x)"),
        (lambda mpc, x: mpc.exp(x), "past x = 30.4"),
        (lambda mpc, x: mpc.mul(x * 10**5 + 0.5, x + 0.5), "product could reach 9,015,000,150"),
        (lambda mpc, x: mpc.truncate(x, -1), "`bits` must be a whole number"),
        (lambda mpc, x: mpc.sort(x[0]), "needs an array"),
        (lambda mpc, x: mpc.sort_by(x, [1, 2, 3]), "shapes (2,), (3,)"),
        (lambda mpc, x: mpc.take(x, x + 0.5), "must be integers"),
        (lambda mpc, x: mpc.max(x[:0]), "at least one element"),
        (lambda mpc, x: mpc.sum(0.5), "fraction_bits=16"),
        (lambda mpc, x: mpc.sum(np.nan, fraction_bits=16), "NaN"),
        (lambda mpc, x: mpc.sum("1", fraction_bits=16), "must be numbers"),
        (lambda mpc, x: mpc.sum(1e14, fraction_bits=16), "under 2^44"),
        (lambda mpc, x: mpc.sum(0.6, bounds=(0, 0.5), fraction_bits=16), "0.0 to 0.5"),
        (lambda mpc, x: mpc.sum(1, fraction_bits=29), "from 0 to 28"),
    ],
)
def test_a_mistake_names_its_remedy(mistake, remedy):
    async def program(mpc, mine):
        await mistake(mpc, await mpc.sum([1, 2], bounds=(0, 100)))

    with pytest.raises(blindsum.InputError) as refusal:
        run(program, n=3)
    assert remedy in str(refusal.value)


def test_what_numpy_can_do_without_messages_works():
    async def program(mpc, mine):
        x, public = await mpc.sum([[1, 2], [3, 4]]), np.array([10, 20])
        rows = [
            np.sum(x, axis=0),
            np.flip(x)[0],
            np.reshape(x, 4)[:2],
            (public - x)[0],
            (public * x)[0],
        ]
        return (await mpc.open(mpc.stack([*rows, np.negative(x)[1] << 1]))).tolist(), np.shape(x)

    assert output(program, n=3) == (
        [[12, 18], [12, 9], [3, 6], [7, 14], [30, 120], [-18, -24]],
        (2, 2),
    )


def test_numpy_rearranges_a_secret_and_sorts_take_an_axis():
    plain = np.array([[3, 1, 2], [0, 5, 4]])
    moves = [
        np.transpose,
        np.ravel,
        lambda it: np.tile(it, 2),
        lambda it: np.ma.array([1, 2, 3]) + it,
    ]
    moves += [lambda it: np.sum(it, axis=1, keepdims=True), lambda it: +np.roll(it, shift=1)]

    async def program(mpc, mine):
        [x] = await mpc.share(mine, ["p0"], bounds=(0, 5))
        results = [*(move(x) for move in moves), await mpc.sort(x, axis=0)]
        return [(await mpc.open(it)).tolist() for it in results]

    due = [*(move(plain) for move in moves), np.sort(plain, axis=0)]
    assert output(program, [plain], n=3) == [it.tolist() for it in due]
