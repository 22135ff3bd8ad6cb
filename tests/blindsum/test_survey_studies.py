"""Weights, sampling error, several quantiles and consistent counts, through the commands."""

import json
import runpy

import numpy as np
import pytest

from blindsum.scenario.builtin import builtin_file
from commands import command, in_memory
from studies import RealStudy

FOLDER = builtin_file("selection-bias").parent
COLUMNS = """
[columns]
age = { categories = ["young", "old"] }
pay = { bounds = [0, 1000] }
w = { bounds = [0, 9] }
"""
ROWS = "age,pay,w\n" + "".join(
    f"{'young' if at % 3 else 'old'},{at * 7 % 1000},{1 + at % 4}\n" for at in range(90)
)
FRAME = "age,count\nyoung,400\nold,600\n"
MEAN, QUANTILE = 'statistic = "mean", column = "pay"', 'statistic = "quantile", column = "pay"'
QUERIES = [
    f'{MEAN}, population = "frame.csv", sampling = true',
    f'{MEAN}, survey_weight = "w", sampling = true, by = ["age"], reference = {{ age = "old" }}',
    f"{QUANTILE}, q = [0.75, 0.25], grid = 5",
    f"{QUANTILE}, q = 0.5, interval = false, where = \"age = 'old'\"",
    f"{QUANTILE}, q = 0.5, sampling = true, where = \"age = 'young'\"",
    'statistic = "count", by = ["age"]',
    'statistic = "count"',
]


def listed(queries):
    return f"query = [{', '.join(f'{{ name = {str(at)!r}, {it} }}' for at, it in enumerate(queries))}]\n"


def scenario(folder, queries=QUERIES, frame=FRAME, rows=ROWS, parties=None):
    (folder / "all.csv").write_text(rows)
    (folder / "frame.csv").write_text(frame)
    parties = parties or 'split = { data = "all.csv", parties = 4 }'
    keys = (
        'protocol = { name = "shamir" }\nrelease = { epsilon = 60, budget = 100, max_rows = 100 }'
    )
    (file := folder / "s.toml").write_text(f"{parties}\n{keys}\n{listed(queries)}{COLUMNS}")
    return file


def test_the_skewed_samples_raw_mean_misses_the_town_and_the_weighted_ones_hold_it():
    generator = runpy.run_path(str(FOLDER / "make_sample.py"))
    assert all(text == (FOLDER / name).read_text() for name, text in generator["files"]().items())
    truth, result = (
        np.mean([income for _, income in generator["town"]()]),
        in_memory("selection-bias", "--seed", 1, "--json").json,
    )
    assert result["title"].endswith(f"{truth:,.0f}")
    assert [low <= truth <= high for low, high in (it["interval"] for it in result["results"])] == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize("noise", ["laplace", "gaussian"])
@pytest.mark.parametrize(
    ("mode", "protocol"),
    [
        ("exact", "additive"),
        ("exact", "shamir"),
        ("curator", "additive"),
        pytest.param("joint", "robust", marks=pytest.mark.campaign),
        ("distributed", "shamir"),
    ],
)
def test_they_run_together_and_check_forecasts_the_cost(tmp_path, mode, protocol, noise):
    keys = {"mode": mode, "noise": noise, "delta": 1e-6, "consistent": "true"}
    flags = [
        *(f"--set=release.{key}={it}" for key, it in keys.items()),
        f"--set=protocol.name={protocol}",
        "--json",
    ]
    file = scenario(tmp_path)
    result, forecast = (
        in_memory(file, *flags, "--seed", 1, "--report", tmp_path / "r.html").json,
        command("check", file, *flags, "--rows", 90).json,
    )
    assert result["simulation"]["outcome"] == "correct"
    for row, truth in zip(result["results"], result["simulation"]["truth"], strict=True):
        assert float(row["value"]) == pytest.approx(
            float(truth["value"]), abs=0 if mode == "exact" else 150
        )
    young, old, total = (it["value"] for it in result["results"][-3:])
    assert young + old == total
    assert forecast["cost"]["bytes"] == pytest.approx(result["cost"]["bytes"], rel=0.05)
    assert forecast["cost"]["rounds"] == pytest.approx(result["cost"]["rounds"], rel=0.03, abs=1)
    assert command("check", file, *flags[:-1]).status == 0


