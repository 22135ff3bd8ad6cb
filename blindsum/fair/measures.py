"""How differently a classifier treats two people, or two groups."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from blindsum.fair.checks import (
    TOLERANCE,
    Floats,
    as_distance,
    as_finite,
    as_members,
    as_probabilities,
    as_rows,
)
from protocol.core.errors import InputError

Divergence = Literal["tv", "infinity"]


class Violation(NamedTuple):
    """Two people, by position, whose treatment differs by more than their distance."""

    first: int
    second: int
    difference: float
    distance: float


def check_divergence(divergence: str) -> None:
    if divergence not in ("tv", "infinity"):
        raise InputError(f'`divergence` is {divergence!r}. Use "tv" or "infinity".')


def differences(p: Floats, divergence: Divergence) -> Floats:
    """Return the divergence between each two rows of `p`."""
    if divergence == "tv":
        return np.array([abs(p - row).sum(axis=1) / 2 for row in p])
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(p)
        # An outcome that neither person can get is NaN here, and fmax passes over it.
        return np.array([np.fmax.reduce(abs(logs - row), axis=1) for row in logs])


def violations(
    probabilities: ArrayLike, distance: ArrayLike, divergence: Divergence = "tv"
) -> list[Violation]:
    """Return the pairs that are treated too differently, worst first, and among equals closest."""
    check_divergence(divergence)
    d = as_distance(distance)
    apart = differences(as_probabilities(probabilities, len(d)), divergence)
    x, y = np.nonzero(np.triu(apart > d + TOLERANCE))
    order = np.lexsort((d[x, y], d[x, y] - apart[x, y]))
    columns = (it[order].tolist() for it in (x, y, apart[x, y], d[x, y]))
    return list(map(Violation, *columns))


def parity_gap(probabilities: ArrayLike, groups: ArrayLike) -> float:
    """Return the largest total variation between two groups' mean distributions."""
    p = as_probabilities(probabilities, _length("probabilities", probabilities))
    means = np.array([p[members].mean(axis=0) for members in as_members(groups, len(p))])
    return float(differences(means, "tv").max())


def price_of_fairness(probabilities: ArrayLike, loss: ArrayLike) -> float:
    """Return the mean loss, less that of giving each person their own best outcome."""
    p = as_probabilities(probabilities, _length("probabilities", probabilities))
    if (losses := as_rows("loss", loss, len(p))).shape != p.shape:
        raise InputError(
            f"`loss` has shape {losses.shape}. Give {p.shape}, as `probabilities` has."
        )
    return float((p * (losses - losses.min(axis=1, keepdims=True))).sum(axis=1).mean())


def _length(name: str, values: ArrayLike) -> int:
    return len(np.atleast_1d(as_finite(name, values)))
