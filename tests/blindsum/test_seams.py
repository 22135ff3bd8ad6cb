"""A new scheme, noise or workload is one file and a registry line, and gets only what it claims."""

import ast
import json
import math
import re
from collections import Counter
from pathlib import Path

import pytest

import blindsum
from blindsum.scenario import load, workloads
from commands import command, in_memory
from protocol.schemes import SCHEMES
from protocol.schemes.additive import Additive
from protocol.schemes.scheme import Scheme
from release.modes import MODES
from release.modes.local import Local
from release.modes.mode import Mode
from release.noise import NOISES
from studies import RealStudy
from toy_noise import ToyNoise
from toy_scheme import ToyScheme
from toy_workload import show_of_hands

ROOT = Path(__file__).parents[2]
# Words that only a scheme with some security may be given.
PROMISES = re.compile(
    r"no (such )?coalition|no single input|random (shares|masks)|ε holds while", re.I
)


@pytest.fixture(autouse=True)
def toys(monkeypatch):
    monkeypatch.setitem(SCHEMES, "toy", ToyScheme())
    monkeypatch.setitem(NOISES, "uniform", ToyNoise())
    monkeypatch.setattr(load, "WORKLOADS", [show_of_hands, *workloads.WORKLOADS])
    # A party's process is sent the objects, and needs only to find their classes.
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests" / "support"))


def setting(**keys):
    return [
        word for key, it in keys.items() for word in ("--set", f"{key.replace('_', '.', 1)}={it}")
    ]


def swept(scenario, *arguments):
    cells = command("sweep", scenario, "--parties", "4", "--seed", 1, "--json", *arguments).json[
        "cells"
    ]
    return {(it["protocol"], it["strategy"], it["corrupt"]): it for it in cells}


@pytest.mark.parametrize("mode", ["exact", "curator", "distributed", "joint", "local"])
def test_the_toy_scheme_runs_in_every_mode_and_is_promised_nothing(mode):
    keys = setting(protocol_name="toy", release_mode=mode)
    assert in_memory("salaries", *keys, "--json").json["simulation"]["outcome"] == "correct"
    for printed in in_memory("salaries", *keys), command("check", "salaries", *keys):
        assert "Nothing: this protocol claims no security." in printed.prose
        assert not PROMISES.search(printed.prose)
        conditional = "That holds only if toy reveals nothing but the total" in printed.prose
        assert conditional == (mode not in ("exact", "local"))


def test_a_built_in_scheme_would_fail_that_check():
    assert PROMISES.search(in_memory("salaries").prose)


def test_an_engine_inherits_none_of_the_claims_made_for_its_parent(monkeypatch):
    class Bare(Scheme):
        name, engine = "bare", type("Subclass", (Additive,), {})

    monkeypatch.setitem(SCHEMES, "bare", Bare())
    report = command("check", "salaries", *setting(protocol_name="bare"), "--json").json
    assert report["guarantees"]["protocol"].startswith("Nothing: ")
    assert "which bare lacks" in report["queries"][0]["modes"]["joint"]["refused"]


def test_the_toy_scheme_runs_programs_in_processes_and_is_never_a_remedy():
    expected = blindsum.run("auction", broker="memory").outputs
    assert blindsum.run("auction", overrides={"protocol.name": "toy"}).outputs == expected
    refusal = command("check", "salaries", *setting(release_mode="joint")).err
    assert '"shamir", "robust" or "fhe"' in refusal
    assert "toy" not in refusal


def test_the_toy_scheme_is_swept_unasked_and_its_flaw_is_found(tmp_path):
    (tmp_path / "square.py").write_text(
        "async def square(mpc, mine):\n    x = await mpc.sum(mine)\n    await mpc.mul(x, x)\n"
    )
    program = f"program={tmp_path / 'square.py'}:square"
    cells = swept("product", "--strategies", "observe", "--set", program)
    assert cells["toy", "observe", 1]["leak"] == "protocol"
    assert cells["shamir", "observe", 1]["leak"] != "protocol"


def test_the_toy_noise_is_drawn_described_and_charged_as_it_says(tmp_path):
    keys = setting(release_noise="uniform", release_budget=9)
    result = in_memory("payroll", *keys, "--ledger", tmp_path, "--seed", 1, "--json").json
    assert result["simulation"]["outcome"] == "correct"
    assert float(result["privacy"]["delta"]) == float(result["budget"][0]["delta_spent"]) == 2**-21
    counts = [it for it in result["results"] if it["query"] == "head count"]
    assert max(abs(it["value"]) for it in counts) > 2**19
    assert all(it["interval"][1] - it["value"] > 2**19 for it in counts)
    printed = in_memory("payroll", *keys).prose
    assert "the curator's uniform noise" in printed
    assert "but for a chance of δ = 2^-21" in printed
    assert "Laplace" not in printed


