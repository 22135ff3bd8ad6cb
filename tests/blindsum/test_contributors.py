"""Scenarios with a committee, through the commands."""

import random

import pytest

from commands import command, in_memory

PAY = [random.Random(row).randrange(1000) for row in range(120)]
SCENARIO = """
[columns]
pay = { bounds = [0, 1000] }

[split]
data = "all.csv"
parties = 24
committee = 4

[release]
epsilon = 20
max_rows = 100

[[query]]
name = "total"
statistic = "sum"
column = "pay"
"""
MODES = {
    "additive": ("exact", "curator", "distributed", "local"),
    "shamir": ("exact", "curator", "distributed", "joint", "local"),
    "robust": ("exact", "curator", "joint", "local"),
}


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "all.csv").write_text("\n".join(map(str, ["pay", *PAY])))
    (path := tmp_path / "crowd.toml").write_text(SCENARIO)
    return path


def settings(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


@pytest.mark.parametrize(
    ("protocol", "mode"), [(name, mode) for name, modes in MODES.items() for mode in modes]
)
def test_every_protocol_and_mode_takes_contributions(scenario, protocol, mode):
    keys = settings(f"protocol.name={protocol}", f"release.mode={mode}")
    result = in_memory(scenario, *keys, "--json", "--seed", 1).json
    assert result["included"] == [f"p{number}" for number in range(1, 25)]
    assert result["simulation"]["truth"][0]["value"] == sum(PAY)
    assert result["simulation"]["outcome"] == "correct"
    [row] = result["results"]
    low, high = row["interval"] or [row["value"]] * 2
    # Twice the interval, so that the test does not hang on one seed's luck.
    assert abs(row["value"] - sum(PAY)) <= high - low
    assert (low == high) == (mode == "exact")


def test_contributors_share_one_process_over_a_broker(scenario):
    keys = settings("protocol.name=robust", "release.mode=exact")
    result = command("run", scenario, *keys, "--json").json
    assert result["results"][0]["value"] == sum(PAY)
    assert len(result["included"]) == 24


def test_the_threshold_counts_the_committee(scenario):
    refused = in_memory(scenario, *settings("protocol.name=robust", "protocol.threshold=2"))
    assert refused.status == 2
    assert "with 4 parties, robust holds against at most 1" in refused.err


def test_distributed_noise_is_said_to_rest_on_the_contributors_too(scenario):
    printed = command("check", scenario, *settings("release.mode=distributed"))
    assert "Any 23 shares of noise" in printed.prose
    assert "at most 1 of the members and contributors together collude" in printed.prose


def test_the_evidence_against_a_contributor_verifies(scenario, tmp_path):
    keys = settings(
        *("protocol.name=robust", "release.mode=exact", "adversary.effort=0"),
        *("adversary.corrupt=p9", "adversary.strategy=out-of-range"),
    )
    printed = in_memory(scenario, *keys, "--json")
    assert printed.json["blamed"] == ["p9"]
    assert printed.json["results"][0]["value"] == sum(PAY) - sum(PAY[8::24])
    (saved := tmp_path / "result.json").write_text(printed.out)
    assert "Proven: p9 entered an input outside" in command("verify", saved).out


@pytest.mark.campaign
def test_each_contributor_is_charged_and_one_that_refuses_is_only_absent(scenario, tmp_path):
    ledgers = tmp_path / "ledgers"
    keys = settings("protocol.name=shamir", "release.budget=20")
    assert in_memory(scenario, *keys, "--ledger", ledgers).status == 0
    assert len(list(ledgers.glob("*.sqlite"))) == 24
    for file in ledgers.glob("*.sqlite"):
        if file.stem != "p24":
            file.unlink()
    again = in_memory(scenario, *keys, "--ledger", ledgers, "--json")
    assert again.json["included"] == [f"p{number}" for number in range(1, 24)]
