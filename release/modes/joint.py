"""The noise is drawn, and any picks are made, inside the computation."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from protocol.core import field
from protocol.core.engine import Engine
from protocol.core.errors import InputError
from protocol.core.field import Elements
from protocol.core.parameters import Parameters
from protocol.schemes.scheme import Scheme, Security
from release.accounting.cost import PrivacyCost
from release.modes.mode import Hindsight, Mode, Release
from release.noise.joint import DELTA, joint_noise, precision_for
from release.noise.noise import Noise
from release.queries.plan import Plan


class Joint(Mode):
    name = "joint"
    private = takes_secrets = True
    needs_shares, products_for = True, "joint noise"
    # The precision grows with ε, and long before this the noise protects no one.
    max_epsilon = 100
    overhead = PrivacyCost(delta=DELTA)
    added = "with {} noise drawn inside the computation"
    picked = "picked inside the computation by noisy maximum"
    explained = (
        "Before it reveals its share, each party adds to it a share of noise that no one knows."
    )

    def settle(self, plan: Plan, params: Parameters) -> Plan:
        if not plan.noise.tabulated:
            raise InputError(
                f'release.mode: {plan.noise.title} noise cannot be drawn jointly. Use mode "curator".'
            )
        return replace(plan, selects=True)

    async def release(self, engine: Engine, plan: Plan, share: Elements) -> Release:
        precision = joint_precision(plan)
        orders = [(plan.noise.law(it.scale, precision), it.size) for it in plan.noisy_blocks]
        noisy = plan.with_noise(share, await joint_noise(engine, orders))
        picks = [await it.pick_jointly(engine, share, precision) for it in plan.selections]
        opened, _ = await super().release(engine, plan, due := plan.with_picks(noisy, picks))
        return opened, (share, due)

    def draw_bound(self, plan: Plan, parties: int, noise: Noise, scale: Fraction) -> int:
        return noise.law_bound(scale, joint_precision(plan))

    def trust(self, scheme: Scheme, params: Parameters, sharers: int) -> str:
        if not scheme.holds(params):
            return "Past the protocol's threshold, nothing protects the noise."
        nobody = f"No coalition of up to {params.threshold}"
        if scheme.security is Security.MALICIOUS:
            return f"{nobody} can read or bias the noise, whatever it does."
        return f"{nobody} can read the noise by following the protocol; a liar can void ε."

    def is_correct(self, plan: Plan, plain: Elements, run: Hindsight) -> bool | None:
        """No one knows the noise, so ask the honest parties' shares, and whether it is possible noise."""
        before, after = run.secrets
        if before is None or after is None:
            return None
        off = np.abs(run.released[: plan.size] - field.decode(plain))
        for it in plan.layout:
            if (np.abs(run.released[it.picks]) > it.query.statistic.cells_per_group).any():
                return False
            for block in it.opened:
                if off[block.cells].max() > self.noise_bound(plan, run.params.n, it, block):
                    return False
        return np.array_equal(before, plain) and np.array_equal(field.decode(after), run.released)


JOINT = Joint()


def joint_precision(plan: Plan) -> int:
    """Make it enough for the person who pays most, so that the overhead is the same for all."""
    most_picks = max((it.choice.noisy_picks for it in plan.selections), default=1)
    worst = plan.cost(exposed=bool(plan.neighbours.exposed))
    return precision_for(*plan.noise.tolerance(worst, plan.size * most_picks))
