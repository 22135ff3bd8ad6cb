"""All of a study's queries as one vector of integers, with the ε and the noise of each part."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import count

import numpy as np

from protocol.core import field
from protocol.core.field import Elements, Integers
from release.accounting.cost import PrivacyCost
from release.noise.laplace import LAPLACE
from release.noise.noise import Amount, Noise
from release.noise.response import response_is_better
from release.queries.disjoint import most_weight
from release.queries.linkage import Linkage
from release.queries.measurement import Block, Measurement
from release.queries.query import Query
from release.queries.responses import Responses
from release.queries.selection import Selection
from release.statistics.columns import Column, Rows
from release.statistics.sensitivity import Neighbours
from release.statistics.statistic import COUNT, Component, families_of

# The fewest and the most rows of a party that is one person.
ONE_PERSON = 1, 1


@dataclass(frozen=True)
class Plan:
    queries: tuple[Query, ...] = ()
    neighbours: Neighbours = Neighbours()  # noqa: RUF009 (it is frozen)
    # None in exact mode.
    epsilon: Fraction | None = None
    # The most rows that one party may hold.
    max_rows: int = 0
    min_rows: int = 0
    noise: Noise = LAPLACE
    # Some tables' positions, each with a lower limit of its own.
    row_caps: tuple[tuple[int, int], ...] = ()
    # Where parties hold different columns about the same people: the names that each party holds.
    holders: tuple[tuple[str, ...], ...] = ()
    link: Linkage | None = None

    # The mode settles these. How many shares of distributed noise make a whole draw:
    sharers: int = 1
    # Whether a pick can be made without opening the histogram behind it.
    selects: bool = False
    # Whether it can be made by the exponential mechanism, whose privacy loss has a bounded range.
    bounded_range: bool = False
    # Whether each row gets noise of its own. The number of rows is then public, and ends the vector.
    counts_rows: bool = False

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(column for query in self.queries for column in query.columns))

    @cached_property
    def tables(self) -> tuple[Query, ...]:
        """The queries, with each marginal of one as a query of its own. The vector is the same."""
        return tuple(table for query in self.queries for table in query.tables)

    @cached_property
    def row_owners(self) -> tuple[int, ...]:
        """The parties that enter a line for each row. If there are none, all enter their totals."""
        if self.link:
            return self.link.tables
        return tuple(party for party, names in enumerate(self.holders) if names)

    @cached_property
    def size(self) -> int:
        cells = sum(len(query.statistic.components) * query.cell_count for query in self.queries)
        return cells + self.counts_rows

    @cached_property
    def released_size(self) -> int:
        """A release is the vector, with zeros for the totals that stay closed, and then the picks."""
        return self.size + sum(len(it.picks) for it in self.layout)

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for it in self.layout for block in it.blocks]

    @cached_property
    def noisy_blocks(self) -> list[Block]:
        return [block for it in self.layout for block in it.noisy]

    @cached_property
    def selections(self) -> list[Selection]:
        return [it for it in self.layout if isinstance(it, Selection)]

    @cached_property
    def layout(self) -> tuple[Measurement, ...]:
        """Split ε among the queries by weight, then among the totals that need noise.

        Queries and components add up (sequential composition). A component's groups share its ε,
        because its sensitivity covers all of them at once. So do queries that no row is in both of.
        """
        weights = self._weight_reached
        layout, start, next_pick = [], 0, self.size
        for query in self.queries:
            layout.append(it := self._measurement(query, query.weight / weights, start, next_pick))
            start, next_pick = it.blocks[-1].cells.stop, next_pick + len(it.picks)
        return tuple(layout)

    @property
    def shares_epsilon(self) -> bool:
        """Whether its queries have more ε between them than any one person pays."""
        return bool(self.epsilon) and self._weight_reached < sum(it.weight for it in self.queries)

    @cached_property
    def _weight_reached(self) -> Fraction:
        # With noise of its own, a row answers every query, if only to say that it is not in it.
        # Where rows are joined, a liar can put its row about someone in every query.
        if self.counts_rows or self.row_owners or not any(query.only for query in self.queries):
            return sum((query.weight for query in self.queries), Fraction(0))
        # A filter that nothing passes must not leave a query more than the whole.
        heaviest = max(query.weight for query in self.queries)
        return max(most_weight(self.queries, replace=self.neighbours.replace), heaviest)

    def linked_by(self, link: Linkage) -> "Plan":
        """A person is then as many rows as it can change, and no one is known to be in the result."""
        neighbours = replace(self.neighbours, replace=False, rows_per_person=link.sensitivity)
        return replace(self, link=link, neighbours=neighbours)

    def rows_at(self, party: int) -> tuple[int, int]:
        """Return the fewest and the most rows that a party may hold."""
        return self._own_rows.get(party, (0, self.max_rows))

    def keeps_every_row(self, query: Query) -> bool:
        """Whether no row can leave this query, by an empty cell or by its filter."""
        return self.neighbours.complete and query.where is None

    def cost(self, *, exposed: bool = False) -> PrivacyCost:
        """Return what the noise costs a person who may be absent, or else one who is exposed."""
        cost = self.noise.cost(self.epsilon) if self.epsilon else PrivacyCost()
        return cost.for_replacement() if exposed else cost

    def vector(self, batches: Iterable[Rows]) -> Integers:
        """Reduce one party's rows to the vector that it contributes."""
        vector = np.zeros(self.size, dtype=np.int64)
        for rows in batches:
            totals = [query.totals(rows).ravel() for query in self.queries]
            vector += np.concatenate([*totals, np.full(int(self.counts_rows), rows.count)])
        return vector

    def cells(self) -> Iterator[tuple[int, Query, Component, dict[str, str]]]:
        """Say what each total that is opened holds, and where it stands in the vector."""
        for it in self.layout:
            for block in it.opened:
                for place, labels in enumerate(it.query.cell_labels(), block.cells.start):
                    yield place, it.query, block.component, labels

    def with_noise(self, totals: Elements, draws: Iterable[Elements]) -> Elements:
        """Add draws, one for each noisy block, to the centred totals or to shares of them.

        With noise a on sum - centre * count and b on the count, the sum carries a + centre * b.
        """
        noise = field.zeros(self.size)
        for block, drawn in zip(self.noisy_blocks, draws, strict=True):
            noise[block.cells] = drawn
        for it in self.layout:
            for block in it.blocks:
                if centre := block.component.centre:
                    carried = field.mul(noise[it.blocks[0].cells], field.element(centre))
                    noise[block.cells] = field.add(noise[block.cells], carried)
        return field.add(totals, noise)

    def with_picks(self, totals: Elements, picks: Iterable[Elements]) -> Elements:
        """Complete a release: close the histograms that were picked from, and add the picks."""
        released = np.concatenate([totals, *picks])
        for it in self.selections:
            released[it.blocks[0].cells] = 0
        return released

    @cached_property
    def _own_rows(self) -> dict[int, tuple[int, int]]:
        tables = {party: (0, most) for party, most in self.row_caps}
        return tables | dict.fromkeys(self.neighbours.people, ONE_PERSON)

    def _measurement(self, query: Query, part: Fraction, start: int, next_pick: int) -> Measurement:
        blocks, exact = self._noisy_totals(query, part, start), self.epsilon is None
        cells, groups = blocks[0].cells, query.group_count
        # Picks and responses are pure ε-DP, with the scale and the tails of Laplace noise.
        choice = query.statistic.choice
        if self.selects and choice and (exact or choice.suits_noisy_picks):
            each = choice.answers if exact else choice.noisy_picks
            moved = choice.loss_spread(self.neighbours, groups)
            # For one ε noisy maximum is the better, and for one ρ the exponential mechanism.
            exponential = self.bounded_range and (choice.is_exponential or self.noise.takes_delta)
            parts = Fraction(moved, choice.widest_spread(self.neighbours, groups))
            block = self._block(COUNT, cells, moved, part, LAPLACE, parts, exponential)
            picks = range(next_pick, next_pick + each * groups)
            return Selection(
                query, (block,), LAPLACE, exact, picks, choice=choice, exponential=exponential
            )
        if self.counts_rows and query.statistic.components == (COUNT,) and blocks[0].sensitivity:
            block = self._block(COUNT, cells, 1, part, LAPLACE)
            answers = query.cell_count + (not self.keeps_every_row(query))
            if response_is_better(block.scale, answers):
                return Responses(query, (block,), LAPLACE, exact, answers=answers)
        return Measurement(query, blocks, self.noise, exact)

    def _noisy_totals(self, query: Query, part: Fraction, start: int) -> tuple[Block, ...]:
        # A query that reads no column cannot find a cell missing.
        complete = self.keeps_every_row(query) or not query.columns
        neighbours = replace(self.neighbours, complete=complete)
        size, components = query.cell_count, query.statistic.components
        families = families_of(components)
        members, moves, weights = Counter(families), [], dict[str | int, Fraction]()
        for family, it in zip(families, components, strict=True):
            ends = it.low - it.centre, it.high - it.centre
            changes = neighbours.changes(*ends, size * members[family])
            moves.append(max(self.noise.norm(change * len(query.tables)) for change in changes))
            weights |= {family: it.weight} if moves[-1] else {}
        part /= sum(weights.values()) or 1
        return tuple(
            self._block(it, slice(at, at + size), moved, part * it.weight, self.noise)
            for at, it, moved in zip(count(start, size), components, moves)
        )

    def _block(
        self,
        component: Component,
        cells: slice,
        per_row: Amount,
        part: Fraction,
        noise: Noise,
        picks: Amount = 1,
        bounded_range: bool = False,
    ) -> Block:
        """A person is a group of rows, and moves a total as far as all of them together.

        If the block is for picks, none of them takes more than 1 / `picks` of its ε.
        """
        sensitivity = per_row * self.neighbours.rows_per_person
        if not (sensitivity and self.epsilon):
            return Block(component, cells, sensitivity, Fraction(0), Fraction(0))
        rho, epsilon = self.noise.cost(self.epsilon).rho, part * self.epsilon
        if noise is self.noise:
            scale = noise.for_shares(noise.scale(sensitivity, part, self.epsilon), self.sharers)
        else:
            epsilon = self.noise.pure_epsilon(
                part, self.epsilon, picks, bounded_range=bounded_range
            )
            scale = noise.scale(sensitivity, Fraction(1), epsilon)
        return Block(component, cells, sensitivity, epsilon, scale, part * (rho or 0))
