"""Files of format 1, which every release must open. Never make them anew."""

import json
import shutil
from pathlib import Path

import pytest

from commands import command
from parties.session import owner_only

STORED = Path(__file__).parent / "format-1"
STUDY = STORED / "study.toml"
EVERY_STATISTIC = sorted((STORED / "statistics").glob("*.toml"))


@pytest.mark.parametrize("name", ["result.json", "receipt.json"])
def test_a_signed_file_still_verifies(name):
    report = command("verify", STORED / name, "--study", STUDY, "--json").json
    assert report["proven"]
    assert len(report["signers"]) >= 3


@pytest.mark.parametrize("study", EVERY_STATISTIC, ids=lambda study: study.stem)
def test_every_statistic_in_every_mode_still_verifies(study):
    printed = command("verify", study.with_suffix(".json"), "--study", study, "--json")
    assert printed.json["problems"] == []
    assert printed.status == 0


def test_a_key_still_fits_its_study_and_its_label_stays_used(tmp_path, broker):
    own = shutil.copytree(STORED, tmp_path / "own")
    with Path(owner_only.create(key := own / "my.key")).open("w") as file:
        json.dump({"kind": "blindsum private key", "format": 1, "secret": "01" * 64}, file)
    (own / "pay.csv").write_text("pay\n1\n")
    refused = command(
        *("party", STUDY, "--name", "north", "--key", key, "--ledger", own),
        *("--data", own / "pay.csv", "--broker", broker),
    )
    assert 'already begun a run as "first"' in " ".join(refused.err.split())


def drop_two_signatures(saved):
    for name in ("north", "south"):
        del saved["signed"]["signatures"][name]


def borrow_a_signature(saved):
    signatures = saved["signed"]["signatures"]
    signatures["north"] = signatures["south"]


@pytest.mark.parametrize(
    ("alter", "told"),
    [
        (lambda it: it["results"][0].update(value=1), '"results" is not what was signed'),
        (lambda it: it["results"][0].update(interval=[0, 1]), '"results" is not what was signed'),
        (lambda it: it["privacy"].update(epsilon=0.1), '"privacy" is not what was signed'),
        (lambda it: it["signed"].update(totals=[1]), "does not fit it"),
        (lambda it: it["included"].pop(), "does not fit it"),
        (lambda it: it["dropped"].append("west"), "does not fit it"),
        (lambda it: it["signed"].update(label="second"), "not from this study"),
        (lambda it: it["results"][0].update(value=2120.000001), '"results" is not what'),
        (lambda it: it["results"][0].update(too_small=0), '"results" is not what was signed'),
        (lambda it: it["protocol"].update(threshold=True), '"protocol" is not what was signed'),
        (lambda it: it.update(outputs={"north": 5}), '"outputs" is not what was signed'),
        (lambda it: it.update(format=2), '"format" is not what was signed'),
        (lambda it: it["signed"].update(by="an auditor"), '"signed" is not what was signed'),
        (
            lambda it: it.update(evidence={"proofs": [{"party": "west", "proof": ""}]}),
            '"evidence" is not what was signed',
        ),
        (drop_two_signatures, "has 2 good signatures, and needs 3"),
        (borrow_a_signature, "signature of north does not fit"),
    ],
)
def test_an_altered_result_fails(tmp_path, alter, told):
    alter(saved := json.loads((STORED / "result.json").read_text()))
    (file := tmp_path / "result.json").write_text(json.dumps(saved))
    printed = command("verify", file, "--study", STUDY)
    assert printed.status == 1
    assert told in printed.prose


def test_an_empty_study_is_said_to_lack_parties(tmp_path):
    (empty := tmp_path / "study.toml").touch()
    assert "party: there is none" in command("verify", STORED / "result.json", "--study", empty).err


def test_a_result_does_not_pass_for_another_study(tmp_path):
    (other := tmp_path / "study.toml").write_text(STUDY.read_text().replace("= 50", "= 5"))
    assert command("verify", STORED / "result.json", "--study", other).status == 1
