"""What `blindsum check` reports: all that follows from a scenario without its data."""

from collections.abc import Sequence
from typing import Any

from blindsum.guarantees import cautions, protocol_guarantee, release_guarantee, who_sees_what
from blindsum.judge import privacy_of, protocol_of
from blindsum.result import FORMAT
from blindsum.scenario.load import Scenario
from release.plan import Block, Plan
from release.query import Query
from release.statistics import exact_amount


def forecast(scenario: Scenario) -> dict[str, Any]:
    study, plan = scenario.study, scenario.study.plan
    return {
        "format": FORMAT,
        "title": scenario.title,
        "protocol": protocol_of(study),
        "privacy": privacy_of(study),
        "guarantees": {"protocol": protocol_guarantee(study), "release": release_guarantee(study)},
        "sees": who_sees_what(study),
        "queries": [_query(plan, *entry) for entry in plan.layout] if plan else [],
        "warnings": cautions(study),
    }


def _query(plan: Plan, query: Query, blocks: Sequence[Block]) -> dict[str, Any]:
    margin, per_row = query.statistic.expected_error([float(block.scale) for block in blocks])
    noisy = plan.epsilon is not None
    return {
        "name": query.name,
        "groups": query.group_count,
        "epsilon": float(sum(block.epsilon for block in blocks)) if noisy else None,
        "error": {"margin": margin, "divided_by_rows": per_row} if noisy else None,
        "totals": [_total(plan, block) for block in blocks],
    }


def _total(plan: Plan, block: Block) -> dict[str, Any]:
    component, noisy = block.component, plan.epsilon is not None
    reach = plan.max_rows * (max(component.high, 0) - min(component.low, 0))
    return {
        "name": component.name,
        "sensitivity": exact_amount(block.sensitivity, component.decimals),
        "epsilon": float(block.epsilon) if noisy else None,
        "scale": float(block.scale / 10**component.decimals) if noisy else None,
        # How far a party can move this total with false data that is still within the bounds.
        "party_reach": exact_amount(reach, component.decimals),
    }
