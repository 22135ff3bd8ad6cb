"""A simulated role's randomness, which keeps a journal of what the role entered and drew."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.core import field
from protocol.core.field import Elements
from protocol.core.messages import Part
from protocol.core.randomness import Randomness

# "dealt" is what a cheater entered as an input, if that was valid.
Kind = Literal["input", "dealt", "noise", "mask", "uniform", "seed"]
# By kind, and by how many of that kind came before.
Journal = dict[tuple[Kind, int], Part]
Sampler = Callable[[Randomness], Elements]


class Draw(NamedTuple):
    """The circumstances of one entry in a journal."""

    # The last round in which its owner had sent anything.
    after_round: int
    # For a mask, how many values it could take.
    bound: int


class RecordingRandomness(Randomness):
    def __init__(self, key: bytes | None = None) -> None:
        # The draws inside a mechanism come straight from here, and are noted only as its noise.
        self.source = Randomness(key)
        self.journal: Journal | None = None
        self.draws: dict[tuple[Kind, int], Draw] = {}
        self.latest_round: Callable[[], int] = lambda: 0
        self.counts: Counter[Kind] = Counter()
        # Each value that was perturbed, with what it became.
        self.perturbed: list[tuple[Elements, Elements]] = []
        # A corrupt role's strategy may put something else in place of the noisy value.
        self.choose: Callable[[Elements, Elements], Elements] = lambda _, noisy: noisy

    def enter(self, value: Elements, bounds: tuple[int, int] | None = None) -> Elements:
        self.note("input", value)
        return value

    def forget_inputs(self) -> None:
        self.counts["input"] = self.counts["dealt"] = 0

    def draw(self, kind: Kind, sample: Sampler, bound: int = 0) -> Elements:
        self.note(kind, drawn := sample(self.source), bound)
        return drawn

    def note(self, kind: Kind, value: Part, bound: int = 0) -> None:
        if self.journal is not None:
            kept = value if isinstance(value, bytes) else value.copy()
            self.journal[kind, self.counts[kind]] = kept
            self.draws[kind, self.counts[kind]] = Draw(self.latest_round(), bound)
        self.counts[kind] += 1

    def seed(self) -> bytes:
        self.note("seed", seed := self.source.seed())
        return seed

    def elements(self, shape: int | tuple[int, ...]) -> Elements:
        return self.draw("uniform", lambda rng: rng.elements(shape))

    def below(self, bounds: int | NDArray[np.int64], count: int) -> NDArray[np.int64]:
        widest = int(np.max(bounds, initial=1))
        drawn = self.draw("mask", lambda rng: rng.below(bounds, count).astype(np.uint64), widest)
        return drawn.astype(np.int64)

    def words(self, count: int) -> NDArray[np.uint64]:
        return self.source.words(count)

    def perturb(
        self, value: Elements, mechanism: Callable[[Randomness, Elements], Elements]
    ) -> Elements:
        noise = self.draw("noise", lambda rng: field.sub(mechanism(rng, value), value))
        chosen = self.choose(value, noisy := field.add(value, noise))
        # Leaving the noise out spoils privacy but not the answer. Any other change is a lie.
        self.perturbed.append((value, value if np.array_equal(chosen, value) else noisy))
        return chosen
