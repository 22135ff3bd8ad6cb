"""One party's part in a study: from its vector to the release."""

from dataclasses import dataclass
from functools import partial

from parties.consent import Account, pay
from parties.curator import ask_curator
from parties.study import Study
from protocol import field
from protocol.engine import Ending, Engine
from protocol.field import Elements
from protocol.majority import HonestMajority
from release.columns import Integers
from release.limits import input_limits
from release.mechanism import with_local_noise, with_noise_share
from release.selection import released_jointly

_OWN_NOISE = {"distributed": with_noise_share, "local": with_local_noise}


@dataclass(frozen=True)
class Released:
    totals: Integers
    checked: bool
    ending: Ending
    # Our shares of the sum of what was dealt, and of what was opened. Only a simulator may look.
    shares: tuple[Elements, Elements]


async def take_part(
    engine: Engine, study: Study, vector: Integers, account: Account | None = None
) -> Released:
    plan, value = study.plan, field.encode(vector)
    assert plan is not None
    if account is not None:
        await pay(engine, study, account)
    if study.mode in _OWN_NOISE:
        value = engine.rng.perturb(value, partial(_OWN_NOISE[study.mode], plan))
    share = await engine.total(value, input_limits(plan))

    to_open = share
    if study.mode in ("exact", "joint") and isinstance(engine, HonestMajority):
        to_open = await released_jointly(plan, engine, share)
    totals: Elements | None
    if study.mode == "curator":
        totals = await ask_curator(engine, share, plan.released_size)
    else:
        totals = await engine.open(to_open)
    assert totals is not None
    ending = await engine.finish()
    return Released(field.decode(totals), engine.checked, ending, (share, to_open))
