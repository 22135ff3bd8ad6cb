"""Released marginals, and the synthetic rows that follow from them alone."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from protocol.core.field import Integers
from protocol.core.randomness import Randomness
from release.statistics.synthesis.denoising import Shares, both_ways, one_way, settled, two_way
from release.statistics.synthesis.drawing import Codes, drawn_rows
from release.statistics.synthesis.scatter import Scatter

# A result records this. To change any row that given marginals lead to, add a version and keep this one.
VERSION = 1
MOST_ROWS = 1_000_000
# Stands for the deviation of counts that have no noise.
_LEAST_DEVIATION = 0.01
# A column has missing values only if their count is this many deviations above 0.
_CLEARLY = 3


@dataclass(frozen=True)
class Marginals:
    names: tuple[str, ...]
    # For each column. None stands for a missing value, and comes last.
    labels: tuple[tuple[str | None, ...], ...]
    # For each pair of columns in turn, row by row.
    counts: tuple[tuple[int, ...], ...]
    # Of the noise on each count.
    deviation: float
    # The estimated number of real ones.
    rows: int
    # Whether the noise is one Laplace draw, and not nearer to normal.
    peaked: bool = False

    @property
    def tables(self) -> dict[tuple[int, int], Integers]:
        pairs = combinations(range(len(self.names)), 2)
        return {
            (a, b): np.array(counts, np.int64).reshape(len(self.labels[a]), -1)
            for (a, b), counts in zip(pairs, self.counts, strict=True)
        }


@dataclass(frozen=True, eq=False)
class SyntheticTable:
    source: Marginals
    codes: Codes
    # The pairs of columns whose dependence stands out from the noise.
    clear: list[tuple[int, int]]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.codes.astype("<i2").tobytes()).hexdigest()[:16]

    def columns(self, most: int | None = None) -> dict[str, list[str | None]]:
        return {
            name: np.array(labels, object)[codes].tolist()
            for name, labels, codes in zip(
                self.source.names, self.source.labels, self.codes[:most].T, strict=True
            )
        }

    def counts(self, a: int, b: int) -> Integers:
        height, width = (len(self.source.labels[it]) for it in (a, b))
        cells = self.codes[:, a].astype(np.int64) * width + self.codes[:, b]
        return np.bincount(cells, minlength=height * width).reshape(height, width)


@lru_cache(maxsize=4)
def synthesised(source: Marginals) -> SyntheticTable:
    """Its draws are seeded by the released counts. They hide nothing, so they need not be secret."""
    width = len(source.names)
    if not source.rows:
        return SyntheticTable(source, np.zeros((0, width), np.int16), [])
    noisy = both_ways({at: table / source.rows for at, table in source.tables.items()})
    deviation = max(source.deviation, _LEAST_DEVIATION) / source.rows
    noise = Scatter(deviation * deviation, source.peaked)
    shares = one_way(noisy, width, noise)
    sizes = [
        len(labels) - (labels[-1] is None and not _is_clear(it))
        for labels, it in zip(source.labels, shares, strict=True)
    ]
    singles = list(map(settled, shares, sizes))
    noisy = {(a, b): table[: sizes[a], : sizes[b]] for (a, b), table in noisy.items()}
    pairs, clear = two_way(noisy, singles, noise)
    rng = Randomness.repeatable("synthetic", source.counts)
    codes = drawn_rows(singles, pairs, deviation, min(source.rows, MOST_ROWS), rng)
    return SyntheticTable(source, codes, clear)


def _is_clear(shares: Shares) -> bool:
    """Whether the last label is clearly there."""
    return bool(shares.values[-1] > _CLEARLY * np.sqrt(shares.variances[-1]))
