"""Plays one role of any study, in a simulation or for real."""

from dataclasses import replace
from functools import partial
from typing import Any

from parties.session.attestation import attest
from parties.session.consent import Account, answer_roll_call, pay, pay_alone
from parties.workloads.study import Study
from parties.workloads.workload import Finished
from protocol.aggregation.contributor import Receipt
from protocol.core.engine import Engine
from protocol.core.field import Integers


async def run_role(
    engine: Engine, study: Study, mine: Any, account: Account | None = None, *, sign: bool = False
) -> Finished | Receipt | Integers:
    """Return what a party finished with, a contributor's receipt, or a curator's exact totals.

    A real run is signed. No simulator watches its curator, so the parties ask after it themselves.
    """
    workload = study.workload
    if engine.me == study.params.curator:
        if sign:
            await answer_roll_call(engine)
        return await workload.mode.curate(engine, workload.plan)
    mine, spending = workload.enter(engine.rng, mine), workload.spending(engine.me)
    if engine.me in study.params.outsiders:
        return await workload.contribute(
            engine, mine, partial(pay_alone, engine, account, spending) if account else lambda: None
        )
    if account:
        await workload.compare_inputs(engine, mine)
        calls_curator = sign and study.params.has_curator
        await pay(engine, account, spending, study.shortfall, calls_curator=calls_curator)
    finished = await workload.run(engine, mine)
    if not sign or finished.release is None:
        return finished
    return replace(finished, signatures=await attest(engine, finished.release, finished.ending))
