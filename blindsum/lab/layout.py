"""Lays what was seen out as one vector of field elements, the same way for every run."""

import hashlib
from bisect import bisect_right
from collections.abc import Collection, Mapping
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from blindsum.lab.views import Place, Sights
from protocol.core.field import Elements, P
from protocol.core.messages import Part
from protocol.core.randomness import SEED_BYTES, Randomness

Flags = NDArray[np.bool_]


class ViewLayout:
    """An array takes a row for each element, and so does a seed's stream. Other bytes take one."""

    def __init__(self, sights: Sights, seeds: Collection[Place]) -> None:
        self.seeds, self._places = seeds, list(sights)
        sizes = [1 if isinstance(part, bytes) else part.size for part in sights.values()]
        self._starts = [0, *accumulate(sizes)]
        self.size = self._starts[-1]
        self.rows = {
            place: slice(start, start + size)
            for place, start, size in zip(sights, self._starts, sizes, strict=False)
        }
        self.opaque = np.repeat([isinstance(it, bytes) for it in sights.values()], sizes) == 1
        # Each row's position in its own array.
        self.index = np.arange(self.size) - np.repeat(self._starts[:-1], sizes).astype(np.int64)

    def place(self, row: int) -> Place:
        return self._places[bisect_right(self._starts, row) - 1]

    def flags(self, places: Collection[Place]) -> Flags:
        chosen = np.zeros(self.size, dtype=np.bool_)
        for place in places:
            chosen[self.rows[place]] = True
        return chosen

    def read(self, sights: Mapping[Place, Part]) -> tuple[Elements, Flags]:
        """Return the vector, and which of its rows were there in the expected form."""
        vector, present = np.zeros(self.size, np.uint64), np.zeros(self.size, np.bool_)
        for place, rows in self.rows.items():
            part, size = sights.get(place), rows.stop - rows.start
            if isinstance(part, bytes) and place in self.seeds and len(part) == SEED_BYTES:
                part = Randomness().expand(part, size)
            elif isinstance(part, bytes):
                if size == 1:
                    number = int.from_bytes(hashlib.sha256(part).digest()) % P
                    vector[rows.start], present[rows.start] = number, True
                continue
            if part is not None and part.size == size:
                vector[rows], present[rows] = part.reshape(-1), True
        return vector, present
