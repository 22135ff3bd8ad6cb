"""Checks a saved result or receipt against the study. Only the study's keys are trusted."""

import base64
import json
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from blindsum.deployment.documents import OUTPUT_FORMAT, receipt_record, released_outcome
from blindsum.deployment.study_file import SharedStudy, load_study
from blindsum.results.json_text import to_json
from blindsum.results.records import Cost
from blindsum.results.verification import offences_in, read_saved, saved_form
from parties.session.attestation import has_signed, output_statement, statement
from parties.workloads.output import canonical
from parties.workloads.workload import Finished
from protocol.aggregation.contributor import Receipt, signed_receipt
from protocol.core import field
from protocol.core.engine import Ending
from protocol.core.errors import InputError
from release.modes.readout import ESTIMATORS
from release.statistics.synthesis.table import VERSION as SYNTHESIS_VERSION

# Wording, or one party's own measurement. Signatures vouch for every other key.
_UNSIGNED = {"opened", "remarks", "warnings", "checked", "cost"}
# Another machine's libraries may round an estimate's last digits otherwise.
_TOLERANCE = 1e-9


def verify_signed(path: Path, study: Path) -> dict[str, Any]:
    saved = read_saved(path)
    with saved_form(path):
        if "program" in saved and "signed" not in saved:
            raise InputError(
                f"{path}: this output is not signed, since too few parties showed that they hold it. "
                "Ask another party for its copy."
            )
        if (signed := saved.get("signed")) is None:
            raise InputError(
                f"{path}: no one signed this. Only a real party's release or receipt is signed; "
                "for a simulation, leave --study out."
            )
        if signed["format"] > OUTPUT_FORMAT:
            raise InputError(f"{path}: its signatures are of a later format. Upgrade blindsum.")
        if not isinstance(label := signed["label"], str):
            raise TypeError
        if signed["format"] != OUTPUT_FORMAT and _estimator(saved) not in ESTIMATORS:
            raise InputError(f"{path}: its estimates are of a later version. Upgrade blindsum.")
        if any(it["version"] > SYNTHESIS_VERSION for it in saved.get("synthetic", ())):
            raise InputError(
                f"{path}: its synthetic rows are of a later version. Upgrade blindsum."
            )
    shared = load_study(study, label)
    params, kind = shared.study.params, "receipt" if "contribution" in signed else "result"
    if code := shared.study.workload.foreign_code:
        kind = "output"
    report: dict[str, Any] = {
        "kind": kind,
        "label": shared.session.label,
        "run": shared.session.run_id.hex(),
        "signers": [],
        "needed": params.quorum,
        "threshold": params.threshold,
        "blamed": [],
    }
    with saved_form(path):
        if signed["run"] != report["run"]:
            problems = [f"It is not from this study: a setting or a key in {study} differs."]
            if code and (ran := saved.get("program")) and ran["sha256"] != code.sha256:
                problems = [f"It is not from this program: {code.path} has another hash."]
        else:
            report["signers"], problems = _check(shared, saved, report["needed"])
            report["blamed"] = offences_in(saved, shared.session) if kind != "receipt" else []
    proven = not problems and all(entry["offence"] for entry in report["blamed"])
    return {"proven": proven, "problems": problems, **report}


def _estimator(saved: Mapping[str, Any]) -> int:
    """Results from before estimators had versions are of the first."""
    versions = [it.get("estimator", 1) for it in saved.get("opened") or ()]
    # Work that lists nothing as opened still has a format, which is raised with the estimator.
    versions = versions or [saved["signed"]["format"]]
    if any(type(it) is not int or it < 1 or it != versions[0] for it in versions):
        raise ValueError
    return int(versions[0])


def _check(
    shared: SharedStudy, saved: Mapping[str, Any], needed: int
) -> tuple[list[str], list[str]]:
    """Return who really signed, and what is wrong."""
    claimed, members = saved["signed"]["signatures"], shared.study.params.names
    rebuild = _receipt if "contribution" in saved["signed"] else _result
    if not shared.study.workload.publishes:
        rebuild = _output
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
    due = json.loads(to_json(rebuilt()), parse_float=Decimal)
    due["signed"]["signatures"] = claimed
    # The signatures show whether a result is from before `queries`.
    if rebuild is _result and _estimator(saved) == 1:
        due["signed"]["format"] = 1
        due.pop("queries", None)
    # A study without a title takes its file's name, which may differ.
    free = {"title"} if shared.scenario.keys.title is None else set()
    free |= _UNSIGNED if rebuild is _result else set()
    # The signatures are on the output itself.
    free |= {"output", "warnings", "checked", "cost"} if rebuild is _output else set()
    altered = (
        key
        for key in {**due, **saved}
        if key not in free and not (key in saved and key in due and _fits(shared, key, saved, due))
    )
    return signers, problems + [f'Its "{key}" is not what was signed.' for key in altered]


