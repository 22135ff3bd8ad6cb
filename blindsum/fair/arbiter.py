"""Learns a distance from an arbiter, after Ilvento, "Metric Learning for Individual Fairness".

By the triangle inequality, |d(r, x) − d(r, y)| ≤ d(x, y) for any representative r. So it is enough
to bracket each person's distance from a few of those, and comparisons do most of that.
"""

import math
import random
from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from blindsum.fair.checks import TOLERANCE, Floats, as_amount, as_finite, as_rows
from protocol.core.errors import InputError

_NEIGHBOURS = 5


class LearnedDistance:
    """`closer(r, x, y)` says whether x is strictly closer to r than y is. `how_far(r, x)` is d(r, x).

    A person is whatever those two take. `comparisons` and `numeric_questions` count their calls.
    """

    def __init__(
        self,
        representatives: Iterable[Any],
        closer: Callable[[Any, Any, Any], bool],
        how_far: Callable[[Any, Any], float],
        granularity: float = 0.05,
    ) -> None:
        self.comparisons = self.numeric_questions = 0
        self._closer, self._how_far = closer, how_far
        self._granularity = as_amount("`granularity`", granularity)
        # For each representative, the people at a known distance from it: itself, then further out.
        self._rulers = [[(0.0, it)] for it in representatives]
        if not self._rulers:
            raise InputError("`representatives` is empty. Name at least one person.")
        # By person and representative, the least and the most that their distance can be.
        self._brackets: Floats = np.zeros((0, len(self._rulers), 2))

    def add(self, people: Iterable[Any]) -> None:
        """Ask about more people. The more are known, the fewer numbers a new one needs."""
        new = list(people)
        brackets = np.zeros((len(new), len(self._rulers), 2))
        # In order of distance, everyone would be past the end of the ruler and need a number.
        for at in random.Random(0).sample(range(len(new)), len(new)):
            brackets[at] = [self._bracket(ruler, new[at]) for ruler in self._rulers]
        self._brackets = np.concatenate([self._brackets, brackets])

    def distance(self, *, rounded: bool = False) -> Floats:
        """Return the distances among everyone added, in that order. None is an overestimate.

        With `rounded` they are a metric, which suits `optimal`, but may be `granularity` too high.
        """
        return _apart(self._brackets[..., [0, 0]] if rounded else self._brackets)

    def predict(self, known: ArrayLike, unseen: ArrayLike) -> Floats:
        """Return the distances among unseen people, asking nothing. These can be overestimates.

        Both are rows of features. A bracket spans those of the nearest people who were added.
        """
        features, new = as_rows("known", known, len(self._brackets)), as_finite("unseen", unseen)
        if new.shape[1:] != features.shape[1:]:
            raise InputError(f"`unseen` has shape {new.shape}. Give rows like those of `known`.")
        spread = np.where(features.std(axis=0) > 0, features.std(axis=0), 1)
        nearest = np.argsort(cdist(new / spread, features / spread), axis=1)[:, :_NEIGHBOURS]
        theirs = self._brackets[nearest]
        return _apart(np.stack([theirs[..., 0].min(axis=1), theirs[..., 1].max(axis=1)], axis=-1))

    def _bracket(self, ruler: list[tuple[float, Any]], person: Any) -> tuple[float, float]:
        representative = ruler[0][1]

        def closer(x: Any, y: Any) -> bool:
            self.comparisons += 1
            return bool(self._closer(representative, x, y))

        at = bisect_left(ruler, True, lo=1, key=lambda mark: closer(person, mark[1]))
        (low, below), high = ruler[at - 1], ruler[at][0] if at < len(ruler) else math.inf
        if high - low <= self._granularity:
            return low, high
        if not closer(below, person):
            return low, low
        self.numeric_questions += 1
        far = as_amount("The answer of `how_far`", self._how_far(representative, person))
        if not low - TOLERANCE <= far <= high + TOLERANCE:
            raise InputError(
                f"`how_far` gave {far:g} for a person whom `closer` put between {low:g} and "
                f"{high:g}. The two must describe one distance."
            )
        ruler.insert(at, (far, person))
        return far, far


def _apart(brackets: Floats) -> Floats:
    """Return the widest gap between each two people's brackets."""
    d = np.zeros((len(brackets), len(brackets)))
    for low, high in brackets.transpose(1, 2, 0):
        d = np.maximum(d, low[:, None] - high)
    return np.maximum(d, d.T)
