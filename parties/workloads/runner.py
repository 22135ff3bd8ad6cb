"""Plays one role of any study, in a simulation or for real."""

from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from parties.session.consent import Account, answer_roll_call, pay_alone, paying
from parties.workloads.study import Study
from parties.workloads.workload import Finished
from protocol.aggregation.contributor import Receipt
from protocol.core.engine import Engine
from protocol.core.field import Integers


async def run_role(
    engine: Engine, study: Study, mine: Any, account: Account | None = None, *, real: bool = False
) -> Finished | Receipt | Integers:
    """Return what a party finished with, a contributor's receipt, or a curator's exact totals.

    No simulator watches a real run's curator, so the parties ask after it themselves.
    """
    workload = study.workload
    if engine.me == study.params.curator:
        if real:
            await answer_roll_call(engine)
        return await workload.mode.curate(engine, workload.plan)
    mine, spending = workload.enter(engine.rng, mine), workload.spending(engine.me)
    if engine.me in study.params.outsiders:
        return await workload.contribute(
            engine, mine, partial(pay_alone, engine, account, spending) if account else lambda: None
        )
    async with AsyncExitStack() as before_the_charge:
        if account:
            await workload.compare_inputs(engine, mine)
            calls_curator = real and study.params.has_curator
            await before_the_charge.enter_async_context(
                paying(engine, account, spending, study.shortfall, calls_curator=calls_curator)
            )
        gathered = await workload.gather(engine) if study.params.contributors else None
    if gathered is None:
        return await workload.run(engine, mine)
    return await workload.run_with(engine, mine, gathered)
