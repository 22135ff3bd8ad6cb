"""Runs a scenario's queries, and judges the result against the plain answer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from blindsum.attacks.strategy import Plot
from blindsum.explain import explain
from blindsum.judge import base_result, finishers
from blindsum.result import Answer, Result, Row
from blindsum.scenario.load import Scenario
from blindsum.simulator.roles import Performance, Role, cast
from blindsum.simulator.stage import stage
from parties.curator import curate
from parties.party import Released, take_part
from parties.study import Study
from release.columns import Integers
from release.plan import Plan


def run_study(
    scenario: Scenario, plot: Plot | None, broker: str, seed: int | None, explained: bool
) -> Result:
    study, plan = scenario.study, scenario.study.plan
    assert plan is not None
    vectors: list[Integers] = []
    owner_warnings: list[str] = []
    for holding in scenario.holdings:
        its_vectors, its_warnings = holding.vectors(plan, scenario.path)
        vectors += its_vectors
        owner_warnings += its_warnings

    roles = cast(study_roles(study, vectors), plot, seed, explained)
    performance = stage(roles, broker)
    result = judge_study(scenario.title, plan, vectors, roles, performance)
    simulation = replace(result.simulation, warnings=owner_warnings)
    if explained and result.status == "released":
        total = _before_noise(roles, performance)[0]
        simulation = replace(
            simulation, explanation=explain(study, plan, vectors, total, performance)
        )
    return replace(result, simulation=simulation)


def study_roles(study: Study, vectors: Sequence[Integers]) -> list[Role]:
    assert study.plan is not None
    roles = [
        Role(study, me, partial(take_part, study=study, vector=vector))
        for me, vector in enumerate(vectors)
    ]
    if study.mode == "curator":
        roles.append(Role(study, study.terms.curator, partial(curate, plan=study.plan)))
    return roles


def _before_noise(roles: Sequence[Role], performance: Performance) -> list[Integers]:
    """Return the exact totals, as each honest role that opened them holds them."""
    study = roles[0].study
    if study.mode == "curator":
        return [performance.reports[study.terms.curator].outcome]
    return [released.totals for released in finishers(roles, performance).values()]


def judge_study(
    title: str,
    plan: Plan,
    vectors: Sequence[Integers],
    roles: Sequence[Role],
    performance: Performance,
) -> Result:
    study = roles[0].study
    result = base_result(title, roles, performance)
    held: list[Released] = list(finishers(roles, performance).values())
    if not held:
        return result

    plain = np.sum([vectors[party] for party in held[0].ending.included], axis=0)
    noisy = study.mode != "exact"
    correct = all(np.array_equal(totals, plain) for totals in _before_noise(roles, performance))
    rows = [
        Row(
            query.name,
            group,
            None,
            it.value,
            list(it.interval) if it.interval else None,
            it.too_small,
        )
        for query, group, it in plan.estimates(held[0].totals, noisy=noisy)
    ]
    truth = [
        Answer(query.name, group, None, estimate.value)
        for query, group, estimate in plan.estimates(plain, noisy=False)
    ]
    simulation = replace(result.simulation, truth=truth, outcome="correct" if correct else "wrong")
    split = any(not np.array_equal(released.totals, held[0].totals) for released in held)
    warnings = result.warnings + split * [
        "The honest parties hold different results. This is the first's."
    ]
    return replace(result, results=rows, warnings=warnings, simulation=simulation)
