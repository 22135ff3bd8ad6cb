import json

import pytest

from blindsum.results import verification
from blindsum.results.verification import evidence_record
from commands import command, finished, in_memory, started
from parties.transport.identity import Identity, PublicKeys, Session
from protocol.broadcast.evidence import contradiction_evidence
from protocol.broadcast.statements import Statement

NO_ANALYSIS = "--set=adversary.effort=0"


@pytest.fixture(scope="module")
def saved():
    return in_memory("cheater", "--json", NO_ANALYSIS).out


@pytest.fixture
def verify(tmp_path):
    def run(text, *options):
        (tmp_path / "result.json").write_text(text, encoding="utf-8")
        return command("verify", tmp_path / "result.json", *options)

    return run


def test_over_a_broker_robust_gives_ten_and_proves_who_tampered(broker, verify):
    with started("run", "cheater", "--broker", broker, "--json", NO_ANALYSIS) as process:
        printed = finished(process)
    assert (printed.status, printed.json["results"][0]["value"]) == (0, 10)
    assert printed.json["blamed"] == ["dee"]
    verified = verify(printed.out)
    assert verified.status == 0
    assert "Proven: dee opened a false share." in verified.out


def test_over_a_broker_additive_is_silently_wrong_and_shamir_aborts(broker):
    additive, shamir = (
        command(
            "run",
            "cheater",
            "--broker",
            broker,
            "--json",
            NO_ANALYSIS,
            "--set",
            f"protocol.name={name}",
        )
        for name in ("additive", "shamir")
    )
    assert (additive.status, additive.json["results"][0]["value"]) == (0, 1010)
    assert (shamir.status, shamir.json["results"]) == (3, [])
    assert additive.json["blamed"] == shamir.json["blamed"] == []


@pytest.mark.parametrize(
    "settings",
    [
        ["adversary.strategy=equivocate"],
        ["adversary.strategy=out-of-range"],
        ["release.mode=curator", "release.epsilon=1"],
    ],
)
def test_each_kind_of_evidence_survives_being_saved(verify, settings):
    printed = in_memory(
        "cheater", "--json", NO_ANALYSIS, *(it for key in settings for it in ("--set", key))
    )
    report = verify(printed.out, "--json").json
    assert report["proven"]
    assert [entry["party"] for entry in report["blamed"]] == ["dee"]


def swap_names(result):
    keys = result["evidence"]["keys"]
    keys[0]["name"], keys[3]["name"] = "dee", "ana"
    blame_ana(result)


def blame_ana(result):
    result["blamed"], result["evidence"]["proofs"][0]["party"] = ["ana"], "ana"


ALTERATIONS = {
    "another name": blame_ana,
    "names swapped": swap_names,
    "a name added": lambda it: it["blamed"].append("bo"),
    "a stranger": lambda it: it["blamed"].append("eve"),
    "no evidence": lambda it: it.pop("evidence"),
    "another run": lambda it: it["evidence"].update(label="other"),
    "another study": lambda it: it["evidence"].update(study="00"),
    "a lower threshold": lambda it: it["evidence"].update(threshold=0),
    "another key": lambda it: it["evidence"]["keys"][0].update(
        signing=Identity().public.signing.hex()
    ),
    "an empty proof": lambda it: it["evidence"]["proofs"][0].update(proof=""),
}


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_an_altered_result_is_not_proven(saved, verify, alteration):
    result = json.loads(saved)
    ALTERATIONS[alteration](result)
    printed = verify(json.dumps(result))
    assert printed.status == 1
    assert "NOT PROVEN" in printed.out


def invented(names, victim):
    """A run made up by a forger, who convicts a key of its own and lists the victim's beside it."""
    forger = Identity()
    session = Session(b"study", "label", 0, names, [forger.public, victim])
    sign = forger.signer(session, 0).sign
    said = (Statement(0, b"", it, sign("statement", b"now", it)) for it in (b"yes", b"no"))
    evidence = evidence_record(session, {0: contradiction_evidence(b"now", *said)})
    return json.dumps({"blamed": names[:1], "evidence": evidence})


def test_a_key_that_anyone_can_sign_for_convicts_no_one(verify, monkeypatch):
    neutral, other = (1).to_bytes(32, "little"), Identity().public
    session = Session(b"study", "label", 0, ("ana", "bo"), [PublicKeys(neutral, bytes(32)), other])
    said = (Statement(0, b"", it, neutral + bytes(32)) for it in (b"yes", b"no"))
    evidence = evidence_record(session, {0: contradiction_evidence(b"now", *said)})
    text = json.dumps({"blamed": ["ana"], "evidence": evidence})
    printed = verify(text)
    assert (printed.status, printed.out) == (2, "")
    assert "anyone can sign for" in printed.err
    monkeypatch.setattr(verification, "is_weak", lambda _: False)
    assert "Proven: ana" in verify(text).out


def test_a_forger_cannot_have_its_victims_key_shown_as_convicted(verify):
    victim = Identity().public
    key = victim.signing.hex()
    printed = verify(invented(("ana", "bo"), victim))
    assert printed.status == 0
    assert key not in printed.out
    for names in [("ana", "ana"), (f"ana lied.\n  its key: {key}\nProven: eve", "bo")]:
        printed = verify(invented(names, victim))
        assert (printed.status, printed.out) == (2, "")


def test_the_offence_comes_from_the_proof_and_not_from_the_file(saved, verify):
    printed = verify(saved.replace("opened a false share", "stole the money"))
    assert "dee opened a false share" in printed.out


@pytest.mark.parametrize("text", ["", "[]", '{"blamed": ""}', '{"blamed": [], "evidence": 1}'])
def test_what_is_no_result_is_bad_input(verify, text):
    printed = verify(text)
    assert printed.status == 2
    assert "result.json" in printed.err
