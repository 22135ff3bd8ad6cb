"""Each party adds a share of the noise to its own input."""

import math
from dataclasses import replace
from fractions import Fraction

from protocol.core import field
from protocol.core.engine import Engine, LimitsOf
from protocol.core.errors import InputError
from protocol.core.field import Elements
from protocol.core.parameters import Parameters
from protocol.core.randomness import Randomness
from protocol.schemes.scheme import Scheme
from release.modes.mode import Mode
from release.noise.noise import Noise
from release.queries.plan import Plan


class Distributed(Mode):
    name = "distributed"
    deals_noise = True
    private = takes_secrets = True
    added = "with {} noise that the parties added in shares"
    explained = "Each S_i already holds its party's share of the noise."

    def check(self, scheme: Scheme) -> None:
        if scheme.engine.checks_inputs:
            raise InputError(
                f"release.mode: under {scheme.name}, a cheater could pass any lie off as its share of "
                'distributed noise. Use mode "joint", which is also more accurate.'
            )

    def settle(self, plan: Plan, params: Parameters) -> Plan:
        if not plan.noise.divisible:
            raise InputError(
                f'release.mode: {plan.noise.title} noise cannot be added in shares. Use mode "curator".'
            )
        if (sharers := params.min_parties - params.threshold) < 1:
            raise InputError(
                "protocol.min_parties: distributed noise needs an honest party among those included. "
                f"Set it above the threshold, {params.threshold}."
            )
        return replace(plan, sharers=sharers, selects=False)

    def own_noise(self, plan: Plan, party: int, rng: Randomness, vector: Elements) -> Elements:
        def with_share(own: Randomness, exact: Elements) -> Elements:
            shares = (
                plan.noise.share(own, it.scale, plan.sharers, it.size) for it in plan.noisy_blocks
            )
            return plan.with_noise(exact, map(field.encode, shares))

        return rng.perturb(vector, with_share)

    async def cover(
        self, engine: Engine, plan: Plan, secret: Elements, limits: LimitsOf | None = None
    ) -> Elements:
        """Added straight to our share, the noise would show up between two releases of one secret."""
        ours = self.own_noise(plan, engine.me, engine.rng, field.zeros(plan.size))
        return field.add(secret, await engine.total(ours, limits))

    def draws(self, plan: Plan, included: int, rows: int) -> float:
        return included / plan.sharers

    def draw_bound(self, plan: Plan, parties: int, noise: Noise, scale: Fraction) -> int:
        return noise.sum_tail_bound(scale, math.ceil(parties / plan.sharers), 2 * plan.size)

    def trust(self, scheme: Scheme, params: Parameters, sharers: int) -> str:
        everyone = len(params.everyone)
        shares = f"Any {sharers} shares of noise make" if sharers > 1 else "Each share of noise is"
        who = "members and contributors together" if params.contributors else "parties"
        honestly = "" if scheme.hides_from_liars else ", and follow the protocol otherwise"
        return (
            f"{shares} a whole draw, so ε holds while at most {params.threshold} of the {who} collude "
            f"or add none{honestly}; against more it does not. With all {everyone:,} included, the "
            f"noise is {math.sqrt(everyone / sharers):.2f} times the size of a curator's."
        )


DISTRIBUTED = Distributed()
