"""Looks for other honest inputs that a trusted third party would have answered in the same way."""

from collections.abc import Collection, Iterator
from itertools import combinations, cycle, islice

import numpy as np

from blindsum.lab.layout import Flags
from blindsum.lab.probing import Model
from blindsum.lab.replay import Source, Values
from protocol.core import field
from protocol.core.field import Elements

_FEWEST_CANDIDATES, _MOST_CANDIDATES = 12, 100
_MOST_OF_A_KIND = 3


def equivalent_inputs(
    ideal: Model, outputs: Flags, truth: Values, corrupt: Collection[int], spare_runs: int
) -> Iterator[Values]:
    def answer(inputs: Values, salt: int) -> tuple[bytes, ...]:
        vector, present = ideal.layout.read(ideal.replay.run(inputs, ("lookalike", salt)).sights)
        return vector[outputs].tobytes(), present[outputs].tobytes()

    # Twice, since an answer that rests on random draws could match by luck.
    real = [answer(truth, salt) for salt in range(2)]
    honest = {it: value for it, value in truth.items() if it.owner not in corrupt and value.size}
    count = min(max(spare_runs // 4, _FEWEST_CANDIDATES), _MOST_CANDIDATES)
    for changes in islice(_changes(honest, ideal), count):
        other = {**truth, **changes}
        differs = any(not np.array_equal(x.ravel(), truth[it].ravel()) for it, x in changes.items())
        if differs and all(answer(other, salt) == real[salt] for salt in range(2)):
            yield other


def _changes(honest: Values, model: Model) -> Iterator[Values]:
    """The boldest come first: swap two inputs, move a step between them, or change one."""
    pairs = [(a, b) for a, b in combinations(honest, 2) if honest[a].shape == honest[b].shape]
    unlike = [(a, b) for a, b in pairs if not np.array_equal(honest[a], honest[b])]
    for a, b in unlike[:_MOST_OF_A_KIND]:
        yield {a: honest[b], b: honest[a]}

    def stepped(source: Source, by: int) -> Elements:
        free = model.free.get(source, np.ones(honest[source].size, dtype=np.bool_))
        return field.add(honest[source].reshape(-1), field.encode(by * free))

    for a, b in pairs[:_MOST_OF_A_KIND]:
        yield {a: stepped(a, 1), b: stepped(b, -1)}
    for source in list(honest)[:_MOST_OF_A_KIND]:
        yield from ({source: stepped(source, by)} for by in (1, -1))
    for attempt, source in enumerate(cycle(it for it in honest if it in model.free)):
        drawn = model.sample(source, "lookalike", attempt)
        same_size = drawn.size == honest[source].size
        yield {source: drawn.reshape(honest[source].shape)} if same_size else {}