def test_a_frame_weights_each_stratum_by_its_count(tmp_path):
    file = scenario(
        tmp_path,
        [f'{MEAN}, population = "frame.csv"'],
        rows="age,pay\nyoung,100\nyoung,300\nold,700\n",
    )
    [row] = in_memory(file, "--set=release.mode=exact", "--json").json["results"]
    assert (row["value"], row["interval"]) == (pytest.approx(0.4 * 200 + 0.6 * 700), None)


def test_robust_takes_one_persons_weighted_row(tmp_path):
    people = (
        f'{{ name = "p{at}", values = {{ age = "{age}", pay = {100 * at}, w = {at} }} }}'
        for at, age in enumerate(["old", "young"] * 2)
    )
    file = scenario(tmp_path, QUERIES[:2], parties=f"party = [{', '.join(people)}]")
    result = in_memory(
        file, "--set=release.mode=exact", "--set=protocol.name=robust", "--json"
    ).json
    assert [it["value"] for it in result["results"]] == pytest.approx([140, 250, 200])


def test_the_weight_and_the_strata_may_be_at_different_parties(tmp_path):
    parties = """party = [
        { name = "a", data = "all.csv", holds = ["pay", "w"] },
        { name = "b", data = "all.csv", holds = ["age"] },
        { name = "c" },
    ]"""
    flags = ("--set=release.mode=exact", "--json")
    pooled, apart = (
        in_memory(scenario(tmp_path, QUERIES[:2], parties=it), *flags).json
        for it in (None, parties)
    )
    for one, other in zip(pooled["results"], apart["results"], strict=True):
        assert one["value"] == other["value"]


@pytest.mark.parametrize(
    ("given", "flags", "message"),
    [
        ({"frame": "age,count\nyoung,400\n"}, (), "has no row for old"),
        ({"frame": FRAME + "old,3\n"}, (), "old has two rows"),
        ({"frame": FRAME + "child,3\n"}, (), "child"),
        ({"frame": FRAME.replace("400", "-4")}, (), "from 0 up"),
        ({"frame": FRAME.replace("400", "0.4")}, (), "whole numbers"),
        ({"frame": FRAME.replace("400", "")}, (), "empty cell"),
        ({"frame": FRAME.replace("count", "people")}, (), "count"),
        ({"frame": FRAME.replace("age", "band")}, (), "names no stratum"),
        ({"rows": ROWS + "old,5,-1\n"}, (), "a weight is negative"),
        ({}, ("--set=columns.w.bounds=[-1, 9]",), "cannot be negative"),
        (
            {"queries": [f"{QUANTILE}, q = 0.5, survey_weight = 'w'"]},
            (),
            "count, sum and mean alone",
        ),
        ({"queries": [f"{MEAN}, interval = false"]}, (), "quantile alone"),
        ({"queries": [f"{QUANTILE}, q = [0.5, 0.5]"]}, (), "each only once"),
        ({"queries": [f"{QUANTILE}, q = []"]}, (), "give a share"),
        (
            {"queries": [f"{QUANTILE}, q = 0.5, interval = false, sampling = true"]},
            (),
            "widens an interval",
        ),
        ({"queries": [f"{QUERIES[0]}, where = 'pay > 5'"]}, (), "a frame counts everyone"),
        ({"queries": ['statistic = "count", population = "frame.csv"']}, (), "frame's own total"),
        ({"queries": [MEAN]}, ("--set=release.consistent=true",), "plain counts"),
        ({}, ("--set=release.consistent=true", "--set=release.mode=local"), "local noise differs"),
    ],
)
def test_bad_input_is_named_and_nothing_is_spent(tmp_path, given, flags, message):
    printed = in_memory(scenario(tmp_path, **given), *flags, "--ledger", tmp_path / "ledgers")
    assert printed.status == 2
    assert message in " ".join(printed.err.split())
    assert not (tmp_path / "ledgers").exists()


