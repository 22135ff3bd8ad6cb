"""Decides how much of a run can be analysed, and sets up a laboratory for it."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from blindsum.lab.allowance import Allowance, TooCostly, runs_in
from blindsum.lab.examination import FEWEST_TO_COMPARE, Findings, examine
from blindsum.lab.first_rounds import first_rounds, rounds_in
from blindsum.lab.laboratory import Laboratory
from blindsum.lab.views import Values, holders, truth_of
from blindsum.simulator.roles import Adversary, Role, RunRecord

__all__ = ["Findings", "Laboratory", "examine", "investigate", "laboratory_for"]

# At effort 1, roughly: the seconds for each optional stage, for the probes that must be made, and in all.
_SPARE_SECONDS, _PROBING_SECONDS, _MOST_SECONDS = 2, 12, 25
# The clock is only a backstop: a slow machine should reach the same verdict as a fast one.
_CLOCK_SLACK = 4
# The whole runs that the clock leaves room for, when only the first rounds are analysed.
_JUDGING_RUNS = 40
_MOST_ELEMENTS, _WIDEST_CHECKED = 100_000, 10


def investigate(
    roles: Sequence[Role], run_record: RunRecord, adversary: Adversary
) -> Findings | None:
    """Analyse the whole run if there is time, and its first rounds unless that was thorough."""

    def analysed(last_round: int | None) -> Findings | None:
        with suppress(TooCostly):
            lab = _laboratory(roles, run_record, adversary, last_round)
            return examine(lab, run_record, adversary) if lab else None
        return None

    study, whole = roles[0].study, analysed(None)
    # Built-in code deals its inputs first, and even a hurried analysis follows those dealings.
    built_in = study.workload.publishes and study.scheme.has_shares
    if whole and (
        built_in or whole.leak in ("protocol", "none") or _is_short(run_record, adversary)
    ):
        return whole
    findings = whole
    for last_round in _starts(roles, run_record, adversary)[: 1 if whole else 2]:
        early = analysed(last_round)
        if early and early.leak == "protocol":
            return early
        findings = whole or early or findings
    return findings


def laboratory_for(
    roles: Sequence[Role], run_record: RunRecord, adversary: Adversary
) -> Laboratory | None:
    """Return None if not even the first round can be replayed as often as it takes."""
    ends = [None, *_starts(roles, run_record, adversary)[:1]]
    return next(filter(None, (_laboratory(roles, run_record, adversary, it) for it in ends)), None)


def _is_short(run_record: RunRecord, adversary: Adversary) -> bool:
    """Say whether there is time to probe every draw, and to compare views."""
    draws = sum(len(report.journal) for report in run_record.reports.values())
    seconds = _SPARE_SECONDS * adversary.effort
    return runs_in(seconds, run_record) >= max(draws, FEWEST_TO_COMPARE)


def _starts(roles: Sequence[Role], run_record: RunRecord, adversary: Adversary) -> list[int]:
    """Return the last round that every stage can reach, and then the last that the probes can."""
    study, rounds = roles[0].study, range(1, rounds_in(run_record))
    # The first rounds of a scheme that encrypts show nothing that the analysis can read.
    if not adversary.effort or not rounds or study.scheme.encrypts:
        return []
    # Until its range check, a wide input takes one probe, and after it as many as it has places.
    if study.scheme.engine.checks_inputs and study.plan.size > _WIDEST_CHECKED:
        return [1]
    frugal = replace(adversary, effort=adversary.effort / 2)
    short = bisect_left(
        rounds, True, key=lambda k: not _is_short(first_rounds(run_record, k), adversary)
    )
    long = bisect_left(rounds, True, key=lambda k: not _laboratory(roles, run_record, frugal, k))
    return sorted({max(short, 1), max(short, long, 1)})


def _laboratory(
    roles: Sequence[Role], run_record: RunRecord, adversary: Adversary, last_round: int | None
) -> Laboratory | None:
    """Return None if that much is too large to replay as often as it takes, at this effort."""
    study, part, truth = roles[0].study, first_rounds(run_record, last_round), truth_of(run_record)
    inputs = {it: value for it, value in truth_of(part).items() if it.kind == "input"}
    terms = study.params
    elements = sum(it.size for it in inputs.values()) * terms.n * (len(adversary.corrupt) + 1)
    # A contributor deals no shares: it has only its input, and perhaps noise.
    dealing = 2 if study.scheme.encrypts else terms.threshold + 2
    probes = 10 + sum(2 if it.owner in terms.outsiders else dealing for it in inputs)
    spare, needed, most = (
        runs_in(seconds * adversary.effort, part)
        for seconds in (_SPARE_SECONDS, _PROBING_SECONDS, _MOST_SECONDS)
    )
    if probes >= needed or elements > _MOST_ELEMENTS * adversary.effort:
        return None
    own = {it: x for it, x in truth.items() if it.kind == "input" and it.owner in adversary.corrupt}
    # What a party adds to a study's sum makes no difference to what the sum tells it.
    dealt = {} if study.plan.queries else _dealt_instead(own, truth, run_record)
    seconds = _CLOCK_SLACK * _MOST_SECONDS * adversary.effort
    if last_round is not None:
        seconds += _JUDGING_RUNS * run_record.seconds
    allowance = Allowance(most, seconds)
    return Laboratory(
        roles, holders(adversary), spare, adversary, own, dealt, allowance, last_round
    )


def _dealt_instead(own: Values, truth: Values, run_record: RunRecord) -> Values:
    """A trusted third party would take any valid input from a cheater, or go on without one."""
    dealt = {it: truth.get(it._replace(kind="dealt"), value) for it, value in own.items()}
    endings = (getattr(it.outcome, "ending", None) for it in run_record.reports.values())
    absent = {
        me for ending in endings if ending for me, step in ending.left_out.items() if not step
    }
    return {it: np.zeros_like(x) if it.owner in absent else x for it, x in dealt.items()}
