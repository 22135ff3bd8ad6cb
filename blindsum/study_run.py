"""Runs a scenario's queries, and sets the release beside the plain answer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from blindsum.answers import released_answers, true_answers
from blindsum.attacks.strategy import Plot
from blindsum.budgets import balances, open_accounts
from blindsum.correctness import dealt_vectors, is_correct
from blindsum.explain import explain
from blindsum.guarantees import what_is_opened
from blindsum.judge import base_result, finishers
from blindsum.lab.facts import with_collusion
from blindsum.result import Result
from blindsum.scenario.load import Scenario
from blindsum.simulator.roles import Performance, Role, cast
from blindsum.simulator.stage import stage
from blindsum.simulator.study_task import play_part
from blindsum.watching import UNWATCHED, Watch
from parties.consent import Account
from parties.curator import curate
from parties.party import Released
from parties.study import ENGINES, Study
from protocol.errors import InputError
from release.capacity import check_local_work
from release.columns import Integers
from release.joining import plainly_joined, row_count_complaint
from release.plan import Plan


def read_vectors(
    scenario: Scenario, plan: Plan, watch: Watch = UNWATCHED
) -> tuple[list[Integers], list[str]]:
    """Return each party's vector, and the warnings that are for the data's owners alone."""
    vectors: list[Integers] = []
    warnings: list[str] = []
    for number, holding in enumerate(scenario.holdings, 1):
        watch.doing(f"Reading the data, {number:,} of {len(scenario.holdings):,}")
        its_vectors, its_warnings = holding.vectors(plan, scenario.path)
        vectors += its_vectors
        warnings += its_warnings
    for name, vector in zip(scenario.study.terms.everyone, vectors, strict=True):
        check_local_work(plan, name, vector, scenario.study.terms.timeout)
    if plan.holders:
        names = scenario.study.terms.names
        counts = {name: len(it) for name, it in zip(names, vectors, strict=True) if it.ndim == 2}
        if complaint := row_count_complaint(plan, counts):
            raise InputError(f"{scenario.path}: {complaint}")
    return vectors, warnings


def run_study(
    scenario: Scenario,
    plot: Plot | None,
    broker: str,
    seed: int | None,
    explained: bool = False,
    ledger: Path | None = None,
    watch: Watch = UNWATCHED,
) -> Result:
    study, plan = scenario.study, scenario.study.plan
    assert plan is not None
    terms = study.terms
    plain_sum = terms.protocol in ENGINES and not plan.holders and not terms.contributors
    if explained and plot is None and not plain_sum:
        raise InputError(
            "--explain: it follows an adversary, or a built-in sum among parties that all compute."
        )
    vectors, owner_warnings = read_vectors(scenario, plan, watch)
    accounts, notes = open_accounts(ledger, scenario, seed is not None) if ledger else ([], [])

    record = explained or bool(plot and plot.effort)
    roles = cast(study_roles(study, vectors, accounts), plot, seed, record, watch.traced)
    watch.doing(f"Running {terms.protocol}, in mode {study.mode}")
    performance = stage(roles, broker)
    watch.doing("Judging the attack" if plot else "Working out the estimates")
    result = judge_study(scenario.title, plan, vectors, roles, performance)
    result = with_collusion(result, blank_roles(study, vectors), performance, plot, explained)
    simulation = replace(result.simulation, warnings=owner_warnings)
    if explained and result.status == "released" and plain_sum:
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
                play_part, study=study, vector=vector, account=accounts[me] if accounts else None
            ),
        )
        for me, vector in enumerate(vectors)
    ]
    if study.mode == "curator":
        roles.append(Role(study, study.terms.curator, partial(curate, plan=study.plan)))
    return roles


def blank_roles(study: Study, vectors: Sequence[Integers]) -> list[Role]:
    """Return roles with only the shapes of the data, for a replay to give inputs of its own."""
    return study_roles(study, list(map(np.zeros_like, vectors)))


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
    if plan.holders:
        # The judge takes the joined totals as the first holder's, and the others' as zeros.
        joined, holder = plainly_joined(plan, vectors), min(first.ending.included)
        vectors = [joined * (party == holder) for party in range(study.terms.n)]
    plain = np.sum([vectors[party] for party in first.ending.included], axis=0)
    correct = is_correct(study, vectors, held, performance)
    simulation = replace(
        result.simulation,
        truth=true_answers(plan, plain),
        outcome=None if correct is None else "correct" if correct else "wrong",
    )
    rows, remarks = released_answers(plan, first.totals, len(first.ending.included))
    split = any(not np.array_equal(released.totals, first.totals) for released in held.values())
    return replace(
        result,
        results=rows,
        remarks=remarks,
        opened=what_is_opened(plan),
        warnings=result.warnings
        + split * ["The honest parties hold different results. This is the first's."],
        simulation=simulation,
    )
