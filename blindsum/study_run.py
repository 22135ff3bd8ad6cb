"""Runs a scenario's queries, and sets the release beside the plain answer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from blindsum.attacks.strategy import Plot
from blindsum.budgets import balances, open_accounts
from blindsum.correctness import dealt_vectors, is_correct
from blindsum.explain import explain
from blindsum.guarantees import what_is_opened
from blindsum.judge import base_result, finishers
from blindsum.lab.facts import with_collusion
from blindsum.result import Answer, Result, Row
from blindsum.scenario.load import Scenario
from blindsum.simulator.noting import entered
from blindsum.simulator.roles import Performance, Role, cast
from blindsum.simulator.stage import stage
from parties.consent import Account
from parties.curator import curate
from parties.party import Released, take_part
from parties.study import ENGINES, Study
from protocol import field
from protocol.engine import Engine
from release.capacity import check_local_work
from release.columns import Integers
from release.plan import Plan
from release.readout import read_plain, read_release


def read_vectors(scenario: Scenario, plan: Plan) -> tuple[list[Integers], list[str]]:
    """Return each party's vector, and the warnings that are for the data's owners alone."""
    vectors: list[Integers] = []
    warnings: list[str] = []
    for holding in scenario.holdings:
        its_vectors, its_warnings = holding.vectors(plan, scenario.path)
        vectors += its_vectors
        warnings += its_warnings
    for name, vector in zip(scenario.study.terms.names, vectors, strict=True):
        check_local_work(plan, name, vector, scenario.study.terms.timeout)
    return vectors, warnings


def run_study(
    scenario: Scenario,
    plot: Plot | None,
    broker: str,
    seed: int | None,
    explained: bool = False,
    ledger: Path | None = None,
) -> Result:
    study, plan = scenario.study, scenario.study.plan
    assert plan is not None
    vectors, owner_warnings = read_vectors(scenario, plan)
    accounts, notes = open_accounts(ledger, scenario, seed is not None) if ledger else ([], [])

    record = explained or bool(plot and plot.effort)
    roles = cast(study_roles(study, vectors, accounts), plot, seed, record)
    performance = stage(roles, broker)
    result = judge_study(scenario.title, plan, vectors, roles, performance)
    result = with_collusion(result, blank_roles(study), performance, plot, explained)
    simulation = replace(result.simulation, warnings=owner_warnings)
    if explained and result.status == "released" and study.terms.protocol in ENGINES:
        first: Released = next(iter(finishers(roles, performance).values()))
        curator = performance.reports.get(study.terms.curator)
        total = curator.outcome if curator and curator.outcome is not None else first.totals
        dealt = dealt_vectors(study, vectors, performance)
        simulation = replace(
            simulation, explanation=explain(study, plan, dealt, total, performance)
        )
    return replace(
        result,
        simulation=simulation,
        warnings=result.warnings + notes,
        budget=balances(account.ledger for account in accounts) or None,
    )


def study_roles(
    study: Study, vectors: Sequence[Integers], accounts: Sequence[Account] = ()
) -> list[Role]:
    assert study.plan is not None
    roles = [
        Role(
            study,
            me,
            partial(
                _take_part, study=study, vector=vector, account=accounts[me] if accounts else None
            ),
        )
        for me, vector in enumerate(vectors)
    ]
    if study.mode == "curator":
        roles.append(Role(study, study.terms.curator, partial(curate, plan=study.plan)))
    return roles


def blank_roles(study: Study) -> list[Role]:
    """Return roles that hold no data, for a replay to give inputs of its own."""
    assert study.plan is not None
    return study_roles(study, [np.zeros(study.plan.size, dtype=np.int64)] * study.terms.n)


async def _take_part(
    engine: Engine, study: Study, vector: Integers, account: Account | None
) -> Released:
    vector = field.decode(entered(engine.rng, field.encode(vector)))
    return await take_part(engine, study, vector, account)


def released_rows(plan: Plan, released: Released) -> list[Row]:
    return [
        Row(
            query.name,
            group,
            None,
            it.value,
            list(it.interval) if it.interval else None,
            it.too_small,
        )
        for query, group, it in read_release(plan, released.totals, len(released.ending.included))
    ]


def judge_study(
    title: str,
    plan: Plan,
    vectors: Sequence[Integers],
    roles: Sequence[Role],
    performance: Performance,
) -> Result:
    study = roles[0].study
    result = base_result(title, roles, performance)
    held: dict[int, Released] = finishers(roles, performance)
    if not held:
        return result

    first = next(iter(held.values()))
    plain = np.sum([vectors[party] for party in first.ending.included], axis=0)
    correct = is_correct(study, vectors, held, performance)
    simulation = replace(
        result.simulation,
        truth=[
            Answer(query.name, group, None, it.value)
            for query, group, it in read_plain(plan, plain)
        ],
        outcome=None if correct is None else "correct" if correct else "wrong",
    )
    split = any(not np.array_equal(released.totals, first.totals) for released in held.values())
    return replace(
        result,
        results=released_rows(plan, first),
        opened=what_is_opened(plan),
        warnings=result.warnings
        + split * ["The honest parties hold different results. This is the first's."],
        simulation=simulation,
    )
