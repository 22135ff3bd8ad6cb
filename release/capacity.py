"""Refuses, from public figures alone, a plan whose totals or noise could wrap round the field."""

import math
from collections.abc import Sequence
from fractions import Fraction

from protocol.errors import InputError
from protocol.field import HALF
from release.choices import Choice
from release.columns import Integers
from release.joint import MAX_EPSILON, largest_draw
from release.laplace import MAX_SCALE, sum_tail_bound, tail_bound
from release.local import DRAWS_A_SECOND, response_tries
from release.plan import Block, Plan
from release.query import Query
from release.selection import joint_precision

MAX_CELLS = 1_000_000


def check_capacity(plan: Plan, parties: int) -> None:
    if plan.size > MAX_CELLS:
        raise InputError(
            f"query: the queries need {plan.size:,} totals, and the limit is {MAX_CELLS:,}. "
            "Group by fewer columns, categories or bins."
        )
    if plan.noise == "joint" and (plan.epsilon or 0) > MAX_EPSILON:
        raise InputError(
            f"release.epsilon: joint mode takes at most {MAX_EPSILON}, which already protects no one. "
            'Lower it, or use mode = "exact".'
        )
    for query, blocks in plan.layout:
        for block in blocks:
            _check_block(plan, parties, query, blocks, block)


def _check_block(
    plan: Plan, parties: int, query: Query, blocks: Sequence[Block], block: Block
) -> None:
    place, component, rows = f'query "{query.name}"', block.component, parties * plan.max_rows
    per_row, room = max(abs(component.low), abs(component.high)), HALF
    if isinstance(query.statistic, Choice):
        # Losses are compared by their differences, and those must fit too.
        per_row, room = query.statistic.largest_loss(1, Fraction(0)), HALF // 2
    if rows * per_row > room:
        fitting = room // (parties * per_row)
        remedy = f"Set release.max_rows to {fitting:,} or less, or give" if fitting else "Give"
        raise InputError(
            f"{place}: its {component.name} could pass 2^60 and wrap round. "
            f"{remedy} the column narrower bounds or fewer decimals."
        )
    noise = largest_noise(plan, parties, blocks, block)
    if isinstance(query.statistic, Choice):
        noise = (
            (noise + query.statistic.largest_loss(0, block.scale))
            * query.statistic.cells_per_group
            * per_row
        )
    if rows * per_row + noise > room or block.scale > MAX_SCALE:
        raise InputError(
            f"{place}: at this ε its noisy {component.name} could pass 2^60 and wrap round. "
            "Raise release.epsilon, lower release.max_rows, or give the column narrower "
            "bounds or fewer decimals."
        )


def check_local_work(plan: Plan, party: str, vector: Integers, timeout: float) -> None:
    """Refuse, before anything is spent, a table whose local noise would pass for its silence."""
    if not plan.counts_rows:
        return
    per_row = sum(
        response_tries(block.scale, plan.answers(query))
        if block.method == "response"
        else block.size
        for query, blocks in plan.layout
        for block in blocks
        if block.scale
    )
    if (draws := round(int(vector[-1]) * per_row)) > timeout * DRAWS_A_SECOND:
        raise InputError(
            f'party "{party}": local mode would take {draws:,} draws of noise, {per_row:,.0f} for each '
            "row, and the others might not wait so long. Set protocol.timeout to "
            f"{math.ceil(draws / DRAWS_A_SECOND)} or more, or use fewer groups or another mode."
        )


def largest_noise(plan: Plan, parties: int, blocks: Sequence[Block], block: Block) -> int:
    own, carried = (_largest_draw(plan, parties, it.scale) for it in (block, blocks[0]))
    return own + abs(block.component.centre) * carried


def _largest_draw(plan: Plan, parties: int, scale: Fraction) -> int:
    chances = 2 * plan.size
    if plan.noise == "joint":
        return largest_draw(scale, joint_precision(plan))
    if plan.noise == "distributed":
        return sum_tail_bound(scale, math.ceil(parties / plan.sharers), chances)
    if plan.noise == "local":
        return parties * sum_tail_bound(scale, plan.max_rows, chances)
    return tail_bound(scale, chances)
