"""Thresholdout (Dwork, Feldman, Hardt, Pitassi, Reingold and Roth), on whole-number totals.

Up to and including each crossing it is one AboveThreshold, with Laplace noise of scale 2σ on the
threshold and 4σ on each gap, and then one answer with fresh noise of scale σ. If a row moves a total
by at most Δ, each of those two steps has ε = Δ/σ. So B crossings cost 2BΔ/σ, however many questions
fall between them.
"""

from collections.abc import Iterator
from fractions import Fraction

from protocol.core.errors import InputError
from protocol.core.randomness import Randomness
from release.accounting.concentrated import epsilon_for, pure_epsilon, rho_for
from release.noise.laplace import LAPLACE

# One draw costs the sampler nearly as much as this many.
_BATCH = 1024


class Draws:
    """Exact discrete Laplace noise, of scales σ, 2σ and 4σ. No draw is handed out twice."""

    def __init__(self, rng: Randomness, sigma: Fraction) -> None:
        self.answer, self.threshold, self.gap = (_stream(rng, k * sigma) for k in (1, 2, 4))


class Thresholdout:
    def __init__(self, draws: Draws, threshold: int, crossings: int) -> None:
        self._draws, self._threshold, self.remaining = draws, threshold, crossings
        self._noisy_threshold = threshold + next(draws.threshold)

    def check(self, training: int, holdout: int, doubt: int = 0) -> tuple[int, int] | None:
        """Return None if the training total stands, or else the holdout's and its doubt, with noise.

        `doubt` is how far the holdout's total may be off. Δ covers a row's change to both together.
        """
        self.refuse_if_spent()
        if abs(holdout - training) + doubt + next(self._draws.gap) <= self._noisy_threshold:
            return None
        self.remaining -= 1
        self._noisy_threshold = self._threshold + next(self._draws.threshold)
        return holdout + next(self._draws.answer), doubt + next(self._draws.answer)

    def refuse_if_spent(self) -> None:
        if not self.remaining:
            raise InputError(
                "This holdout's budget of crossings has run out, so it answers no more. Collect "
                "fresh rows: asking these again would add to their ε, and could overfit them."
            )


def sigma_for(sensitivity: int, crossings: int, epsilon: Fraction, delta: Fraction) -> Fraction:
    """With a δ, the steps may compose under zCDP, where σ grows only as the root of their number."""
    steps = 2 * crossings
    each = epsilon / steps
    if delta:
        each = max(each, pure_epsilon(rho_for(epsilon, delta) / steps, bounded_range=False))
    return sensitivity / each


def epsilon_of(sensitivity: int, crossings: int, sigma: Fraction, delta: Fraction) -> Fraction:
    steps, each = 2 * crossings, sensitivity / sigma
    if delta and steps:
        return min(steps * each, epsilon_for(steps * each**2 / 2, delta))
    return steps * each


def _stream(rng: Randomness, scale: Fraction) -> Iterator[int]:
    while True:
        yield from LAPLACE.sample(rng, scale, _BATCH).tolist()
