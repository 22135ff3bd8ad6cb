"""Gale and Shapley's deferred acceptance on one-hot vectors, in a fixed number of steps.

One proposal is open at a time (McVitie and Wilson). A step turns away the one proposer that its
receiver has no room for, who moves down its list. If there is none, the next proposer enters.

With n lists of length L there are n entries and at most nL rejections, and a step makes one of
those unless none is left to make. So n(L + 1) steps are enough. Where everyone is turned away
everywhere, no fewer are.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from protocol.circuits.blocks import PRODUCTS_AT_ONCE
from protocol.circuits.bounds import Bounds
from protocol.circuits.comparison import at_least, less_than
from protocol.core import field
from protocol.core.engine import Dot, Engine
from protocol.core.field import Elements, Integers, P

# Fills up a short list, and is the partner of whoever has none.
NO_ONE = -1


def steps_needed(proposers: int, length: int) -> int:
    return proposers * (length + 1)


def products_in_a_step(proposers: int, length: int, receivers: int) -> int:
    """Count the terms of its inner products, but for a few for each proposer."""
    return proposers * (receivers * (proposers + length + 1) + length)


async def read_lists(
    engine: Engine, lists: Elements, bounds: Bounds, others: int
) -> tuple[Elements, Elements]:
    """Return whether list i has named j by entry k, at [i, k, j], and which lists are no rankings.

    An entry that names no one new counts for nothing, so any list at all is read as some ranking.
    """
    rows, length = lists.shape
    reached = await at_least(engine, lists.reshape(-1), bounds, range(NO_ONE, others + 1))
    hot = field.sub(reached[:-1], reached[1:]).T.reshape(rows, length, others + 1)
    blank, named = hot[..., 0], hot[..., 1:].copy()
    for k in range(1, length):
        before, here = named[:, k - 1], named[:, k]
        named[:, k] = field.sub(field.add(before, here), await engine.multiply(before, here))
    sound = field.add(field.total(blank, 1), field.total(named[:, -1], 1))
    whole = engine.constant(field.encode(np.full(rows, length)))
    return named, await less_than(engine, sound, whole, Bounds(-length, 0))


async def deferred_acceptance(
    engine: Engine, proposers: Elements, receivers: Elements, places: Integers
) -> Elements:
    """Given both sides as `read_lists` has them, return 1 at [i, j] if receiver j takes proposer i."""
    n, length, m = proposers.shape
    if not (n and m):
        return field.zeros((n, m))
    market = _Market(
        engine,
        choices=field.sub(proposers, _shifted(proposers)).swapaxes(1, 2).reshape(n * m, length),
        outranked=await _outranked(engine, receivers),
        room=field.mul(receivers[:, -1].T, field.encode(places)),
        most_places=max(int(places.max()), 1),
    )
    first = engine.constant(field.encode(np.arange(n) == 0))
    state = _State(field.zeros((n, length)), field.zeros((n, m)), first)
    # A check of a chain holds on to every product that was dealt in it.
    steps, at_once = steps_needed(n, length), max(PRODUCTS_AT_ONCE // (n * (2 * m + length)), 1)
    for done in range(0, steps, at_once):
        count = min(at_once, steps - done)
        products = count * (products_in_a_step(n, length, m) + n * market.most_places)
        state = await engine.chain(
            partial(market.run, state, count), min(products, PRODUCTS_AT_ONCE)
        )
    return state.partner


@dataclass(frozen=True)
class _State:
    """Each is one-hot along its last axis, or all zero."""

    # How far down its list each proposer is, and at which receiver.
    position: Elements
    partner: Elements
    next_to_enter: Elements


@dataclass(frozen=True)
class _Market:
    engine: Engine
    # A row for each proposer i and receiver j: where i lists j, and whom j would rather have than i.
    choices: Elements
    outranked: Elements
    # The places that j has for i: all of its own, or none if it does not list i.
    room: Elements
    most_places: int

    async def run(self, state: _State, steps: int, dot: Dot) -> _State:
        for _ in range(steps):
            state = await self._moved(state, await self._rejected(state, dot), dot)
        return state

    async def _rejected(self, state: _State, dot: Dot) -> Elements:
        n, m = state.partner.shape
        # 1. Count the better proposers at each receiver.
        ahead = (await dot(self.outranked, np.tile(state.partner.T, (n, 1)))).reshape(n, m)
        # 2. Take those from the places where each proposer is. A blank entry has none. Only one
        #    proposal is open, so this is never below 0. It is 1 for whoever is not proposing.
        spare = field.add(
            await dot(state.partner, field.sub(self.room, ahead)),
            field.sub(self._public(1), field.total(state.position, 1)),
        )
        # 3. The product of (k - spare) / k, for k from 1 to the most places, is 1 just at 0.
        factors = field.sub(self._public(np.arange(1, self.most_places + 1))[:, None], spare)
        while pairs := len(factors) // 2:
            both = await dot(*factors[: 2 * pairs].reshape(2, -1, 1))
            factors = np.vstack([both.reshape(pairs, n), factors[2 * pairs :]])
        return field.mul(factors[0], field.element(pow(math.factorial(self.most_places), -1, P)))

    async def _moved(self, state: _State, rejected: Elements, dot: Dot) -> _State:
        (n, length), m = state.position.shape, state.partner.shape[1]
        # 4. Whoever was rejected leaves its position. If no one was, the next proposer enters.
        settled = field.sub(self._public(1), field.total(rejected))
        standing = np.column_stack([state.next_to_enter, state.position])
        moves = np.column_stack([np.full(n, settled), np.tile(rejected[:, None], length)])
        leaving = (await dot(standing.reshape(-1, 1), moves.reshape(-1, 1))).reshape(n, -1)
        position = field.add(field.sub(state.position, leaving[:, 1:]), leaving[:, :-1])
        entering = leaving[None, :, 0]
        next_to_enter = field.add(state.next_to_enter, field.sub(_shifted(entering), entering)[0])
        # 5. Look up the receiver at each position.
        partner = await dot(self.choices, np.repeat(position, m, axis=0))
        return _State(position, partner.reshape(n, m), next_to_enter)

    def _public(self, values: int | Integers) -> Elements:
        return self.engine.constant(field.encode(values))


async def _outranked(engine: Engine, receivers: Elements) -> Elements:
    """Return a row for each proposer i and receiver j: whom j puts before i, if it lists i at all."""
    m, length, n = receivers.shape
    # The earlier j names a proposer, the higher its score. Its number settles a tie.
    scores = field.add(
        field.mul(field.total(receivers, 1), field.element(n)),
        engine.constant(field.encode(np.arange(n))),
    )
    top = (length + 1) * n
    unlisted = field.sub(engine.constant(field.element(1)), receivers[:, -1])
    to_beat = field.add(scores, field.mul(unlisted, field.element(top)))
    own, rivals = np.broadcast_arrays(to_beat.T[:, :, None], scores)
    return (await less_than(engine, own, rivals, Bounds(-top, 2 * top))).reshape(n * m, n)


def _shifted(x: Elements) -> Elements:
    """Move everything one on along axis 1. The last drops out."""
    return np.concatenate([np.zeros_like(x[:, :1]), x[:, :-1]], axis=1)
