"""All that SEAL does for us: the products of polynomials, and BFV on coefficients that we supply.

SEAL has no call to set an object's coefficients. They are the last bytes of its serial form, so ours
are put in the place of a blank object's, in memory.
"""

from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.schemes.fhe.bounds import KEY_PRIMES, PLAIN_PRIMES, PRIMES, N
from protocol.schemes.fhe.ring import Garbled, Polynomials, packed

# SEAL computes modulo all but the last prime that it is given, so for keys it needs one more.
_SPARE_PRIME = 1152921504606748673

Slots = NDArray[np.uint64]


class Ring:
    """Polynomials modulo all but the last of `primes`. A spectrum is one in NTT form."""

    def __init__(self, primes: tuple[int, ...], plain_modulus: int) -> None:
        self._seal = seal = import_module("seal")
        parameters = seal.EncryptionParameters(seal.scheme_type.bfv)
        parameters.set_poly_modulus_degree(N)
        parameters.set_coeff_modulus([seal.Modulus(prime) for prime in primes])
        parameters.set_plain_modulus(plain_modulus)
        self._context = seal.SEALContext(parameters, False, seal.sec_level_type.tc128)
        self._evaluator, self._rows = seal.Evaluator(self._context), len(primes) - 1
        self._blanks = seal.KeyGenerator(self._context)
        blank = seal.Encryptor(self._context, self._blanks.secret_key()).encrypt_symmetric(
            one := seal.Plaintext("1")
        )
        self._ciphertext_head = self._head(blank.to_string(), 2)
        self._spectrum_head = self._head(self._evaluator.transform_to_ntt(blank).to_string(), 2)
        factor = self._evaluator.transform_to_ntt(one, blank.parms_id())
        self._factor_head = self._head(factor.to_bytes(), 1)
        # SEAL refuses a ciphertext whose second half is zero.
        self._filler = np.ones((self._rows, N), np.uint64)

    def spectrum(self, x: Polynomials) -> Polynomials:
        return self._carried(self._evaluator.transform_to_ntt(self._carrier(x)))

    def times(self, x: Polynomials, spectrum: Polynomials) -> Polynomials:
        return self._times(self._carrier(x), spectrum)

    def pointwise(self, x: Polynomials, y: Polynomials) -> Polynomials:
        """Multiply two spectra."""
        return self._times(self._loaded(self._spectrum_head, x, self._filler), y)

    def _times(self, carrier: Any, spectrum: Polynomials) -> Polynomials:
        factor = self._context.from_plain_str(self._factor_head + packed(spectrum[: self._rows]))
        return self._carried(self._evaluator.multiply_plain(carrier, factor))

    def _carrier(self, x: Polynomials) -> Any:
        """SEAL works on a lone polynomial only as the first half of a ciphertext."""
        return self._loaded(self._ciphertext_head, x, self._filler)

    def _carried(self, carrier: Any) -> Polynomials:
        x: Polynomials = self._halves(carrier)[0]
        return x

    def _loaded(self, head: bytes, *halves: Polynomials) -> Any:
        return self._context.from_cipher_str(b"".join([head, *map(packed, halves)]))

    def _halves(self, ciphertext: Any) -> Polynomials:
        data = ciphertext.to_string()
        return np.frombuffer(data, "<u8", offset=len(self._ciphertext_head)).reshape(2, -1, N)

    def _head(self, serial: bytes, polynomials: int) -> bytes:
        return serial[: -8 * N * self._rows * polynomials]


class Bfv(Ring):
    """Encryption of N slots, which add and multiply place by place modulo one plaintext prime."""

    def __init__(self, plain_modulus: int) -> None:
        super().__init__(KEY_PRIMES, plain_modulus)
        self._encoder = self._seal.BatchEncoder(self._context)
        self._public_head = self._blanks.create_public_key().to_string()[
            : -16 * N * len(KEY_PRIMES)
        ]

    def encryptor(self, public_key: Polynomials) -> Any:
        key = self._context.from_public_str(self._public_head + packed(public_key))
        return self._seal.Encryptor(self._context, key)

    def relineariser(self, key: Polynomials) -> Any:
        """`key` has a pair of spectra for each of PRIMES, and SEAL stores each pair as a public key."""
        pairs = (self._public_head + packed(pair) for pair in key)
        return self._context.from_relin_str(b"".join([self._relinearising_head, *pairs]))

    def encrypt(self, encryptor: Any, slots: Slots | None = None) -> Polynomials:
        """With no slots, encrypt zero. SEAL draws the randomness, from the operating system's."""
        if slots is None:
            return self._halves(encryptor.encrypt_zero())
        return self._halves(encryptor.encrypt(self._encoder.encode(slots)))

    def multiply(self, relineariser: Any, x: Polynomials, y: Polynomials) -> Polynomials:
        operands = (self._loaded(self._ciphertext_head, it) for it in (x, y))
        try:
            product = self._evaluator.multiply(*operands)
            return self._halves(self._evaluator.relinearize(product, relineariser))
        except RuntimeError:
            # SEAL refuses a result that needs no key to read.
            raise Garbled from None

    def plus_slots(self, x: Polynomials, slots: Slots) -> Polynomials:
        """Add what a ciphertext of `slots` would decrypt to, if it had no noise."""
        plain = self._encoder.encode(slots)
        return self._carried(self._evaluator.add_plain(self._carrier(x), plain))

    def rounded(self, phase: Polynomials) -> Slots:
        """Return the slots of c0 + c1 * s. With c1 = 0, any key decrypts that."""
        ciphertext = self._loaded(self._ciphertext_head, phase, np.zeros_like(phase))
        plain = self._seal.Decryptor(self._context, self._blanks.secret_key()).decrypt(ciphertext)
        return np.asarray(self._encoder.decode_uint64(plain))

    @cached_property
    def _relinearising_head(self) -> bytes:
        pair = len(self._public_head) + 16 * N * len(KEY_PRIMES)
        head: bytes = self._blanks.create_relin_keys().to_string()[: -len(PRIMES) * pair]
        return head


@cache
def key_ring() -> Ring:
    return Ring((*KEY_PRIMES, _SPARE_PRIME), PLAIN_PRIMES[0])


@cache
def bfv(plain_modulus: int = PLAIN_PRIMES[0]) -> Bfv:
    return Bfv(plain_modulus)
