"""Studies under fhe, through the commands."""

import json
import sys
from contextlib import ExitStack
from decimal import Decimal

import pytest

import blindsum
from blindsum.results.mirror import Mirror
from blindsum.scenario.builtin import copy_builtin
from blindsum.simulator import tap
from commands import command, finished, in_memory, started
from parties.session.keyfile import create_key, public_line
from protocol.core.field import P
from protocol.schemes.fhe.bounds import PRIMES
from studies import RealStudy

FHE = "--set=protocol.name=fhe"


def test_the_three_salaries_can_be_followed_by_hand(tmp_path):
    page = tmp_path / "run.html"
    options = FHE, "--set=release.mode=exact", "--explain"
    result = command("run", "salaries", *options, "--json", "--report", page).json
    assert result["results"][0]["value"] == 61_000
    _, cell = result["simulation"]["explanation"]
    it = cell["encrypted"]
    assert sum(it["key_shares"].values()) % PRIMES[0] == it["key"]
    c0, shares = (
        sum(map(Decimal, it[key].values())) for key in ("ciphertexts", "decryption_shares")
    )
    assert abs(c0 % P - Decimal(it["evaluated"])) < 0.03
    assert abs((c0 + shares) % P - Decimal(it["decrypted"])) < 0.04
    assert it["decrypted"].endswith(".00")
    assert sum(cell["opened"].values()) % P == cell["total"] == 183_000
    for shown in (
        it["key"],
        it["ciphertexts"]["bo"],
        it["evaluated"],
        it["decryption_shares"]["cy"],
    ):
        assert str(shown) in page.read_text(encoding="utf-8")
    assert "decryption share h_i" in in_memory("salaries", *options).out


def test_joint_noise_holds_against_all_but_one():
    printed = in_memory("salaries", FHE, "--set=release.mode=joint")
    assert "No coalition of up to 2 can read the noise" in printed.prose


def test_the_lab_says_what_it_could_not_analyse():
    result = blindsum.run("three-collude", broker="memory", overrides={"protocol.name": "fhe"})
    assert result.simulation.leak == "none-found"
    assert result.simulation.collusion.facts == ["ana, bo and cy learn dee + eli (salary): 143,000"]
    assert "cannot analyse keys, ciphertexts" in result.simulation.collusion.verdict


@pytest.mark.campaign
def test_a_sweep_a_quick_run_and_a_page_give_their_caveats(tmp_path):
    attack = "--parties=2", FHE, "--set=release.mode=exact"
    swept = command("sweep", "salaries", *attack, "--protocols=fhe", "--strategies=observe").prose
    assert "secrecy and a right result only if no one cheats. The lab cannot analyse" in swept
    quick = in_memory("salaries", *attack, "--set=adversary.corrupt=ana", "--quick")
    assert "The lab cannot analyse" in quick.prose
    (saved := tmp_path / "result.json").write_text(in_memory("salaries", FHE, "--json").out)
    command("publish", saved, "--out", page := tmp_path / "page.html")
    assert "lattice encryption" in page.read_text(encoding="utf-8")


def test_a_long_view_keeps_hashes_of_its_ciphertexts(monkeypatch):
    monkeypatch.setattr(tap, "_CIPHERTEXT_BYTES", 10**6)
    recorder = tap.Recorder(Mirror(), None, encrypts=True)
    for round in (1, 2):
        recorder.send(round, "input", {1: (bytes(600_000), b"short")})
    assert [list(map(len, it.message)) for it in recorder.sent] == [[600_000, 5], [32, 5]]


@pytest.mark.campaign
def test_the_map_shows_it_holding_past_one_half_and_falling_to_one_liar():
    cells = command("sweep", "three-collude", "--parties=4", "--protocols=fhe", "--json").json[
        "cells"
    ]
    found = {(it["strategy"], it["corrupt"]): (it["outcome"], it["leak"]) for it in cells}
    assert found["observe", 2] == ("correct", "none-found")
    assert found["observe", 3] == ("correct", "output")
    assert found["tamper", 1][0] == "wrong"


def test_too_many_parties_are_refused():
    with pytest.raises(blindsum.InputError, match="2 to 32 parties that compute, not 33"):
        blindsum.simulate(
            lambda *_: None, dict.fromkeys(map("p{}".format, range(33))), protocol="fhe"
        )


def test_without_seal_there_is_a_remedy_and_all_else_works(tmp_path, monkeypatch, broker):
    study = RealStudy(tmp_path / "study", "fhe", members=2)
    (saved := tmp_path / "result.json").write_text(json.dumps(study.play_all([broker])["north"]))
    monkeypatch.setitem(sys.modules, "seal", None)
    remedy = 'pip install ".[fhe]"'
    refused = in_memory("salaries", FHE, "--ledger", tmp_path / "ledgers")
    assert refused.status == 2
    assert remedy in " ".join(refused.err.split())
    assert not (tmp_path / "ledgers").exists()
    assert remedy in str(study.play("north", [broker], label="second"))
    assert study.labels("north") == 1
    assert remedy in command("check", "salaries", FHE).prose
    assert remedy in command("sweep", "salaries", "--parties=2").prose
    assert in_memory("salaries").status == 0
    assert command("verify", saved, "--study", study.file()).status == 0
    assert command("publish", saved, "--out", tmp_path / "page.html").status == 0


@pytest.mark.campaign
def test_two_parties_link_their_tables(tmp_path):
    (tmp_path / "a.csv").write_text("id,pay\n1,10\n2,20\n3,40\n")
    (tmp_path / "b.csv").write_text("id,team\n3,x\n9,x\n1,y\n")
    scenario = {
        "columns": {"pay": {"bounds": [0, 100]}, "team": {"categories": ["x", "y"]}},
        "party": [
            {"name": name, "data": str(tmp_path / f"{name}.csv"), "holds": [column]}
            for name, column in (("a", "pay"), ("b", "team"))
        ],
        "link": {"keys": [["id"]], "rows": 4},
        "protocol": {"name": "fhe"},
        "release": {"mode": "exact"},
        "query": [{"name": "q", "statistic": "sum", "column": "pay", "by": ["team"]}],
    }
    assert [it.value for it in blindsum.run(scenario, broker="memory").results] == [40, 10]


@pytest.mark.campaign
def test_the_lending_audit_runs_between_two_real_parties_with_joint_noise(tmp_path, broker):
    names, study = ["lender", "registry"], copy_builtin("two-holders", tmp_path)
    text = 'label = "first"\n' + study.read_text().replace("epsilon = 2", "epsilon = 2\nbudget = 2")
    for name in names:
        key = public_line(create_key(tmp_path / f"{name}.key").public)
        text = text.replace(f'data = "{name}.csv"', f'key = "{key}"')
    study.write_text(text)
    with ExitStack() as stack:
        parties = [
            stack.enter_context(
                started(
                    *("party", study, "--name", it, "--key", f"{it}.key", "--data", f"{it}.csv"),
                    *("--broker", broker, "--json", "--save", f"{it}.json"),
                    cwd=tmp_path,
                )
            )
            for it in names
        ]
        lender, registry = map(finished, parties)
    assert (lender.status, registry.status) == (0, 0), lender.err
    assert lender.json["results"] == registry.json["results"]
    assert lender.json["privacy"]["mode"] == "joint"
    plain = in_memory("lending", "--set=release.mode=exact", "--json").json["results"]
    errors = [
        abs(a["value"] - b["value"]) for a, b in zip(lender.json["results"], plain, strict=True)
    ]
    assert 0 < sorted(errors)[len(errors) // 2] < 0.05
    assert command("verify", tmp_path / "lender.json", "--study", study).status == 0
