"""What one evaluation does to up to N values: add them, or multiply them.

Either is decrypted under a mask from every party. The evaluator gets the result plus all the masks,
and each party keeps minus its own. So the result comes out as fresh additive shares modulo p.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

import numpy as np

from protocol.core import field
from protocol.core.field import Elements, P
from protocol.core.randomness import Randomness
from protocol.schemes.fhe import bounds, ring
from protocol.schemes.fhe.bfv import bfv
from protocol.schemes.fhe.bounds import PLAIN_PRIMES, PRIMES, SUM_SMUDGING_BITS, N, Q
from protocol.schemes.fhe.keys import KeyShare
from protocol.schemes.fhe.ring import Garbled, Polynomials, Wide

Shape = tuple[int, ...]
_POLYNOMIAL = len(PRIMES), N


class EncryptedBlock(ABC):
    """One party's side of an evaluation. A ciphertext is (c0, c1), and decrypts as c0 + c1 s."""

    # The steps in which its ciphertexts, and then the evaluated c1, are sent.
    steps: tuple[str, str]
    # The parties that encrypt something.
    senders: Collection[int]
    # The shapes of what each of those sends, of the evaluated c1, and of a decryption share.
    sent: Shape
    evaluated: Shape
    share: Shape

    @abstractmethod
    def encrypt(self, key: KeyShare) -> Polynomials: ...

    @abstractmethod
    def evaluate(self, key: KeyShare, total: Polynomials) -> tuple[Polynomials, Polynomials]:
        """Return c0 and c1, given the sum of what was sent."""

    @abstractmethod
    def decrypt(
        self, key: KeyShare, rng: Randomness, c1: Polynomials
    ) -> tuple[Polynomials, Elements]:
        """Return our masked decryption share, and its mask modulo p."""

    @abstractmethod
    def decode(self, phase: Polynomials) -> Elements:
        """Return the masked result, given c0 plus every decryption share, or raise Garbled."""


class SumBlock(EncryptedBlock):
    """A value is a coefficient, times Q/p. Only as much of c0 is sent as holds values."""

    steps = "input", "sum"

    def __init__(self, ours: Elements, senders: Collection[int], n: int) -> None:
        self._ours, self.senders, self._n = ours, senders, n
        self.share = len(PRIMES), ours.size
        self.sent, self.evaluated = (len(PRIMES), ours.size + N), _POLYNOMIAL

    def encrypt(self, key: KeyShare) -> Polynomials:
        c0, c1 = key.encrypt()
        return np.hstack([ring.added([c0[:, : self._ours.size], _scaled(self._ours)]), c1])

    def evaluate(self, key: KeyShare, total: Polynomials) -> tuple[Polynomials, Polynomials]:
        return total[:, :-N], total[:, -N:]

    def decrypt(
        self, key: KeyShare, rng: Randomness, c1: Polynomials
    ) -> tuple[Polynomials, Elements]:
        mask = rng.elements(self._ours.size)
        share = key.decryption_share(c1, mask.size, SUM_SMUDGING_BITS)
        return ring.added([share, _scaled(mask)]), mask

    def decode(self, phase: Polynomials) -> Elements:
        stretched = ring.integers(phase) * P
        nearest = (stretched + Q // 2) // Q
        if abs(stretched - nearest * Q).max() > P * self._n * 2**SUM_SMUDGING_BITS:
            raise Garbled
        return _elements(nearest)


class ProductBlock(EncryptedBlock):
    """The sums of all parties' shares of x and of y are multiplied as integers, in N slots."""

    steps = "operands", "product"
    sent = len(PLAIN_PRIMES), 2, 2, *_POLYNOMIAL
    evaluated = share = len(PLAIN_PRIMES), *_POLYNOMIAL

    def __init__(self, x: Elements, y: Elements, n: int) -> None:
        self._operands, self.senders, self._n = (x, y), range(n), n

    def encrypt(self, key: KeyShare) -> Polynomials:
        return np.array(
            [[key.encrypt(t, it % np.uint64(t)) for it in self._operands] for t in PLAIN_PRIMES]
        )

    def evaluate(self, key: KeyShare, total: Polynomials) -> tuple[Polynomials, Polynomials]:
        both = [key.multiply(t, x, y) for t, (x, y) in zip(PLAIN_PRIMES, total, strict=True)]
        c0, c1 = np.stack(both, axis=1)
        return c0, c1

    def decrypt(
        self, key: KeyShare, rng: Randomness, c1: Polynomials
    ) -> tuple[Polynomials, Elements]:
        mask = ring.wide(Randomness(rng.seed()), bounds.mask_bits(self._n), N)
        bits, slots = bounds.product_smudging_bits(self._n), ring.residues(mask, PLAIN_PRIMES)
        shares = [
            bfv(t).plus_slots(key.decryption_share(its_c1, N, bits), its_slots)
            for t, its_c1, its_slots in zip(PLAIN_PRIMES, c1, slots, strict=True)
        ]
        return np.array(shares), _elements(mask)

    def decode(self, phase: Polynomials) -> Elements:
        slots = (bfv(t).rounded(its) for t, its in zip(PLAIN_PRIMES, phase, strict=True))
        masked = ring.integers(slots, PLAIN_PRIMES)
        # One wrong coefficient spoils every slot, and most of them then pass this bound.
        if masked.max() > bounds.largest_product(self._n) + self._n * 2 ** bounds.mask_bits(
            self._n
        ):
            raise Garbled
        return _elements(masked)


def sums(ours: Elements, spans: Sequence[range]) -> list[SumBlock]:
    """Cut a flat array into blocks. Each party's is zero outside its own span."""
    return [
        SumBlock(
            ours[at : at + N],
            [i for i, span in enumerate(spans) if max(span.start, at) < min(span.stop, at + N)],
            len(spans),
        )
        for at in range(0, ours.size, N)
    ]


def _scaled(values: Elements) -> Polynomials:
    return ring.residues((values.astype(object) * Q + field.HALF) // P)


def _elements(integers: Wide) -> Elements:
    return np.asarray(integers % P, np.uint64)
