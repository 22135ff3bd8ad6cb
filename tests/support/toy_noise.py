"""Uniform noise, so wide that one person changes its law only with probability 2^-21."""

import math
from fractions import Fraction

import numpy as np

from release.accounting.cost import PrivacyCost
from release.noise.distribution import NoiseDistribution
from release.noise.noise import Noise


class ToyNoise(Noise):
    name = title = "uniform"

    def cost(self, epsilon):
        return PrivacyCost(epsilon, Fraction(1, 2**21))

    def norm(self, change):
        return sum(map(abs, change))

    def scale(self, sensitivity, part, epsilon):
        return Fraction(math.ceil(sensitivity * 2**20 / part))

    def sample(self, rng, scale, count):
        return rng.below(2 * int(scale) + 1, count) - int(scale)

    def tail_bound(self, scale, draws):
        return int(scale)

    def distribution(self, scales, draws):
        deviations = np.array(scales)[:, None] * math.sqrt(draws / 3)
        margins = [math.ceil(0.95 * it) for it in scales] if draws == 1 else None
        return NoiseDistribution(deviations, math.inf, margins)
