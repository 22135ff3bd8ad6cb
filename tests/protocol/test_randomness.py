import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from scipy import stats

from protocol.core.field import P
from protocol.core.randomness import Randomness


def test_words_are_the_aes_key_stream_across_calls_and_buffers():
    key = bytes(range(32))
    rng = Randomness(key)
    ours = b"".join(rng.words(count).tobytes() for count in (1, 0, 40_001, 3))
    cipher = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()
    assert ours == cipher.update(bytes(8 * 40_005))


def test_only_a_seeded_stream_repeats():
    assert Randomness().seed() != Randomness().seed()
    assert Randomness.repeatable(1, 2).seed() == Randomness.repeatable(1, 2).seed()
    assert Randomness.repeatable(1, 2).seed() != Randomness.repeatable(12).seed()


def test_elements_fill_the_field_evenly():
    draws = Randomness.repeatable(0).elements(50_000).astype(np.int64)
    assert draws.max() < P
    for classes in (draws >> 57, draws & 15):
        assert stats.chisquare(np.bincount(classes, minlength=16)).pvalue > 1e-3


@pytest.mark.parametrize("bound", [3, 3 * 2**61])
def test_below_has_no_modulo_bias(bound):
    rng = Randomness.repeatable(bound)
    thirds = np.bincount(rng.below(bound, 30_000) // (bound // 3))
    assert len(thirds) == 3
    assert stats.chisquare(thirds).pvalue > 1e-3


def test_the_bias_check_rejects_a_plain_modulo():
    draws = (Randomness.repeatable(0).words(30_000) % np.uint64(3 * 2**61)).astype(np.int64)
    assert stats.chisquare(np.bincount(draws >> 61)).pvalue < 1e-9


def test_each_draw_may_have_its_own_bound():
    draws = Randomness.repeatable(0).below(np.tile([1, 2, 5], 200), 600).reshape(-1, 3)
    assert [set(column) for column in draws.T.tolist()] == [{0}, {0, 1}, {0, 1, 2, 3, 4}]
