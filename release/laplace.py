"""Exact discrete Laplace noise, P(k) proportional to exp(-|k| / scale).

The method is that of Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential
Privacy" (2020), on whole arrays. It uses integers only: floating-point noise would give the true
value away through its low bits.
"""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from protocol.randomness import Randomness
from release.columns import Integers

# With terms below 2^55, a draw overflows 64 bits with probability under e^-255.
_TERM_BITS = 55
MAX_SCALE = 2 ** (_TERM_BITS - 1)


def laplace(rng: Randomness, scale: Fraction, count: int) -> Integers:
    """Draw a geometric size and a sign. Minus zero is drawn again, or zero would count twice."""
    noise = np.zeros(count, dtype=np.int64)
    pending = np.arange(count if scale else 0)
    while pending.size:
        size = geometric(rng, scale, pending.size)
        negative = rng.below(2, pending.size) == 1
        noise[pending] = np.where(negative, -size, size)
        pending = pending.compress(negative & (size == 0))
    return noise


def geometric(rng: Randomness, scale: Fraction, count: int) -> Integers:
    """Draw G >= 0 with P(G = k) proportional to exp(-k / scale).

    For scale = t/s, draw X = U + t*V with P(X = x) proportional to exp(-x/t), and return X // s.
    U is uniform below t and kept with probability exp(-U/t). V counts successes at odds 1/e.
    """
    t, s = rounded_up(scale).as_integer_ratio()
    u = np.empty(count, dtype=np.int64)
    pending = np.arange(count)
    while pending.size:
        u[pending] = drawn = rng.below(t, pending.size)
        pending = pending.compress(~bernoulli_exp(rng, drawn, t))
    v = np.zeros(count, dtype=np.int64)
    pending = np.arange(count)
    while pending.size:
        pending = pending.compress(bernoulli_exp(rng, np.ones(pending.size, dtype=np.int64), 1))
        v[pending] += 1
    return (u + t * v) // s


def bernoulli_exp(rng: Randomness, numerators: Integers, denominator: int) -> NDArray[np.bool_]:
    """Toss coins that are true with probability exp(-g), for g = numerator/denominator <= 1.

    Toss coins with odds g/1, g/2, g/3, ... until one fails. The first k all succeed with
    probability g^k / k!, so the failure comes at an odd place with probability exp(-g).
    """
    result = np.ones(numerators.size, dtype=np.bool_)
    pending = np.flatnonzero(_tosses(rng, numerators, denominator))
    place = 2
    while pending.size:
        result[pending] = place % 2 == 1
        pending = pending.compress(_tosses(rng, numerators[pending], denominator))
        pending = pending.compress(rng.below(place, pending.size) == 0)
        place += 1
    return result


def _tosses(rng: Randomness, numerators: Integers, denominator: int) -> NDArray[np.bool_]:
    return numerators > (rng.below(denominator, numerators.size) if denominator > 1 else 0)


def rounded_up(scale: Fraction) -> Fraction:
    """Return `scale`, or the nearest larger one whose terms fit: more noise is always private."""
    if scale > MAX_SCALE:
        raise ValueError("the scale of the noise is too large to sample")
    if max(scale.as_integer_ratio()) < 2**_TERM_BITS:
        return scale
    denominator = 2 ** (_TERM_BITS - math.ceil(scale).bit_length())
    return Fraction(math.ceil(scale * denominator), denominator)


def tail_bound(scale: Fraction, draws: int) -> int:
    """Return a size that any of `draws` draws exceeds with probability under 2^-40."""
    # P(|noise| > x) <= 2 exp(-x / scale), and ln 2 < 0.7.
    return math.ceil(scale * Fraction(7, 10) * (41 + draws.bit_length()))


def sum_tail_bound(scale: Fraction, terms: int, sums: int) -> int:
    """Return a size that any of `sums` sums of `terms` draws exceeds with probability under 2^-40."""
    # A draw's moment generating function is at most 1 / (1 - scale^2 t^2); Chernoff does the rest.
    log_odds = 0.7 * (41 + sums.bit_length())
    return math.ceil(scale * math.ceil(math.sqrt(8 * terms * log_odds) + 3 * log_odds))
