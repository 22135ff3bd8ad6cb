"""Discrete Laplace draws in one process: draws.py blindsum|opendp COUNT"""

import sys
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np
import work

SCALE = 1000


def with_blindsum(count: int) -> Callable[[], object]:
    from protocol.core.randomness import Randomness
    from release.noise.laplace import LAPLACE

    return partial(LAPLACE.sample, Randomness(), Fraction(SCALE), count)


def with_opendp(count: int) -> Callable[[], object]:
    import opendp.prelude as dp

    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T="i64")), dp.l1_distance(T="i64")
    return partial(dp.m.make_laplace(*space, scale=float(SCALE)), np.zeros(count, dtype=np.int64))


if __name__ == "__main__":
    draw = {"blindsum": with_blindsum, "opendp": with_opendp}[sys.argv[1]](int(sys.argv[2]))
    began = time.perf_counter()
    noise = draw()
    seconds, peak = time.perf_counter() - began, work.peak_bytes()
    work.check_laplace(np.asarray(noise), SCALE)
    work.report(seconds=seconds, peak=peak)
