"""Sets what the parties got beside the truth. Only a simulator can."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from blindsum.results.builder import build_outcome, true_answers
from blindsum.results.records import Attack, Cost, SimulatedOutcome, Simulation
from blindsum.results.synthetic import synthetic_records
from blindsum.simulator.disagreement import refuse_disagreement
from blindsum.simulator.execution import abort_reason, finishers, has_liars, witnesses
from blindsum.simulator.in_the_clear import matches_plain_run
from blindsum.simulator.roles import Role, RunRecord
from parties.session.consent import Refused
from parties.workloads.study import Study
from parties.workloads.workload import Finished
from protocol.core import field
from protocol.core.engine import Ending
from protocol.core.errors import Abort
from protocol.core.field import Integers
from release.modes.mode import Hindsight

_SEEDED = "This run is not private: anyone who knows the seed can redo its masks and noise."


@dataclass(frozen=True)
class Verdict:
    # None where there is no one right answer.
    outcome: Literal["correct", "wrong", "aborted"] | None
    ending: Ending
    attack: Attack | None
    ideal: Integers | None


def judge(
    title: str,
    inputs: Sequence[Any],
    roles: Sequence[Role],
    run_record: RunRecord,
    *,
    rerun: bool = True,
) -> SimulatedOutcome:
    """`rerun` allows work with no ideal answer to be run again in the clear, side effects and all."""
    study, reports, held = roles[0].study, run_record.reports, finishers(roles, run_record)
    params, seeded = study.params, roles[0].seed is not None
    verdict = verdict_on(inputs, roles, run_record, rerun=rerun)
    honest = [*witnesses(roles), *(it.me for it in roles[params.curator :] if it.adversary is None)]
    rounds, sent = (
        max(reports[me].rounds for me in honest),
        sum(it.bytes_sent for it in reports.values()),
    )
    failure = Refused if any(isinstance(reports[me].abort, Refused) for me in honest) else Abort
    ended = held or failure(abort_reason(run_record, honest))
    cost = Cost(round(run_record.seconds, 4), rounds, sent)
    outcome = build_outcome(title, study, run_record.session, ended, cost)
    notes = [_SEEDED] if seeded else []
    if _releases_differ(held):
        notes.append("The honest parties hold different results. This is the first's.")
    ideal, attack, ending = verdict.ideal, verdict.attack, verdict.ending
    simulation = Simulation(
        truth=[] if ideal is None else true_answers(study.workload.read_ideal(ideal)),
        marginals=[] if ideal is None else list(synthetic_records(study.plan, ideal, None)),
        outcome=verdict.outcome,
        leak=None if attack else "none",
        recovered={},
        seeded=seeded,
        warnings=[],
        attack=attack,
        traces={me: it.trace for me, it in reports.items() if it.trace is not None},
    )
    dropped = [study.roles[me] for me in ending.dropped]
    outcome = replace(outcome, dropped=dropped, warnings=outcome.warnings + notes)
    return SimulatedOutcome(**vars(outcome), simulation=simulation)


def verdict_on(
    inputs: Sequence[Any], roles: Sequence[Role], run_record: RunRecord, *, rerun: bool = True
) -> Verdict:
    """Say how the run ended, without working out any estimate."""
    study, held = roles[0].study, finishers(roles, run_record)
    if not (study.workload.publishes or has_liars(roles)):
        refuse_disagreement(roles, run_record)
    dead = tuple(me for me, it in run_record.reports.items() if it.died and me < study.params.n)
    ending = next((it.ending for it in held.values()), Ending((), dead))
    attack = _attack(roles, run_record, ending)
    if not held:
        return Verdict("aborted", ending, attack, None)
    ideal, correct = study.workload.ideal(inputs, ending.included), None
    if _releases_differ(held):
        correct = False
    elif ideal is not None:
        correct = _is_correct(study, ideal, held, run_record)
    elif rerun:
        correct = matches_plain_run(roles, run_record)
    if correct is None:
        return Verdict(None, ending, attack, ideal)
    return Verdict("correct" if correct else "wrong", ending, attack, ideal)


def _releases_differ(held: Mapping[int, Finished]) -> bool:
    return len({it.release.tobytes() for it in held.values() if it.release is not None}) > 1


def _is_correct(
    study: Study, ideal: Integers, held: Mapping[int, Finished], run_record: RunRecord
) -> bool | None:
    first, combine = next(iter(held.values())), study.scheme.engine.combine
    secrets = [
        combine(study.params, {me: it.shares[at] for me, it in held.items()})
        for at in range(len(first.shares))
    ]
    perturbed = {me: report.perturbed for me, report in run_record.reports.items()}
    run = Hindsight(study.params, first.value, first.ending.included, perturbed, secrets)
    return study.mode.is_correct(study.plan, field.encode(ideal), run)


def _attack(roles: Sequence[Role], run_record: RunRecord, ending: Ending) -> Attack | None:
    adversary = next((role.adversary for role in roles if role.adversary), None)
    if adversary is None:
        return None
    names, reports = roles[0].study.roles, run_record.reports
    acts = {names[me]: list(reports[me].acts) for me in adversary.corrupt if reports[me].acts}
    note = None
    if not acts and adversary.deviates:
        needs = max(reports[me].needs for me in adversary.corrupt) or "a step that it alters"
        note = f"Nothing was attacked, so this run shows nothing about {adversary.name}: it needs {needs}."
    if framed := [me for me in ending.blamed if me not in adversary.corrupt]:
        params = roles[0].study.params
        note = (
            f"The blame on {params.name(*framed)} is false. Evidence holds only if at most "
            f"{params.threshold} cheat, and any curator is honest."
        )
    return Attack(
        adversary.name,
        [names[me] for me in adversary.corrupt],
        adversary.seed,
        bool(acts),
        acts,
        note,
    )
