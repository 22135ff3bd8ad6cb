"""Runs the roles over the chosen broker, and tells how the honest ones ended."""

from collections.abc import Collection, Sequence

from blindsum.simulator.in_memory import RunKeys, run_in_memory
from blindsum.simulator.in_processes import run_in_processes
from blindsum.simulator.roles import Report, Role, RunRecord
from parties.transport.memory import Delay
from parties.workloads.workload import Finished
from protocol.core.errors import Abort, InputError, PeersLeft


def execute(
    roles: Sequence[Role], broker: str, delay: Delay | None = None, run_keys: RunKeys | None = None
) -> RunRecord:
    """Raises InputError if a user's program or strategy is at fault."""
    roles[0].study.scheme.check_installed()
    try:
        run_record = (
            run_in_memory(roles, delay, run_keys)
            if broker == "memory"
            else run_in_processes(roles, broker)
        )
    except Abort as abort:
        reports = {role.me: Report(abort=abort) for role in roles}
        return RunRecord(roles[0].study.fresh_session([]), 0.0, reports)
    for role in roles:
        if (fault := run_record.reports[role.me].fault) and role.faults_matter:
            if role.adversary is None and has_liars(roles):
                raise InputError(
                    f"{fault} (The adversary's lies may be the cause. Run without it to tell.)"
                ) from fault
            raise fault
    return run_record


def has_liars(roles: Sequence[Role]) -> bool:
    return any(role.adversary and role.adversary.lies for role in roles)


def abort_reason(run_record: RunRecord, honest: Collection[int]) -> str:
    """Return the first cause of an abort, rather than the word that others passed on."""
    reports = [run_record.reports[me] for me in honest]
    aborts = [report.abort for report in reports if report.abort is not None]
    if not aborts:
        return "Every honest party's process died."
    return str(min(aborts, key=lambda abort: isinstance(abort, PeersLeft)))


def witnesses(roles: Sequence[Role]) -> Sequence[int]:
    """Return the honest parties that compute. A committee with none may only observe, so all will do."""
    members = range(roles[0].study.params.n)
    return [me for me in members if roles[me].adversary is None] or members


def finishers(roles: Sequence[Role], run_record: RunRecord) -> dict[int, Finished]:
    """Return the outcome of each witness that reached the end."""
    outcomes = {me: run_record.reports[me].outcome for me in witnesses(roles)}
    return {me: outcome for me, outcome in outcomes.items() if outcome is not None}
