"""Builds the result of any run, simulated or real, from what its parties finished with."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from blindsum.results.asked import query_record
from blindsum.results.records import (
    Answer,
    Contrast,
    Cost,
    Outcome,
    Outputs,
    Privacy,
    Protocol,
    Row,
)
from blindsum.results.synthetic import synthetic_records
from blindsum.results.verification import evidence_record
from parties.session.consent import Refused
from parties.transport.identity import Session
from parties.workloads.study import Study
from parties.workloads.workload import Finished
from protocol.core.engine import Ending
from protocol.core.errors import Abort
from release.accounting.cost import Spending
from release.modes.readout import Readout, estimator_for, remarks_for
from release.statistics.statistic import Estimate, plain_number


def build_outcome(
    title: str,
    study: Study,
    session: Session,
    held: Mapping[int, Finished] | Abort,
    cost: Cost,
    estimator: int | None = None,
) -> Outcome:
    """`held` is by party, or else why no one finished. The estimator is by default the latest."""
    names, workload = study.roles, study.workload
    outcome = partial(
        Outcome,
        title=title,
        queries=list(map(query_record, study.plan.queries)) or None,
        protocol=protocol_of(study),
        cost=cost,
        warnings=study.cautions(),
    )
    if isinstance(held, Abort):
        return outcome(
            status="refused" if isinstance(held, Refused) else "aborted",
            reason=str(held),
            outputs=None if workload.publishes else Outputs({}, str(held)),
            privacy=privacy_of(workload.spending()),
            promises=study.promises(),
        )
    first = next(iter(held.values()))
    ending, spent, estimator = (
        first.ending,
        first.spent or workload.spending(),
        estimator or estimator_for(study.plan),
    )
    result = outcome(
        status="released",
        privacy=privacy_of(spent),
        promises=study.promises(spent),
        included=[names[party] for party in ending.included],
        dropped=[names[party] for party in ending.dropped],
        blamed=[names[party] for party in ending.blamed],
        evidence=evidence_record(session, ending.blamed) if ending.blamed else None,
        warnings=[*study.cautions(), *first.warnings, *_slowness(ending)],
        checked=all(it.checked for it in held.values()),
    )
    if first.release is None:
        outputs = {names[me]: it.value for me, it in held.items()}
        return replace(result, outputs=Outputs(outputs))
    readouts = list(workload.read(first.release, len(ending.included), estimator))
    rows = [
        Row(
            query,
            group,
            it.measure,
            it.value,
            _ends(it),
            it.too_small,
            **_contrasts(it, estimator > 1),
        )
        for query, group, it in readouts
    ]
    remarks = list(remarks_for(study.plan, readouts)) or None
    opened = [it | {"estimator": estimator} for it in workload.opened()]
    draws = study.mode.draws(study.plan, len(ending.included), 0)
    synthetic = list(synthetic_records(study.plan, first.release, draws)) or None
    return replace(result, results=rows, synthetic=synthetic, remarks=remarks, opened=opened)


def true_answers(readouts: Iterable[Readout]) -> list[Answer]:
    return [
        Answer(query, group, it.measure, it.value, **_contrasts(it))
        for query, group, it in readouts
    ]


def privacy_of(spending: Spending) -> Privacy:
    if (cost := spending.cost) is None:
        return Privacy(spending.mode, None, None, None)
    return Privacy(
        spending.mode,
        plain_number(cost.epsilon),
        plain_number(cost.delta),
        spending.neighbours,
        None if cost.rho is None else float(cost.rho),
    )


def protocol_of(study: Study) -> Protocol:
    it = study.params
    return Protocol(
        it.protocol, list(it.names), it.threshold, it.min_parties, list(it.contributors) or None
    )


def _slowness(ending: Ending) -> list[str]:
    if not ending.slowed or ending.blamed or ending.dropped:
        return []
    return [
        "The fast path failed, because a party cheated or a message was late, and the work was redone "
        "the slow way. That cost time, and changed no result."
    ]


def _ends(estimate: Estimate) -> list[Any] | None:
    return None if estimate.interval is None else list(estimate.interval)


def _contrasts(estimate: Estimate, marked: bool = True) -> dict[str, Contrast]:
    both = {"difference": estimate.difference, "ratio": estimate.ratio}
    return {
        name: Contrast(it.value, _ends(it), it.too_small if marked else None)
        for name, it in both.items()
        if it is not None
    }
