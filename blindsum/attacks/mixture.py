"""A seeded mix of every deviation, at random steps."""

import asyncio
import random
from collections.abc import Collection, Mapping

from blindsum.attacks.disruption import Equivocate, Garbage, Nonsense, Replaying
from blindsum.attacks.lies import Steer, altered, out_of_range, shifted
from blindsum.simulator.roles import Adversary, Crash
from parties.workloads.study import Study
from protocol.core.engine import Limits
from protocol.core.field import HALF, Elements
from protocol.core.messages import Message, Part

_KINDS = (
    *("range", "deal", "product", "accuse", "share", "steer", "rush", "stall"),
    *("withhold", "garbage", "replay", "equivocate", "nonsense", "crash"),
)


class Mixture(Steer, Equivocate, Garbage, Nonsense, Replaying):
    """The seed picks a few kinds and a rate, so some runs are wild and some have one late lie."""

    needs = "a step at which its seed chose to deviate"

    def __init__(self, plot: Adversary, study: Study, me: int) -> None:
        super().__init__(plot, study, me)
        shared = random.Random(plot.seed)
        self._kinds = shared.sample(_KINDS, shared.randint(1, 6))
        self._rate = shared.choice([0.1, 0.3, 0.6, 1.0])
        # In half the runs the coalition acts as one: the same move on the same victims.
        self._in_step = shared.random() < 0.5

    def input(self, value: Elements, limits: Limits | None) -> Elements:
        if not (value.size and (dice := self._dice("range"))):
            return value
        candidates = dice.sample([-1, 10**4, 10**15, HALF, -HALF], 5)
        return out_of_range(value, limits, dice.randrange(value.size), candidates)

    def parcels(self, step: str, parcels: Mapping[int, Part]) -> Mapping[int, Part]:
        victims = self._victims("deal")
        return {j: altered(part) if j in victims else part for j, part in parcels.items()}

    def products(self, products: Elements) -> Elements:
        return self._one_wrong(products) if self._dice("product") else products

    def accuse(self, step: str) -> Collection[int]:
        return self._victims("accuse")

    async def shares(self, step: str, shares: Elements) -> Elements:
        if self._dice("steer"):
            return await super().shares(step, shares)
        return self._one_wrong(shares) if self._dice("share") else shares

    async def before(self, step: str) -> None:
        if step not in ("relay", "vote", "echo") and self._dice("rush"):
            await self.rush(step)
        if dice := self._dice("stall"):
            self.note(f'stalled at "{step}"')
            await asyncio.sleep(dice.uniform(0, 1.2) * self.study.params.timeout)

    def messages(self, step: str, outgoing: Mapping[int, Message]) -> Mapping[int, Message]:
        if self._dice("nonsense"):
            outgoing = self.signed_nonsense(step, outgoing)
        replayed = Replaying.messages(self, step, outgoing)
        chosen = dict(self.two_faced(step, outgoing, self._victims("equivocate")))
        chosen |= {j: replayed[j] for j in self._victims("replay") if j in chosen}
        chosen |= {j: self.scrambled(chosen[j]) for j in self._victims("garbage") if j in chosen}
        withheld = self._victims("withhold")
        chosen = {j: message for j, message in chosen.items() if j not in withheld}
        if (dice := self._dice("crash")) and dice.random() < 0.2:
            raise Crash({j: message for j, message in chosen.items() if self.random.random() < 0.5})
        return chosen

    def _dice(self, kind: str) -> random.Random | None:
        """Return the dice for this move, or None if it is not made in this round."""
        if kind not in self._kinds:
            return None
        player = None if self._in_step else self.me
        dice = random.Random(f"{self.plot.seed} {player} {kind} {self.engine.net.round}")
        return dice if dice.random() < self._rate else None

    def _victims(self, kind: str) -> list[int]:
        targets = [role for role in range(len(self.study.roles)) if role not in self.plot.corrupt]
        dice = self._dice(kind)
        return dice.sample(targets, dice.randint(1, len(targets))) if dice else []

    def _one_wrong(self, values: Elements) -> Elements:
        if values.size:
            place = self.random.randrange(values.size)
            values[place : place + 1] = shifted(values[place : place + 1], 1)
        return values
