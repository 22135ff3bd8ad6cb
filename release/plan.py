"""All of a study's queries as one vector of integers, with the ε and the noise of each part."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from release.columns import Column, Integers, Rows
from release.query import Query
from release.sensitivity import Neighbours
from release.statistics import Component, Estimate


@dataclass(frozen=True)
class Block:
    """One component of one query: a stretch of the vector with a cell for each group."""

    component: Component
    cells: slice
    sensitivity: int
    epsilon: Fraction

    @property
    def scale(self) -> Fraction:
        """The Laplace scale. A total that no person can move, or an exact one, has none."""
        return self.sensitivity / self.epsilon if self.epsilon else Fraction(0)


@dataclass(frozen=True)
class Plan:
    queries: tuple[Query, ...]
    neighbours: Neighbours
    # None in exact mode.
    epsilon: Fraction | None
    # The most rows that one party may hold.
    max_rows: int

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(column for query in self.queries for column in query.columns))

    @property
    def size(self) -> int:
        return sum(len(query.statistic.components) * query.group_count for query in self.queries)

    @cached_property
    def layout(self) -> tuple[tuple[Query, tuple[Block, ...]], ...]:
        """Split ε among the queries by weight, then evenly among the totals that need noise.

        Queries and components add up (sequential composition). A component's groups share its ε,
        because its sensitivity covers all of them at once.
        """
        weights = sum(query.weight for query in self.queries)
        layout, start = [], 0
        for query in self.queries:
            groups, components = query.group_count, query.statistic.components
            sensitivities = [self.neighbours.sensitivity(part, groups) for part in components]
            epsilon = (self.epsilon or 0) * query.weight / weights
            blocks = []
            for component, sensitivity in zip(components, sensitivities, strict=True):
                share = epsilon / sum(map(bool, sensitivities)) if sensitivity else Fraction(0)
                blocks.append(Block(component, slice(start, start + groups), sensitivity, share))
                start += groups
            layout.append((query, tuple(blocks)))
        return tuple(layout)

    def vector(self, batches: Iterable[Rows]) -> Integers:
        """Reduce one party's rows to the vector that it contributes."""
        vector = np.zeros(self.size, dtype=np.int64)
        for rows in batches:
            vector += np.concatenate([query.totals(rows).ravel() for query in self.queries])
        return vector

    def cells(self) -> Iterator[tuple[Query, Component, dict[str, str]]]:
        """Say what each place in the vector holds."""
        for query, blocks in self.layout:
            for block in blocks:
                for group in query.groups():
                    yield query, block.component, group

    def estimates(
        self, totals: Integers, *, noisy: bool
    ) -> Iterator[tuple[Query, dict[str, str], Estimate]]:
        for query, blocks in self.layout:
            own = np.array([totals[block.cells] for block in blocks])
            scales = [float(block.scale) for block in blocks] if noisy else None
            estimates = query.statistic.estimate(own, scales)
            for group, estimate in zip(query.groups(), estimates, strict=True):
                yield query, group, estimate
