"""Arithmetic that gives the same bits on every machine, so that all parties make the same rows.

IEEE 754 fixes the result of +, −, ×, ÷ and √. It does not fix the order in which a library adds up
a sum or a matrix product, nor the last digits of exp and log. So this package uses these instead.
"""

import numpy as np

from release.noise.distribution import Floats


def total(values: Floats, axis: int | None = None) -> Floats:
    """A running total has only one order."""
    return np.asarray(np.cumsum(values, axis).take(-1, axis))


def product(left: Floats, right: Floats) -> Floats:
    return np.array([total(row[:, None] * right, 0) for row in left])


def log(values: Floats) -> Floats:
    """Good to five decimals."""
    fractions, powers = np.frexp(values)
    z = (fractions - 1) / (fractions + 1)
    square = z * z
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square / 9)))
    return np.asarray(powers * 0.6931471805599453 + 2 * z * series)


def exp(values: Floats) -> Floats:
    """For values up to 0: (1 + x / n)^n, with n = 2^20."""
    power = np.maximum(1 + np.maximum(values, -100) / 2**20, 0)
    for _ in range(20):
        power = power * power
    return np.asarray(power)
