"""What a real role hands its owner: a signed result, or a contributor's receipt."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from blindsum.deployment.study_file import SharedStudy
from blindsum.results.builder import build_outcome, privacy_of
from blindsum.results.records import FORMAT, Cost, Outcome
from parties.workloads.workload import Finished
from protocol.aggregation.contributor import Receipt
from protocol.core.errors import Abort

# A result of format 1 has no `queries`. An earlier `verify` would take them for a forgery, and asks
# to be upgraded instead.
SIGNED_FORMAT, _RECEIPT_FORMAT = 2, 1


def released_outcome(
    shared: SharedStudy, finished: Finished, cost: Cost, estimator: int | None = None
) -> Outcome:
    study, signatures = shared.study, finished.signatures or {}
    outcome = build_outcome(
        shared.scenario.title, study, shared.session, {0: finished}, cost, estimator
    )
    if len(signatures) < study.params.quorum:
        outcome.warnings.append(
            f"Only {len(signatures)} parties signed this result, and `blindsum verify` needs "
            f"{study.params.quorum}. The others left early, or hold another result."
        )
    return replace(
        outcome,
        signed=_signed(SIGNED_FORMAT, shared, signatures) | {"totals": finished.value.tolist()},
    )


def failed_outcome(shared: SharedStudy, abort: Abort, cost: Cost) -> Outcome:
    outcome = build_outcome(shared.scenario.title, shared.study, shared.session, abort, cost)
    return replace(outcome, warnings=[])


def receipt_record(shared: SharedStudy, me: int, receipt: Receipt) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "title": shared.scenario.title,
        "status": "contributed",
        "party": shared.session.names[me],
        "privacy": privacy_of(shared.study.workload.spending()),
        "signed": _signed(_RECEIPT_FORMAT, shared, receipt.signatures)
        | {"contribution": receipt.digest.hex()},
    }


def _signed(version: int, shared: SharedStudy, signatures: Mapping[int, bytes]) -> dict[str, Any]:
    session = shared.session
    return {
        "format": version,
        "label": session.label,
        "run": session.run_id.hex(),
        "signatures": {session.names[party]: it.hex() for party, it in signatures.items()},
    }
