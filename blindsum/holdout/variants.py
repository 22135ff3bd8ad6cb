"""The ways in which a holdout answers the analyst of the overfitting experiment."""

import math
from abc import ABC, abstractmethod
from fractions import Fraction

import numpy as np

from blindsum.holdout.samples import CLAMP, STEPS, Correlations
from blindsum.holdout.thresholdout import Draws, Thresholdout, epsilon_of
from protocol.core.randomness import Randomness
from release.noise.distribution import Floats

# One row moves a total of clamped products by this many steps, and a count of right rows by fewer.
_SENSITIVITY = 2 * CLAMP * STEPS
# In standard errors of a correlation, which is also the size of the noise.
THRESHOLD = 4


class Variant(ABC):
    """A holdout for one analyst. It answers NaN where it refuses."""

    # None where there is no threshold to cross, or no limit.
    crossings: int | None = None
    budget: int | None = None

    def __init__(self, rows: int) -> None:
        self._rows = rows

    def epsilon(self, delta: Fraction = Fraction(0)) -> float | None:
        return None

    def correlations(self, training: Correlations, holdout: Correlations) -> Floats:
        return self._answers(training.exact, holdout.exact)

    def accuracies(self, training: list[int], holdout: list[int]) -> Floats:
        """Takes the numbers of rows that each classifier got right."""
        return self._answers(np.divide(training, self._rows), np.divide(holdout, self._rows))

    @abstractmethod
    def _answers(self, training: Floats, holdout: Floats) -> Floats: ...


class Plain(Variant):
    def _answers(self, training: Floats, holdout: Floats) -> Floats:
        return holdout


class Demonstrated(Variant):
    """As in the paper's experiment: Gaussian noise, one draw to a comparison, and no budget."""

    crossings: int = 0

    def __init__(self, rows: int, rng: Randomness) -> None:
        super().__init__(rows)
        # It promises no privacy, so floating-point noise takes none away.
        self._rng = np.random.default_rng(rng.words(4))

    def _answers(self, training: Floats, holdout: Floats) -> Floats:
        sigma = 1 / math.sqrt(self._rows)
        on_gap, on_answer = self._rng.normal(0, sigma, (2, training.size))
        crossed = np.abs(holdout - training) + on_gap > THRESHOLD * sigma
        self.crossings += int(crossed.sum())
        return np.where(crossed, holdout + on_answer, training)


class Proved(Variant):
    """The mechanism of `ReusableHoldout`, at the same threshold and σ."""

    crossings: int = 0
    budget: int

    def __init__(self, rows: int, rng: Randomness, budget: int) -> None:
        super().__init__(rows)
        self.budget, sigma = budget, _sigma(rows)
        self._mechanism = Thresholdout(Draws(rng, sigma), int(THRESHOLD * sigma), budget)

    def epsilon(self, delta: Fraction = Fraction(0)) -> float:
        return float(epsilon_of(_SENSITIVITY, self.budget, _sigma(self._rows), delta))

    def correlations(self, training: Correlations, holdout: Correlations) -> Floats:
        whole = STEPS * self._rows
        return self._answers(training.clamped / whole, holdout.clamped / whole)

    def _answers(self, training: Floats, holdout: Floats) -> Floats:
        whole, answers = STEPS * self._rows, np.full(training.size, np.nan)
        totals = np.rint(np.column_stack([training, holdout]) * whole).astype(np.int64)
        for at, (public, private) in enumerate(totals.tolist()):
            if not self._mechanism.remaining:
                break
            crossed = self._mechanism.check(public, private)
            answers[at] = (public if crossed is None else crossed[0]) / whole
        self.crossings = self.budget - self._mechanism.remaining
        return answers


def crossings_within(epsilon: Fraction, rows: int) -> int:
    return epsilon // epsilon_of(_SENSITIVITY, 1, _sigma(rows), Fraction(0))


def _sigma(rows: int) -> Fraction:
    """A mean's σ of 1/√n, as a total in steps."""
    return Fraction(round(STEPS * math.sqrt(rows)))
