"""Arithmetic modulo the prime 2^61 - 1, on whole arrays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Elements = NDArray[np.uint64]

BITS = 61
P = 2**BITS - 1
# Signed values are centred: the field holds -HALF..HALF.
HALF = P // 2

_P, _LOW_30, _LOW_31 = np.uint64(P), np.uint64(2**30 - 1), np.uint64(2**31 - 1)
_LOW_32 = np.uint64(2**32 - 1)
# Temporaries of this many elements stay in the processor's cache.
_BLOCK = 16_384
_LIMB = 21
# 3 * rows products of two limbs must add up exactly in a double: 3 * 682 * 2^42 < 2^53.
_MAX_ROWS = 682


def encode(values: ArrayLike) -> Elements:
    """Map signed 64-bit integers into the field."""
    return np.asarray(np.asarray(values, dtype=np.int64) % P).astype(np.uint64)


def decode(x: Elements) -> NDArray[np.int64]:
    """Return the signed integers, from -HALF to HALF, that the elements stand for."""
    signed = x.astype(np.int64)
    return np.where(signed > HALF, signed - P, signed)


def element(value: int) -> Elements:
    """Map one Python integer of any size into the field."""
    return np.asarray(value % P, dtype=np.uint64)


def zeros(shape: int | tuple[int, ...]) -> Elements:
    return np.zeros(shape, dtype=np.uint64)


def add(a: Elements, b: Elements) -> Elements:
    return _blockwise(lambda x, y: _below_p(x + y), a, b)


def sub(a: Elements, b: Elements) -> Elements:
    return _blockwise(lambda x, y: _below_p(x + (_P - y)), a, b)


def mul(a: Elements, b: Elements) -> Elements:
    return _blockwise(_product, a, b)


def total(x: Elements, axis: int | tuple[int, ...] | None = None) -> Elements:
    """Add up along `axis`. The 32-bit halves are added apart, so that neither overflows."""
    low = np.asarray(np.sum(x & _LOW_32, axis=axis))
    high = np.asarray(np.sum(x >> np.uint64(32), axis=axis))
    return _from_halves(low, high)


def running_total(x: Elements) -> Elements:
    """Return the sums up to each place along the last axis."""
    return _from_halves(np.cumsum(x & _LOW_32, axis=-1), np.cumsum(x >> np.uint64(32), axis=-1))


def inner(a: Elements, b: Elements) -> Elements:
    """Return the inner product along the last axis."""
    return total(mul(a, b), axis=-1)


def inverse_root(squares: Elements) -> Elements:
    """Return 1/sqrt(s) as s^((p-3)/4), which holds because p = 3 mod 4."""

    def power(x: Elements, _: Elements) -> Elements:
        # The exponent is 59 ones. `ones` is x^(2^length - 1), and length walks up to 59.
        ones, length = x, 1
        for digit in f"{BITS - 2:b}"[1:]:
            shifted = ones
            for _step in range(length):
                shifted = _product(shifted, shifted)
            ones, length = _product(shifted, ones), 2 * length
            if digit == "1":
                ones, length = _product(_product(ones, ones), x), length + 1
        return ones

    return _blockwise(power, squares, squares)


def matmul(matrix: Elements, rows: Elements) -> Elements:
    """Return matrix @ rows, for a small matrix and rows of any length.

    Both are cut into 21-bit limbs, whose products a floating-point matrix product adds exactly.
    """
    height, depth = matrix.shape
    if depth > _MAX_ROWS:
        raise ValueError(f"cannot combine more than {_MAX_ROWS} rows at once")
    weights = _limbs(np.hstack([matrix, _shift(matrix, _LIMB), _shift(matrix, 2 * _LIMB)]))
    out = np.empty((height, rows.shape[1]), dtype=np.uint64)
    width = max(256, _BLOCK // max(height, depth, 1))
    for start in range(0, rows.shape[1], width):
        sums = (weights @ _limbs(rows[:, start : start + width])).astype(np.int64).view(np.uint64)
        low, middle, high = sums[:height], sums[height : 2 * height], sums[2 * height :]
        out[:, start : start + width] = _reduce(
            low + _shift(middle, _LIMB) + _shift(high, 2 * _LIMB)
        )
    return out


def _from_halves(low: Elements, high: Elements) -> Elements:
    return _blockwise(lambda lo, hi: _reduce(_reduce(lo) + _shift(_reduce(hi), 32)), low, high)


def _limbs(x: Elements) -> NDArray[np.float64]:
    signed, mask = x.view(np.int64), 2**_LIMB - 1
    parts = [signed & mask, (signed >> _LIMB) & mask, signed >> 2 * _LIMB]
    return np.concatenate(parts, dtype=np.float64)


def _product(a: Elements, b: Elements) -> Elements:
    # With a = a1 * 2^31 + a0, and 2^61 = 1, every partial product fits 64 bits.
    a1, a0 = a >> 31, a & _LOW_31
    b1, b0 = b >> 31, b & _LOW_31
    middle = a1 * b0 + a0 * b1
    return _reduce((a1 * b1 << 1) + (middle >> 30) + ((middle & _LOW_30) << 31) + a0 * b0)


def _shift(x: Elements, bits: int) -> Elements:
    """Multiply by 2^bits, which modulo this prime rotates the 61 bits."""
    return np.asarray(((x << bits) & _P) | (x >> (BITS - bits)))


def _reduce(x: Elements) -> Elements:
    return _below_p((x & _P) + (x >> BITS))


def _below_p(x: Elements) -> Elements:
    """Reduce x < 2p: where x < p, x - p wraps round to something larger."""
    return np.asarray(np.minimum(x, x - _P))


def _blockwise(
    operation: Callable[[Elements, Elements], Elements], a: Elements, b: Elements
) -> Elements:
    shape = a.shape if a.shape == b.shape else np.broadcast_shapes(a.shape, b.shape)
    if shape == ():
        return operation(a.reshape(1), b.reshape(1)).reshape(())
    out = np.empty(shape, dtype=np.uint64)
    if out.size <= _BLOCK:
        return operation(np.atleast_1d(a), np.atleast_1d(b))
    blocks = np.nditer(
        [a, b, out],
        flags=["external_loop", "buffered"],
        op_flags=[["readonly"], ["readonly"], ["writeonly"]],
        buffersize=_BLOCK,
    )
    with blocks:
        for x, y, target in blocks:
            target[...] = operation(x, y)
    return out
