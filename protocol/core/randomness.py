"""The one source of secrets and noise: AES-256 in counter mode, under a secret key."""

import hashlib
import math
import secrets
from collections.abc import Callable
from typing import Self

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from protocol.core.field import BITS, Elements, P

SEED_BYTES = 32
_ZEROS = memoryview(bytes(1 << 17))


class Randomness:
    """A stream of random bytes. Protocols take one as an argument, so any run can be replayed."""

    def __init__(self, key: bytes | None = None) -> None:
        key = secrets.token_bytes(SEED_BYTES) if key is None else key
        self._stream = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()

    @classmethod
    def repeatable(cls, *words: object) -> Self:
        """Return a stream that anyone who knows `words` can predict: for tests and teaching."""
        return cls(hashlib.sha256(repr(words).encode()).digest())

    def seed(self) -> bytes:
        return self._stream.update(bytes(SEED_BYTES))

    def expand(self, seed: bytes, shape: int | tuple[int, ...]) -> Elements:
        """Return the uniform elements that everyone who holds `seed` derives from it."""
        return Randomness(seed).elements(shape)

    def challenge(self, public_seed: bytes, shape: int | tuple[int, ...]) -> Elements:
        """Return uniform weights that everyone knows, but no one could choose."""
        return Randomness(public_seed).elements(shape)

    def enter(self, value: Elements, bounds: tuple[int, int] | None = None) -> Elements:
        """Every private input passes here, so that a replay can put another in its place."""
        return value

    def forget_inputs(self) -> None:
        """The inputs that follow are those before, entered again."""

    def perturb(
        self, value: Elements, mechanism: "Callable[[Randomness, Elements], Elements]"
    ) -> Elements:
        """Randomise a private value. All noise that one party adds by itself is added here."""
        return mechanism(self, value)

    def elements(self, shape: int | tuple[int, ...]) -> Elements:
        """Draw uniform field elements."""
        count = shape if isinstance(shape, int) else math.prod(shape)
        draws = self.words(count)
        draws >>= np.uint64(64 - BITS)
        while count and draws.max() == P:
            draws[draws == P] = self.words(int(np.sum(draws == P))) >> np.uint64(64 - BITS)
        return draws.reshape(shape)

    def below(self, bounds: int | NDArray[np.int64], count: int) -> NDArray[np.int64]:
        """Draw integers uniform on 0..bound-1, exactly: a draw past its bound is made again."""
        limits = np.asarray(bounds, dtype=np.uint64)
        if isinstance(bounds, int) and bounds > 0:
            masks = np.array([(1 << (bounds - 1).bit_length()) - 1], dtype=np.uint64)
        else:
            masks = np.atleast_1d(limits) - np.uint64(1)
            for shift in (1, 2, 4, 8, 16, 32):
                masks |= masks >> np.uint64(shift)
        draws = self.words(count)
        draws &= masks
        again = np.flatnonzero(draws >= limits)
        while again.size:
            mask, limit = (masks[again], limits[again]) if masks.size > 1 else (masks, limits)
            draws[again] = fresh = self.words(again.size) & mask
            again = again.compress(fresh >= limit)
        return draws.view(np.int64)

    def permutation(self, size: int) -> NDArray[np.int64]:
        while True:
            order = np.argsort(tags := self.words(size))
            # A tie would favour one order.
            if np.diff(tags[order]).all():
                return order

    def words(self, count: int) -> NDArray[np.uint64]:
        """Draw uniform 64-bit words."""
        # update_into wants room for one more cipher block than it writes.
        words = np.empty(count + 2, dtype="<u8")
        target = words.data.cast("B")
        for start in range(0, 8 * count, len(_ZEROS)):
            self._stream.update_into(_ZEROS[: 8 * count - start], target[start:])
        return words[:count]
