"""What a real role hands its owner: a signed result, or a contributor's receipt."""

from collections.abc import Mapping
from typing import Any

from blindsum.answers import released_answers
from blindsum.deployment.study_file import SharedStudy
from blindsum.guarantees import cautions, what_is_opened
from blindsum.judge import privacy_of, protocol_of
from blindsum.result import FORMAT, Cost, Outcome
from blindsum.verification import evidence_record
from parties.consent import Refused
from protocol.contributing import Receipt
from protocol.engine import Ending
from protocol.errors import Abort
from release.columns import Integers

SIGNED_FORMAT = 1


def released_outcome(
    shared: SharedStudy,
    totals: Integers,
    ending: Ending,
    signatures: Mapping[int, bytes],
    checked: bool,
    cost: Cost,
) -> Outcome:
    study, names = shared.study, shared.session.names
    rows, remarks = released_answers(shared.plan, totals, len(ending.included))
    needed = study.engine.quorum(study.terms)
    unsigned = (
        f"Only {len(signatures)} parties signed this result, and `blindsum verify` needs {needed}. The "
        "others left early, or hold another result."
    )
    return Outcome(
        title=shared.scenario.title,
        status="released",
        results=rows,
        opened=what_is_opened(shared.plan),
        remarks=remarks,
        privacy=privacy_of(study),
        protocol=protocol_of(study),
        included=[names[party] for party in ending.included],
        dropped=[names[party] for party in ending.dropped],
        blamed=[names[party] for party in ending.blamed],
        evidence=evidence_record(shared.session, ending.blamed) if ending.blamed else None,
        checked=checked,
        cost=cost,
        warnings=cautions(study) + [unsigned] * (len(signatures) < needed),
        signed=_signed(shared, signatures) | {"totals": totals.tolist()},
    )


def failed_outcome(shared: SharedStudy, abort: Abort, cost: Cost) -> Outcome:
    return Outcome(
        title=shared.scenario.title,
        status="refused" if isinstance(abort, Refused) else "aborted",
        reason=str(abort),
        results=[],
        privacy=privacy_of(shared.study),
        protocol=protocol_of(shared.study),
        included=[],
        dropped=[],
        blamed=[],
        checked=False,
        cost=cost,
        warnings=[],
    )


def receipt_record(shared: SharedStudy, me: int, receipt: Receipt) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "title": shared.scenario.title,
        "status": "contributed",
        "party": shared.session.names[me],
        "privacy": privacy_of(shared.study),
        "signed": _signed(shared, receipt.signatures) | {"contribution": receipt.digest.hex()},
    }


def _signed(shared: SharedStudy, signatures: Mapping[int, bytes]) -> dict[str, Any]:
    session = shared.session
    return {
        "format": SIGNED_FORMAT,
        "label": session.label,
        "run": session.run_id.hex(),
        "signatures": {session.names[party]: it.hex() for party, it in signatures.items()},
    }
