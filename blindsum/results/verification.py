"""The evidence in a result: writing it, and checking it from the public keys alone."""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from blindsum.scenario.schema import Label
from parties.session.weak_keys import is_weak
from parties.table import read_text
from parties.transport.identity import PublicKeys, Session
from protocol.broadcast.evidence import verdict
from protocol.core.errors import InputError
from protocol.core.parameters import CURATOR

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
    """Judge each name in a simulated result's `blamed` afresh, by the keys that the file gives."""
    result = read_saved(path)
    if "signed" in result:
        raise InputError(f"{path}: its signatures need the parties' keys. Add --study FILE.")
    with saved_form(path):
        if (evidence := result.get("evidence")) is None:
            offences = dict.fromkeys(_names(result["blamed"]))
            return {"proven": not offences, "run": None, "blamed": _listing(offences, {})}
        if evidence["format"] != EVIDENCE_FORMAT:
            raise InputError(f"{path}: its evidence is of a later format. Upgrade blindsum.")
        blamed = offences_in(result, session := _session(evidence))
    return {
        "proven": all(entry["offence"] for entry in blamed),
        "run": session.run_id.hex(),
        "threshold": session.threshold,
        "blamed": blamed,
    }


def offences_in(result: Mapping[str, Any], session: Session) -> list[dict[str, Any]]:
    entries = result.get("evidence", {"proofs": []})["proofs"]
    proofs = {entry["party"]: base64.b64decode(entry["proof"]) for entry in entries}
    names = _names(result["blamed"])
    offences = {name: _offence(session, name, proofs.get(name, b"")) for name in names}
    return _listing(offences, dict(zip(session.names, session.keys, strict=True)))


def read_saved(path: Path) -> dict[str, Any]:
    text = read_text(path)
    with saved_form(path):
        return {**json.loads(text, parse_float=Decimal, object_pairs_hook=_without_repeats)}


@contextmanager
def saved_form(path: Path) -> Iterator[None]:
    """Whatever goes wrong in here is the fault of the file's form."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ArithmeticError):
        raise InputError(
            f"{path}: not a whole result. Give a file saved from `run --json` or `party --json`."
        ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader might see the first of two values for a key, while the last was checked."""
    if len(entries := dict(pairs)) < len(pairs):
        raise ValueError
    return entries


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
    if any(is_weak(it.signing) for it in keys):
        raise InputError(
            "evidence: it lists a key that anyone can sign for, so it proves nothing. No run makes "
            "such a key: get the result from another party."
        )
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
