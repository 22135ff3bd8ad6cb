"""What the commands print and write."""

import csv
from decimal import Decimal

import pytest

from blindsum.results.figures import figure
from blindsum.scenario.builtin import builtin_files
from commands import command, in_memory

EXACT = ("--set", "release.mode=exact")


def test_the_salaries_run_says_what_matters():
    printed = in_memory("salaries", "--explain")
    assert printed.status == 0
    for words in ["released 95% interval exact", "61,000", "3 people are too few", "Who saw what"]:
        assert words in printed.prose
    assert "× p + 183000 Σ S_i = 183000" in printed.prose


def test_exact_mode_claims_no_privacy_and_memory_no_sealing():
    prose = in_memory("salaries", *EXACT).prose
    assert "no differential privacy" in prose
    assert "unsealed" in prose
    assert "ε" not in prose


def test_a_tiny_epsilon_is_not_rounded_to_perfect_privacy():
    assert "e^ε = 1.001" in command("check", "salaries", "--set", "release.epsilon=0.001").prose


def test_json_is_alone_on_stdout_and_warnings_go_to_stderr():
    printed = in_memory("salaries", "--json", "--set", "party.bo.values.salary=900000")
    result = printed.json
    assert (result["format"], result["status"]) == (1, "released")
    assert result["privacy"] == {
        "mode": "curator",
        "epsilon": 1,
        "delta": 0,
        "neighbours": "replace",
    }
    assert result["results"][0].keys() >= {"query", "group", "measure", "value", "interval"}
    assert (result["included"], result["dropped"], result["blamed"]) == (
        ["ana", "bo", "cy"],
        [],
        [],
    )
    assert round(result["simulation"]["truth"][0]["value"], 2) == Decimal("90666.67")
    assert "clamped 1 value" in printed.err
    assert "clamped" not in " ".join(result["warnings"])


def test_csv_holds_the_released_rows_and_no_formula(tmp_path):
    path = tmp_path / "out.csv"
    result = in_memory("payroll", "--json", "--csv", path, "--set", "query.mean pay.name==1+1").json
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    assert list(rows[0]) == [
        "query",
        "role",
        "gender",
        "measure",
        "value",
        "low",
        "high",
        "too_small",
    ]
    assert rows[0]["query"] == "'=1+1"
    assert [[Decimal(row[key]) for key in ("value", "low", "high")] for row in rows] == [
        [row["value"], *row["interval"]] for row in result["results"]
    ]


def test_a_copied_scenario_runs_and_nothing_overwrites_it(tmp_path):
    assert command("scenarios", "payroll", "--copy", tmp_path).status == 0
    scenario = tmp_path / "payroll.toml"
    assert command("scenarios", "payroll", "--copy", tmp_path).status == 2
    assert in_memory(scenario, "--csv", tmp_path / "north.csv").status == 2
    copy, original = (in_memory(name, "--json", *EXACT).json for name in (scenario, "payroll"))
    assert copy["results"] == original["results"]


def test_every_listed_scenario_is_valid():
    names = [entry["name"] for entry in command("scenarios", "--json").json["scenarios"]]
    assert [command("check", name).status for name in names] == [0] * len(names)


def test_each_scenario_is_listed_once_under_its_lesson():
    listed = command("scenarios", "--json").json["scenarios"]
    assert sorted(entry["name"] for entry in listed) == sorted(builtin_files())
    assert "Parties that stop or lie\n  lost-laptop" in command("scenarios").out


def test_check_states_the_noise_without_reading_data():
    report = command("check", "payroll", "--json", "--set", "party.north.data=absent.csv").json
    mean, count = report["queries"]
    assert [(total["sensitivity"], total["scale"]) for total in mean["totals"]] == [
        (1, 2.5),
        (90_000, 225_000),
    ]
    assert (count["epsilon"], count["error"]["margin"]) == (Decimal("0.2"), 15)


@pytest.mark.parametrize("title", ["Lønn\xa02024", "[bold]pay[/bold]", "می\u200cشود"])
def test_a_title_is_printed_as_written(title):
    assert command("check", "salaries", "--set", f'title="{title}"').out.startswith(f"{title}\n")


@pytest.mark.parametrize(
    ("value", "margin", "shown"),
    [
        (None, None, "undefined"),
        (16_997_929.36, None, "16,997,929.36"),
        (Decimal("800000000000000.03"), None, "800,000,000,000,000.03"),
        (40_988.123, 370.0, "40,988"),
        (0.123456, 0.004, "0.1235"),
        (-0.2, 50.0, "0"),
    ],
)
def test_a_figure_has_the_decimals_that_it_earns(value, margin, shown):
    assert figure(value, margin) == shown
