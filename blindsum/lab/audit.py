"""Measures the ε that a study really delivers against a coalition. It reads no data."""

import math
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from blindsum.attacks.building import adversary_in
from blindsum.attacks.corruption import play_corrupt
from blindsum.lab.allowance import Allowance, TooCostly
from blindsum.lab.collusion import examine, laboratory_for
from blindsum.lab.deduction import Algebra
from blindsum.lab.lower_bound import Bound, laplace_ratio, lower_bound
from blindsum.lab.neighbouring import cell_weights, centred, least_vector, neighbours
from blindsum.lab.repeated import Repeated
from blindsum.lab.views import pooled_view
from blindsum.results.records import FORMAT
from blindsum.scenario.workloads import Scenario
from blindsum.simulator.execution import abort_reason, execute, finishers, witnesses
from blindsum.simulator.pool import on_all_cores
from blindsum.simulator.roles import (
    Adversary,
    Role,
    RunRecord,
    assign_roles,
    blank_roles,
    roles_for,
)
from parties.workloads.made_up import is_person
from parties.workloads.queries import Queries
from parties.workloads.study import Study
from protocol.core import field
from protocol.core.errors import Abort, InputError
from protocol.core.field import Integers
from release.modes.capacity import check_capacity
from release.noise.distribution import Floats
from release.queries.plan import Plan
from release.statistics.statistic import plain_number

CONFIDENCE = 0.99
FEWEST_TRIALS, _USUAL_TRIALS = 200, 60_000
# The traffic that an audit may cause unless more trials are asked for, and that one run may.
_USUAL_BYTES, _BATCH_BYTES = 1.5e9, 6e7
# Randomized response takes about as long for one trial at one party as this much traffic.
_RESPONSE_BYTES = 2e4
_PILOT_COPIES, _MOST_COPIES = 8, 5000
_SINGLE_RUNS = 100
_FEW_TRIALS, _MANY_TOTALS = 5000, 5


