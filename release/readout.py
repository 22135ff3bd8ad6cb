"""Turns a release into estimates with intervals. This is all post-processing: it costs no ε."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from release.choices import Choice
from release.columns import Integers
from release.contrasts import with_contrasts
from release.intervals import Floats
from release.local import response_odds
from release.plan import Block, Plan
from release.query import Query
from release.spread import Spread
from release.statistics import Estimate, Totals

Reading = tuple[Query, dict[str, str], Estimate]


def read_release(plan: Plan, released: Integers, contributors: int) -> Iterator[Reading]:
    # A liar under additive or shamir can make this any number.
    rows = int(np.clip(released[plan.size - 1], 0, contributors * plan.max_rows)) * plan.counts_rows
    for query, blocks in plan.layout:
        statistic, first = query.statistic, blocks[0]
        totals: Totals = np.array([released[block.cells] for block in blocks])
        if first.picks is not None and isinstance(statistic, Choice):
            estimates = statistic.from_picks(released[first.picks].reshape(-1, query.group_count))
        elif plan.epsilon is None:
            estimates = statistic.estimate(totals, None)
        else:
            if first.method == "response":
                edge, other = response_odds(first.scale, plan.answers(query))
                totals = (totals - rows * other) / edge
            spread = spread_of(
                plan, query, blocks, contributors, rows, totals[0].astype(np.float64)
            )
            estimates = statistic.estimate(totals, spread)
        yield from _readings(query, estimates, independent=first.method != "response")


def read_plain(plan: Plan, totals: Integers) -> Iterator[Reading]:
    """Give the exact answers for totals that have no noise and no picks."""
    for query, blocks in plan.layout:
        estimates = query.statistic.estimate(
            np.array([totals[block.cells] for block in blocks]), None
        )
        yield from _readings(query, estimates, independent=True)


def _readings(query: Query, estimates: Sequence[Estimate], independent: bool) -> Iterator[Reading]:
    if query.reference:
        estimates = with_contrasts(query, estimates, independent)
    groups = query.groups()
    each = len(estimates) // len(groups)
    return ((query, groups[at // each], estimate) for at, estimate in enumerate(estimates))


def spread_of(
    plan: Plan, query: Query, blocks: Sequence[Block], contributors: int, rows: int, counts: Floats
) -> Spread:
    """Describe a query's noise. Only randomized response depends on `counts`, which may be a guess."""
    if blocks[0].method != "response":
        draws = {"distributed": contributors / plan.sharers, "local": rows}.get(plan.noise, 1)
        return Spread.of_laplace([float(block.scale) for block in blocks], draws)
    edge, other = response_odds(blocks[0].scale, plan.answers(query))
    truth, own = edge + other, np.clip(counts, 0, rows)
    if query.statistic.axes:
        # A row that is in one cell is in no other. This bounds any contrast of cells all the same.
        variance = own * truth + (rows - own) * other
    else:
        variance = own * truth * (1 - truth) + (rows - own) * other * (1 - other)
    # Counts move in steps of 1 / edge, and half a step more keeps a small survey covered.
    return Spread(((np.sqrt(variance) + (1 - edge) / 4) / edge)[None], math.inf, whole=False)
