"""Sets a simulation's synthetic marginals beside the real ones, which only a simulator has."""

from dataclasses import dataclass

import numpy as np

from blindsum.results.records import Outcome, SimulatedOutcome
from blindsum.results.synthetic import marginals_in
from protocol.core.field import Integers
from release.noise.distribution import Floats
from release.statistics.synthesis.table import SyntheticTable
from release.statistics.synthetic import MISSING


@dataclass(frozen=True)
class SideBySide:
    """One marginal, in shares of each table's rows. A label that neither table has is left out."""

    names: tuple[str, ...]
    labels: tuple[list[str], ...]
    real: Floats
    synthetic: Floats

    @property
    def distance(self) -> float:
        """Total variation: the share of the rows that would have to move to make the two alike."""
        return float(np.abs(self.real - self.synthetic).sum() / 2)


def side_by_side(
    result: Outcome, query: str, table: SyntheticTable
) -> tuple[list[SideBySide], list[SideBySide]]:
    """Return the one-way marginals, and the two-way ones with the furthest off first."""
    records = result.simulation.marginals if isinstance(result, SimulatedOutcome) else ()
    real = next((marginals_in(it) for it in records if it["query"] == query), None)
    if real is None or not real.rows or not len(table.codes):
        return [], []

    def compared(columns: tuple[int, ...], ours: Integers, theirs: Integers) -> SideBySide:
        used = [np.unique(it) for it in np.nonzero(ours + theirs)]
        return SideBySide(
            tuple(real.names[it] for it in columns),
            tuple(
                [real.labels[column][it] or MISSING for it in own]
                for column, own in zip(columns, used, strict=True)
            ),
            ours[np.ix_(*used)] / real.rows,
            theirs[np.ix_(*used)] / len(table.codes),
        )

    singles, pairs = {}, []
    for pair, counts in real.tables.items():
        pairs.append(compared(pair, counts, made := table.counts(*pair)))
        for column, axis in zip(pair, (1, 0), strict=True):
            singles[column] = compared((column,), counts.sum(axis), made.sum(axis))
    return list(singles.values()), sorted(pairs, key=lambda it: -it.distance)
