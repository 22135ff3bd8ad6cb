"""What `fhe` sends for its sums and products. It goes by blocks, so no straight line gives it."""

import math

from protocol.core import field
from protocol.schemes.fhe.blocks import EncryptedBlock, ProductBlock, SumBlock
from protocol.schemes.fhe.bounds import KEY_PRIMES, PRIMES, N
from protocol.schemes.fhe.engine import PRODUCT_BLOCKS_AT_ONCE, SUM_BLOCKS_AT_ONCE

_KEY_BYTES = 8 * N * len(KEY_PRIMES)


class EncryptedTraffic:
    """The longest is the most bytes that one party sends, or is sent, in one step."""

    def __init__(self, n: int) -> None:
        self._n, self._triples = n, 0
        self._keys: set[int] = set()
        self.rounds, self.bytes, self.longest = 0, 0, 0

    def add_sum(self, size: int) -> None:
        if blocks := math.ceil(size / N):
            block = SumBlock(field.zeros(size // blocks), (), self._n)
            self._add_blocks(block, blocks, SUM_BLOCKS_AT_ONCE)

    def add_products(self, count: int) -> None:
        if count <= self._triples:
            self._triples -= count
            self.rounds += 1
            self.bytes += 16 * count * self._n * (self._n - 1)
            return
        self._add_key(2 * len(PRIMES))
        self._add_key(len(PRIMES))
        self._triples += -count % N
        block = ProductBlock(field.zeros(0), field.zeros(0), self._n)
        self._add_blocks(block, math.ceil(count / N), PRODUCT_BLOCKS_AT_ONCE)

    def _add_key(self, polynomials: int) -> None:
        if polynomials not in self._keys:
            self._keys.add(polynomials)
            self._add(2, [polynomials * _KEY_BYTES] * 2, 1)

    def _add_blocks(self, block: EncryptedBlock, count: int, at_once: int) -> None:
        self._add_key(1)
        sizes = [8 * math.prod(it) for it in (block.sent, block.evaluated, block.share)]
        self._add(3 * math.ceil(count / at_once), sizes, count, min(count, at_once))

    def _add(self, rounds: int, sizes: list[int], times: int, at_once: int = 1) -> None:
        """Each of `sizes` passes between one party and each of the others."""
        self.rounds += rounds
        self.bytes += times * (self._n - 1) * sum(sizes)
        most = max(at_once, math.ceil(at_once / self._n) * (self._n - 1))
        self.longest = max(self.longest, most * max(sizes))
