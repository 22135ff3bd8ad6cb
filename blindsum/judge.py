"""The part of a result that is the same whatever was computed: who finished, and at what cost."""

from collections.abc import Sequence
from typing import Any

from blindsum.guarantees import cautions
from blindsum.result import Cost, Privacy, Protocol, Result, Simulation
from blindsum.simulator.roles import Performance, Role
from blindsum.simulator.stage import abort_reason
from parties.study import Study
from protocol.engine import Ending


def finishers(roles: Sequence[Role], performance: Performance) -> dict[int, Any]:
    """Return the outcome of each honest party that reached the end."""
    parties = roles[: roles[0].study.terms.n]
    outcomes = {role.me: performance.reports[role.me].outcome for role in parties}
    return {me: outcome for me, outcome in outcomes.items() if outcome is not None}


def base_result(title: str, roles: Sequence[Role], performance: Performance) -> Result:
    study, reports = roles[0].study, performance.reports
    names = study.roles
    held = list(finishers(roles, performance).values())
    seeded = roles[0].seed is not None
    ending: Ending = held[0].ending if held else Ending((), _gone(performance))
    return Result(
        title=title,
        status="released" if held else "aborted",
        reason=None if held else abort_reason(performance, [role.me for role in roles]),
        results=[],
        privacy=privacy_of(study),
        protocol=protocol_of(study),
        included=[names[party] for party in ending.included],
        dropped=[names[party] for party in ending.dropped],
        blamed=[names[party] for party in ending.blamed],
        checked=bool(held) and all(outcome.checked for outcome in held),
        cost=Cost(
            round(performance.seconds, 4),
            max(report.rounds for report in reports.values()),
            sum(report.bytes_sent for report in reports.values()),
        ),
        warnings=cautions(study)
        + seeded
        * ["This run is not private: anyone who knows the seed can redo its masks and noise."],
        simulation=Simulation([], None if held else "aborted", "none", {}, seeded, []),
    )


def privacy_of(study: Study) -> Privacy:
    if study.plan is None or study.plan.epsilon is None:
        return Privacy(study.mode, None, None, None)
    epsilon = study.plan.epsilon
    shown = epsilon.numerator if epsilon.denominator == 1 else float(epsilon)
    return Privacy(study.mode, shown, 0, study.plan.neighbours.label)


def protocol_of(study: Study) -> Protocol:
    terms = study.terms
    return Protocol(terms.protocol, list(terms.names), terms.threshold, terms.min_parties)


def _gone(performance: Performance) -> tuple[int, ...]:
    return tuple(me for me, report in performance.reports.items() if report.died)
