"""Arithmetic modulo the prime 2^61 - 1, on whole arrays."""

import operator
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Elements = NDArray[np.uint64]
Integers = NDArray[np.int64]

BITS = 61
P: int = 2**BITS - 1
# Signed values are centred: the field holds -HALF..HALF.
HALF = P // 2

# NumPy takes an array as an operand faster than it takes a number.
_P, _LOW_31, _LOW_32 = (np.array(2**bits - 1, dtype=np.uint64) for bits in (BITS, 31, 32))
# Temporaries of this many elements stay in the processor's cache.
_BLOCK = 16_384
# Python's own integers do this many products faster than NumPy sets about one.
_FEW = 32
# And a sum of this many terms.
_FEW_TERMS = 256
# This many elements add up within 64 bits.
_HEADROOM = 8
_LIMB = 21
_MANY_TERMS, _TERMS = 2**10, 2**13
_QUARTER_WEIGHTS = np.array(
    [[2 ** (16 * (i + j)) % P for j in range(4)] for i in range(4)], np.uint64
)
# 3 * rows products of two limbs must add up exactly in a double: 3 * 682 * 2^42 < 2^53.
_MAX_ROWS = 682


def encode(values: ArrayLike) -> Elements:
    """Map signed 64-bit integers into the field."""
    signed = np.asarray(values, dtype=np.int64)
    if signed.size > _FEW:
        # Adding p wraps just the negative values round, so the route taken tells nothing of signs.
        wrapped = signed.view(np.uint64)
        lifted: Elements = wrapped + _P
        if np.minimum(lifted, wrapped, out=lifted).max() < P:
            return lifted
    return np.asarray(signed % P).view(np.uint64)


def decode(x: Elements) -> NDArray[np.int64]:
    """Return the signed integers, from -HALF to HALF, that the elements stand for."""
    # Bit 60 is the sign. Extending it takes 2^61 off a negative value, which is one more than p.
    signed = np.asarray(x).astype(np.int64)
    signed <<= 64 - BITS
    signed >>= 64 - BITS
    signed += signed < 0
    return signed


def element(value: int) -> Elements:
    """Map one Python integer of any size into the field."""
    return np.asarray(value % P, dtype=np.uint64)


def zeros(shape: int | tuple[int, ...]) -> Elements:
    return np.zeros(shape, dtype=np.uint64)


def add(a: Elements, b: Elements) -> Elements:
    return _blockwise(_sum, a, b)


def sub(a: Elements, b: Elements) -> Elements:
    return _blockwise(_difference, a, b)


def negated(x: Elements) -> Elements:
    return sub(element(0), x)


def signed_sum(start: Elements, terms: Iterable[tuple[int, Elements]]) -> Elements:
    """Add to `start` each term times its sign, 1 or -1, reducing only when 64 bits are full."""
    whole, signs = np.array(start, order="C"), [1]
    for sign, term in terms:
        if len(signs) == _HEADROOM:
            _settle(whole, signs.count(-1))
            signs = [1]
        (np.add if sign > 0 else np.subtract)(whole, term, out=whole)
        signs.append(sign)
        # The next term can then take its place in memory.
        del term
    _settle(whole, signs.count(-1))
    return whole


def mul(a: Elements, b: Elements) -> Elements:
    if a.size <= _FEW and a.shape == b.shape:
        products = [x * y % P for x, y in zip(a.ravel().tolist(), b.ravel().tolist(), strict=True)]
        return np.array(products, dtype=np.uint64).reshape(a.shape)
    return _blockwise(_product, a, b)


def halve(x: Elements) -> Elements:
    return _blockwise(lambda a, _, out: _shift(a, BITS - 1, out), x, x)


def total(x: Elements, axis: int | tuple[int, ...] | None = None) -> Elements:
    """Add up along `axis`. The 32-bit halves are added apart, so that neither overflows."""
    if axis == -1 and x.ndim and 0 < x.size <= _FEW_TERMS:
        sums = [sum(row) % P for row in x.reshape(-1, x.shape[-1]).tolist()]
        return np.array(sums, dtype=np.uint64).reshape(x.shape[:-1])
    low = np.asarray(np.sum(x & _LOW_32, axis=axis))
    high = np.asarray(np.sum(x >> np.uint64(32), axis=axis))
    return _from_halves(low, high)


def running_total(x: Elements) -> Elements:
    """Return the sums up to each place along the last axis."""
    return _from_halves(np.cumsum(x & _LOW_32, axis=-1), np.cumsum(x >> np.uint64(32), axis=-1))


