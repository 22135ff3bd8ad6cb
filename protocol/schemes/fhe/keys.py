"""One party's part in a joint key, after Mouchet, Troncoso-Pastoriza, Bossuat and Hubaux.

The secret key is s = sum of all s_i, and is never put together. Each public key is a sum of a share
from every party. All polynomials here are spectra.
"""

from functools import cached_property
from typing import Any

import numpy as np

from protocol.core.messages import digest
from protocol.core.randomness import Randomness
from protocol.schemes.fhe import ring
from protocol.schemes.fhe.bfv import bfv, key_ring
from protocol.schemes.fhe.bounds import PLAIN_PRIMES, PRIMES, SPECIAL_PRIME
from protocol.schemes.fhe.ring import Polynomials


class KeyShare:
    def __init__(self, run_id: bytes, rng: Randomness) -> None:
        # Every party derives the same uniform polynomials a, and no other run has them.
        self._common = Randomness(digest(b"common polynomials", run_id))
        self._rng, self._a = rng, ring.uniform(self._common)
        self._secret = key_ring().spectrum(ring.ternary(rng))
        self._encryptors: dict[int, Any] = {}
        # The joint keys, once they are made.
        self.public: Polynomials | None = None
        self.relinearising: Polynomials | None = None

    def public_share(self) -> Polynomials:
        """Return -a s_i + e. With b the sum of these, the public key is (b, a)."""
        return self._hidden(ring.negated(self._a), self._secret)

    def first_relinearising_share(self) -> Polynomials:
        """Return (-a u_i + w s_i + e, a s_i + e') for each prime's own a and gadget w."""
        self._blinding, pairs = key_ring().spectrum(ring.ternary(self._rng)), []
        for row, prime in enumerate(PRIMES):
            a, gadget = ring.uniform(self._common), np.zeros_like(self._a)
            gadget[row] = SPECIAL_PRIME % prime
            blinded = self._hidden(ring.negated(a), self._blinding)
            first = ring.added([blinded, key_ring().pointwise(gadget, self._secret)])
            pairs.append([first, self._hidden(a, self._secret)])
        return np.array(pairs)

    def second_relinearising_share(self, sums: Polynomials) -> Polynomials:
        """Return h0 s_i + h1 (u_i - s_i) + e, given the sums (h0, h1) of the first shares.

        With r the sum of these, r + h1 s is about w s^2, so (r, h1) is the relinearisation key.
        """
        rest = ring.added([self._blinding, ring.negated(self._secret)])
        del self._blinding
        return np.array(
            [
                ring.added([self._hidden(h0, self._secret), self._hidden(h1, rest)])
                for h0, h1 in sums
            ]
        )

    def encrypt(
        self, prime: int = PLAIN_PRIMES[0], slots: Polynomials | None = None
    ) -> Polynomials:
        if prime not in self._encryptors:
            assert self.public is not None
            self._encryptors[prime] = bfv(prime).encryptor(np.stack([self.public, self._a]))
        return bfv(prime).encrypt(self._encryptors[prime], slots)

    def multiply(self, prime: int, x: Polynomials, y: Polynomials) -> Polynomials:
        """This takes only the public relinearisation key."""
        return bfv(prime).multiply(self._relinearisers[prime], x, y)

    def decryption_share(self, c1: Polynomials, count: int, smudging_bits: int) -> Polynomials:
        """Return the first coefficients of c1 s_i + e. The smudging e drowns the ciphertext's noise."""
        smudging = ring.residues(ring.smudging(self._rng, smudging_bits, count))
        return ring.added([bfv().times(c1, self._secret)[:, :count], smudging])

    @cached_property
    def _relinearisers(self) -> dict[int, Any]:
        assert self.relinearising is not None
        return {prime: bfv(prime).relineariser(self.relinearising) for prime in PLAIN_PRIMES}

    def _hidden(self, public: Polynomials, secret: Polynomials) -> Polynomials:
        error = key_ring().spectrum(ring.error(self._rng))
        return ring.added([key_ring().pointwise(public, secret), error])