@dataclass(frozen=True)
class _Audit:
    study: Study
    workload: Queries
    adversary: Adversary
    target: int
    noise_scale: Fraction
    seed: int

    @property
    def plan(self) -> Plan:
        return self.study.plan

    @property
    def parties(self) -> int:
        return len(self.study.params.everyone)

    def vectors(self, side: int) -> list[Integers]:
        vectors = [least_vector(self.plan, party) for party in range(self.parties)]
        vectors[self.target] = neighbours(self.plan, self.target)[side]
        return vectors

    def roles(self, plan: Repeated | None, side: int, batch: int) -> list[Role]:
        """Set up a run of the real protocol on one neighbour: once, or in all the copies of `plan`."""
        vectors = self.vectors(side)
        if plan is None:
            roles = roles_for(self.study, vectors)
        else:
            roles = roles_for(
                replace(self.study, workload=replace(self.workload, plan=plan)),
                list(map(plan.repeat, vectors)),
            )
        seed = (self.seed << 32) + 2 * batch + side
        return assign_roles(roles, self.adversary, seed, record=plan is None)

    def perform_once(self, side: int, run: int) -> RunRecord:
        return execute(self.roles(None, side, run), "memory")

    def fitting(self, copies: int) -> int:
        """Return as many of these copies as one run has room for."""
        try:
            check_capacity(
                Repeated.of(self.plan, copies, self.noise_scale), self.study.mode, self.parties
            )
        except InputError:
            if copies == 1:
                raise
            return self.fitting(copies // 2)
        return copies

    def observe(self, copies: int, side: int, batch: int) -> tuple[Integers | str, int]:
        """Return the releases less the coalition's own noise, or why there are none, and the bytes."""
        plan = Repeated.of(self.plan, copies, self.noise_scale)
        roles = self.roles(plan, side, batch)
        run_record = execute(roles, "memory")
        reports, corrupt = run_record.reports, self.adversary.corrupt
        traffic = sum(report.bytes_sent for report in reports.values())
        released = next(iter(finishers(roles, run_record).values()), None)
        if released is None:
            return abort_reason(run_record, witnesses(roles)), traffic
        totals = field.encode(released.value)
        for me in corrupt:
            for exact, noisy in reports[me].perturbed[:1]:
                if me == self.study.params.curator:
                    totals = exact
                elif me in released.ending.included:
                    totals[: plan.size] = field.sub(totals[: plan.size], field.sub(noisy, exact))
        return plan.separate(field.decode(totals)), traffic


def audit(
    scenario: Scenario,
    trials: int | None = None,
    noise_scale: float = 1,
    seed: int | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    experiment = _audit_of(scenario, noise_scale, seed)
    study, plan, adversary = experiment.study, experiment.plan, experiment.adversary
    claim = study.workload.spending(experiment.target).cost
    delta = float(claim.delta) if claim else 0.0

    samples = _releases(experiment, trials, advance)
    # The attacker is granted every input but the one person's.
    means = [centred(plan, np.sum(experiment.vectors(side), axis=0)) for side in (0, 1)]
    leak, from_messages = _messages(experiment)
    miss = (1 - CONFIDENCE) / (1 + bool(from_messages))
    bounds = {"release": _bound_from_releases(plan, samples, means, delta, miss)}
    if from_messages:
        bounds["messages"] = lower_bound(from_messages, delta, miss)
    source, bound = max(bounds.items(), key=lambda entry: entry[1].epsilon)
    claimed = plain_number(claim.epsilon) if claim else None
    return {
        "format": FORMAT,
        "title": scenario.title,
        "protocol": study.params.protocol,
        "mode": study.mode.name,
        "coalition": [
            *(study.roles[me] for me in adversary.corrupt),
            *["broker"] * adversary.broker,
        ],
        "strategy": adversary.name,
        "target": study.roles[experiment.target],
        "noise_scale": noise_scale,
        "epsilon_claimed": claimed,
        "epsilon_lower_bound": math.floor(bound.epsilon * 1000) / 1000,
        "confidence": CONFIDENCE,
        "bayes_factor_claimed": None if claimed is None or claimed > 700 else math.exp(claimed),
        "bayes_factor_lower_bound": math.floor(math.exp(bound.epsilon) * 1000) / 1000,
        "violated": claimed is not None and bound.epsilon > claimed,
        "caveats": _caveats(plan, len(samples[0]), leak),
        "leak": leak,
        "trials": len(samples[0]),
        "test": {
            "on": source,
            "trials": bound.trials,
            "hits": bound.hits,
            "false_alarms": bound.false_alarms,
        },
    }


def _caveats(plan: Plan, trials: int, leak: str | None) -> list[str]:
    """Say why a broken study might pass this audit."""
    unread, picks = leak is None, bool(plan.selections)
    reasons = {
        "The messages were not audited: that needs a smaller study, or more adversary.effort.": unread,
        "These datasets are not the worst for a quantile or a mode, so the test is weak for those.": picks,
        "One person moves many totals a little here, which is hard to detect.": sum(
            bool(block.scale) for block in plan.blocks
        )
        > _MANY_TOTALS,
        "So few trials give a loose bound. Raise --trials for a closer one.": trials < _FEW_TRIALS,
    }
    return [reason for reason, applies in reasons.items() if applies]


def _audit_of(scenario: Scenario, noise_scale: float, seed: int | None) -> _Audit:
    study, params, plan = scenario.study, scenario.study.params, scenario.study.plan
    if not isinstance(workload := study.workload, Queries):
        raise InputError(
            f"{scenario.path}: an audit needs queries, whose neighbours are known. Use `run` with an "
            "[adversary] for a program."
        )
    if plan.holders:
        raise InputError(
            f"{scenario.path}: an audit needs whole rows at each party. Remove `holds` and give each "
            "party `data`: it reads none."
        )
    if not 0.01 <= noise_scale <= 100:
        raise InputError("--noise-scale: give a number from 0.01 to 100, such as 0.5.")
    # By default, the largest coalition that the mode claims to stand against.
    everyone = range(len(params.everyone))
    size = study.mode.tolerates(params)
    adversary = adversary_in(scenario, seed)
    adversary = adversary or Adversary(tuple(range(size)), "observe", play_corrupt)
    honest = [party for party in everyone if party not in adversary.corrupt]
    target = max(honest, key=lambda party: (is_person(plan, party), party))
    seed = secrets.randbits(128) if seed is None else seed
    return _Audit(study, workload, adversary, target, Fraction(str(noise_scale)), seed)


def _releases(
    experiment: _Audit, trials: int | None, advance: Callable[[float], None]
) -> list[Integers]:
    few = experiment.fitting(_PILOT_COPIES)
    pilot, traffic = experiment.observe(few, 0, 0)
    if isinstance(pilot, str):
        raise Abort(f"Nothing is released under this attack, so there is nothing to audit. {pilot}")
    fixed = experiment.observe(1, 0, 0)[1]
    responses = sum(it.one_answer for it in experiment.plan.layout)
    each = (
        max(traffic - fixed, 0) / (few - 1) if few > 1 else traffic
    ) + 100 * experiment.plan.size
    each += _RESPONSE_BYTES * responses * experiment.parties
    trials = trials or int(np.clip(_USUAL_BYTES / each / 2, FEWEST_TRIALS, _USUAL_TRIALS))
    batches = math.ceil(
        trials / experiment.fitting(int(np.clip(_BATCH_BYTES // each, 1, _MOST_COPIES)))
    )
    jobs = [
        partial(experiment.observe, math.ceil(trials / batches), side, batch + 1)
        for side in (0, 1)
        for batch in range(batches)
    ]
    done = {}
    for number, (observed, _) in on_all_cores(jobs):
        if isinstance(observed, str):
            raise Abort(f"A run of the audit aborted. {observed}")
        done[number] = observed
        advance(1 / len(jobs))
    return [
        np.vstack([done[side * batches + batch] for batch in range(batches)])[:trials]
        for side in (0, 1)
    ]


def _bound_from_releases(
    plan: Plan, samples: Sequence[Integers], means: Sequence[Integers], delta: float, miss: float
) -> Bound:
    cells = np.flatnonzero(means[0] != means[1])
    places = [*cells, *range(plan.size, plan.released_size)]
    seen = [centred(plan, side)[:, places].astype(np.float64) for side in samples]
    first, second = (mean[cells].astype(np.float64) for mean in means)
    ratio = laplace_ratio(first, second, cell_weights(plan)[cells])
    return lower_bound(seen, delta, miss, [lambda trials: ratio(trials[:, : cells.size])])


def _messages(experiment: _Audit) -> tuple[str | None, list[Floats]]:
    """Say whether the protocol leaks, and if so, what the view gives away over single runs."""
    adversary, first = experiment.adversary, experiment.perform_once(0, 0)
    lab = laboratory_for(blank_roles(experiment.study, experiment.vectors(0)), first, adversary)
    if lab is None:
        return None, []
    try:
        findings = examine(lab, first, adversary)
    except TooCostly:
        return None, []
    if not findings.excess:
        return findings.leak, []
    lab.model.replay.allowance = Allowance()
    algebra, forms = Algebra(lab.model, adversary.corrupt), [it.terms for it in findings.learned]
    forms = [it for it in forms if any(u.source.owner == experiment.target for u in it)]

    def observed(side: int, run: int) -> Integers:
        equations = algebra.deduce(pooled_view(experiment.perform_once(side, run), adversary))
        values = (next((it.value for it in equations if it.terms == form), 0) for form in forms)
        return field.decode(np.fromiter(values, np.uint64))

    return findings.leak, [
        np.array([observed(side, run) for run in range(_SINGLE_RUNS)], dtype=np.float64)
        for side in (0, 1)
    ]
