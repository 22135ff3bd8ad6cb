"""A kind of additive noise: all that modes, forecasts and intervals need to know of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction

from protocol.core.field import Integers
from protocol.core.randomness import Randomness
from release.accounting.cost import PrivacyCost
from release.noise.distribution import NoiseDistribution
from release.noise.joint import JointLaw


class Noise(ABC):
    """A `scale` is never 0 here. Bounds may be passed with probability 2^-40, over all draws."""

    name: str
    # What a sentence calls it.
    title: str
    # Whether it has `share`, for distributed mode, and `law` with its bound, for joint mode.
    divisible = tabulated = False

    def __repr__(self) -> str:
        return self.name

    @abstractmethod
    def cost(self, epsilon: Fraction) -> PrivacyCost:
        """Return what a whole release costs. Picks spend their part of `epsilon` by themselves."""

    @abstractmethod
    def norm(self, change: Sequence[int]) -> int:
        """Return the size of a change to several totals, as this noise counts sensitivity."""

    @abstractmethod
    def scale(self, sensitivity: int, part: Fraction, epsilon: Fraction) -> Fraction:
        """Calibrate the noise on totals that get this part of a release at `epsilon`."""

    @abstractmethod
    def sample(self, rng: Randomness, scale: Fraction, count: int) -> Integers: ...

    @abstractmethod
    def tail_bound(self, scale: Fraction, draws: int) -> int:
        """Return a size that none of `draws` draws exceeds."""

    def sum_tail_bound(self, scale: Fraction, terms: int, sums: int) -> int:
        """Return a size that none of `sums` sums of `terms` draws exceeds."""
        return terms * self.tail_bound(scale, terms * sums)

    @abstractmethod
    def distribution(self, scales: Sequence[float], draws: float) -> NoiseDistribution:
        """Describe a sum of `draws` draws at each scale, of which some may be 0."""

    def share(self, rng: Randomness, scale: Fraction, sharers: int, count: int) -> Integers:
        """Draw shares, of which any `sharers` add up to one whole draw."""
        raise NotImplementedError

    def law(self, scale: Fraction, precision: int) -> JointLaw:
        """Return the tables from which it is drawn inside the computation."""
        raise NotImplementedError

    def law_bound(self, scale: Fraction, precision: int) -> int:
        """Return the largest draw from `law`, without the work of making its tables."""
        raise NotImplementedError
