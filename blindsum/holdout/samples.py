"""The made-up data of the overfitting experiment: normal variables, and labels from a fair coin."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from protocol.core.field import Integers
from release.noise.distribution import Floats

# The proved algorithm needs bounded questions, so it clamps each product, and rounds it to a step.
CLAMP, STEPS = 4, 256
_BLOCK = 200


@dataclass(frozen=True)
class Correlations:
    """Of each variable with the label."""

    exact: Floats
    # Totals over the rows, in steps.
    clamped: Integers


class Sample:
    """One set of rows. Each repeat has labels of its own, which makes its correlations new too.

    The variables are by far the largest thing in memory, so every repeat and case shares them.
    """

    def __init__(self, seed: int, rows: int, variables: int, repeats: int) -> None:
        rng = np.random.default_rng(seed)
        self._labels = rng.choice(np.array([-1, 1], np.float32), (repeats, rows))
        self._noise = rng.standard_normal((variables, rows), np.float32)
        self._rows = rows

    def correlations(self, shifts: list[Floats]) -> list[list[Correlations]]:
        """Return them for each case and repeat. A case shifts each variable toward the label."""
        exact = (self._labels @ self._noise.T).astype(np.float64) / self._rows
        blocks = (self._noise[at : at + _BLOCK] for at in range(0, len(self._noise), _BLOCK))
        # A label only flips the sign, so a product can be clamped before it is made.
        clamped = np.hstack([self._labels @ _steps(it).T for it in blocks]).astype(np.int64)
        cases = []
        for shift in shifts:
            moved, totals = np.flatnonzero(shift), clamped.copy()
            for repeat, own in enumerate(totals):
                own[moved] = _steps(self._products(repeat, shift, moved)).sum(axis=1)
            cases.append([Correlations(*it) for it in zip(exact + shift, totals, strict=True)])
        return cases

    def rows_right(
        self, repeat: int, shift: Floats, votes: Integers, sizes: list[int]
    ) -> list[int]:
        """Score the classifier of each size. A vote is a variable, and its sign."""
        variables, signs = votes
        margins, right = np.zeros(self._rows, np.float32), []
        for start, end in zip([0, *sizes], sizes, strict=False):
            products = self._products(repeat, shift, variables[start:end])
            margins += signs[start:end].astype(np.float32) @ products
            # With no votes at all, it guesses the positive label.
            right.append(int((np.where(margins == 0, self._labels[repeat], margins) > 0).sum()))
        return right

    def _products(self, repeat: int, shift: Floats, variables: Integers) -> NDArray[np.float32]:
        products = self._noise[variables]
        products *= self._labels[repeat]
        products += shift[variables, None].astype(np.float32)
        return products


def _steps(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.rint(np.clip(values, -CLAMP, CLAMP) * STEPS))
