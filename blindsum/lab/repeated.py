"""A plan that makes many independent releases in one run, each with the original's noise."""

from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from release.columns import Category, Integers
from release.plan import Block, Plan
from release.query import Query


@dataclass(frozen=True, kw_only=True)
class Repeated(Plan):
    original: Plan
    copies: int
    # Below 1, this is a mechanism with too little noise, for an audit to catch.
    noise_scale: Fraction

    @classmethod
    def of(cls, plan: Plan, copies: int, noise_scale: Fraction = Fraction(1)) -> "Repeated":
        trial = Category("trial", tuple(map(str, range(copies))))
        queries: list[Query] = []
        for query, blocks in plan.layout:
            # Randomized response moves a row among all of a query's cells, so trials cannot share one.
            apart = blocks[0].method == "response"
            queries += [query] * copies if apart else [replace(query, by=(trial, *query.by))]
        settings = {it.name: getattr(plan, it.name) for it in fields(Plan)}
        # An audit's tables hold one person at most.
        rows = min(plan.max_rows, plan.neighbours.rows_per_person) * copies
        settings |= {"queries": tuple(queries), "max_rows": rows, "min_rows": 0}
        return cls(**settings, original=plan, copies=copies, noise_scale=noise_scale)

    @cached_property
    def layout(self) -> tuple[tuple[Query, tuple[Block, ...]], ...]:
        layout, queries = [], iter(self.queries)
        for _, blocks in self.original.layout:
            wide = tuple(map(self._widened, blocks))
            if blocks[0].method != "response":
                layout.append((next(queries), wide))
                continue
            for start in range(wide[0].cells.start, wide[0].cells.stop, blocks[0].size):
                one = replace(wide[0], cells=slice(start, start + blocks[0].size))
                layout.append((next(queries), (one,)))
        return tuple(layout)

    def repeat(self, vector: Integers) -> Integers:
        parts = [np.tile(vector[block.cells], self.copies) for block in self.original.blocks]
        return np.concatenate([*parts, vector[vector.size - self.counts_rows :]])

    def separate(self, released: Integers) -> Integers:
        """Return a release of the original plan for each trial. A part that is absent stays 0."""
        single = np.zeros((self.copies, self.original.released_size), dtype=np.int64)
        for query, blocks in self.original.layout:
            for block, wide in zip(blocks, map(self._widened, blocks), strict=True):
                single[:, block.cells] = released[wide.cells].reshape(self.copies, -1)
                if block.picks and released.size == self.released_size:
                    picks = released[wide.picks].reshape(-1, self.copies, query.group_count)
                    single[:, block.picks] = picks.swapaxes(0, 1).reshape(self.copies, -1)
        return single

    def _widened(self, block: Block) -> Block:
        def stretched(places: slice, old: int, new: int) -> slice:
            return slice(*(new + (end - old) * self.copies for end in (places.start, places.stop)))

        return replace(
            block,
            cells=stretched(block.cells, 0, 0),
            picks=block.picks and stretched(block.picks, self.original.size, self.size),
            epsilon=block.epsilon / self.noise_scale,
        )
