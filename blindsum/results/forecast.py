"""What `blindsum check` reports: all that follows from a scenario without its data."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from blindsum.results.builder import privacy_of, protocol_of
from blindsum.results.records import FORMAT
from blindsum.results.rehearsal import MEGABITS, expected_cost
from blindsum.scenario.workloads import Scenario
from parties.workloads.queries import Queries
from parties.workloads.study import Study
from protocol.core.errors import InputError
from protocol.core.parameters import briefly
from release.modes import MODES
from release.modes.capacity import check_capacity
from release.modes.mode import Mode
from release.noise import NOISES
from release.queries.limits import RowRange, total_range
from release.queries.measurement import Block, Measurement
from release.queries.plan import Plan
from release.statistics.statistic import exact_amount

_ASSUMED_ROWS = 10_000
_EPSILON_RANGE = (1e-9, 1e9)


def forecast(
    scenario: Scenario, rows: int | None = None, error: float | None = None
) -> dict[str, Any]:
    """`rows` is how many rows to assume in all, evenly spread. `error` asks what ε would reach it."""
    study, plan = scenario.study, scenario.study.plan
    study.workload.vet()
    report: dict[str, Any] = {
        "format": FORMAT,
        "title": scenario.title,
        "protocol": protocol_of(study),
        "privacy": privacy_of(study.workload.spending()),
        "guarantees": study.promises(),
        "sees": study.views(),
        "queries": [],
        "warnings": study.cautions(),
    }
    if code := study.workload.foreign_code:
        report["program"] = {"file": str(code.path), "sha256": code.sha256}
    if error is not None and not plan.queries:
        raise InputError("--error: only the errors of queries can be forecast. Leave it out.")
    if error is not None and not (plan.epsilon and 0 < error < math.inf):
        raise InputError("--error: give a positive number, for a scenario whose mode adds noise.")
    if not plan.queries:
        return report
    rows = rows or assumed_rows(study)
    modes = every_mode(study, scenario.plan_as_given) if plan.epsilon else {}
    queries = [_query(study, rows, k, modes) for k in range(len(plan.queries))]
    if plan.epsilon:
        report["noises"] = list(_noises(scenario, rows))
    report |= {"assumed_rows": rows, "opened": study.workload.opened(), "queries": queries}
    try:
        study.scheme.check_installed()
    except InputError as missing:
        report["warnings"].append(str(missing))
    if cost := expected_cost(study, rows):
        report["cost"] = cost
        if study.params.timeout < cost["timeout"]:
            report["warnings"].append(
                f"protocol.timeout is {study.params.timeout:g} s, which may be too short for this "
                f"study over lines of {MEGABITS} Mbit/s. Set it to {cost['timeout']} or more."
            )
    if error is not None:
        needs = [_epsilon_for(study, rows, k, error) for k in range(len(queries))]
        for query, need in zip(queries, needs, strict=True):
            query["epsilon_for_error"] = need
        most = None if None in needs else max(need or 0 for need in needs)
        report["wanted"] = {"error": error, "epsilon": most}
    return report


def assumed_rows(study: Study) -> int:
    if link := study.plan.link:
        return link.rows
    return len(study.params.everyone) if study.plan.min_rows else _ASSUMED_ROWS


def every_mode(study: Study, given: Plan) -> dict[str, Plan | str]:
    """Return the plan in each mode with noise, or why this study cannot use that mode."""
    plans: dict[str, Plan | str] = {}
    for mode in (it for it in MODES.values() if it.private):
        try:
            plans[mode.name] = Queries(given, mode).fitted(study.scheme, study.params).plan
        except InputError as refusal:
            plans[mode.name] = str(refusal).partition(": ")[2]
    return plans


def _noises(scenario: Scenario, rows: int) -> Iterator[dict[str, Any]]:
    """Give each query's margin under each kind of noise, at the same ε and in the same mode."""
    study, parties = scenario.study, len(scenario.study.params.everyone)
    for name in NOISES:
        noise = scenario.keys.release.noise_at_delta(name)
        entry: dict[str, Any] = {"name": name, "used": name == study.plan.noise.name}
        try:
            asked = Queries(replace(scenario.plan_as_given, noise=noise), study.mode)
            plan = asked.fitted(study.scheme, study.params).plan
        except InputError as refusal:
            yield entry | {
                "delta": None,
                "margins": None,
                "refused": str(refusal).partition(": ")[2],
            }
            continue
        margins = [
            expected_error(plan, study.mode, parties, rows, k) for k in range(len(plan.queries))
        ]
        yield entry | {
            "delta": float(study.mode.cost(plan).delta),
            "margins": margins,
            "refused": None,
        }


