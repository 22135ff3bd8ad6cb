"""95% intervals for the noise alone. They say nothing of sampling error or of clamping."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MISS = 0.05


def laplace_margin(scale: float) -> int:
    """Return the least m with P(|noise| > m) <= 5%, where that is 2 q^(m+1) / (1 + q)."""
    if not scale:
        return 0
    q = math.exp(-1 / scale)
    return max(0, math.ceil(-scale * math.log(MISS * (1 + q) / 2)) - 1)


def ratio_interval(
    top: Floats, bottom: Floats, margin: Callable[[Floats], Floats], low: float, high: float
) -> tuple[Floats, Floats]:
    """Bound the ratio of two noisy totals, known to lie in low..high (Fieller's method).

    If the true ratio is m, then top - m * bottom is pure noise, whose margin is `margin(m)`. The
    interval spans every m that passes this test. Where none does, it is the whole range.
    """

    def verdict(m: Floats) -> Floats:
        residue = top - m * bottom
        return np.asarray(np.sign(residue) * (np.abs(residue) > margin(m)))

    def first_passing(start: Floats, stop: Floats) -> Floats:
        # The margin is convex in m, so the m that fail on one side form a single stretch.
        side = verdict(start)
        return np.where(side == 0, start, _bisect(lambda m: verdict(m) == side, start, stop))

    lows, highs = np.full(top.shape, float(low)), np.full(top.shape, float(high))
    none_pass = verdict(lows) * verdict(highs) > 0
    return (
        np.where(none_pass, lows, first_passing(lows, highs)),
        np.where(none_pass, highs, first_passing(highs, lows)),
    )


def _bisect(
    holds: Callable[[Floats], NDArray[np.bool_]], inside: Floats, outside: Floats
) -> Floats:
    """Return the last point on the way from `inside` to `outside` at which `holds`."""
    for _ in range(60):
        middle = (inside + outside) / 2
        held = holds(middle)
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    return inside
