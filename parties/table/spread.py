"""Follow where a column's values lie, in flat memory."""

import numpy as np

from parties.table.cells import ABSENT
from protocol.core.field import Integers
from release.statistics.columns import Number

_KEPT = 2**18
SLIVER = 0.05


class Spread:
    """Of the values before clamping. Past `_KEPT` of them, the middle is that of a random sample."""

    def __init__(self) -> None:
        self.least, self.greatest = -ABSENT, ABSENT
        self.is_exact = True
        self._sample, self._rate = np.zeros(0, np.int64), 1.0

    def add(self, values: Integers) -> None:
        if not len(values):
            return
        self.least = min(self.least, int(values.min()))
        self.greatest = max(self.greatest, int(values.max()))
        self._sample = np.concatenate([self._sample, self._thinned(values, self._rate)])
        while len(self._sample) > _KEPT:
            self._sample, self.is_exact = self._thinned(self._sample, 0.5), False
            self._rate /= 2

    @property
    def middle(self) -> tuple[int, int] | None:
        """Return the two values whose mean is the median."""
        ordered = np.sort(self._sample)
        count = len(ordered)
        return (int(ordered[(count - 1) // 2]), int(ordered[count // 2])) if count else None

    def is_sliver(self, column: Number) -> bool:
        """Zeros do not count: a bonus that few get is in the right unit all the same."""
        values = self._sample[self._sample != 0]
        if len(np.unique(values)) < 5:
            return False
        low, high = np.quantile(values, [0.05, 0.95])
        return bool(high - low < SLIVER * (column.high - column.low))

    def _thinned(self, values: Integers, rate: float) -> Integers:
        if rate == 1:
            return values
        # It hides nothing, and a fixed seed gives one table one summary.
        draws = np.random.default_rng(len(self._sample)).random(len(values), np.float32)
        return values.compress(draws < rate)
