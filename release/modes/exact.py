"""No noise, and so no differential privacy."""

import numpy as np

from protocol.core import field
from protocol.core.engine import Engine
from protocol.core.field import Elements
from protocol.core.randomness import Randomness
from release.modes.mode import Hindsight, Mode, Release
from release.queries.plan import Plan


class Exact(Mode):
    name = "exact"
    added, picked = "with no noise", "picked inside the computation, with no noise"

    async def release(self, engine: Engine, plan: Plan, share: Elements) -> Release:
        picks = [await it.pick_jointly(engine, share, 0) for it in plan.selections]
        return await super().release(engine, plan, plan.with_picks(share, picks))

    def is_correct(self, plan: Plan, plain: Elements, run: Hindsight) -> bool:
        due = plan.with_picks(plain, (it.pick(Randomness(), plain) for it in plan.selections))
        return np.array_equal(field.encode(run.released), due)


EXACT = Exact()
