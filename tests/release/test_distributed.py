from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from fit import fits, fits_laplace, fits_laplace_sum
from protocol.core.randomness import Randomness
from release.noise.geometric import polya
from release.noise.laplace import LAPLACE

DRAWS = 20_000


def shares_added(scale, h, shares):
    rng = Randomness.repeatable(scale, h, shares)
    return sum(LAPLACE.share(rng, scale, h, DRAWS) for _ in range(shares))


@pytest.mark.parametrize("h", [1, 2, 7])
def test_a_polya_draw_is_negative_binomial(h):
    counts = np.bincount(polya(Randomness.repeatable(h), Fraction(5, 2), h, DRAWS), minlength=99)
    odds = [stats.nbinom(r, -np.expm1(-0.4)).pmf(range(99)) for r in (1 / h, 1.15 / h)]
    assert fits(counts, odds[0]) > 1e-3
    assert fits(counts, odds[1]) < 1e-6


@pytest.mark.parametrize("scale", [Fraction(1, 2), Fraction(10, 3), Fraction(10**9)], ids=str)
def test_h_shares_make_a_whole_draw_and_one_fewer_do_not(scale):
    assert fits_laplace(shares_added(scale, 4, 4), scale) > 1e-3
    assert fits_laplace(shares_added(scale, 4, 3), scale) < 1e-12


def test_spare_shares_add_the_noise_that_the_intervals_assume():
    noise = shares_added(Fraction(3), 3, 5)
    assert fits_laplace_sum(noise, 3, 5 / 3) > 1e-3
    assert fits_laplace_sum(noise, 3, 4 / 3) < 1e-12
