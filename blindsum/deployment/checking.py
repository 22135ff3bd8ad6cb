"""Checks a saved result or receipt against the study. Only the study's keys are trusted."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from blindsum.deployment.documents import SIGNED_FORMAT, receipt_record, released_outcome
from blindsum.deployment.study_file import SharedStudy, load_study
from blindsum.output.json_text import to_json
from blindsum.result import Cost
from blindsum.verification import offences_in, read_saved, saved_form
from parties.attestation import has_signed, statement
from protocol import field
from protocol.contributing import Receipt, signed_receipt
from protocol.engine import Ending
from protocol.errors import InputError

# All that signatures vouch for. The rest is wording, or one party's own measurement.
_COVERED = ("status", "party", "results", "privacy", "protocol", "included", "dropped", "blamed")
# Another machine's libraries may round an estimate's last digits otherwise.
_TOLERANCE = 1e-9


def verify_signed(path: Path, study: Path) -> dict[str, Any]:
    saved = read_saved(path)
    with saved_form(path):
        if (signed := saved.get("signed")) is None:
            raise InputError(
                f"{path}: no one signed this. Only a real party's release or receipt is signed; "
                "for a simulation, leave --study out."
            )
        if signed["format"] > SIGNED_FORMAT:
            raise InputError(f"{path}: its signatures are of a later format. Upgrade blindsum.")
        if not isinstance(label := signed["label"], str):
            raise TypeError
    shared = load_study(study, label)
    terms, kind = shared.study.terms, "receipt" if "contribution" in signed else "result"
    report: dict[str, Any] = {
        "kind": kind,
        "label": shared.session.label,
        "run": shared.session.run_id.hex(),
        "signers": [],
        "needed": shared.study.engine.quorum(terms),
        "threshold": terms.threshold,
        "blamed": [],
    }
    with saved_form(path):
        if signed["run"] != report["run"]:
            problems = [f"It is not from this study: a setting or a key in {study} differs."]
        else:
            report["signers"], problems = _check(shared, saved, report["needed"])
            report["blamed"] = offences_in(saved, shared.session) if kind == "result" else []
    proven = not problems and all(entry["offence"] for entry in report["blamed"])
    return {"proven": proven, "problems": problems, **report}


def _check(
    shared: SharedStudy, saved: Mapping[str, Any], needed: int
) -> tuple[list[str], list[str]]:
    """Return who really signed, and what is wrong."""
    claimed, members = saved["signed"]["signatures"], shared.study.terms.names
    rebuild = _receipt if "contribution" in saved["signed"] else _result
    is_good, rebuilt = rebuild(shared, saved)
    signers = [
        name
        for member, name in enumerate(members)
        if name in claimed and is_good(member, bytes.fromhex(claimed[name]))
    ]
    problems = [
        f"The signature of {name} does not fit it." for name in claimed if name not in signers
    ]
    if len(signers) < needed:
        return signers, [*problems, f"It has {len(signers)} good signatures, and needs {needed}."]
    due = json.loads(to_json(rebuilt()))
    # A study without a title takes its file's name, which may differ.
    covered = ("title",) * (shared.scenario.keys.title is not None) + _COVERED
    altered = (key for key in covered if not _same(saved.get(key), due.get(key)))
    return signers, problems + [f'Its "{key}" is not what was signed.' for key in altered]


_Rebuilt = tuple[Callable[[int, bytes], bool], Callable[[], object]]


def _result(shared: SharedStudy, saved: Mapping[str, Any]) -> _Rebuilt:
    keys, totals = shared.session.verifier(), saved["signed"]["totals"]
    if not all(type(total) is int and abs(total) <= field.HALF for total in totals):
        raise ValueError
    position = {name: party for party, name in enumerate(shared.session.names)}
    included, dropped, blamed = (
        tuple(sorted(position[name] for name in saved[key]))
        for key in ("included", "dropped", "blamed")
    )
    totals, ending = (
        np.array(totals, np.int64),
        Ending(included, dropped, dict.fromkeys(blamed, b"")),
    )
    said = statement(totals, ending)
    return (
        lambda member, signature: has_signed(keys, member, signature, said),
        lambda: released_outcome(shared, totals, ending, {}, False, Cost(0, 0, 0)),
    )


def _receipt(shared: SharedStudy, saved: Mapping[str, Any]) -> _Rebuilt:
    keys, party = shared.session.verifier(), shared.session.names.index(saved["party"])
    said = bytes.fromhex(saved["signed"]["contribution"])
    return (
        lambda member, signature: signed_receipt(keys, member, signature, party, said),
        lambda: receipt_record(shared, party, Receipt(said, {})),
    )


def _same(saved: object, due: object) -> bool:
    if isinstance(saved, dict) and isinstance(due, dict):
        return saved.keys() == due.keys() and all(_same(saved[key], due[key]) for key in due)
    if isinstance(saved, list) and isinstance(due, list):
        return len(saved) == len(due) and all(map(_same, saved, due))
    if isinstance(saved, int | float) and isinstance(due, float):
        return math.isclose(saved, due, rel_tol=_TOLERANCE)
    return saved == due