@pytest.mark.parametrize(
    ("mode", "why"), [("joint", "drawn jointly"), ("distributed", "added in shares")]
)
def test_the_toy_noise_is_refused_where_it_cannot_go(mode, why):
    keys = setting(release_noise="uniform", release_mode=mode, protocol_name="shamir")
    assert f"uniform noise cannot be {why}" in in_memory("payroll", *keys).err


def test_the_toy_noise_is_swept():
    cells = swept("salaries", "--protocols", "robust", *setting(release_noise="uniform"))
    assert cells["robust", "tamper", 1]["outcome"] == "correct"
    assert cells["robust", "observe", 2]["leak"] == "protocol"


@pytest.fixture
def hands(tmp_path):
    votes = {"ana": 1, "bo": 0, "cy": 1, "dee": 1}
    parties = (f'[[party]]\nname = "{name}"\nvalues.vote = {it}\n' for name, it in votes.items())
    (file := tmp_path / "hands.toml").write_text("".join(parties))
    return file


def test_the_toy_workload_runs_is_reported_and_claims_no_privacy(hands, tmp_path):
    result = blindsum.run(hands)
    assert (result.results[0].value, result.simulation.outcome) == (3, "correct")
    assert result.privacy.epsilon is None
    printed = in_memory(hands, "--report", page := tmp_path / "hands.html")
    assert "there is no differential privacy" in printed.prose
    assert "there is no differential privacy" in page.read_text()
    assert "ε =" not in printed.prose
    assert "void the guarantee" in in_memory(hands, "--ledger", tmp_path).err


def test_the_toy_workload_is_swept(hands):
    cells = swept(hands, "--protocols", "additive,shamir")
    assert cells["additive", "tamper", 1]["outcome"] == "wrong"
    assert cells["additive", "observe", 3]["leak"] == "output"
    assert cells["shamir", "crash", 1]["outcome"] == "correct"
    assert cells["shamir", "observe", 2]["leak"] == "protocol"


def test_the_toy_workload_runs_for_real_and_is_signed_and_charged(tmp_path, broker):
    study = RealStudy(tmp_path)
    text = re.sub(r"\[\[query]][^\[]*", "", study.text).replace("\nkey =", "\nperson = true\nkey =")
    for name, vote in zip(study.names, (1, 0, 1), strict=True):
        study.file(name).write_text(text.replace("pay = {", "vote = {"))
        (tmp_path / name / "pay.csv").write_text(f"vote = {vote}")
    result = study.play_all([broker])["north"]
    assert result["results"][0]["value"] == 2
    assert study.charges("north") == 1
    (saved := tmp_path / "result.json").write_text(json.dumps(result))
    assert command("verify", saved, "--study", study.file()).status == 0


def test_no_two_classes_share_a_name():
    packages = ("blindsum", "parties", "release", "protocol")
    trees = (ast.parse(it.read_bytes()) for name in packages for it in (ROOT / name).rglob("*.py"))
    names = Counter(
        it.name for tree in trees for it in ast.walk(tree) if isinstance(it, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


class BareMode(Mode):
    name, added = "bare", "as they are"


class OwnNoiseOnly(Local):
    name = "own"


def test_a_mode_that_claims_nothing_is_given_no_epsilon(monkeypatch):
    monkeypatch.setitem(MODES, "bare", BareMode())
    assert (
        in_memory("salaries", *setting(release_mode="bare"), "--json").json["privacy"]["epsilon"]
        is None
    )
    assert (
        "there is no differential privacy"
        in in_memory("salaries", *setting(release_mode="bare")).prose
    )


def test_a_mode_is_given_joined_columns_only_if_it_can_add_noise_to_them(monkeypatch):
    monkeypatch.setitem(MODES, "own", OwnNoiseOnly())
    assert (
        "own noise needs a whole row"
        in command("check", "lending", *setting(release_mode="own")).err
    )


def test_a_person_among_tables_is_told_the_larger_delta_of_the_toy_noise(tmp_path):
    (file := tmp_path / "s.toml").write_text("""
        columns.pay.bounds = [0, 9]
        party = [{ name = "north", data = "north.csv" }, { name = "ana", values.pay = 1 }]
        release = { epsilon = 1, noise = "uniform" }
        query = [{ name = "people", statistic = "count" }]
    """)
    assert f"the noise's δ is {(1 + math.e) / 2**21:.3g}" in command("check", file).prose
