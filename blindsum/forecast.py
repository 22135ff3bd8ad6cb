"""What `blindsum check` reports: all that follows from a scenario without its data."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, get_args

import numpy as np

from blindsum.guarantees import (
    cautions,
    promises,
    what_is_opened,
    who_sees_what,
)
from blindsum.judge import plain_number, privacy_of, protocol_of
from blindsum.result import FORMAT
from blindsum.scenario.load import Scenario
from blindsum.scenario.modes import in_mode
from protocol.errors import InputError
from protocol.terms import Terms
from release.capacity import check_capacity
from release.choices import Choice
from release.joint import MAX_EPSILON
from release.limits import reach
from release.local import response_odds
from release.plan import Block, Noise, Plan
from release.query import Query
from release.readout import spread_of
from release.statistics import exact_amount

_ASSUMED_ROWS = 10_000
_EPSILON_RANGE = (1e-9, 1e9)


def forecast(
    scenario: Scenario, rows: int | None = None, error: float | None = None
) -> dict[str, Any]:
    """`rows` is how many rows to assume in all, evenly spread. `error` asks what ε would reach it."""
    study, plan = scenario.study, scenario.study.plan
    report = {
        "format": FORMAT,
        "title": scenario.title,
        "protocol": protocol_of(study),
        "privacy": privacy_of(study),
        "guarantees": promises(study),
        "sees": who_sees_what(study),
        "queries": [],
        "warnings": cautions(study),
    }
    if error is not None and not (plan and plan.epsilon and 0 < error < math.inf):
        raise InputError("--error: give a positive number, for a scenario whose mode adds noise.")
    if plan is None:
        return report
    rows = rows or assumed_rows(plan, study.terms)
    assert scenario.plan_as_given is not None
    modes = every_mode(scenario.plan_as_given, study.terms) if plan.epsilon else {}
    queries = [
        _query(plan, len(study.terms.everyone), rows, k, modes) for k in range(len(plan.queries))
    ]
    report |= {"assumed_rows": rows, "opened": what_is_opened(plan), "queries": queries}
    if error is not None:
        needs = [
            _epsilon_for(plan, len(study.terms.everyone), rows, k, error)
            for k in range(len(queries))
        ]
        for query, need in zip(queries, needs, strict=True):
            query["epsilon_for_error"] = need
        most = None if None in needs else max(need or 0 for need in needs)
        report["wanted"] = {"error": error, "epsilon": most}
    return report


def assumed_rows(plan: Plan, terms: Terms) -> int:
    return len(terms.everyone) if plan.min_rows else _ASSUMED_ROWS


def every_mode(given: Plan, terms: Terms) -> dict[str, Plan | str]:
    """Return the plan in each mode with noise, or why this scenario cannot use that mode."""
    plans: dict[str, Plan | str] = {}
    for mode in get_args(Noise):
        try:
            plans[mode] = in_mode(given, terms, mode)
        except InputError as refusal:
            plans[mode] = str(refusal).partition(": ")[2]
    return plans


def _query(
    plan: Plan, parties: int, rows: int, k: int, modes: dict[str, Plan | str]
) -> dict[str, Any]:
    query, blocks = plan.layout[k]
    entry: dict[str, Any] = {
        "name": query.name,
        "groups": query.group_count,
        "epsilon": None,
        "error": None,
        "totals": [_total(plan, query, blocks, block) for block in blocks],
    }
    if plan.epsilon is not None:
        margin, per_row = _margin(plan, parties, rows, query, blocks)
        unit = "rows" if isinstance(query.statistic, Choice) else None
        entry["epsilon"] = float(plan.epsilon_of(query))
        entry["error"] = {
            "margin": margin,
            "divided_by_rows": per_row,
            "unit": unit,
            "note": query.statistic.error_note,
        }
        entry["modes"] = {
            mode: {"margin": None, "refused": its}
            if isinstance(its, str)
            else {"margin": expected_error(its, parties, rows, k), "refused": None}
            for mode, its in modes.items()
        }
    return entry


def _margin(
    plan: Plan, parties: int, rows: int, query: Query, blocks: Sequence[Block]
) -> tuple[float, bool]:
    if blocks[0].method == "selection" and isinstance(query.statistic, Choice):
        return query.statistic.selection_error(blocks[0].scale), False
    counts = np.array([rows / query.cell_count])
    return query.statistic.expected_error(spread_of(plan, query, blocks, parties, rows, counts))


def expected_error(plan: Plan, parties: int, rows: int, k: int) -> float:
    query, blocks = plan.layout[k]
    margin, per_row = _margin(plan, parties, rows, query, blocks)
    return margin * query.group_count / rows if per_row else margin


def _epsilon_for(plan: Plan, parties: int, rows: int, k: int, error: float) -> float | None:
    """Return the least ε for the whole run, to three digits, at which this query is within `error`."""

    def reaches(epsilon: float) -> bool:
        trial = replace(plan, epsilon=Fraction(epsilon))
        try:
            check_capacity(trial, parties)
        except InputError:
            # An ε that the run would refuse reaches nothing.
            return False
        return expected_error(trial, parties, rows, k) <= error

    low, high = _EPSILON_RANGE[0], MAX_EPSILON if plan.noise == "joint" else _EPSILON_RANGE[1]
    if not reaches(high):
        return None
    for _ in range(30):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if reaches(middle) else (middle, high)
    places = 2 - math.floor(math.log10(high))
    return round(math.ceil(high * 10.0**places) / 10.0**places, places)


def _total(plan: Plan, query: Query, blocks: Sequence[Block], block: Block) -> dict[str, Any]:
    component, noisy = block.component, plan.epsilon is not None
    entry = {
        "name": component.name,
        "sensitivity": exact_amount(block.sensitivity * component.grid, component.decimals),
        "epsilon": float(block.epsilon) if noisy else None,
        "scale": float(block.scale * component.grid / 10**component.decimals) if noisy else None,
        # How far a party can move this total with false data that is still within the bounds.
        "party_reach": exact_amount(
            reach(plan, blocks, block) * component.grid, component.decimals
        ),
    }
    if block.method == "response":
        truthful = sum(response_odds(block.scale, plan.answers(query)))
        return entry | {"name": "answer", "scale": None, "truthful": truthful}
    if block.method == "selection" and isinstance(choice := query.statistic, Choice):
        moved = choice.loss_sensitivity(plan.neighbours, query.group_count)
        return entry | {
            "name": "pick",
            "sensitivity": plain_number(Fraction(moved, choice.loss_per_row)),
            "scale": float(block.scale / choice.loss_per_row) if noisy else None,
        }
    return entry
