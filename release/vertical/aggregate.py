"""Adds up the outer products of the holders' parts: on shares, or for a simulator in the clear."""

from collections.abc import Iterator, Mapping, Sequence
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
    key_count,
    line_width,
    parts_at,
    parts_of,
    row_limits,
    split_parts,
)
from release.vertical.link import first_of_each, joined
from release.vertical.plain_links import linked_lines

PRODUCTS_AT_ONCE = 200_000


async def joined_totals(engine: Engine, plan: Plan, ours: Elements) -> Elements:
    """Share every table's rows, and return our share of the plan's vector."""
    lines, counted, keys = await _shared_lines(engine, plan, ours), [], key_count(plan)
    if plan.link and plan.holders:
        tables = list(lines.values())
        in_all, aligned = await joined(
            engine, [it[:, :keys] for it in tables], [it[:, keys:] for it in tables]
        )
        lines, counted = dict(zip(lines, aligned, strict=True)), [in_all[:, None]]
    elif plan.link:
        pooled = np.vstack(list(lines.values()))
        lines = {plan.row_owners[0]: pooled[:, keys:]}
        counted = [(await first_of_each(engine, pooled[:, :keys]))[:, None]]

    vector = []
    for parts, operands in _operands(plan, lines):
        others, last = [*counted, *operands[:-1]], operands[-1]
        total = field.zeros(int(np.prod([part.width for part in parts])))
        step = max(PRODUCTS_AT_ONCE // total.size, 1)
        for rows in (slice(at, at + step) for at in range(0, len(last), step)):
            total = field.add(total, await _summed(engine, [it[rows] for it in others], last[rows]))
        vector.append(_arranged(parts, total))
    return np.concatenate(vector)


async def _shared_lines(engine: Engine, plan: Plan, ours: Elements) -> dict[int, Elements]:
    """A join needs every holder, and a union can do without some tables."""
    name, limits, owners = engine.params.name, partial(row_limits, plan), list(plan.row_owners)
    mine, link = ours if engine.me in owners else None, plan.link
    if link and not link.joins:
        return await engine.share(mine, owners, (link.rows, line_width(plan, owners[0])), limits)
    lines = await engine.share(mine, owners, None, limits)
    if missing := [it for it in owners if it not in lines]:
        raise Abort(f"This run needs the columns of {name(*missing)}.")
    for owner, its in lines.items():
        if its.shape[1:] != (line_width(plan, owner),) or (link and len(its) != link.rows):
            raise Abort(f"{name(owner)} shared something other than rows of its columns.")
    counts = {name(owner): len(its) for owner, its in lines.items()}
    if complaint := row_count_complaint(plan, counts):
        raise Abort(complaint)
    return lines


def _operands(
    plan: Plan, lines: Mapping[int, Elements]
) -> Iterator[tuple[list[HolderPart], list[Elements]]]:
    """Yield each query's parts, with the lines of each."""
    entered: dict[HolderPart, Elements] = {}
    for party, its_lines in lines.items():
        entered |= split_parts(parts_at(plan, party), its_lines)
    for query in plan.tables:
        parts = parts_of(plan, query)
        yield parts, [entered[part].reshape(-1, part.width) for part in parts]


async def compare_row_counts(engine: Engine, plan: Plan, holders: Sequence[int], ours: int) -> None:
    said = await engine.pool("row counts", pack_numbers([ours if engine.me in holders else 0]))
    counts = engine.read(
        {it: (said[it],) for it in holders if it in said}, lambda it: unpack_numbers(it[0], 1)[0]
    )
    named = {engine.params.name(holder): count for holder, count in counts.items()}
    if named and (complaint := row_count_complaint(plan, named)):
        raise Abort(complaint)


def plainly_joined(plan: Plan, tables: Mapping[int, Integers]) -> Integers:
    """`tables` are the lines of the row owners that were included."""
    lines, vector = linked_lines(plan, tables) if plan.link else tables, []
    for parts, entered in _operands(plan, {at: field.encode(it) for at, it in lines.items()}):
        operands = list(map(field.decode, entered))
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
            f"This study can join at most {most:,} rows. Use fewer groups or columns, "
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
