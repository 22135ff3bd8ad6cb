"""Refuses, from public figures alone, a plan whose totals or noise could wrap round the field."""

from protocol.errors import InputError
from protocol.field import HALF
from release.laplace import MAX_SCALE, tail_bound
from release.plan import Plan

MAX_CELLS = 1_000_000


def check_capacity(plan: Plan, parties: int) -> None:
    if plan.size > MAX_CELLS:
        raise InputError(
            f"query: the queries need {plan.size:,} totals, and the limit is {MAX_CELLS:,}. "
            "Group by fewer columns, categories or bins."
        )
    for query, blocks in plan.layout:
        place = f'query "{query.name}"'
        for block in blocks:
            component = block.component
            per_row = max(abs(component.low), abs(component.high))
            largest = parties * plan.max_rows * per_row
            if largest > HALF:
                fitting = HALF // (parties * per_row)
                remedy = (
                    f"Set release.max_rows to {fitting:,} or less, or give" if fitting else "Give"
                )
                raise InputError(
                    f"{place}: its {component.name} could pass 2^60 and wrap round. "
                    f"{remedy} the column narrower bounds or fewer decimals."
                )
            noise = tail_bound(block.scale, 2 * plan.size)
            noise += abs(component.centre) * tail_bound(blocks[0].scale, 2 * plan.size)
            if largest + noise > HALF or block.scale > MAX_SCALE:
                raise InputError(
                    f"{place}: at this ε its noisy {component.name} could pass 2^60 and wrap round. "
                    "Raise release.epsilon, lower release.max_rows, or give the column narrower "
                    "bounds or fewer decimals."
                )
