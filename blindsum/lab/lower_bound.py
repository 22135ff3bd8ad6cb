"""Turns observations under two neighbours into a lower confidence bound on ε.

If a test says "the second" with odds a under the second and b under the first, then privacy
requires a <= e^ε * b + δ. A quarter of the trials teach the tests, a quarter choose among them, and
only the untouched half measure a and b, with Clopper-Pearson limits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from release.noise.distribution import Floats

_BINS, _THRESHOLDS = 24, 200
# Stricter than the final limits, so that a lucky tail is not chosen.
_CHOOSING_MISS = 1e-3

# Gives each trial, a row of observations, a number that is larger under the second neighbour.
Score = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Bound:
    epsilon: float
    # How often the test fired under the neighbour that it points to, and under the other.
    hits: int
    false_alarms: int
    trials: int


def lower_bound(
    samples: Sequence[Floats], delta: float, miss: float, scores: Sequence[Score] = ()
) -> Bound:
    """`miss` is the chance that the bound is too high."""
    quarter = len(samples[0]) // 4
    best, chosen = -np.inf, None
    for score in [*scores, learnt_ratio(*(side[:quarter] for side in samples))]:
        first, second = (score(side[quarter:]) for side in samples)
        for likely, unlikely in ((second, first), (-first, -second)):
            cuts = np.unique(np.quantile(likely[:quarter], np.linspace(0, 1, _THRESHOLDS)))
            fired = [(it[:quarter, None] >= cuts).sum(axis=0) for it in (likely, unlikely)]
            bounds = _epsilon(fired[0], fired[1], quarter, delta, _CHOOSING_MISS)
            if chosen is None or bounds.max() > best:
                best, cut = bounds.max(), cuts[bounds.argmax()]
                chosen = [it[quarter:] >= cut for it in (likely, unlikely)]
    assert chosen is not None
    hits, false_alarms = (fired.sum(keepdims=True) for fired in chosen)
    epsilon = _epsilon(hits, false_alarms, chosen[0].size, delta, miss)[0]
    return Bound(max(float(epsilon), 0), int(hits[0]), int(false_alarms[0]), chosen[0].size)


def laplace_ratio(first: Floats, second: Floats, weights: Floats) -> Score:
    """The log-likelihood ratio under Laplace noise of scale 1/weight: no test beats it there."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    slopes = weights * np.sign(second - first)
    # Rounded, so that all trials past both neighbours tie exactly.
    return lambda trials: np.round((np.clip(trials, low, high) - low) @ slopes, 9)


def learnt_ratio(first: Floats, second: Floats) -> Score:
    """Estimate the log-likelihood ratio from histograms, for noise of any other shape."""
    tables = []
    for a, b in zip(first.T, second.T, strict=True):
        pooled = np.concatenate([a, b])
        edges = np.unique(np.quantile(pooled, np.linspace(0, 1, _BINS + 1), method="lower"))
        counts = [np.bincount(np.searchsorted(edges, x), minlength=edges.size + 1) for x in (a, b)]
        tables.append((edges, np.log((counts[1] + 1) / (counts[0] + 1))))
    return lambda trials: sum(
        (
            ratios[np.searchsorted(edges, x)]
            for (edges, ratios), x in zip(tables, trials.T, strict=True)
        ),
        np.zeros(len(trials)),
    )


def _epsilon(hits: Floats, false_alarms: Floats, trials: int, delta: float, miss: float) -> Floats:
    least = np.nan_to_num(betaincinv(hits, trials - hits + 1, miss / 2))
    most = np.nan_to_num(betaincinv(false_alarms + 1, trials - false_alarms, 1 - miss / 2), nan=1)
    return np.asarray(np.log(np.maximum(least - delta, 1e-300) / most))
