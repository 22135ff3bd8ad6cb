"""Noise on each row by itself, so that a person need trust no one but the holder of the row."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from protocol.core import field
from protocol.core.errors import InputError
from protocol.core.field import Elements, Integers
from protocol.core.parameters import Parameters
from protocol.core.randomness import Randomness
from protocol.schemes.scheme import Scheme
from release.modes.mode import Mode
from release.noise.noise import Noise
from release.noise.response import DRAWS_AT_ONCE
from release.queries.limits import total_range
from release.queries.plan import Plan

# A row takes a draw in each noisy cell, and for each try at an answer. This is under half of what
# one core makes.
_DRAWS_A_SECOND = 1_000_000


class Local(Mode):
    name = "local"
    private, needs_secrecy = True, False
    added = "with {} noise on each row"
    explained = "Each S_i already holds the noise of its party's rows."

    def settle(self, plan: Plan, params: Parameters) -> Plan:
        if wide := [it.name for it in plan.queries if it.statistic.marginals]:
            raise InputError(
                f'release.mode: "{wide[0]}" counts each row in many tables, and noise on each row would '
                'drown them all. Use mode "joint", "distributed" or "curator".'
            )
        neighbours = replace(plan.neighbours, replace=True)
        return replace(plan, neighbours=neighbours, selects=False, counts_rows=True)

    def check_input(self, plan: Plan, party: str, vector: Integers, timeout: float) -> None:
        """The time that its noise takes would pass for silence."""
        per_row = sum(it.draws * it.noise.effort for it in plan.layout)
        if (draws := round(int(vector[-1]) * per_row)) > timeout * _DRAWS_A_SECOND:
            raise InputError(
                f'party "{party}": local mode would take {draws:,} draws of noise, {per_row:,.0f} for '
                "each row, and the others might not wait so long. Set protocol.timeout to "
                f"{math.ceil(draws / _DRAWS_A_SECOND)} or more, or use fewer groups or another mode."
            )

    def own_noise(self, plan: Plan, party: int, rng: Randomness, vector: Elements) -> Elements:
        return rng.perturb(vector, partial(_randomised, plan, party))

    def draws(self, plan: Plan, included: int, rows: int) -> float:
        return rows

    def draw_bound(self, plan: Plan, parties: int, noise: Noise, scale: Fraction) -> int:
        return parties * noise.sum_tail_bound(scale, plan.max_rows, 2 * plan.size)

    def tolerates(self, params: Parameters) -> int:
        return len(params.everyone) - 1

    def trust(self, scheme: Scheme, params: Parameters, sharers: int) -> str:
        return (
            "Each row has its own noise, so ε holds whoever colludes, except against the party that "
            "holds the row. The number of rows is public."
        )


LOCAL = Local()


def _randomised(plan: Plan, party: int, rng: Randomness, vector: Elements) -> Elements:
    rows = int(vector[-1])
    draws = (on_each_row(plan.noise, rng, it.scale, rows, it.size) for it in plan.noisy_blocks)
    noisy = field.decode(plan.with_noise(vector, map(field.encode, draws)))
    for it in plan.layout:
        for block in it.blocks:
            answered = it.respond(rng, noisy[block.cells], rows)
            # So that not even freak noise makes an honest party fail its range check.
            noisy[block.cells] = np.clip(
                answered, *total_range(plan, it, block, plan.rows_at(party))
            )
    return field.encode(noisy)


def on_each_row(noise: Noise, rng: Randomness, scale: Fraction, rows: int, cells: int) -> Integers:
    total, step = np.zeros(cells, dtype=np.int64), max(1, DRAWS_AT_ONCE // cells)
    for done in range(0, rows, step):
        total += noise.sample(rng, scale, min(step, rows - done) * cells).reshape(-1, cells).sum(0)
    return total