def inner(a: Elements, b: Elements) -> Elements:
    """Return the inner product along the last axis."""
    if b.ndim == 1 and a.shape[-1:] == b.shape and 0 < a.size <= _FEW_TERMS:
        ys = b.tolist()
        products = [sum(map(operator.mul, xs, ys)) % P for xs in a.reshape(-1, b.size).tolist()]
        return np.array(products, dtype=np.uint64).reshape(a.shape[:-1])
    if not a.ndim or a.shape[-1:] != b.shape[-1:] or a.shape[-1] < _MANY_TERMS:
        return total(mul(a, b), axis=-1)
    # A product of two 16-bit quarters has 32 bits, so a block of them adds up exactly in a double.
    sums = zeros((4, 4))
    for start in range(0, a.shape[-1], _TERMS):
        x, y = (_quarters(it[..., start : start + _TERMS]) for it in (a, b))
        sums = add(sums, (x.swapaxes(-1, -2) @ y).astype(np.uint64))
    return total(mul(sums, _QUARTER_WEIGHTS), axis=(-2, -1))


def inverse_root(squares: Elements) -> Elements:
    """Return 1/sqrt(s) as s^((p-3)/4), which holds because p = 3 mod 4."""
    if squares.size <= _FEW:
        roots = [pow(square, P // 4, P) for square in squares.ravel().tolist()]
        return np.array(roots, dtype=np.uint64).reshape(squares.shape)

    def power(x: Elements, _: Elements, out: Elements | None) -> Elements:
        # The exponent is 59 ones. `ones` is x^(2^length - 1), and length walks up to 59.
        ones, length = x, 1
        for digit in f"{BITS - 2:b}"[1:]:
            ones, length = _product(_squared(ones, length), ones, out), 2 * length
            if digit == "1":
                ones, length = _product(_squared(ones, 1), x, out), length + 1
        return ones

    return _blockwise(power, squares, squares)


def matmul(matrix: Elements, rows: Elements | Sequence[Elements]) -> Elements:
    """Return matrix @ rows, for a small matrix and rows of any length."""
    height, depth = matrix.shape
    if depth > _MAX_ROWS:
        raise ValueError(f"cannot combine more than {_MAX_ROWS} rows at once")
    length = rows.shape[1] if isinstance(rows, np.ndarray) else len(rows[0])
    if depth and matrix.size * length <= 2 * _FEW:
        columns = list(zip(*(row.tolist() for row in rows), strict=True))
        sums = [sum(map(operator.mul, ws, xs)) % P for ws in matrix.tolist() for xs in columns]
        return np.array(sums, dtype=np.uint64).reshape(height, length)
    out = np.empty((height, length), dtype=np.uint64)
    if 0 < depth <= _HEADROOM and (fractions := _small_fractions(matrix)):
        _matmul_by_small_weights(fractions, rows, out)
    else:
        _matmul_by_limbs(matrix, rows, out)
    return out


def _small_fractions(matrix: Elements) -> list[tuple[list[int], int]] | None:
    """Write each row as small numerators over one small denominator, if every row allows it."""
    fractions = []
    for row in matrix.tolist():
        for denominator in range(1, _HEADROOM):
            numerators = [(weight * denominator + HALF) % P - HALF for weight in row]
            if sum(map(abs, numerators)) <= _HEADROOM:
                fractions.append((numerators, denominator))
                break
        else:
            return None
    return fractions


def _matmul_by_small_weights(
    fractions: list[tuple[list[int], int]], rows: Elements | Sequence[Elements], out: Elements
) -> None:
    """Among three or four parties, the weights are so small that one reduction at the end will do."""
    for start in range(0, out.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        for (weights, denominator), target in zip(fractions, out[:, block], strict=True):
            # A multiple of p that outweighs the negative terms.
            target[:] = -P * sum(weight for weight in weights if weight < 0)
            for weight, row in zip(weights, rows, strict=True):
                term = row[block] if abs(weight) == 1 else row[block] * abs(weight)
                (np.add if weight > 0 else np.subtract)(target, term, out=target)
            if denominator > 1:
                # (q * d + r) / d = q + r / d, which is below (8 / d + d - 1) * p and so still fits.
                quotient = target // denominator
                target -= quotient * denominator
                target *= pow(denominator, -1, P)
                target += quotient
            _reduce(target, target)


def _matmul_by_limbs(matrix: Elements, rows: Elements | Sequence[Elements], out: Elements) -> None:
    """Cut both into 21-bit limbs, whose products a floating-point matrix product adds exactly."""
    height, depth = matrix.shape
    weights = _limbs(np.hstack([matrix, _shift(matrix, _LIMB), _shift(matrix, 2 * _LIMB)]))
    width = max(256, _BLOCK // max(height, depth, 1))
    for start in range(0, out.shape[1], width):
        block = slice(start, start + width)
        own = rows[:, block] if isinstance(rows, np.ndarray) else np.stack([r[block] for r in rows])
        sums = (weights @ _limbs(own)).astype(np.int64).view(np.uint64)
        low, middle, high = sums[:height], sums[height : 2 * height], sums[2 * height :]
        low += _shift(middle, _LIMB)
        low += _shift(high, 2 * _LIMB)
        _reduce(low, out[:, block])


def _from_halves(low: Elements, high: Elements) -> Elements:
    def joined(lo: Elements, hi: Elements, out: Elements | None) -> Elements:
        return _sum(_reduce(lo), _shift(_reduce(hi), 32), out)

    return _blockwise(joined, low, high)


def _quarters(x: Elements) -> NDArray[np.float64]:
    return np.ascontiguousarray(x, "<u8").view("<u2").reshape(*x.shape, 4).astype(np.float64)


def _limbs(x: Elements) -> NDArray[np.float64]:
    signed, mask = x.view(np.int64), 2**_LIMB - 1
    parts = [signed & mask, (signed >> _LIMB) & mask, signed >> 2 * _LIMB]
    return np.concatenate(parts, dtype=np.float64)


def _sum(a: Elements, b: Elements, out: Elements | None) -> Elements:
    return _below_p(np.add(a, b, out=out))


def _difference(a: Elements, b: Elements, out: Elements | None) -> Elements:
    # Where a < b, a - b wraps round to something larger than a - b + p.
    wrapped: Elements = np.subtract(a, b, out=out)
    np.minimum(wrapped, wrapped + _P, out=wrapped)
    return wrapped


def _product(a: Elements, b: Elements, out: Elements | None) -> Elements:
    # With a = a1 * 2^31 + a0, and 2^61 = 1, every partial product fits 64 bits.
    a1, a0 = a >> 31, a & _LOW_31
    b1, b0 = b >> 31, b & _LOW_31
    middle = a1 * b0
    middle += a0 * b1
    a1 += a1
    whole = a1 * b1
    whole += a0 * b0
    whole += middle >> 30
    middle <<= 31
    middle &= _P
    whole += middle
    return _reduce(whole, out)


def _squared(x: Elements, times: int) -> Elements:
    """As `_product`, in place. Between squarings a value may be a little over p, which still fits."""
    x, high, middle = x.copy(), np.empty_like(x), np.empty_like(x)
    for _ in range(times):
        np.right_shift(x, 31, out=high)
        x &= _LOW_31
        np.multiply(high, x, out=middle)
        x *= x
        high *= high
        high += high
        x += high
        x += np.right_shift(middle, 29, out=high)
        middle <<= 32
        middle &= _P
        x += middle
        np.right_shift(x, BITS, out=high)
        x &= _P
        x += high
    return _below_p(x)


def _shift(x: Elements, bits: int, out: Elements | None = None) -> Elements:
    """Multiply by 2^bits, which modulo this prime rotates the 61 bits."""
    rotated: Elements = np.left_shift(x, bits, out=out)
    rotated &= _P
    rotated |= x >> (BITS - bits)
    return rotated


def _reduce(x: Elements, out: Elements | None = None) -> Elements:
    carry = x >> BITS
    folded: Elements = np.bitwise_and(x, _P, out=out)
    folded += carry
    return _below_p(folded)


def _settle(whole: Elements, subtracted: int) -> None:
    """Reduce in place a sum that this many subtractions may have taken below zero."""
    flat = whole.reshape(-1)
    for start in range(0, flat.size, _BLOCK):
        block = flat[start : start + _BLOCK]
        block += subtracted * P
        _reduce(block, block)


def _below_p(x: Elements) -> Elements:
    """Reduce x < 2p in place: where x < p, x - p wraps round to something larger."""
    np.minimum(x, x - _P, out=x)
    return x


def _blockwise(
    operation: Callable[[Elements, Elements, Elements | None], Elements], a: Elements, b: Elements
) -> Elements:
    """`operation` is given where to put its result, or None to make a place for it."""
    both = a if a.shape == b.shape else np.broadcast(a, b)
    if both.shape == ():
        return operation(a.reshape(1), b.reshape(1), None).reshape(())
    if both.size <= _BLOCK:
        return operation(a, b, None)
    out = np.empty(both.shape, dtype=np.uint64)
    blocks = np.nditer(
        [a, b, out],
        flags=["external_loop", "buffered"],
        op_flags=[["readonly"], ["readonly"], ["writeonly"]],
        buffersize=_BLOCK,
    )
    with blocks:
        for x, y, target in blocks:
            operation(x, y, target)
    return out
