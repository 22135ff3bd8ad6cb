"""A better estimator must leave every stored result verifiable."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from commands import command
from release.modes.readout import ESTIMATORS
from studies import RealStudy

STORED = Path(__file__).parent / "format-1"
FIRST_RESULT = STORED / "result.json", STORED / "study.toml"
EVERY_RESULT = [FIRST_RESULT] + [
    (it.with_suffix(".json"), it) for it in sorted((STORED / "statistics").glob("*.toml"))
]
LATEST = max(ESTIMATORS)
NEXT = LATEST + 1
ALTERED = ['Its "results" is not what was signed.']


def labelled(result, version):
    return result | {"opened": [it | {"estimator": version} for it in result["opened"]]}


def one_higher(*release, latest=ESTIMATORS[LATEST]):
    for it in latest(*release):
        if not isinstance(value := it.estimate.value, str | None):
            it = it._replace(estimate=replace(it.estimate, value=value + 1))
        yield it


def unsigned(result):
    signers = result["signed"]["signatures"]
    return [
        *(f"The signature of {name} does not fit it." for name in signers),
        f"It has 0 good signatures, and needs {len(result['protocol']['parties']) - 1}.",
    ]


def verify(result, study):
    printed = command("verify", result, "--study", study, "--json")
    return printed.status, printed.json["problems"]


@pytest.fixture
def file_of(tmp_path):
    def write(result):
        (file := tmp_path / "result.json").write_text(json.dumps(result))
        return file

    return write


@pytest.mark.parametrize(("result", "study"), EVERY_RESULT, ids=lambda it: it.stem)
def test_a_stored_result_outlasts_an_added_estimator_but_not_a_changed_one(
    result, study, monkeypatch
):
    monkeypatch.setitem(ESTIMATORS, NEXT, one_higher)
    assert verify(result, study) == (0, [])
    monkeypatch.setitem(ESTIMATORS, 1, one_higher)
    assert verify(result, study) == (1, ALTERED)


def test_a_new_result_verifies_by_its_own_version_only(tmp_path, broker, file_of, monkeypatch):
    study = RealStudy(tmp_path)
    monkeypatch.setitem(ESTIMATORS, NEXT, one_higher)
    result = study.play_all([broker])["north"]
    assert (result["opened"][0]["estimator"], result["results"][0]["value"]) == (
        NEXT,
        study.total + 1,
    )
    assert verify(file_of(result), study.file()) == (0, [])
    result["results"][0]["value"] = study.total
    assert verify(file_of(labelled(result, LATEST)), study.file()) == (1, unsigned(result))
    del result["opened"][0]["estimator"]
    assert verify(file_of(result), study.file()) == (1, unsigned(result))


def test_a_stored_result_does_not_pass_for_a_later_version(file_of, monkeypatch):
    monkeypatch.setitem(ESTIMATORS, NEXT, one_higher)
    result, study = json.loads(FIRST_RESULT[0].read_text()), FIRST_RESULT[1]
    assert verify(file_of(labelled(result, 1)), study) == (0, [])
    assert verify(file_of(labelled(result, NEXT)), study) == (1, unsigned(result))


@pytest.mark.parametrize("version", [NEXT, True, 0, -1, 1.0, "1", None, [1]], ids=repr)
def test_an_unknown_version_is_bad_input_and_only_a_later_one_calls_for_an_upgrade(
    file_of, version
):
    result, study = json.loads(FIRST_RESULT[0].read_text()), FIRST_RESULT[1]
    printed = command("verify", file_of(labelled(result, version)), "--study", study)
    said = " ".join(printed.err.split())
    assert (printed.status, printed.out) == (2, "")
    assert "result.json: " in said
    assert ("later version. Upgrade blindsum." in said) == (version == NEXT)
