"""Runs the roles over the chosen broker, and tells how the honest ones ended."""

from collections.abc import Collection, Sequence

from blindsum.simulator.in_memory import run_in_memory
from blindsum.simulator.in_processes import run_in_processes
from blindsum.simulator.roles import Performance, Report, Role
from parties.identity import Session
from parties.memory import Delay
from protocol.errors import Abort, InputError, PeersLeft


def stage(roles: Sequence[Role], broker: str, delay: Delay | None = None) -> Performance:
    """Raises InputError if a user's program or strategy is at fault."""
    try:
        performance = (
            run_in_memory(roles, delay) if broker == "memory" else run_in_processes(roles, broker)
        )
    except Abort as abort:
        reports = {role.me: Report(abort=abort) for role in roles}
        return Performance(Session.fresh(roles[0].study, []), 0.0, reports)
    for role in roles:
        if (fault := performance.reports[role.me].fault) and role.faults_matter:
            if role.plot is None and has_liars(roles):
                raise InputError(
                    f"{fault} (The adversary's lies may be the cause. Run without it to tell.)"
                ) from fault
            raise fault
    return performance


def has_liars(roles: Sequence[Role]) -> bool:
    return any(role.plot and role.plot.name not in ("observe", "crash") for role in roles)


def abort_reason(performance: Performance, honest: Collection[int]) -> str:
    """Return the first cause of an abort, rather than the word that others passed on."""
    reports = [performance.reports[me] for me in honest]
    aborts = [report.abort for report in reports if report.abort is not None]
    if not aborts:
        return "Every honest party's process died."
    return str(min(aborts, key=lambda abort: isinstance(abort, PeersLeft)))
