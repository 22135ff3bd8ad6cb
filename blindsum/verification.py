"""The evidence in a result: writing it, and checking it from the public keys alone."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from blindsum.scenario.schema import Label
from parties.identity import PublicKeys, Session
from parties.table import read_text
from protocol.errors import InputError
from protocol.evidence import verdict
from protocol.terms import CURATOR

EVIDENCE_FORMAT = 1


def evidence_record(session: Session, blamed: Mapping[int, bytes]) -> dict[str, Any]:
    return {
        "format": EVIDENCE_FORMAT,
        "study": session.study_digest.hex(),
        "label": session.label,
        "threshold": session.threshold,
        "contributors": session.contributors,
        "keys": [
            {"name": name, "signing": keys.signing.hex(), "sealing": keys.sealing.hex()}
            for name, keys in zip(session.names, session.keys, strict=True)
        ],
        "proofs": [
            {
                "party": session.names[party],
                "offence": _offence(session, session.names[party], proof),
                "proof": base64.b64encode(proof).decode(),
            }
            for party, proof in blamed.items()
        ],
    }


def verify_file(path: Path) -> dict[str, Any]:
    """Judge each name in a saved result's `blamed` afresh. Nothing in the file is taken on trust."""
    text = read_text(path)
    try:
        result = json.loads(text)
        names, evidence = _names(result["blamed"]), result.get("evidence")
        if evidence is None:
            offences = dict.fromkeys(names)
            return {"proven": not names, "run": None, "blamed": _listing(offences, {})}
        if evidence["format"] != EVIDENCE_FORMAT:
            raise InputError(f"{path}: its evidence is of a later format. Upgrade blindsum.")
        session = _session(evidence)
        proofs = {entry["party"]: base64.b64decode(entry["proof"]) for entry in evidence["proofs"]}
        offences = {name: _offence(session, name, proofs.get(name, b"")) for name in names}
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{path}: not a whole result. Give a file saved from `run --json`."
        ) from None
    return {
        "proven": all(offences.values()),
        "run": session.run_id.hex(),
        "threshold": session.threshold,
        "blamed": _listing(offences, dict(zip(session.names, session.keys, strict=True))),
    }


def _names(listed: object) -> tuple[str, ...]:
    """A repeated name, or one of several lines, could show an honest key as the convicted one."""
    names = TypeAdapter(list[Label]).validate_python(listed)
    if names != listed or len(set(names)) < len(names):
        raise ValueError
    return tuple(names)


def _session(evidence: Mapping[str, Any]) -> Session:
    entries, threshold = evidence["keys"], evidence["threshold"]
    keys = [
        PublicKeys(bytes.fromhex(it["signing"]), bytes.fromhex(it["sealing"])) for it in entries
    ]
    if not (isinstance(threshold, int) and 0 <= threshold < len(keys)):
        raise ValueError
    names = _names([entry["name"] for entry in entries])
    if not (isinstance(others := evidence["contributors"], int) and 0 <= others < len(keys)):
        raise ValueError
    if {len(key) for it in keys for key in (it.signing, it.sealing)} != {32}:
        raise ValueError
    return Session(
        bytes.fromhex(evidence["study"]), evidence["label"], threshold, names, keys, others
    )


def _offence(session: Session, name: str, proof: bytes) -> str | None:
    n = len(session.names) - session.contributors - (session.names[-1] == CURATOR)
    convicted = verdict(session.verifier(), n, session.threshold, proof, session.contributors)
    return convicted[1] if convicted and session.names[convicted[0]] == name else None


def _listing(offences: Mapping[str, Any], keys: Mapping[str, PublicKeys]) -> list[dict[str, Any]]:
    return [
        {
            "party": name,
            "offence": offence,
            "key": keys[name].signing.hex() if name in keys else None,
        }
        for name, offence in offences.items()
    ]
