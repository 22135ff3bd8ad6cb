"""A study's queries: from each party's vector to one release."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from parties.workloads.made_up import random_vector
from parties.workloads.workload import DataSource, Finished, Workload
from protocol.aggregation.committee import MAX_VALUES, check_enough_inputs, contributed_total
from protocol.aggregation.contributor import Receipt, contribute, fetch_mask, width_of
from protocol.core import field
from protocol.core.engine import Engine, Shape
from protocol.core.errors import InputError
from protocol.core.field import Elements, Integers
from protocol.core.parameters import Parameters
from protocol.core.randomness import Randomness
from protocol.schemes import schemes_that
from protocol.schemes.scheme import Needs, Scheme
from release.accounting.cost import REPLACE, Spending
from release.modes.capacity import check_capacity
from release.modes.mode import Mode
from release.modes.readout import ESTIMATORS, Readout, read_plain
from release.queries.limits import InputLimits, what_can_be_faked
from release.queries.plan import Plan
from release.vertical.aggregate import (
    compare_row_counts,
    joined_totals,
    plainly_joined,
    row_count_complaint,
)
from release.vertical.encode import parts_of

# Where rows are entered one by one, a run on more of them is too large to analyse many times.
SWEPT_ROWS = 6


@dataclass(frozen=True)
class Queries(Workload):
    # As the scenario gives it, and then as the mode and the scheme settle it.
    given: Plan
    mode: Mode
    plan: Plan = Workload.plan

    @property
    def needs(self) -> Needs:
        plan, mode = self.plan, self.mode
        joins = bool(plan.holders) and any(len(parts_of(plan, it)) > 1 for it in plan.tables)
        picks = plan.selections and not mode.has_curator
        return Needs(
            mode.products_for,
            every_holder=bool(plan.holders),
            products=bool(mode.products_for or joins or plan.link or picks),
            holders=plan.row_owners if plan.holders else (),
            counts_inputs=not plan.row_owners or mode.deals_noise,
            senders=() if plan.holders else plan.row_owners,
        )

    @property
    def settings(self) -> dict[str, object]:
        frames = {it.name: frame for it in self.plan.queries if (frame := it.statistic.population)}
        return {
            f"the frame of {name}": [[column.name for column in it.columns], list(it.counts)]
            for name, it in frames.items()
        }

    def fitted(self, scheme: Scheme, params: Parameters) -> Self:
        if self.given.row_owners and not scheme.engine.multiplies:
            what = (
                "tables are linked"
                if self.given.link
                else "columns at different parties are joined"
            )
            raise InputError(
                f"protocol.name: {what} by products. Use "
                f"{schemes_that(lambda it: it.engine.multiplies)}, and if there are too few parties "
                "for that, add some that hold no data."
            )
        self.mode.check(scheme)
        if self.given.row_owners and self.mode.private and not self.mode.takes_secrets:
            raise InputError(
                f"release.mode: {self.mode.name} noise needs a whole row at one party"
                f'{", which no other has" * (not self.given.holders)}. Use mode "joint" or "curator".'
            )
        epsilon = self.given.epsilon if self.mode.private else None
        plan = replace(self.given, epsilon=epsilon, selects=scheme.engine.multiplies)
        plan = self.mode.settle(plan, params)
        if plan.counts_rows and any(it.consistent for it in plan.queries):
            raise InputError(
                f"release.consistent: {self.mode.name} noise differs from cell to cell and is not "
                "independent, so the fit's intervals would not hold. Remove it, or use another mode."
            )
        fitted = replace(self, plan=check_capacity(plan, self.mode, len(params.everyone)))
        if params.contributors:
            fitted._check_contributions(scheme, params)
        return fitted

    def resized(self, given: int, parties: int) -> Self:
        plan, caps = self.given, dict(self.given.row_caps)
        people = tuple(me for me in range(parties) if me % given in plan.neighbours.people)
        row_caps = tuple((me, caps[me % given]) for me in range(parties) if me % given in caps)
        plan = replace(plan, neighbours=replace(plan.neighbours, people=people), row_caps=row_caps)
        if plan.holders:
            if parties <= plan.row_owners[-1]:
                raise InputError(f"parties: its holders need {plan.row_owners[-1] + 1} or more.")
            plan = replace(plan, holders=(*plan.holders, *[()] * parties)[:parties])
        if link := plan.link:
            repeats = tuple(me for me in range(parties) if me % given in link.tables)
            tables, rows = link.tables if link.joins else repeats, min(link.rows, SWEPT_ROWS)
            plan = plan.linked_by(replace(link, tables=tables, rows=rows))
        return replace(self, given=plan)

    def prepare(
        self, source: DataSource, params: Parameters, place: Path
    ) -> tuple[list[Integers], list[str]]:
        # A party's process gets its vector ready made, and need not load the readers.
        from parties.workloads.preparation import vectors_of

        vectors, warnings = vectors_of(source, self.plan, place)
        for owner, vector in zip(source.owners, vectors, strict=True):
            self.mode.check_input(self.plan, owner, vector, params.timeout)
        return vectors, warnings

    def check_inputs(self, params: Parameters, inputs: Sequence[Integers], place: Path) -> None:
        counts = {
            name: len(it) for name, it in zip(params.everyone, inputs, strict=True) if it.ndim == 2
        }
        if counts and not self.plan.link and (complaint := row_count_complaint(self.plan, counts)):
            raise InputError(f"{place}: {complaint}")

    def made_up(
        self, party: int, shape: Shape, bounds: tuple[int, int] | None, rng: Randomness
    ) -> Elements:
        return random_vector(self.plan, party, shape, rng)

    async def compare_inputs(self, engine: Engine, mine: Integers) -> None:
        if (holders := self.needs.holders) and not self.plan.link:
            await compare_row_counts(engine, self.plan, holders, len(mine))

    async def run(self, engine: Engine, mine: Integers) -> Finished:
        return await self._release(engine, await self._members_total(engine, mine))

    async def gather(self, engine: Engine) -> Elements:
        width = self.contribution_size(type(engine), engine.params)
        return await contributed_total(engine, self.plan.size, width, self._limits)

    async def run_with(self, engine: Engine, mine: Integers, gathered: Elements) -> Finished:
        share = field.add(gathered, await self._members_total(engine, mine))
        check_enough_inputs(engine)
        return await self._release(engine, share)

    async def _members_total(self, engine: Engine, mine: Integers) -> Elements:
        """`mine` holds our totals or, where tables are joined or linked, a line for each row."""
        plan, mode, value, limits = self.plan, self.mode, field.encode(mine), self._limits
        if plan.row_owners:
            return await mode.cover(engine, plan, await self._joined(engine, value), limits)
        return await engine.total(mode.own_noise(plan, engine.me, engine.rng, value), limits)

    async def _joined(self, engine: Engine, lines: Elements) -> Elements:
        return await joined_totals(engine, self.plan, lines)

    async def _release(self, engine: Engine, share: Elements) -> Finished:
        released, kept = await self.mode.release(engine, self.plan, share)
        ending = await engine.finish()
        return Finished(engine.checked, ending, field.decode(released), shares=kept)

    async def contribute(self, engine: Engine, mine: Integers, pay: Callable[[], None]) -> Receipt:
        mask = await fetch_mask(engine, self.contribution_size(type(engine), engine.params))
        pay()
        value = self.mode.own_noise(self.plan, engine.me, engine.rng, field.encode(mine))
        return await contribute(engine, value, self._limits(engine.me), mask)

    def contribution_size(self, engine: type[Engine], params: Parameters) -> int:
        checked = self._limits.among(params.outsiders) if engine.checks_inputs else ()
        return width_of(self.plan.size, checked)

    def unchecked(self, params: Parameters) -> str:
        faked = what_can_be_faked(self.plan, len(params.everyone))
        return f"{faked} `blindsum check` says how far that moves each result."

    def spending(self, party: int | None = None) -> Spending:
        if not self.mode.private:
            return Spending(self.mode.name)
        exposed = party in self.plan.neighbours.exposed
        cost = self.mode.cost(self.plan, exposed=exposed)
        return Spending(self.mode.name, cost, REPLACE if exposed else self.plan.neighbours.label)

    def ideal(self, inputs: Sequence[Integers], included: Sequence[int]) -> Integers:
        if owners := self.plan.row_owners:
            counted = (it for it in owners if self.plan.holders or it in included)
            return plainly_joined(self.plan, {party: inputs[party] for party in counted})
        return np.asarray(np.sum([inputs[party] for party in included], axis=0))

    def read(self, release: Integers, included: int, estimator: int) -> Iterable[Readout]:
        return ESTIMATORS[estimator](self.plan, self.mode, release, included)

    def read_ideal(self, ideal: Integers) -> Iterable[Readout]:
        return read_plain(self.plan, ideal)

    @property
    def output(self) -> str:
        totals = "the noisy totals" if self.mode.private else "the exact totals"
        return (
            f"{totals} (for a quantile or a mode, only the pick)"
            if self.plan.selections
            else totals
        )

    @cached_property
    def _limits(self) -> InputLimits:
        return InputLimits(self.plan)

    def _check_contributions(self, scheme: Scheme, params: Parameters) -> None:
        if self.plan.row_owners or not scheme.has_shares:
            raise InputError(
                "party, computes: contributors need a built-in protocol, and whole rows. Remove that "
                "key, and split.committee."
            )
        if (width := self.contribution_size(scheme.engine, params)) * len(
            params.contributors
        ) > MAX_VALUES:
            raise InputError(
                f"party: each contribution has {width:,} values, so at most {MAX_VALUES // width:,} "
                "contributors fit. Use fewer groups or columns, or a lower release.max_rows."
            )
