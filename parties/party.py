"""One party's part in a study: from its vector to the release."""

from dataclasses import dataclass
from functools import partial

from parties.consent import Account, pay, pay_alone
from parties.curator import ask_curator
from parties.study import Study
from protocol import field
from protocol.committee import contributed_total
from protocol.contributing import Receipt, contribute, fetch_mask
from protocol.engine import Ending, Engine
from protocol.field import Elements
from protocol.majority import HonestMajority
from release.columns import Integers
from release.joining import joined_totals
from release.limits import input_limits
from release.mechanism import with_local_noise, with_noise_share
from release.plan import Plan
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
    """`vector` holds our totals or, where parties hold different columns, a line for each row."""
    plan, value = study.plan, field.encode(vector)
    assert plan is not None
    if account is not None:
        await pay(engine, study, account)
    if not plan.holders:
        share = await _with_own_noise(engine, study.mode, plan, value)
    else:
        assert isinstance(engine, HonestMajority)
        share = await joined_totals(engine, plan, value)
        if study.mode in _OWN_NOISE:
            noise = await _with_own_noise(engine, study.mode, plan, field.zeros(plan.size))
            share = field.add(share, noise)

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


async def give_input(
    engine: Engine, study: Study, vector: Integers, account: Account | None = None
) -> Receipt:
    """A contributor's whole part."""
    plan = study.plan
    assert plan is not None
    limits = input_limits(plan)
    mask = await fetch_mask(engine, plan.size, limits)
    if account is not None:
        pay_alone(engine, study, account)
    value = _noisy(engine, study.mode, plan, field.encode(vector))
    return await contribute(engine, value, limits, mask)


def _noisy(engine: Engine, mode: str, plan: Plan, value: Elements) -> Elements:
    return (
        engine.rng.perturb(value, partial(_OWN_NOISE[mode], plan)) if mode in _OWN_NOISE else value
    )


async def _with_own_noise(engine: Engine, mode: str, plan: Plan, value: Elements) -> Elements:
    """Return our share of the sum of every party's value, with the noise that each adds itself."""
    value = _noisy(engine, mode, plan, value)
    limits = input_limits(plan)
    share = await engine.total(value, limits)
    if engine.terms.contributors:
        share = field.add(share, await contributed_total(engine, plan.size, limits))
    return share
