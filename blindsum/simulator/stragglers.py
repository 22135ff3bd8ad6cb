"""When the simulator stops waiting for a role.

Protocols keep their own deadlines. These rules are for a role that is stuck outside them, in a
stopped process or an endless loop.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence

from blindsum.simulator.roles import Report, Role
from parties.transport.rounds import PATIENCE, STRETCH, Rounds
from parties.workloads.study import Study


class Heartbeat:
    """Heard from a role's process now and then, as long as it gets through rounds or is busy."""


async def tell_progress(
    nets: Sequence[Rounds], study: Study, tell: Callable[[object], None]
) -> None:
    for net in nets:
        net.on_busy = lambda: tell(Heartbeat())
        # A role may compute for long before its first message.
        net.begin()
    while True:
        rounds = sum(net.rounds_waited for net in nets)
        await asyncio.sleep(study.params.timeout)
        if sum(net.rounds_waited for net in nets) > rounds:
            tell(Heartbeat())


def patience(roles: Sequence[Role], reports: Mapping[int, Report]) -> float | None:
    """Return how long all the rest may stand still. Until someone has ended, there is no limit."""
    study = roles[0].study
    ended = any(
        roles[me].adversary is None and not report.died and me not in study.params.outsiders
        for me, report in reports.items()
    )
    limit = 2 * PATIENCE * study.params.timeout
    if any(role.adversary and role.adversary.lies for role in roles):
        # It may say that it is busy, and so hold an honest party up.
        limit *= STRETCH
    # A committee first waits for its contributors, and only then finds that a member is gone.
    limit += (study.params.deadline or study.params.timeout) * bool(study.params.contributors)
    return limit if ended or not _can_go_on(study, reports) else None


def awaited(roles: Sequence[Role], reports: Mapping[int, Report]) -> set[int]:
    """Return the roles whose reports are still worth waiting for."""
    missing = {role.me for role in roles} - reports.keys()
    if _can_go_on(roles[0].study, reports):
        return missing
    outsiders = roles[0].study.params.outsiders
    honest = [
        it for me, it in reports.items() if roles[me].adversary is None and me not in outsiders
    ]
    # One that was itself cut off finds all the others silent, so a finisher knows better.
    witnesses = [report for report in honest if report.outcome is not None] or honest
    verdicts = [report.silent for report in witnesses if report.silent]
    return missing - frozenset.intersection(*verdicts) if verdicts else missing


def unheard_cheaters(roles: Sequence[Role], reports: Mapping[int, Report]) -> set[int]:
    """One that was silent on purpose is about to end too, and only it knows what it did and saw."""
    return {role.me for role in roles if role.adversary} - reports.keys()


def _can_go_on(study: Study, reports: Mapping[int, Report]) -> bool:
    """A quorum may still finish, whatever those who left it say."""
    at_work = set(range(study.params.n)) - reports.keys()
    return len(at_work) >= study.params.quorum
