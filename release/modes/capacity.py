"""Refuses, from public figures alone, a plan whose totals or noise could wrap round the field."""

from protocol.core.errors import InputError
from release.modes.mode import Mode
from release.noise.geometric import MAX_SCALE
from release.queries.measurement import Block, Measurement
from release.queries.plan import Plan

MAX_CELLS = 1_000_000


def check_capacity(plan: Plan, mode: Mode, parties: int) -> Plan:
    if plan.size > MAX_CELLS:
        raise InputError(
            f"query: the queries need {plan.size:,} totals, and the limit is {MAX_CELLS:,}. "
            "Group by fewer columns, categories or bins."
        )
    if (plan.epsilon or 0) > mode.max_epsilon:
        raise InputError(
            f"release.epsilon: {mode.name} mode takes at most {mode.max_epsilon}, which already "
            'protects no one. Lower it, or use mode = "exact".'
        )
    for measurement in plan.layout:
        for block in measurement.blocks:
            _check_block(plan, mode, parties, measurement, block)
    return plan


def _check_block(plan: Plan, mode: Mode, parties: int, it: Measurement, block: Block) -> None:
    place, name, rows = f'query "{it.query.name}"', block.component.name, parties * plan.max_rows
    per_row, _, room = it.extent(block, 0)
    if rows * per_row > room:
        fitting = room // (parties * per_row)
        remedy = f"Set release.max_rows to {fitting:,} or less, or give" if fitting else "Give"
        raise InputError(
            f"{place}: its {name} could pass 2^60 and wrap round. "
            f"{remedy} the column narrower bounds or fewer decimals."
        )
    _, noise, _ = it.extent(block, mode.noise_bound(plan, parties, it, block))
    if rows * per_row + noise > room or block.scale > MAX_SCALE:
        raise InputError(
            f"{place}: at this ε its noisy {name} could pass 2^60 and wrap round. "
            "Raise release.epsilon, lower release.max_rows, or give the column narrower "
            "bounds or fewer decimals."
        )
