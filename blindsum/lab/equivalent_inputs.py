"""Proposes other valid inputs, for which a trusted third party may well have answered the same."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, combinations, cycle

import numpy as np
from numpy.typing import NDArray

from blindsum.lab.confirming import at_one_end
from blindsum.lab.replay import Stream
from blindsum.lab.views import Source, Values
from protocol.core import field
from protocol.core.field import Integers
from protocol.core.randomness import Randomness

_MOST_OF_A_KIND, _MOST_PUSHED = 3, 7

# The least and the most that each place of an input can be, whatever the other places are.
Box = tuple[Integers, Integers]


class _Listing(Randomness):
    """Notes the range of each choice that goes into an input."""

    def __init__(self) -> None:
        super().__init__(bytes(32))
        self.spans: list[int] = []

    def below(self, bounds: int | NDArray[np.int64], count: int) -> NDArray[np.int64]:
        self.spans += np.broadcast_to(bounds - 1, count).tolist()
        return super().below(bounds, count)


def other_inputs(honest: Values, streams: Mapping[Source, Stream]) -> Iterator[Values]:
    """Yield changes to the honest inputs. The boldest come first, and may not run out."""
    flat = {it: value.reshape(-1) for it, value in honest.items() if it in streams and value.size}
    boxes = {it: box for it, x in flat.items() if (box := _box(streams[it], field.decode(x)))}
    kinds: dict[bytes, list[Source]] = {}
    for it in flat:
        # Inputs that are made up alike are valid in each other's place.
        rng = Randomness.repeatable("kind")
        kinds.setdefault(b"".join(streams[it].sample(rng).tobytes() for _ in range(3)), []).append(
            it
        )

    def moved(pairs: Iterable[tuple[Source, Source]], most: int) -> Values:
        """Move as much as fits from the second of each pair to the first."""
        now = {it: field.decode(flat[it]) for it in boxes}
        for up, down in pairs:
            if up in boxes and down in boxes:
                by = np.minimum(
                    np.minimum(boxes[up][1] - now[up], now[down] - boxes[down][0]), most
                )
                now[up], now[down] = now[up] + by, now[down] - by
        return {it: field.encode(x) for it, x in now.items()}

    def candidates() -> Iterator[Values]:
        for alike in kinds.values():
            yield {a: flat[b] for a, b in zip(alike, [*alike[1:], alike[0]], strict=True)}
            # Each input in turn is pushed to its top, and the one before it to its bottom.
            for k in range(min(len(alike), _MOST_PUSHED)):
                yield moved(combinations([*alike[k:], *alike[:k]], 2), field.HALF)
            for order in (alike, alike[1:]):
                yield moved(zip(order[::2], order[1::2], strict=False), 1)
        pairs = chain.from_iterable(combinations(alike, 2) for alike in kinds.values())
        for _, (a, b) in zip(range(_MOST_OF_A_KIND), pairs, strict=False):
            yield {a: flat[b], b: flat[a]}
        for it, box in list(boxes.items())[:_MOST_OF_A_KIND]:
            for by in (1, -1):
                yield {it: field.encode(np.clip(field.decode(flat[it]) + by, *box))}
        for attempt, it in enumerate(cycle(flat)):
            yield {it: streams[it].sample(Randomness.repeatable(it, "lookalike", attempt))}

    for changes in candidates():
        fitting = all(x.size == flat[it].size for it, x in changes.items())
        yield {it: x.reshape(honest[it].shape) for it, x in changes.items()} if fitting else {}


def _box(stream: Stream, true: Integers) -> Box | None:
    """Return None if its places are tied together, as a value is to its square or to its group."""
    low, high = (field.decode(at_one_end(stream.sample, it)).ravel() for it in ("low", "high"))
    stream.sample(choices := _Listing())
    spans = [sorted(filter(None, it)) for it in (choices.spans, (high - low).tolist())]
    if spans[0] != spans[1] or low.size != true.size:
        return None
    return np.minimum(low, true), np.maximum(high, true)
