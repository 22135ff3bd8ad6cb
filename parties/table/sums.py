"""Notice a last row that is the sum of the others, whatever its label."""

import numpy as np

from parties.table.cells import ABSENT
from release.columns import Integers

# Among fewer rows, one person's value can equal the sum of the rest by chance.
ENOUGH_ROWS = 10


class RunningSum:
    """Follows one column before clamping. Floats will do: this sum is never a result."""

    def __init__(self) -> None:
        self.total = 0.0
        self.nonzero = 0
        self.last = 0

    def add(self, values: Integers) -> None:
        given = np.where(values == ABSENT, 0, values)
        self.total += float(given.sum(dtype=np.float64))
        self.nonzero += int(np.count_nonzero(given))
        self.last = int(given[-1])

    def ends_in_total(self, unlabelled: bool) -> bool:
        above = self.nonzero - 1
        if above < (2 if unlabelled else ENOUGH_ROWS) or abs(self.last) < 2 * above:
            return False
        rounding = min(above / 2, abs(self.last) / 10_000)
        return abs(self.total - 2 * self.last) <= rounding
