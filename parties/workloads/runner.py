"""Plays one role of any study, in a simulation or for real."""

from dataclasses import replace
from functools import partial
from typing import Any

from parties.session.attestation import attest
from parties.session.consent import Account, pay, pay_alone
from parties.workloads.study import Study
from parties.workloads.workload import Finished
from protocol.aggregation.contributor import Receipt
from protocol.core.engine import Engine
from protocol.core.field import Integers


async def run_role(
    engine: Engine, study: Study, mine: Any, account: Account | None = None, *, sign: bool = False
) -> Finished | Receipt | Integers:
    """Return what a party finished with, a contributor's receipt, or a curator's exact totals."""
    workload = study.workload
    if engine.me == study.params.curator:
        return await workload.mode.curate(engine, workload.plan)
    mine, spending = workload.enter(engine.rng, mine), workload.spending(engine.me)
    if engine.me in study.params.outsiders:
        return await workload.contribute(
            engine, mine, partial(pay_alone, engine, account, spending) if account else lambda: None
        )
    if account:
        await pay(engine, account, spending)
    finished = await workload.run(engine, mine)
    if not sign or finished.release is None:
        return finished
    return replace(finished, signatures=await attest(engine, finished.release, finished.ending))
