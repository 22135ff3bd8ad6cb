"""All of a study's queries as one vector of integers, with the ε and the noise of each part."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from release.choices import Choice
from release.columns import Column, Integers, Rows
from release.local import response_is_better
from release.query import Query
from release.sensitivity import Neighbours
from release.statistics import COUNT, Component, families_of

Noise = Literal["curator", "distributed", "joint", "local"]


@dataclass(frozen=True)
class Block:
    """One component of one query: a stretch of the vector, with cells for each group."""

    component: Component
    cells: slice
    sensitivity: int
    epsilon: Fraction
    # Under "selection" the totals stay closed, and only picks made from them are opened.
    method: Literal["laplace", "response", "selection"] = "laplace"
    # Under "selection", where those picks stand in the release.
    picks: slice | None = None

    @property
    def size(self) -> int:
        return int(self.cells.stop - self.cells.start)

    @property
    def scale(self) -> Fraction:
        """The scale of the noise. A total that no person can move, or an exact one, has none."""
        return self.sensitivity / self.epsilon if self.epsilon else Fraction(0)

    @property
    def laplace_scale(self) -> Fraction:
        return self.scale if self.method == "laplace" else Fraction(0)


@dataclass(frozen=True)
class Plan:
    queries: tuple[Query, ...]
    neighbours: Neighbours
    # None in exact mode.
    epsilon: Fraction | None
    # The most rows that one party may hold.
    max_rows: int
    min_rows: int = 0
    # Who adds the noise, if there is any.
    noise: Noise = "curator"
    # How many shares of distributed noise make a whole draw.
    sharers: int = 1
    # Whether a pick can be made without opening the histogram behind it.
    selects: bool = False
    # Where parties hold different columns about the same people: the names that each party holds.
    holders: tuple[tuple[str, ...], ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(column for query in self.queries for column in query.columns))

    @property
    def counts_rows(self) -> bool:
        """Local noise depends on the number of rows, so that is public: the vector ends with it."""
        return self.epsilon is not None and self.noise == "local"

    @cached_property
    def size(self) -> int:
        cells = sum(len(query.statistic.components) * query.cell_count for query in self.queries)
        return cells + self.counts_rows

    @cached_property
    def released_size(self) -> int:
        """A release is the vector, with zeros for the totals that stay closed, and then the picks."""
        return max([self.size, *(block.picks.stop for block in self.blocks if block.picks)])

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for _, blocks in self.layout for block in blocks]

    @cached_property
    def layout(self) -> tuple[tuple[Query, tuple[Block, ...]], ...]:
        """Split ε among the queries by weight, then among the totals that need noise.

        Queries and components add up (sequential composition). A component's groups share its ε,
        because its sensitivity covers all of them at once.
        """
        weights = sum(query.weight for query in self.queries)
        layout, start, next_pick = [], 0, self.size
        for query in self.queries:
            epsilon = (self.epsilon or 0) * query.weight / weights
            blocks = self._laplace_blocks(query, start, epsilon)
            start, statistic = blocks[-1].cells.stop, query.statistic
            if self.selects and isinstance(statistic, Choice):
                picks = statistic.noisy_picks if epsilon else 1
                # A change in the losses moves both a candidate's odds and its rivals': hence the 2.
                moved = 2 * picks * statistic.loss_sensitivity(self.neighbours, query.group_count)
                places = slice(next_pick, next_pick := next_pick + picks * query.group_count)
                blocks = [Block(COUNT, blocks[0].cells, moved, epsilon, "selection", places)]
            elif self.counts_rows and statistic.components == (COUNT,) and blocks[0].sensitivity:
                response = replace(
                    blocks[0], sensitivity=self.neighbours.rows_per_person, method="response"
                )
                if response_is_better(response.scale, self.answers(query)):
                    blocks = [response]
            layout.append((query, tuple(blocks)))
        return tuple(layout)

    def epsilon_of(self, query: Query) -> Fraction:
        """Return what a query's noise spends."""
        blocks = next(blocks for its, blocks in self.layout if its is query)
        spent = zip(families_of([it.component for it in blocks]), blocks, strict=True)
        return sum({key: it.epsilon for key, it in spent}.values(), Fraction(0))

    def answers(self, query: Query) -> int:
        """How many answers a row can give under randomized response: a cell, or "missing"."""
        return query.cell_count + (not self.neighbours.complete)

    def vector(self, batches: Iterable[Rows]) -> Integers:
        """Reduce one party's rows to the vector that it contributes."""
        vector = np.zeros(self.size, dtype=np.int64)
        for rows in batches:
            totals = [query.totals(rows).ravel() for query in self.queries]
            vector += np.concatenate([*totals, np.full(int(self.counts_rows), rows.count)])
        return vector

    def cells(self) -> Iterator[tuple[int, Query, Component, dict[str, str]]]:
        """Say what each total that is opened holds, and where it stands in the vector."""
        for query, blocks in self.layout:
            for block in blocks:
                if block.method != "selection":
                    for place, labels in enumerate(query.cell_labels(), block.cells.start):
                        yield place, query, block.component, labels

    def _laplace_blocks(self, query: Query, start: int, epsilon: Fraction) -> list[Block]:
        # A query that reads no column cannot find a cell missing.
        neighbours = self.neighbours if query.columns else replace(self.neighbours, complete=True)
        size, components = query.cell_count, query.statistic.components
        keyed = list(zip(families_of(components), components, strict=True))
        members = Counter(key for key, _ in keyed)
        sensitivities = [neighbours.sensitivity(it, size * members[key]) for key, it in keyed]
        noisy = (it for it, moved in zip(keyed, sensitivities, strict=True) if moved)
        share = epsilon / (sum({key: it.weight for key, it in noisy}.values()) or 1)
        return [
            Block(
                component,
                slice(start + k * size, start + (k + 1) * size),
                moved,
                share * component.weight * bool(moved),
            )
            for k, (component, moved) in enumerate(zip(components, sensitivities, strict=True))
        ]
