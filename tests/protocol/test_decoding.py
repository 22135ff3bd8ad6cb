import itertools

import numpy as np
import pytest

from protocol.core import decoding, field
from protocol.core.decoding import decode
from protocol.core.polynomials import split, unwrap
from protocol.core.randomness import Randomness


def sharing(n, t, size, seed=0):
    rng = Randomness.repeatable(seed)
    secrets = rng.elements(size)
    parcels = split(rng, secrets, 0, n, t)
    return secrets, {party: unwrap(rng, parcels[party], size).copy() for party in range(n)}


def falsify(shares, party, places):
    shares[party][places] = field.add(shares[party][places], field.element(party + 1))


@pytest.fixture
def slow_decodes(monkeypatch):
    calls, real = [], decoding._berlekamp_welch
    monkeypatch.setattr(decoding, "_berlekamp_welch", lambda *it: calls.append(it) or real(*it))
    return calls


@pytest.mark.parametrize(("n", "t"), [(4, 1), (7, 2), (10, 3), (9, 1)])
def test_any_t_liars_are_corrected_and_named(n, t):
    for liars in itertools.combinations(range(n), t):
        secrets, shares = sharing(n, t, 3)
        for liar in liars:
            falsify(shares, liar, [liar % 3])
        value, wrong = decode(shares, t)
        assert np.array_equal(value, secrets)
        assert wrong == {liar: liar % 3 for liar in liars}


def test_agreeing_shares_need_no_slow_decoding(slow_decodes):
    secrets, shares = sharing(10, 3, 1000)
    value, wrong = decode(shares, 3)
    assert np.array_equal(value, secrets)
    assert (wrong, slow_decodes) == ({}, [])


@pytest.mark.parametrize("apart", [False, True])
def test_a_long_vector_takes_at_most_t_slow_decodings(slow_decodes, apart):
    secrets, shares = sharing(10, 3, 60_000)
    for liar in range(3):
        falsify(shares, liar, slice(20_000 * liar, 20_000 * (liar + 1)) if apart else slice(None))
    value, wrong = decode(shares, 3)
    assert np.array_equal(value, secrets)
    assert set(wrong) == {0, 1, 2}
    assert len(slow_decodes) == (3 if apart else 1)


@pytest.mark.parametrize("arrived", [4, 5, 6])
def test_liars_who_side_with_t_honest_shares_win_nothing_when_others_are_late(arrived):
    _, shares = sharing(7, 2, 1)
    false = decoding.interpolate({-1: field.encode([777]), 2: shares[2], 3: shares[3]}, [0, 1])
    shares[0], shares[1] = false
    assert decode({party: shares[party] for party in range(arrived)}, 2) is None