_Rebuilt = tuple[Callable[[int, bytes], bool], Callable[[], object]]


def _result(shared: SharedStudy, saved: Mapping[str, Any]) -> _Rebuilt:
    keys, totals = shared.session.verifier(), saved["signed"]["totals"]
    if not all(type(total) is int and abs(total) <= field.HALF for total in totals):
        raise ValueError
    totals, ending = np.array(totals, np.int64), _ending(shared, saved)
    said = statement(totals, ending, estimator := _estimator(saved))
    return (
        lambda member, signature: has_signed(keys, member, signature, said),
        lambda: released_outcome(shared, Finished(False, ending, totals), Cost(0, 0, 0), estimator),
    )


def _output(shared: SharedStudy, saved: Mapping[str, Any]) -> _Rebuilt:
    keys, ending = shared.session.verifier(), _ending(shared, saved)
    said = output_statement(canonical(saved.get("output")), ending)
    # It is rebuilt only once a quorum is known to have signed.
    signatures = dict.fromkeys(range(shared.study.params.quorum), b"")
    finished = Finished(False, ending, signatures=signatures)
    return (
        lambda member, signature: has_signed(keys, member, signature, said),
        lambda: released_outcome(shared, finished, Cost(0, 0, 0)),
    )


def _ending(shared: SharedStudy, saved: Mapping[str, Any]) -> Ending:
    position = {name: party for party, name in enumerate(shared.session.names)}
    included, dropped, blamed = (
        tuple(sorted(position[name] for name in saved[key]))
        for key in ("included", "dropped", "blamed")
    )
    entries = saved.get("evidence", {"proofs": []})["proofs"]
    proofs = {position[it["party"]]: base64.b64decode(it["proof"]) for it in entries}
    return Ending(included, dropped, {party: proofs.get(party, b"") for party in blamed})


def _receipt(shared: SharedStudy, saved: Mapping[str, Any]) -> _Rebuilt:
    keys, party = shared.session.verifier(), shared.session.names.index(saved["party"])
    said = bytes.fromhex(saved["signed"]["contribution"])
    return (
        lambda member, signature: signed_receipt(keys, member, signature, party, said),
        lambda: receipt_record(shared, party, Receipt(said, {})),
    )


def _fits(shared: SharedStudy, key: str, saved: Mapping[str, Any], due: Mapping[str, Any]) -> bool:
    if key == "evidence":
        # An offence's wording may change between releases, and `verify` prints its own.
        for entry in (*saved[key]["proofs"], *due[key]["proofs"]):
            entry.pop("offence", None)
    if key != "results":
        return _same(saved[key], due[key], 0)
    # A billionth of a large number of whole steps is more than a step.
    rounded = {it.name for it in shared.study.plan.queries if not it.statistic.whole_steps}
    return (
        isinstance(rows := saved[key], list)
        and len(rows) == len(due[key])
        and all(
            _same(row, its, _TOLERANCE if its["query"] in rounded else 0)
            for row, its in zip(rows, due[key], strict=True)
        )
    )


def _same(saved: Any, due: Any, tolerance: float) -> bool:
    if isinstance(saved, dict) and isinstance(due, dict):
        return saved.keys() == due.keys() and all(_same(saved[k], due[k], tolerance) for k in due)
    if isinstance(saved, list) and isinstance(due, list):
        return len(saved) == len(due) and all(
            _same(*pair, tolerance) for pair in zip(saved, due, strict=True)
        )
    # By type, since Python takes true for 1.
    if {type(saved), type(due)} <= {int, Decimal}:
        return saved == due or (tolerance > 0 and math.isclose(saved, due, rel_tol=tolerance))
    return type(saved) is type(due) and saved == due
