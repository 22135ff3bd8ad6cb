"""Right answers, through `blindsum.run` and with no sockets."""

import csv
import runpy
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pytest
from scipy import stats

import blindsum
from blindsum.scenario.builtin import builtin_file
from commands import in_memory
from fit import fits_laplace
from protocol.core.field import P
from protocol.core.randomness import Randomness

EXACT = {"release.mode": "exact"}
PAYROLL = builtin_file("payroll").parent


def run(scenario, overrides=None, **options):
    return blindsum.run(scenario, broker="memory", overrides=overrides, **options)


def values(result):
    return [row.value for row in result.results]


def study(folder, column, tables, query='statistic = "sum"\ncolumn = "x"'):
    text = f'[columns]\nx = {column}\n[release]\nmode = "exact"\nmax_rows = 9\n'
    text += f'[[query]]\nname = "q"\n{query}\n'
    for number, cells in enumerate(tables):
        (folder / f"{number}.csv").write_text("".join(f"{cell}\n" for cell in ["x", *cells]))
        text += f'[[party]]\nname = "p{number}"\ndata = "{number}.csv"\n'
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


def test_the_exact_average_of_three_salaries():
    result = run("salaries", EXACT)
    assert [(row.value, row.interval) for row in result.results] == [(61_000, None)]
    assert result.included == ["ana", "bo", "cy"]
    assert (result.privacy.epsilon, result.simulation.outcome) == (None, "correct")


def test_payroll_matches_plain_python_and_is_useful_at_epsilon_1():
    pay = defaultdict(list)
    for path in PAYROLL.glob("*.csv"):
        for row in csv.DictReader(path.read_text().splitlines()):
            pay[row["role"], row["gender"]].append(int(row["salary"]))
    exact, noisy = run("payroll", EXACT), run("payroll", seed=1)
    assert len(exact.results) == 16
    assert [answer.value for answer in noisy.simulation.truth] == values(exact) != values(noisy)
    for row, released in zip(exact.results, noisy.results, strict=True):
        group = pay[row.group["role"], row.group["gender"]]
        assert row.value == (sum(group) / len(group) if row.query == "mean pay" else len(group))
        assert released.interval[1] - released.interval[0] < 0.05 * row.value


def test_the_payroll_tables_are_those_that_the_generator_writes():
    generator = runpy.run_path(str(PAYROLL / "make_tables.py"))
    for employer in generator["EMPLOYERS"]:
        assert generator["table"](employer) == (PAYROLL / f"{employer}.csv").read_text()


@pytest.mark.parametrize(
    ("column", "tables", "total"),
    [
        ("{ bounds = [0, 1], decimals = 2 }", [["0.10"], ["0.20"]], "0.3"),
        ("{ bounds = [-99, 99], decimals = 2 }", [["-70.25", "3"], ["0.01"]], "-67.24"),
        ("{ bounds = [0, 1e6] }", [["1e+05"], ["1"]], "100001"),
        ("{ bounds = [0, 9] }", [[], ["4"], []], "4"),
        ("{ bounds = [0, 9] }", [[], []], "0"),
        ("{ bounds = [1, 9] }", [["50"], ["-3", "N/A"]], "10"),
        (
            "{ bounds = [0, 5e14], decimals = 2 }",
            [["400000000000000.01"], ["400000000000000.02"]],
            "800000000000000.03",
        ),
    ],
    ids=["cents", "negative", "1e+05", "header only", "no rows", "clamped", "beyond a float"],
)
def test_a_total_is_exact(tmp_path, column, tables, total):
    printed = in_memory(study(tmp_path, column, tables), "--json")
    assert printed.json["results"][0]["value"] == Decimal(total)


def test_a_noisy_total_can_be_negative_and_keeps_its_cents(tmp_path):
    path = study(tmp_path, "{ bounds = [0, 10], decimals = 2 }", [["0.01"], []])
    noisy = {"release.mode": "curator", "release.epsilon": 1}
    totals = [values(run(path, noisy, seed=seed))[0] for seed in range(8)]
    assert -200 < min(totals) < 0 < max(totals) < 200
    assert all(total == round(total, 2) != round(total) for total in totals)


def test_empty_groups_are_released_too(tmp_path):
    query = 'statistic = "mean"\ncolumn = "x"\nby = "x"'
    path = study(tmp_path, "{ bounds = [0, 30], bins = [0, 10, 20, 30] }", [[1, 30], [2]], query)
    found = {row.group["x"]: row.value for row in run(path).results}
    assert found == {"[0, 10)": 1.5, "[10, 20)": None, "[20, 30]": 30}


