"""The fair classifiers of Dwork, Hardt, Pitassi, Reingold and Zemel, "Fairness Through Awareness"."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall
from scipy.spatial.distance import squareform

from blindsum.fair.checks import (
    Floats,
    Mask,
    as_amount,
    as_distance,
    as_members,
    as_probabilities,
    as_rows,
)
from blindsum.fair.lipschitz import ParityLimits, solve
from blindsum.fair.measures import Divergence, check_divergence
from protocol.core.errors import InputError

MOST_PROTECTED = 1_000
# Affirmative action's first program has about this many chances: protected people × clusters.
_TRANSPORT_SIZE = 800
_TIE_BREAK = 1e-3
# e^(-d/2) must not underflow to 0 for one person and not for their neighbour.
_FARTHEST = 1_000


class AffirmativeAction(NamedTuple):
    probabilities: Floats
    # The mean distance from a protected person to those they are treated as.
    distance_moved: float
    # How many clusters the others were put in, or None if each stood alone.
    clusters: int | None


def optimal(
    distance: ArrayLike,
    loss: ArrayLike,
    divergence: Divergence = "tv",
    *,
    groups: ArrayLike | None = None,
    max_gap: float | None = None,
) -> Floats:
    """Return the n × k chances of least mean loss in which no pair differs by over its distance.

    With a label for each person in `groups`, no two groups differ by more than `max_gap`.
    """
    check_divergence(divergence)
    d, parity = as_distance(distance), None
    if (groups is None) != (max_gap is None):
        raise InputError("To bound the parity gap, give both `groups` and `max_gap`.")
    if groups is not None:
        means = _means(as_members(groups, len(d)))
        gaps = sparse.csr_array(np.array([s - t for s, t in combinations(means, 2)]))
        parity = ParityLimits(gaps, np.full(gaps.shape[0], as_amount("`max_gap`", max_gap)))
    return solve(d, as_rows("loss", loss, len(d)), divergence, parity)


def earthmover(distance: ArrayLike, groups: ArrayLike) -> float:
    """Return the largest parity gap that a fair classifier can have.

    By duality, that is the greatest earthmover distance between two groups, with d capped at 1.
    """
    d, largest = as_distance(distance), 0.0
    for s, t in combinations(_means(as_members(groups, len(d))), 2):
        either = s + t > 0
        gain = (s - t)[either]
        p = solve(d[np.ix_(either, either)], np.c_[gain, np.zeros_like(gain)], "tv")
        largest = max(largest, float(gain @ p[:, 1]))
    return largest


def affirmative_action(
    distance: ArrayLike,
    loss: ArrayLike,
    protected: ArrayLike,
    divergence: Divergence = "tv",
    *,
    max_gap: float = 0,
) -> AffirmativeAction:
    """Keep the parity gap to `max_gap`, and be fair within each side, but not across the two."""
    check_divergence(divergence)
    d, gap = as_distance(distance), as_amount("`max_gap`", max_gap)
    losses, s = as_rows("loss", loss, len(d)), np.asarray(protected)
    if s.dtype != bool or s.shape != (len(d),) or s.all() or not s.any():
        raise InputError(
            f"`protected` must be True or False for {len(d):,} people, with some of each."
        )
    if (size := int(s.sum())) > MOST_PROTECTED:
        raise InputError(
            f"{size:,} protected people are over the limit of {MOST_PROTECTED:,}. Use a sample."
        )
    t = ~s

    # 1. Map each protected person to a lottery over the others: Lipschitz, as near as can be,
    #    and on average within the gap of uniform.
    clusters = _clusters(d[np.ix_(t, t)], max(3, _TRANSPORT_SIZE // size))
    cost = d[np.ix_(s, t)] @ _means(clusters).T
    average = sparse.csr_array(np.full((1, size), 1 / size))
    parity = ParityLimits(average, np.array([gap]), clusters.mean(axis=1))
    # Where one side lies wholly below the other, every map costs the same, even one that turns the
    # protected upside down. A trace of the squared distance picks the one that keeps their order.
    convex = cost * (1 + _TIE_BREAK * cost / (cost.max() or 1))
    to_clusters = solve(d[np.ix_(s, s)], convex, divergence, parity)
    lottery = to_clusters @ _means(clusters)

    # 2. Solve for the others, each of whom also bears the loss of those who are mapped to them.
    p = np.empty_like(losses)
    p[t] = solve(d[np.ix_(t, t)], losses[t] + lottery.T @ losses[s], divergence)
    p[s] = lottery @ p[t]
    moved = float((to_clusters * cost).sum() / size)
    return AffirmativeAction(p, moved, len(clusters) if len(clusters) < t.sum() else None)


def exponential(distance: ArrayLike) -> Floats:
    """Map each person x to a person v with chance ∝ exp(−d(x, v)/2). It is fair under D∞."""
    # The proof needs the triangle inequality. Shortest paths have it, and are never longer.
    d = floyd_warshall(csgraph_from_dense(as_distance(distance), null_value=np.inf))
    # The weight and its normaliser can each change by e^(d/2).
    weights = np.exp(-np.minimum(d, _FARTHEST) / 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def distance_moved(probabilities: ArrayLike, distance: ArrayLike) -> float:
    """Return the mean distance from a person to the one whom an n × n map takes them for."""
    d = as_distance(distance)
    if (p := as_probabilities(probabilities, len(d))).shape != d.shape:
        raise InputError(f"`probabilities` has shape {p.shape}. Give {d.shape}, as `distance` has.")
    return float((p * d).sum(axis=1).mean())


def _means(members: Mask) -> Floats:
    return np.asarray(members / members.sum(axis=1, keepdims=True))


def _clusters(d: Floats, most: int) -> Mask:
    if len(d) <= most:
        return np.eye(len(d), dtype=bool)
    labels = fcluster(ward(squareform(d)), most, "maxclust")
    return np.asarray(labels == np.unique(labels)[:, None])
