"""What is particular to fhe: SEAL's serial form, the bounds, garbage, and each defence."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
import seal

from engines import parameters_for, run_engines
from fit import fits
from markers import slow
from protocol.core import field
from protocol.core.field import HALF, P
from protocol.core.randomness import Randomness
from protocol.schemes import SCHEMES
from protocol.schemes.fhe import bounds, engine, ring
from protocol.schemes.fhe.bfv import bfv, key_ring
from protocol.schemes.fhe.blocks import ProductBlock, SumBlock
from protocol.schemes.fhe.bounds import KEY_PRIMES, PLAIN_PRIMES, PRIMES, N, Q
from protocol.schemes.fhe.keys import KeyShare

FHE = SCHEMES["fhe"]
EDGES = [0, 1, -1, HALF, -HALF, HALF - 1, 2**53, -(2**59)]


def run(program, n=2, cheat=None):
    """The last party is the cheater, if there is one."""
    return run_engines(FHE, parameters_for(FHE, n), program, [n - 1] if cheat else (), cheat)


def joint_keys(n, products=False):
    keys = [KeyShare(b"run", Randomness.repeatable("key", it)) for it in range(n)]
    public = ring.added(it.public_share() for it in keys)
    for key in keys:
        key.public = public
    if products:
        first = ring.added(it.first_relinearising_share() for it in keys)
        second = ring.added(it.second_relinearising_share(first) for it in keys)
        keys[0].relinearising = np.stack([second, first[:, 1]], axis=1)
    return keys


def noise_in(c0, c1, keys, plain_modulus):
    secret = ring.added(it._secret for it in keys)
    phase = ring.integers(ring.added([c0, bfv().times(c1, secret)]))
    return abs((phase * plain_modulus + Q // 2) % Q - Q // 2).max() // plain_modulus


def coefficients(key):
    one = np.zeros((len(PRIMES), N), np.uint64)
    one[:, 0] = 1
    return (ring.integers(bfv().times(one, key._secret)) + 1) % Q - 1


# SEAL


def test_the_modulus_is_within_seals_limit_for_128_bits():
    assert sum(it.bit_length() for it in KEY_PRIMES) == 300 < seal.CoeffModulus.MaxBitCount(N)
    assert bfv()._context.first_context_data().qualifiers().sec_level == seal.sec_level_type.tc128


def test_coefficients_lie_where_we_put_them():
    """Times X, a polynomial's coefficients move up one place, and the last comes round negated."""
    values, x = np.arange(1, N + 1), (np.arange(N) == 1).astype(int)
    for its_ring, primes in ((bfv(), PRIMES), (key_ring(), KEY_PRIMES)):
        ours, shift = ring.residues(values, primes), its_ring.spectrum(ring.residues(x, primes))
        due = ring.residues(np.array([-N, *values[:-1]]), primes)
        assert np.array_equal(its_ring.times(ours, shift), due)
        spectra = its_ring.pointwise(its_ring.spectrum(ours), shift), its_ring.spectrum(due)
        assert np.array_equal(*spectra)


def test_seal_itself_decrypts_a_product_with_the_sum_of_the_key_shares():
    keys, it, t = joint_keys(2, products=True), bfv(), PLAIN_PRIMES[0]
    x = np.arange(N, dtype=np.uint64)
    product = keys[0].multiply(t, keys[0].encrypt(t, x), keys[1].encrypt(t, x + 3))
    secret = ring.packed(ring.added(key._secret for key in keys))
    whole = it._context.from_secret_str(
        it._blanks.secret_key().to_string()[: -len(secret)] + secret
    )
    plain = seal.Decryptor(it._context, whole).decrypt(it._loaded(it._ciphertext_head, *product))
    assert np.array_equal(it._encoder.decode_uint64(plain), x * (x + 3))


def test_secrets_and_errors_have_the_laws_that_the_standard_assumes():
    rng = Randomness.repeatable("laws")
    ternary, error = (
        (ring.integers(it(rng), KEY_PRIMES) + 99) % (Q * KEY_PRIMES[-1]) - 99
        for it in (ring.ternary, ring.error)
    )
    assert fits(np.bincount(ternary.astype(int) + 1), [1, 1, 1]) > 0.001
    assert abs(error).max() <= bounds.ERROR_TOSSES
    assert error.astype(int).std() == pytest.approx(3.24, rel=0.03)


@pytest.mark.parametrize("bits", [64, 121, 185])
def test_wide_draws_fill_every_bit_and_no_more(bits):
    drawn = ring.wide(Randomness.repeatable(bits), bits, 2000)
    assert drawn.max() < 2**bits
    assert all(900 < (drawn >> place & 1).sum() < 1100 for place in range(bits))


