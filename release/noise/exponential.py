"""The exponential mechanism, sampled exactly."""

from fractions import Fraction

import numpy as np

from protocol.core.field import Integers
from protocol.core.randomness import Randomness
from release.noise.geometric import geometric


def choose(rng: Randomness, losses: Integers, scale: Fraction) -> Integers:
    """Pick a column in each row, with probability proportional to exp(-loss / scale).

    Propose a column uniformly, and accept it if a geometric draw reaches its excess over the least
    loss. That happens with probability exp(-excess / scale), exactly.
    """
    excess = losses - losses.min(axis=1, keepdims=True)
    picks, width = np.empty(len(losses), dtype=np.int64), losses.shape[1]
    pending = np.arange(len(losses))
    while pending.size:
        # A row needs up to `width` proposals on average, so few rows make many at once.
        tries = max(1, min(width, 2**16 // pending.size))
        proposed = rng.below(width, pending.size * tries).reshape(-1, tries)
        reach = geometric(rng, scale, proposed.size).reshape(proposed.shape)
        accepted = reach >= excess[pending[:, None], proposed]
        picks[pending] = proposed[np.arange(pending.size), accepted.argmax(axis=1)]
        pending = pending[~accepted.any(axis=1)]
    return picks
