"""Adds up the outer products of the holders' parts: on shares, or for a simulator in the clear."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from protocol.core import field
from protocol.core.engine import Engine
from protocol.core.errors import Abort
from protocol.core.field import Elements, Integers
from protocol.core.messages import pack_numbers, unpack_numbers
from release.queries.plan import Plan
from release.vertical.encode import (
    MAX_WORK,
    HolderPart,
    parts_at,
    parts_of,
    row_limits,
    split_parts,
)

PRODUCTS_AT_ONCE = 200_000


async def joined_totals(engine: Engine, plan: Plan, ours: Elements) -> Elements:
    """Share every holder's rows, and return our share of the plan's vector."""
    name, shared, counts = engine.params.name, dict[HolderPart, Elements](), {}
    for holder in range(engine.params.n):
        if not (parts := parts_at(plan, holder)):
            continue
        dealt = await engine.share(
            ours if holder == engine.me else None, [holder], None, partial(row_limits, parts)
        )
        lines = dealt[holder]
        if lines.shape[1:] != (sum(part.width for part in parts),):
            raise Abort(f"{name(holder)} shared something other than rows of its columns.")
        counts[name(holder)] = len(lines)
        if complaint := row_count_complaint(plan, counts):
            raise Abort(complaint)
        shared |= split_parts(parts, lines)

    vector = []
    for query in plan.queries:
        parts = parts_of(plan, query)
        *others, last = (shared[part].reshape(-1, part.width) for part in parts)
        total = field.zeros(int(np.prod([part.width for part in parts])))
        step = max(PRODUCTS_AT_ONCE // total.size, 1)
        for rows in (slice(at, at + step) for at in range(0, len(last), step)):
            total = field.add(total, await _summed(engine, [it[rows] for it in others], last[rows]))
        vector.append(_arranged(parts, total))
    return np.concatenate(vector)


async def compare_row_counts(engine: Engine, plan: Plan, holders: Sequence[int], ours: int) -> None:
    said = await engine.pool("row counts", pack_numbers([ours if engine.me in holders else 0]))
    counts = engine.read(
        {it: (said[it],) for it in holders if it in said}, lambda it: unpack_numbers(it[0], 1)[0]
    )
    named = {engine.params.name(holder): count for holder, count in counts.items()}
    if named and (complaint := row_count_complaint(plan, named)):
        raise Abort(complaint)


def plainly_joined(plan: Plan, lines: Sequence[Integers]) -> Integers:
    entered: dict[HolderPart, Elements] = {}
    for holder, its_lines in enumerate(lines):
        if parts := parts_at(plan, holder):
            entered |= split_parts(parts, field.encode(its_lines))
    vector = []
    for query in plan.queries:
        parts = parts_of(plan, query)
        operands = [field.decode(entered[part]).reshape(-1, part.width) for part in parts]
        labelled = [x for at, it in enumerate(operands, 1) for x in (it, [0, at])]
        total = np.einsum(*labelled, list(range(1, len(parts) + 1)))
        vector.append(_arranged(parts, field.encode(total)))
    return field.decode(np.concatenate(vector))


def row_count_complaint(plan: Plan, counts: Mapping[str, int]) -> str | None:
    """Row counts are public here: every party sees how many rows each holder shares."""
    if len(set(counts.values())) > 1:
        found = " and ".join(f"{name} has {count:,}" for name, count in counts.items())
        return (
            f"The row counts differ: {found}. Every holder needs one row for each person, in the agreed "
            "order. Write NA where a value is not known."
        )
    if max(counts.values()) > (most := min(plan.max_rows, MAX_WORK // plan.size)):
        return (
            f"This study can join at most {most:,} rows. Use fewer groups, "
            "or raise release.max_rows if that is the limit."
        )
    return None


async def _summed(engine: Engine, others: Sequence[Elements], last: Elements) -> Elements:
    if not others:
        return field.total(last, axis=0)
    left = others[0]
    for other in others[1:]:
        pairs = np.broadcast_arrays(left[:, :, None], other[:, None, :])
        left = (await engine.multiply(*pairs)).reshape(len(left), -1)
    return await engine.dot(
        np.repeat(left.T, last.shape[1], axis=0), np.tile(last.T, (left.shape[1], 1))
    )


def _arranged(parts: Sequence[HolderPart], total: Elements) -> Elements:
    """Put the components first and the axes in the query's order, as the plan's vector has them."""
    query, last = parts[0].query, parts[-1]
    order = [*(at for part in parts[:-1] for at in part.axes), -1, *last.axes]
    sizes = [len(last.layers) if at < 0 else query.axes[at].size for at in order]
    by_layer = total.reshape(sizes).transpose(np.argsort(order))
    return by_layer[-len(query.statistic.components) :].reshape(-1)