# Bounds


@pytest.mark.parametrize("n", range(2, bounds.MOST_PARTIES + 1))
def test_the_worst_case_decrypts_and_a_whole_run_stays_within_its_distance(n):
    smudged = n * (2 ** (bounds.product_smudging_bits(n) - 1) + 1) + bounds.product_noise(n)
    assert smudged < Q // (3 * max(PLAIN_PRIMES))
    assert bounds.largest_product(n) + n * 2 ** bounds.mask_bits(n) < bounds.T // 3
    assert bounds.most_products(n) >= 2**44 // n**4
    assert bounds.sum_noise(n) + n < 2 ** (bounds.SUM_SMUDGING_BITS - 1)
    assert 2**50 * Fraction(bounds.sum_noise(n), 2**bounds.SUM_SMUDGING_BITS) < bounds.DISTANCE / 2


@pytest.mark.parametrize("n", [2, pytest.param(7, marks=pytest.mark.campaign)])
def test_real_noise_is_within_the_bounds(n):
    keys, t = joint_keys(n, products=True), PLAIN_PRIMES[-1]
    x, y = (ring.added(it.encrypt(t, np.full(N, t // 2, np.uint64)) for it in keys) for _ in "xy")
    assert 0 < noise_in(*x, keys, t) < bounds.sum_noise(n)
    assert 2**60 < noise_in(*keys[0].multiply(t, x, y), keys, t) < bounds.product_noise(n)


async def test_a_run_stops_before_it_passes_that_distance(monkeypatch):
    monkeypatch.setattr(engine, "most_products", lambda n: N)
    done = await run(lambda it: it.multiply(field.zeros(N + 1), field.zeros(N + 1)))
    assert "covers 16,384 products" in str(done.aborts[0])
    assert not done.steps_of([0])


# Results


@pytest.mark.parametrize("n", [2, pytest.param(7, marks=pytest.mark.campaign)])
async def test_products_are_exact_over_the_whole_range_and_across_blocks(n):
    x, y = Randomness.repeatable("operands").elements((2, N + 100))
    x[:64], y[:64] = field.encode(np.repeat(EDGES, 8)), field.encode(np.tile(EDGES, 8))

    async def program(it):
        shares = await it.share({0: x, n - 1: y}.get(it.me), [0, n - 1])
        return await it.open(await it.multiply(shares[0], shares[n - 1]))

    done = await run(program, n)
    assert all(np.array_equal(done.outputs[me], field.mul(x, y)) for me in range(n))


@pytest.mark.campaign
async def test_the_largest_shares_at_every_party_do_not_wrap():
    async def program(it):
        most = np.full(3, P - 1, np.uint64)
        return await it.open(np.concatenate([await it.total(most), await it.multiply(most, most)]))

    assert field.decode((await run(program, 3)).outputs[0]).tolist() == [-3] * 3 + [9] * 3


async def test_a_hundred_dependent_products_take_one_block():
    async def program(it):
        x = y = await it.total(field.encode([it.me + 1]))
        for _ in range(100):
            x = await it.multiply(x, y)
        return await it.open(x)

    done = await run(program)
    assert done.outputs[0].tolist() == [pow(3, 101, P)]
    assert len({it.round for it in done.sent if it.step == "operands"}) == 1


@pytest.mark.campaign
async def test_either_party_alone_makes_a_shuffle_uniform():
    async def shuffled(it, mixer):
        own, table = it.rng, it.constant(field.encode([[0, 1, 2]]))
        # The other party picks the same order every time.
        it.rng = own if it.me == mixer else Randomness.repeatable("fixed")
        mixed, it.rng = await it.shuffle(table), own
        return tuple(await it.open(mixed[0]))

    async def program(it):
        await it.multiply(field.zeros(1), field.zeros(1))
        return [[await shuffled(it, mixer) for _ in range(60)] for mixer in it.members]

    for found in (await run(program)).outputs[0]:
        assert fits([found.count(it) for it in permutations(range(3))], [1] * 6) > 0.001


def test_no_key_or_common_polynomial_is_used_in_two_runs():
    one, other = (KeyShare(run_id, Randomness()) for run_id in (b"one", b"other"))
    assert (one._a != other._a).mean() > 0.99
    assert (coefficients(one) != coefficients(other)).mean() == pytest.approx(2 / 3, abs=0.03)


# Garbage


async def summing(it):
    return await it.open(await it.total(field.encode([5, it.me])))


async def multiplying(it):
    x = await it.total(field.encode([it.me]))
    # The second sum makes the first party the product's evaluator.
    return await it.open(await it.multiply(x, await it.total(field.encode([2]))))


def at(aimed, change):
    def cheat(step, outgoing):
        return (
            {j: tuple(map(change, it)) for j, it in outgoing.items()} if step == aimed else outgoing
        )

    return cheat


def one_bit_off(part):
    return bytes([part[0] ^ 1]) + part[1:]


@pytest.mark.parametrize("step", ["key shares", "input", "decryption shares"])
@pytest.mark.parametrize(("n", "named"), [(2, "sound, p1 sent"), (3, "sound, p1 or p2 sent")])
async def test_one_wrong_bit_in_a_sum_aborts(step, n, named):
    done = await run(summing, n, at(step, one_bit_off))
    assert not done.outputs
    assert named in str(done.aborts[0])


@pytest.mark.parametrize("step", ["decryption shares", *slow("product key shares", "operands")])
async def test_one_wrong_bit_in_a_product_aborts(step):
    def change(part):
        return one_bit_off(part) if len(part) > 8 * len(PRIMES) else part

    done = await run(multiplying, cheat=at(step, change))
    assert not done.outputs
    assert "sound, p1 sent a false" in str(done.aborts[0])


@pytest.mark.parametrize("step", ["key shares", "input", "decryption shares"])
@pytest.mark.parametrize(
    "change", [lambda it: it[:-8], lambda it: b"\xff" * 8 + it[8:], lambda _: field.zeros(3)]
)
async def test_a_malformed_message_names_its_sender(step, change):
    done = await run(summing, 3, at(step, change))
    assert str(done.aborts[0]) == "p2 sent a malformed message."
    assert not done.outputs


async def test_a_missing_share_names_its_party():
    done = await run(summing, 3, lambda step, sent: {} if step == "decryption shares" else sent)
    assert "p2" in str(done.aborts[0])
    assert not done.outputs


def test_ciphertexts_that_cancel_are_garbage_and_no_crash():
    [key] = joint_keys(1, products=True)
    with pytest.raises(ring.Garbled):
        ProductBlock(field.zeros(N), field.zeros(N), 2).evaluate(
            key, np.zeros(ProductBlock.sent, np.uint64)
        )


async def test_without_the_check_a_wrong_bit_gives_garbage(monkeypatch):
    def unchecked(_, phase):
        return np.asarray((ring.integers(phase) * P + Q // 2) // Q % P, np.uint64)

    monkeypatch.setattr(SumBlock, "decode", unchecked)
    done = await run(summing, cheat=at("decryption shares", one_bit_off))
    assert done.outputs[0][1] == 1
    assert done.outputs[0][0] != 10


# Defences


@pytest.mark.parametrize("smudging_bits", [4, bounds.SUM_SMUDGING_BITS])
def test_without_smudging_a_decryption_shows_the_ciphertexts_noise(smudging_bits):
    """That noise is a linear function of the honest party's key, and of its encryption's secrets."""
    ours, theirs = joint_keys(2)
    made, other = ours.encrypt(), ours.encrypt()
    share = ours.decryption_share(made[1], N, smudging_bits)
    seen = ring.integers(ring.added([made[0], share, bfv().times(made[1], theirs._secret)]))

    def likeness(c0, c1):
        secret = ring.added([ours._secret, theirs._secret])
        noise = ring.integers(ring.added([c0, bfv().times(c1, secret)]))
        centred = (((it + Q // 2) % Q - Q // 2).astype(float) for it in (seen, noise))
        return np.corrcoef(*centred)[0, 1]

    assert abs(likeness(*other)) < 0.1
    assert likeness(*made) > 0.9 if smudging_bits == 4 else abs(likeness(*made)) < 0.1


@pytest.mark.parametrize("masked", [False, True])
async def test_without_masks_the_evaluator_reads_a_total_that_was_never_opened(monkeypatch, masked):
    decode, read = SumBlock.decode, []
    monkeypatch.setattr(SumBlock, "decode", lambda *given: read.append(decode(*given)) or read[-1])
    if not masked:
        monkeypatch.setattr(Randomness, "elements", lambda _, shape: field.zeros(shape))
    await run(lambda it: it.total(field.encode([21])))
    assert (read[0].tolist() == [42]) != masked


def test_a_liar_takes_a_whole_key_with_one_crafted_ciphertext():
    """This is why the promise is only against parties that follow the protocol."""
    [victim], block = joint_keys(1), SumBlock(field.zeros(N), (), 2)
    crafted = ring.residues(np.array([2**130] + [0] * (N - 1), object))
    share, _ = block.decrypt(victim, Randomness(), crafted)
    unmasked = ((ring.integers(share) * P + Q // 2) % Q - Q // 2) // P
    assert np.array_equal((unmasked + 2**129) >> 130, coefficients(victim))