def expected_error(plan: Plan, mode: Mode, parties: int, rows: int, k: int) -> float:
    margin, per_row = plan.layout[k].expected_error(mode.draws(plan, parties, rows), rows)
    return margin * plan.queries[k].group_count / rows if per_row else margin


def _query(study: Study, rows: int, k: int, modes: dict[str, Plan | str]) -> dict[str, Any]:
    plan, parties, it = study.plan, len(study.params.everyone), study.plan.layout[k]
    entry: dict[str, Any] = {
        "name": it.query.name,
        "groups": it.query.group_count,
        "epsilon": None,
        "error": None,
        "totals": [_total(study, it, block) for block in it.blocks],
        # None where inputs are not checked, and so there is no limit.
        "reach": list(_reach(study, it, rows)) if study.scheme.engine.checks_inputs else None,
        "compared": bool(it.query.reference),
        "reach_unit": it.query.statistic.error_unit,
    }
    if it.query.where and it.query.where.formula:
        entry["where"] = it.query.where.formula.text
    if plan.epsilon is not None:
        margin, per_row = it.expected_error(study.mode.draws(plan, parties, rows), rows)
        # A share of ρ has no ε of its own.
        entry |= {"rho": float(it.rho)} if plan.cost().rho else {"epsilon": float(it.epsilon)}
        entry["error"] = {
            "margin": margin,
            "divided_by_rows": per_row,
            "unit": it.query.statistic.error_unit,
            "note": it.query.statistic.error_note,
        }
        entry["modes"] = {
            mode: {"margin": None, "refused": its}
            if isinstance(its, str)
            else {"margin": expected_error(its, MODES[mode], parties, rows, k), "refused": None}
            for mode, its in modes.items()
        }
    return entry


def _alike(study: Study) -> dict[RowRange, list[int]]:
    """Group the parties by how many rows they may hold."""
    alike: dict[RowRange, list[int]] = {}
    for party in range(len(study.params.everyone)):
        if not study.plan.row_owners or party in study.plan.row_owners:
            alike.setdefault(study.plan.rows_at(party), []).append(party)
    return alike


def _span(plan: Plan, measurement: Measurement, block: Block, rows: RowRange) -> int:
    low, high = total_range(plan, measurement, block, rows)
    return high - low


def _total(study: Study, it: Measurement, block: Block) -> dict[str, Any]:
    span = max(_span(study.plan, it, block, rows) for rows in _alike(study))
    reach = exact_amount(span * block.component.grid, block.component.decimals)
    return it.calibration(block) | {"party_reach": reach}


def _reach(study: Study, it: Measurement, assumed: int) -> Iterator[dict[str, Any]]:
    """Say how far each kind of party can move one of a query's results, within its limits."""
    plan, alike, parties = study.plan, _alike(study), len(study.params.everyone)
    in_all = sum(most * len(who) for (_, most), who in alike.items())
    for (_, most), who in alike.items():
        # A holder has a say in every row, and any party can stay out.
        others = 0 if plan.holders else min(assumed * (parties - 1) // parties, in_all - most)
        span, others = _span(plan, it, it.blocks[0], (0, most)), others // it.query.group_count
        among, alone = (
            it.reach(span, None if plan.counts_rows else most / (most + rows))
            for rows in (others, 0)
        )
        names = briefly([study.roles[at] for at in who], 6)
        yield {
            "parties": names,
            "max_rows": most,
            "other_rows": others,
            "result": among,
            "alone": alone,
        }


def _epsilon_for(study: Study, rows: int, k: int, error: float) -> float | None:
    """Return the least ε for the whole run, to three digits, at which this query is within `error`."""
    mode, parties = study.mode, len(study.params.everyone)

    def reaches(epsilon: float) -> bool:
        trial = replace(study.plan, epsilon=Fraction(epsilon))
        try:
            check_capacity(trial, mode, parties)
        except InputError:
            # An ε that the run would refuse reaches nothing.
            return False
        return expected_error(trial, mode, parties, rows, k) <= error

    low, high = _EPSILON_RANGE[0], min(mode.max_epsilon, _EPSILON_RANGE[1])
    if not reaches(high):
        return None
    for _ in range(30):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if reaches(middle) else (middle, high)
    places = 2 - math.floor(math.log10(high))
    return round(math.ceil(high * 10.0**places) / 10.0**places, places)
