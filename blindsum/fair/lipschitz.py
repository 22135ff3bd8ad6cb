"""Solves for the Lipschitz map of least loss, as a linear program on HiGHS.

Few of the n² pairs bind. So it starts with each person's nearest neighbours, and adds the pairs
that the solution violates until there are none. That solution is optimal for the whole program.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from blindsum.fair.checks import TOLERANCE, Floats, Mask
from blindsum.fair.measures import Divergence, differences
from protocol.core.errors import InputError

_PAIRS_A_ROUND = 6
# With more outcomes than this the program is far harder, and an interior-point method does better.
_FEW = 3
_MOST_CHANCES, _MOST_CHANCES_OF_MANY = 4_000, 1_200
# Under D∞, a greater distance is held to this, so that no probability underflows.
_FARTHEST = 50


class ParityLimits(NamedTuple):
    """Row i of `mix @ p - target` has a total variation of at most `most[i]`."""

    mix: sparse.csr_array
    most: Floats
    target: Floats | float = 0


def solve(
    d: Floats, loss: Floats, divergence: Divergence, parity: ParityLimits | None = None
) -> Floats:
    n, k = loss.shape
    if n * k > (most := _MOST_CHANCES if k <= _FEW else _MOST_CHANCES_OF_MANY):
        raise InputError(
            f"{n:,} people × {k:,} outcomes is over the limit of {most:,}. Use fewer of either."
        )
    d = np.minimum(d, 1 if divergence == "tv" else _FARTHEST)
    # The solver's tolerances are absolute, so the loss must not keep its unit.
    loss = loss - loss.min(axis=1, keepdims=True)
    loss = loss / (loss.mean() or 1)
    # No two distributions are more than 1 apart in total variation.
    can_bind = ~np.eye(n, dtype=bool) & ((d < 1) | (divergence != "tv"))
    held = _first(d, can_bind)
    while True:
        p = _relaxed(d, loss, divergence, held, parity)
        excess = _excess(p, d, divergence)
        if not (broken := (excess > TOLERANCE / 100) & ~held).any():
            return p if divergence == "tv" else _lifted(p, d)
        held |= _first(-excess / (d + TOLERANCE), broken)


def _first(rank: Floats, among: Mask) -> Mask:
    """Mark each person's few pairs of lowest rank."""
    chosen = np.zeros_like(among)
    lowest = np.argsort(np.where(among, rank, np.inf), axis=1)[:, :_PAIRS_A_ROUND]
    np.put_along_axis(chosen, lowest, True, axis=1)
    return (chosen | chosen.T) & among


def _excess(p: Floats, d: Floats, divergence: Divergence) -> Floats:
    if divergence == "tv":
        return differences(p, "tv") - d
    over = np.array([(np.exp(-d[y, :, None]) * p - p[y]).max(axis=1) for y in range(len(p))])
    return np.asarray(np.maximum(over, over.T))


def _relaxed(
    d: Floats, loss: Floats, divergence: Divergence, held: Mask, parity: ParityLimits | None
) -> Floats:
    """Solve with only the `held` pairs. The variables are p row by row, and then any slacks."""
    n, k = loss.shape
    person, outcomes = sparse.eye_array(n, format="csr"), sparse.eye_array(k)
    limits = [parity] if parity else []
    x, y = np.nonzero(held)
    if divergence == "infinity":
        # e^-d p[x, a] <= p[y, a]
        direct = sparse.kron(sparse.diags_array(np.exp(-d[x, y])) @ person[x] - person[y], outcomes)
        ceilings = np.zeros(len(x) * k)
    elif k <= _FEW:
        # Total variation is then the largest difference in any outcome. Of two, one tells all.
        counted = sparse.eye_array(k if k == 3 else 1, k)
        direct = sparse.kron(person[x] - person[y], counted)
        ceilings = np.repeat(d[x, y], counted.shape[0])
    else:
        x, y = x[x < y], y[x < y]
        direct, ceilings = sparse.csr_array((0, n * k)), np.zeros(0)
        limits.append(ParityLimits(person[x] - person[y], d[x, y]))

    # Total variation is the sum of the positive differences, and each of those gets a slack.
    mix = sparse.vstack([sparse.csr_array((0, n)), *(it.mix for it in limits)])
    slacks = mix.shape[0] * k
    found = linprog(
        np.r_[loss.ravel(), np.zeros(slacks)],
        A_ub=sparse.block_array(
            [
                [direct, None],
                [sparse.kron(mix, outcomes), -sparse.eye_array(slacks)],
                [None, _row_sums(mix.shape[0], k)],
            ]
        ),
        b_ub=np.concatenate(
            [
                ceilings,
                *(np.full((len(it.most), k), it.target).ravel() for it in limits),
                *(it.most for it in limits),
            ]
        ),
        A_eq=sparse.hstack([_row_sums(n, k), sparse.csr_array((n, slacks))]),
        b_eq=np.ones(n),
        method="highs-ipm" if k > _FEW else "highs",
        options={"primal_feasibility_tolerance": TOLERANCE / 1000},
    )
    if not found.success:
        raise InputError(f"The solver gave up: {found.message} Try fewer people or outcomes.")
    return np.asarray(found.x[: n * k].reshape(n, k).clip(0, 1) + 0.0)


def _row_sums(rows: int, width: int) -> sparse.csr_array:
    return sparse.kron(sparse.eye_array(rows), np.ones((1, width)), format="csr")


def _lifted(p: Floats, d: Floats) -> Floats:
    """Raise each chance to the least that D∞ allows. To the solver 10^-12 is 0, but not to a ratio."""
    ratios = np.exp(-d)
    while True:
        least = np.array([(ratio[:, None] * p).max(axis=0) for ratio in ratios])
        if np.allclose(least, p, rtol=TOLERANCE / 100, atol=0):
            return np.asarray(least / least.sum(axis=1, keepdims=True))
        p = least
