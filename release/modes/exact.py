"""No noise, and so no differential privacy."""

from dataclasses import replace

import numpy as np

from protocol.core import field
from protocol.core.engine import Engine
from protocol.core.field import Elements
from protocol.core.parameters import Parameters
from protocol.core.randomness import Randomness
from protocol.schemes.scheme import Scheme
from release.modes.mode import Hindsight, Mode, Release
from release.queries.plan import Plan


class Exact(Mode):
    name = "exact"
    private = False
    added, picked = "with no noise", "picked inside the computation, with no noise"

    def settle(self, plan: Plan, params: Parameters) -> Plan:
        return replace(plan, epsilon=None)

    async def release(self, engine: Engine, plan: Plan, share: Elements) -> Release:
        picks = [await it.pick_jointly(engine, share, 0) for it in plan.selections]
        return await super().release(engine, plan, plan.with_picks(share, picks))

    def trust(self, scheme: Scheme, params: Parameters, sharers: int) -> str:
        return (
            "No noise is added, so there is no differential privacy: anyone who knows all inputs "
            "but one can learn about the last from the result."
        )

    def is_correct(self, plan: Plan, plain: Elements, run: Hindsight) -> bool:
        due = plan.with_picks(plain, (it.pick(Randomness(), plain) for it in plan.selections))
        return np.array_equal(field.encode(run.released), due)


EXACT = Exact()