@pytest.mark.parametrize(
    "mode", ["exact", "curator", pytest.param("joint", marks=pytest.mark.campaign)]
)
@pytest.mark.campaign
def test_a_real_study_is_verified_against_its_frame_published_and_compared(tmp_path, broker, mode):
    study, saved, page = RealStudy(tmp_path, mode=mode), tmp_path / "r.json", tmp_path / "p.html"
    study.edit_all(study.text[study.text.index("[[query]]") : study.text.index("[[party]]")], "")
    study.edit_all("[columns]\npay = { bounds = [0, 1000] }", listed(QUERIES) + COLUMNS)
    study.edit_all("budget = 100", "budget = 100\nconsistent = true")
    for name in study.roles:
        study.file(name).with_name("pay.csv").write_text(ROWS)
        study.file(name).with_name("frame.csv").write_text(FRAME)
    saved.write_text(json.dumps(study.play_all([broker])["north"]))
    assert command("verify", saved, "--study", study.file()).status == 0
    assert command("publish", saved, "--study", study.file(), "--out", page).status == 0
    assert all(it in page.read_text("utf-8") for it in ("25% quantile", "who happened to be asked"))
    assert "95% interval" in command("compare", saved, saved).prose
    study.file().with_name("frame.csv").write_text(FRAME.replace("400", "401"))
    assert command("verify", saved, "--study", study.file()).status != 0


def test_a_mean_of_rows_that_are_all_alike_allows_for_one_that_is_not(tmp_path):
    file = scenario(tmp_path, [f"{MEAN}, sampling = true"], rows="pay\n" + "0\n" * 60)
    [row] = in_memory(file, "--set=release.mode=exact", "--json").json["results"]
    assert list(map(float, row["interval"])) == pytest.approx([0, 1000 * 3.84 / 63.84], rel=0.01)


def test_an_empty_groups_median_is_marked_or_undefined(tmp_path):
    asked = [
        f"{QUANTILE}, q = 0.5, by = ['age'], {it}" for it in ("interval = false", "sampling = true")
    ]
    file = scenario(tmp_path, asked, rows="age,pay\n" + "old,500\n" * 300)
    noisy, exact = (
        in_memory(file, f"--set=release.mode={it}", "--seed", 1, "--json").json["results"]
        for it in ("distributed", "exact")
    )
    assert [(it["too_small"], it["interval"]) for it in noisy[:2]] == [(True, None), (False, None)]
    assert [it["value"] for it in exact] == [None, 500] * 2


def test_readers_are_told_of_clamped_weights_and_of_a_frame_that_changed(tmp_path):
    asked = ['statistic = "count", by = ["age"], survey_weight = "w", population = "frame.csv"']
    old, new, page = (tmp_path / it for it in ("old.json", "new.json", "p.html"))
    for saved, frame in (old, FRAME), (new, FRAME.replace("400", "401")):
        saved.write_text(in_memory(file := scenario(tmp_path, asked, frame), "--json").out)
    assert "clamped to the bounds: w from 0 to 9" in in_memory(file).prose
    for other in (old, new):
        warnings = command("compare", old, other, "--json").json["warnings"]
        assert any("public counts behind" in it for it in warnings) == (other is new)
    assert command("publish", new, "--out", page).status == 0
    assert all(
        it in page.read_text("utf-8") for it in ("Any w below 0", "estimated number of people")
    )


def test_consistent_is_refused_for_a_program_and_past_its_limits(tmp_path):
    assert "is for queries" in command("check", "price", "--set=release.consistent=true").err
    for count, labels, message in (9, "ab", "over 8 columns"), (5, "abcdefghi", "59,049 cells"):
        names = [f"c{at}" for at in range(count)]
        flags = [f"--set=columns.{it}.categories={list(labels)}" for it in names]
        file = scenario(tmp_path, [f"statistic = 'count', by = {names}"])
        printed = command("check", file, "--set=release.consistent=true", *flags)
        assert message in " ".join(printed.err.split())
