"""Counts that are released by randomized response."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from protocol.core.field import Integers
from protocol.core.randomness import Randomness
from release.noise.distribution import Floats, NoiseDistribution
from release.noise.response import randomized_response, response_odds, response_tries
from release.queries.measurement import Block, Measurement
from release.statistics.statistic import Amount, Estimate


@dataclass(frozen=True, kw_only=True)
class Responses(Measurement):
    # How many a row can give: a cell, or "missing".
    answers: int

    one_answer = True

    @property
    def noisy(self) -> Sequence[Block]:
        return ()

    @property
    def draws(self) -> float:
        return response_tries(self.blocks[0].scale, self.answers)

    def respond(self, rng: Randomness, totals: Integers, rows: int) -> Integers:
        counts = np.append(totals, rows - totals.sum())[: self.answers]
        return randomized_response(rng, counts, self.blocks[0].scale)[: totals.size]

    def estimate(self, released: Integers, draws: float, rows: int) -> list[Estimate]:
        edge, other = self._odds
        counts = (self.totals(released) - rows * other) / edge
        return self.query.statistic.estimate(counts, self._about(counts[0], rows))

    def distribution(self, draws: float, rows: int) -> NoiseDistribution:
        return self._about(np.array([rows / self.query.cell_count]), rows)

    def reach(self, span: int, share: float | None) -> Amount | None:
        """The estimate undoes the noise, and so magnifies a false answer."""
        return self.query.statistic.reach(span / self._odds[0], share)

    def described(self, added: str, picked: str) -> tuple[list[str], str]:
        return self.query.statistic.opened(), "by randomized response"

    def calibration(self, block: Block) -> dict[str, Any]:
        own = {"name": "answer", "scale": None, "truthful": sum(self._odds)}
        return super().calibration(block) | own

    @property
    def _odds(self) -> tuple[float, float]:
        return response_odds(self.blocks[0].scale, self.answers)

    def _about(self, counts: Floats, rows: int) -> NoiseDistribution:
        edge, other = self._odds
        truth, own = edge + other, np.clip(counts, 0, rows)
        if self.query.statistic.axes:
            # A row that is in one cell is in no other. This bounds any contrast of cells all the same.
            variance = own * truth + (rows - own) * other
        else:
            variance = own * truth * (1 - truth) + (rows - own) * other * (1 - other)
        # Counts move in steps of 1 / edge, and half a step more keeps a small survey covered.
        deviations = (np.sqrt(variance) + (1 - edge) / 4) / edge
        return NoiseDistribution(deviations[None], math.inf, whole=False)
