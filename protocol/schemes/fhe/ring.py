"""Polynomials modulo X^N + 1, as a row of residues for each prime: sums, samples and bytes."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.core.messages import Malformed, Part, as_bytes
from protocol.core.randomness import Randomness
from protocol.schemes.fhe.bounds import ERROR_TOSSES, KEY_PRIMES, PRIMES, N

# The last axis runs over coefficients, and the one before it over the leading KEY_PRIMES.
Polynomials = NDArray[np.uint64]
# Python's own integers, of any size.
Wide = NDArray[Any]

_MODULI = np.array(KEY_PRIMES, np.uint64)[:, None]


class Garbled(Exception):
    """The parties' polynomials add up to what no honest run gives."""


def added(terms: Iterable[Polynomials]) -> Polynomials:
    first, *rest = terms
    total, moduli = first.copy(), _MODULI[: first.shape[-2]]
    for term in rest:
        total += term
        np.minimum(total, total - moduli, out=total)
    return total


def negated(x: Polynomials) -> Polynomials:
    return np.where(x == 0, x, _MODULI[: x.shape[-2]] - x)


def residues(integers: Wide, primes: Sequence[int] = PRIMES) -> Polynomials:
    return np.stack([(integers % prime).astype(np.uint64) for prime in primes])


def integers(rows: Iterable[NDArray[np.uint64]], primes: Sequence[int] = PRIMES) -> Wide:
    """Undo `residues`, by the Chinese remainder theorem."""
    whole = math.prod(primes)
    units = [whole // prime * pow(whole // prime, -1, prime) for prime in primes]
    combined: Wide = np.array(units, object) @ np.array(list(rows)).astype(object) % whole
    return combined


def uniform(rng: Randomness) -> Polynomials:
    return np.stack([rng.below(prime, N) for prime in KEY_PRIMES]).view(np.uint64)


def ternary(rng: Randomness) -> Polynomials:
    return residues(rng.below(3, N) - 1, KEY_PRIMES)


def error(rng: Randomness) -> Polynomials:
    heads = np.bitwise_count(rng.words(2 * N) >> np.uint64(64 - ERROR_TOSSES)).astype(np.int64)
    return residues(heads[:N] - heads[N:], KEY_PRIMES)


def wide(rng: Randomness, bits: int, count: int) -> Wide:
    """Draw integers uniform on 0..2^bits - 1."""
    *lower, top = rng.words(count * -(-bits // 64)).reshape(-1, count)
    drawn: Wide = (top >> np.uint64(-bits % 64)).astype(object)
    for word in lower:
        drawn = drawn << 64 | word.astype(object)
    return drawn


def smudging(rng: Randomness, bits: int, count: int) -> Wide:
    return wide(rng, bits, count) - (1 << bits - 1)


def packed(x: Polynomials) -> bytes:
    return x.astype("<u8", copy=False).tobytes()


def unpacked(part: Part, shape: tuple[int, ...]) -> Polynomials:
    """Read what `packed` wrote, or raise Malformed. SEAL never parses a peer's bytes."""
    x = np.frombuffer(as_bytes(part, 8 * math.prod(shape)), "<u8").reshape(shape)
    if (x >= _MODULI[: shape[-2]]).any():
        raise Malformed
    return x