def test_split_deals_rows_in_turn(tmp_path):
    path = study(tmp_path, "{ bounds = [0, 99] }", [[1, 2, 4, 8, 16]])
    result = run(path, {"party": [], "split": {"data": "0.csv", "parties": 3}}, explain=True)
    assert result.simulation.explanation[0]["inputs"] == {"p1": 9, "p2": 18, "p3": 4}
    assert values(result) == [31]


def test_the_curator_adds_the_noise_that_epsilon_calls_for(tmp_path):
    column = f"{{ bounds = [0, 20000], bins = {list(range(20_001))} }}"
    path = study(tmp_path, column, [[], []], 'statistic = "count"\nby = "x"')
    noise = values(run(path, {"release.mode": "curator", "release.epsilon": 0.25}, seed=1))
    assert fits_laplace(noise, 4) > 1e-3
    assert fits_laplace(noise, 4 * 1.15) < 1e-9


def test_only_a_seeded_run_repeats_and_it_is_marked():
    def masks(result):
        return result.simulation.explanation[1]["sent"]

    first, again, other = (run("salaries", seed=seed, explain=True) for seed in (0, 0, 1))
    fresh = [run("salaries", explain=True) for _ in range(2)]
    assert (values(first), masks(first)) == (values(again), masks(again))
    assert masks(first) != masks(other)
    assert masks(fresh[0]) != masks(fresh[1])
    assert "not private" in " ".join(first.warnings)
    assert "not private" not in " ".join(fresh[0].warnings)


@pytest.mark.parametrize("mode", ["exact", "curator"])
def test_the_explanation_follows_the_formula(mode):
    cell = run("salaries", {"release.mode": mode}, explain=True).simulation.explanation[1]
    s, r, x = cell["inputs"], cell["sent"], cell["opened"]
    assert s == {"ana": 52_000, "bo": 61_000, "cy": 70_000}
    for i in s:
        assert x[i] == (s[i] - sum(r[i].values()) + sum(r[j][i] for j in s if j != i)) % P
    assert sum(x.values()) % P == cell["total"] == 183_000


def evenness_of_what_ana_learns_of_bo():
    """Ana takes her own masks off bo's X. Only those between bo and cy are left to hide him."""
    left = []
    for seed in range(80):
        cell = run("salaries", EXACT, seed=seed, explain=True).simulation.explanation[1]
        left.append(
            (cell["opened"]["bo"] + cell["sent"]["bo"]["ana"] - cell["sent"]["ana"]["bo"]) % P
        )
    return stats.kstest(np.array(left) / P, "uniform").pvalue


def test_a_masked_input_looks_uniform_to_another_party():
    assert evenness_of_what_ana_learns_of_bo() > 1e-3


def test_that_check_fails_masks_that_are_too_small(monkeypatch):
    expand = Randomness.expand
    monkeypatch.setattr(Randomness, "expand", lambda *given: expand(*given) >> np.uint64(40))
    assert evenness_of_what_ana_learns_of_bo() < 1e-9


def test_only_two_parties_are_warned_that_a_sum_gives_inputs_away(tmp_path):
    two = run(study(tmp_path, "{ bounds = [0, 9] }", [[1], [2]]))
    assert values(two) == [3]
    assert "tells each the other's input" in " ".join(two.warnings)
    assert run("salaries", EXACT).warnings == []


@pytest.mark.parametrize("broker", ["memory", "embedded"])
async def test_it_runs_inside_a_running_event_loop(broker):
    assert values(blindsum.run("salaries", broker=broker, overrides=EXACT)) == [61_000]


def test_bad_input_raises():
    with pytest.raises(blindsum.InputError, match=r"release\.epsilon"):
        run("salaries", {"release.epsilon": float("nan")})


@pytest.mark.campaign
def test_payroll_intervals_cover_95_times_in_100():
    covered = [
        row.interval[0] <= truth.value <= row.interval[1]
        for result in (run("payroll", seed=seed) for seed in range(200))
        for row, truth in zip(result.results, result.simulation.truth, strict=True)
    ]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.012)


@pytest.mark.campaign
def test_a_million_cells_cross_the_broker(tmp_path):
    path = study(
        tmp_path, "{ bounds = [0, 1] }", [[], [], []], 'statistic = "count"\nby = ["a", "b"]'
    )
    for number in range(3):
        (tmp_path / f"{number}.csv").write_text(f"a,b\n999,999\n{number},7\n")
    labels = {"categories": list(range(1000))}
    counts = values(blindsum.run(path, overrides={"columns": {"a": labels, "b": labels}}))
    filled = {cell: count for cell, count in enumerate(counts) if count}
    assert filled == {7: 1, 1007: 1, 2007: 1, 999_999: 3}
