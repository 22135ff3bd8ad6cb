"""The noise on a released share, as a mixture of normal laws."""

from dataclasses import dataclass

import numpy as np

from release.noise.distribution import Floats
from release.statistics.synthesis.reproducible import exp, log, total

# Laplace noise is normal noise whose variance is exponential. These stand for that: each is a
# multiple of the mean variance, with its chance.
_PEAKED = np.array([[0.08, 0.2], [0.45, 0.35], [1.25, 0.3], [3.0, 0.15]])
_NORMAL = np.array([[1.0, 1.0]])
# For a faint signal, the peak is worth about this share of the variance.
_GAIN = 0.4


@dataclass(frozen=True)
class Scatter:
    variance: Floats | float
    # Whether it is Laplace noise, whose sharp peak says more than its variance suggests.
    peaked: bool = False

    def weigh(self, gaps: Floats, real: Floats) -> tuple[Floats, Floats]:
        """Each gap is noise plus a normal term of variance `real`.

        Return its log-likelihood, and the posterior mean of 1 over its whole variance.
        """
        multiples, chances = (_PEAKED if self.peaked else _NORMAL).T
        variances = np.array([real + it * self.variance for it in multiples])
        fits = -(log(variances) + np.square(gaps) / variances) / 2
        best = fits.max(axis=0)
        odds = np.array([it * exp(fit - best) for it, fit in zip(chances, fits, strict=True)])
        return best + log(total(odds, 0)), total(odds / variances, 0) / total(odds, 0)

    def as_normal(self, gaps: Floats, real: Floats) -> tuple[Floats, Floats | float]:
        """Return gaps with normal noise that say about the same, and its variance (Fisher scoring)."""
        if not self.peaked:
            return gaps, self.variance
        variance = self.variance * (1 - _GAIN * self.variance / (self.variance + 4 * real))
        return gaps * self.weigh(gaps, real)[1] * (variance + real), variance
