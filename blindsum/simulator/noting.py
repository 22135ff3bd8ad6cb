"""A simulated role's randomness, which tells the judge what noise the role added."""

from collections.abc import Callable

import numpy as np

from protocol.field import Elements
from protocol.randomness import Randomness


class NotingRandomness(Randomness):
    def __init__(self, key: bytes | None = None) -> None:
        super().__init__(key)
        # Each value that was perturbed, with what it became.
        self.perturbed: list[tuple[Elements, Elements]] = []
        # A corrupt role's strategy may put something else in place of the noisy value.
        self.choose: Callable[[Elements, Elements], Elements] = lambda _, noisy: noisy

    def perturb(
        self, value: Elements, mechanism: Callable[[Randomness, Elements], Elements]
    ) -> Elements:
        noisy = super().perturb(value, mechanism)
        chosen = self.choose(value, noisy)
        # Leaving the noise out spoils privacy but not the answer. Any other change is a lie.
        self.perturbed.append((value, value if np.array_equal(chosen, value) else noisy))
        return chosen
