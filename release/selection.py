"""Completes a release: closes the histograms that need not be opened, and adds the picks."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from protocol import field
from protocol.extremes import argmin, maximum
from protocol.field import Elements
from protocol.majority import HonestMajority
from protocol.randomness import Randomness
from release.choices import Choice
from release.columns import Integers
from release.exponential import choose
from release.joint import Order, joint_noise, precision_for
from release.mechanism import uncentred
from release.plan import Block, Plan

# Bounds the memory that the comparisons of one knock-out need.
_CANDIDATES_AT_ONCE = 1000


def with_picks(plan: Plan, rng: Randomness, totals: Elements) -> Elements:
    """Pick from totals in the clear: by the exponential mechanism, or exactly if there is no ε."""
    released = _closed(plan, totals)
    for block, scores, rows in _contests(plan, totals):
        losses = reduce(np.maximum, map(field.decode, scores))
        best = losses.argmin(axis=1)
        if block.scale:
            picks = rng.perturb(field.encode(best), partial(_chosen, losses, block.scale))
        else:
            picks = field.encode(np.where(rows[:, 0] > 0, best, -1))
        released[block.picks] = picks
    return released


async def released_jointly(plan: Plan, engine: HonestMajority, totals: Elements) -> Elements:
    """Add any noise and make any picks on shares, and return shares of the release.

    A noisy pick is the candidate whose loss, less a geometric draw, is least (noisy maximum).
    """
    precision = joint_precision(plan)
    orders = [Order(block.laplace_scale, block.size) for block in plan.blocks]
    noise = np.concatenate(await joint_noise(engine, orders, precision))
    released = _closed(plan, field.add(totals, uncentred(plan, noise)))
    for block, scores, rows in _contests(plan, totals):
        picks, step = [], max(1, _CANDIDATES_AT_ONCE // scores[0].shape[1])
        for at in range(0, len(scores[0]), step):
            losses, *others = (score[at : at + step] for score in scores)
            for other in others:
                losses = await maximum(engine, losses, other)
            if block.scale:
                [luck] = await joint_noise(
                    engine, [Order(block.scale, losses.size, False)], precision
                )
                picks.append(await argmin(engine, field.sub(losses, luck.reshape(losses.shape))))
            else:
                # The best loss is never above 0, so this first entrant wins only in an empty group.
                place = await argmin(engine, np.hstack([rows[at : at + step], losses]))
                picks.append(field.sub(place, field.element(1)))
        released[block.picks] = np.concatenate(picks)
    return released


def joint_precision(plan: Plan) -> int:
    if plan.epsilon is None:
        return 0
    most_picks = max(getattr(query.statistic, "noisy_picks", 1) for query in plan.queries)
    worst = plan.epsilon * (2 if plan.neighbours.exposed else 1)
    return precision_for(worst, plan.size * most_picks)


def _chosen(losses: Integers, scale: Fraction, rng: Randomness, _best: Elements) -> Elements:
    return field.encode(choose(rng, losses, scale))


def _closed(plan: Plan, totals: Elements) -> Elements:
    released = np.append(totals, field.zeros(plan.released_size - plan.size))
    for block in plan.blocks:
        if block.method == "selection":
            released[block.cells] = 0
    return released


def _contests(plan: Plan, totals: Elements) -> Iterator[tuple[Block, list[Elements], Elements]]:
    """Yield each selection's scores, a row for each pick, and its groups' sizes as a column."""
    for query, (block, *_) in plan.layout:
        if block.method == "selection" and isinstance(query.statistic, Choice):
            histogram = totals[block.cells].reshape(query.group_count, -1)
            scores = query.statistic.losses(histogram, block.scale)
            rows = field.total(histogram, axis=1)[:, None]
            yield block, [score.reshape(-1, histogram.shape[1]) for score in scores], rows
