"""The part of a result that is the same whatever was computed: who finished, and at what cost."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from blindsum.guarantees import cautions
from blindsum.result import Attack, Cost, Privacy, Protocol, Result, Simulation
from blindsum.simulator.roles import Performance, Role
from blindsum.simulator.stage import abort_reason
from blindsum.verification import evidence_record
from parties.consent import Refused
from parties.study import Study
from protocol.engine import Ending

_SEEDED = "This run is not private: anyone who knows the seed can redo its masks and noise."


def witnesses(roles: Sequence[Role]) -> Sequence[int]:
    """Return the honest parties that compute. A committee with none may only observe, so all will do."""
    members = range(roles[0].study.terms.n)
    return [me for me in members if roles[me].plot is None] or members


def finishers(roles: Sequence[Role], performance: Performance) -> dict[int, Any]:
    """Return the outcome of each witness that reached the end."""
    outcomes = {me: performance.reports[me].outcome for me in witnesses(roles)}
    return {me: outcome for me, outcome in outcomes.items() if outcome is not None}


def base_result(title: str, roles: Sequence[Role], performance: Performance) -> Result:
    study, reports = roles[0].study, performance.reports
    names = study.roles
    held = list(finishers(roles, performance).values())
    seeded = roles[0].seed is not None
    honest = [*witnesses(roles), *(it.me for it in roles[study.terms.curator :] if it.plot is None)]
    dead = tuple(me for me, report in reports.items() if report.died and me < study.terms.n)
    ending: Ending = held[0].ending if held else Ending((), dead)
    refused = any(isinstance(reports[me].abort, Refused) for me in honest)
    attack = _attack(roles, performance, ending)
    return Result(
        title=title,
        status="released" if held else "refused" if refused else "aborted",
        reason=None if held else abort_reason(performance, honest),
        results=[],
        privacy=privacy_of(study),
        protocol=protocol_of(study),
        included=[names[party] for party in ending.included],
        dropped=[names[party] for party in ending.dropped],
        blamed=[names[party] for party in ending.blamed],
        evidence=evidence_record(performance.session, ending.blamed) if ending.blamed else None,
        checked=bool(held) and all(outcome.checked for outcome in held),
        cost=Cost(
            round(performance.seconds, 4),
            max(reports[me].rounds for me in honest),
            sum(report.bytes_sent for report in reports.values()),
        ),
        warnings=cautions(study) + seeded * [_SEEDED],
        simulation=Simulation(
            truth=[],
            outcome=None if held else "aborted",
            leak=None if attack else "none",
            recovered={},
            seeded=seeded,
            warnings=[],
            attack=attack,
            traces={me: it.trace for me, it in reports.items() if it.trace is not None},
        ),
    )


def privacy_of(study: Study) -> Privacy:
    if study.plan is None or study.plan.epsilon is None:
        return Privacy(study.mode, None, None, None)
    epsilon, delta = map(plain_number, study.cost)
    return Privacy(study.mode, epsilon, delta, study.plan.neighbours.label)


def plain_number(amount: Fraction) -> int | float:
    return amount.numerator if amount.denominator == 1 else float(amount)


def protocol_of(study: Study) -> Protocol:
    terms = study.terms
    return Protocol(
        terms.protocol,
        list(terms.names),
        terms.threshold,
        terms.min_parties,
        list(terms.contributors) or None,
    )


def _attack(roles: Sequence[Role], performance: Performance, ending: Ending) -> Attack | None:
    plot = next((role.plot for role in roles if role.plot), None)
    if plot is None:
        return None
    names, reports = roles[0].study.roles, performance.reports
    acts = {names[me]: list(reports[me].acts) for me in plot.corrupt if reports[me].acts}
    note = None
    if not acts and plot.name != "observe":
        needs = max(reports[me].needs for me in plot.corrupt) or "a step that it alters"
        note = (
            f"Nothing was attacked, so this run shows nothing about {plot.name}: it needs {needs}."
        )
    if framed := [me for me in ending.blamed if me not in plot.corrupt]:
        terms = roles[0].study.terms
        note = (
            f"The blame on {terms.name(*framed)} is false. Evidence holds only if at most "
            f"{terms.threshold} cheat, and any curator is honest."
        )
    return Attack(plot.name, [names[me] for me in plot.corrupt], plot.seed, bool(acts), acts, note)
