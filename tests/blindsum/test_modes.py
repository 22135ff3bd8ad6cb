"""The release modes end to end: the noise that comes out, what is opened, and what is printed."""

import re
from functools import partial

import numpy as np
import pytest

import blindsum
from blindsum.scenario.load import load_scenario
from blindsum.simulator.execution import execute
from blindsum.simulator.inputs import read_inputs
from blindsum.simulator.roles import assign_roles, roles_for
from commands import command, in_memory
from fit import fits_laplace, fits_laplace_sum
from protocol.core import field
from protocol.schemes import SCHEMES
from schemes import MULTIPLYING

STUDY = """
[columns]
x = { bounds = [0, 30], bins = [0, 10, 20, 30] }
g = { categories = ["a", "b", "empty"] }
[split]
data = "all.csv"
parties = 4
[release]
epsilon = 1
max_rows = 1000
"""
QUERIES = [
    {"name": "count", "statistic": "count", "by": ["g"]},
    {"name": "mean", "statistic": "mean", "column": "x", "by": ["g"]},
    {"name": "median", "statistic": "quantile", "q": 0.5, "column": "x", "by": ["g"]},
    {"name": "mode", "statistic": "mode", "column": "x", "by": ["g"]},
]
PICKS = {"query": QUERIES[2:]}


@pytest.fixture
def study(tmp_path):
    (tmp_path / "all.csv").write_text("x,g\n" + "5,a\n15,a\n17,a\n25,b\n,b\n" * 101)
    queries = "".join(
        "[[query]]\n" + "".join(f"{key} = {value!r}\n" for key, value in query.items())
        for query in QUERIES
    )
    (tmp_path / "study.toml").write_text(STUDY + queries)
    return tmp_path / "study.toml"


def run(study, protocol, mode, overrides=None, seed=0):
    settings = {"protocol.name": protocol, "release.mode": mode, **(overrides or {})}
    return blindsum.run(study, broker="memory", overrides=settings, seed=seed)


def noise(study, protocol, mode, cells, **overrides):
    """Release a histogram at a scale of 2, and return the result with the noise in each cell."""
    labels = ["a", "b", *map(str, range(cells - 2))]
    settings = {"query": QUERIES[:1], "columns.g.categories": labels, "release.epsilon": 0.5}
    result = run(study, protocol, mode, settings | overrides)
    assert result.simulation.outcome == "correct"
    pairs = zip(result.results, result.simulation.truth, strict=True)
    return result, np.array([row.value - truth.value for row, truth in pairs])


class SkipOrCrash(blindsum.Strategy):
    """The first two never give an input, and the others add no noise."""

    def input(self, value, limits):
        if self.me < 2:
            raise blindsum.Crash
        return value

    def noise(self, exact, noisy):
        return exact


def test_distributed_noise_is_as_large_as_the_output_says(study):
    _, added = noise(study, "additive", "distributed", 20_000)
    assert fits_laplace_sum(added, 2, 4 / 3) > 1e-3
    assert fits_laplace(added, 2) < 1e-12
    assert "noise is 1.15 times" in command("check", study, "--set=release.mode=distributed").prose


@pytest.mark.parametrize("skipping", [2, 3], ids=["t skip", "one more"])
@pytest.mark.campaign
def test_distributed_keeps_a_whole_draw_when_t_skip_and_others_drop_out(study, skipping):
    adversary = {
        "corrupt": [f"p{i + 1}" for i in range(2 + skipping)],
        "strategy": SkipOrCrash,
        "effort": 0,
    }
    keys = {"split.parties": 7, "protocol.threshold": 2, "adversary": adversary}
    result, added = noise(study, "shamir", "distributed", 10_000, **keys)
    assert (result.dropped, len(result.included)) == (["p1", "p2"], result.protocol.min_parties)
    assert fits_laplace(added, 2) > 1e-3 if skipping == 2 else fits_laplace(added, 2) < 1e-12


def assert_joint_noise_is_laplace(study, protocol, strategy, cells):
    adversary = {"corrupt": ["p2"], "strategy": strategy, "effort": 0}
    result, added = noise(study, protocol, "joint", cells, adversary=adversary)
    assert result.simulation.attack.acted
    assert result.privacy.delta == 2**-40
    assert fits_laplace(added, 2) > 1e-3
    assert max(fits_laplace(added, scale) for scale in (1.4, 2.8)) < 1e-4


def test_zeros_from_one_party_do_not_bias_joint_noise(study):
    assert_joint_noise_is_laplace(study, "shamir", "skip-noise", 600)


@pytest.mark.campaign
@pytest.mark.parametrize("strategy", ["skip-noise", "bad-multiply"])
def test_no_cheater_biases_joint_noise_under_robust(study, strategy):
    assert_joint_noise_is_laplace(study, "robust", strategy, 1200)


@pytest.mark.parametrize("protocol", MULTIPLYING)
def test_exact_mode_opens_the_pick_and_no_count(study, protocol, monkeypatch):
    reconstruct, seen = SCHEMES[protocol].engine.reconstruct, set()

    def watched(params, shares):
        opened = reconstruct(params, shares)
        seen.add(tuple(field.decode(opened.value).ravel().tolist()))
        return opened

    monkeypatch.setattr(SCHEMES[protocol].engine, "reconstruct", staticmethod(watched))
    result = run(study, protocol, "exact", PICKS)
    assert [row.value for row in result.results] == [20, 30, None, "[10, 20)", "[20, 30]", None]
    seen.remove((0,) * 21 + (2, 3, -1, 1, 2, -1))
    # All else that is opened is masked over the whole field, or a verdict of 0 or 1.
    assert bool(seen) == (protocol != "shamir")
    assert {value for values in seen for value in values if abs(value) < 2**30} <= {0, 1}


def test_the_curator_sends_the_parties_no_histogram(study):
    scenario = load_scenario(study, PICKS)
    vectors, _ = read_inputs(scenario)
    roles = assign_roles(roles_for(scenario.study, vectors), None, 0, record=True)
    reports = execute(roles, "memory").reports
    [release] = [record for record in reports[0].received if record.step == "release"]
    assert reports[4].outcome.sum() == 808
    assert not release.message[0][:21].any()


@pytest.mark.parametrize(
    ("protocol", "mode", "method"),
    [
        ("additive", "exact", "labels of x, with no noise"),
        ("additive", "curator", "by the curator with the exponential mechanism"),
        ("shamir", "distributed", "labels of x, with Laplace noise that the parties added"),
        ("shamir", "joint", "inside the computation by noisy maximum"),
        ("robust", "local", "labels of x, by randomized response"),
    ],
)
def test_every_statistic_prints_in_every_mode_and_says_how_it_picked(study, protocol, mode, method):
    settings = f"protocol.name={protocol}", f"release.mode={mode}", "release.epsilon=12"
    settings += ("split.parties=3",) * (protocol == "shamir")
    printed = in_memory(study, "--seed=0", "--explain", *(f"--set={it}" for it in settings))
    assert (printed.status, method in printed.prose) == (0, True)
    assert re.search(r"a \[10, 20\) .*b \[20, 30\]", printed.prose)
    assert not re.search(r"\b(nan|inf)\b", printed.prose, re.IGNORECASE)


def test_picks_survive_a_cheater_under_robust_and_joint(study):
    adversary = {"corrupt": ["p1"], "strategy": "bad-multiply", "effort": 0}
    result = run(study, "robust", "joint", PICKS | {"adversary": adversary, "release.epsilon": 5})
    assert [row.value for row in result.results if row.group["g"] == "a"] == [20, "[10, 20)"]
    assert (result.blamed, result.simulation.outcome) == (["p1"], "correct")


@pytest.mark.parametrize(("strategy", "outcome"), [("skip-noise", "correct"), ("tamper", "wrong")])
def test_the_judge_sees_a_curators_false_pick(study, strategy, outcome):
    adversary = {"corrupt": ["curator"], "strategy": strategy, "effort": 0}
    result = run(study, "additive", "curator", PICKS | {"adversary": adversary})
    assert (result.simulation.attack.acted, result.simulation.outcome) == (True, outcome)


def test_a_false_number_of_rows_still_gives_a_printable_result(study):
    adversary = (
        "--set=adversary.corrupt=p1",
        "--set=adversary.strategy=out-of-range",
        "--set=adversary.effort=0",
    )
    printed = in_memory(study, "--json", "--seed=0", "--set=release.mode=local", *adversary)
    assert (printed.status, len(printed.json["results"])) == (0, 12)


@pytest.mark.parametrize(
    ("protocol", "mode", "overrides", "remedy"),
    [
        ("additive", "joint", {}, 'use mode "distributed"'),
        ("robust", "distributed", {}, 'Use mode "joint"'),
        ("shamir", "joint", {"release.epsilon": 101}, "at most 100"),
        ("shamir", "distributed", {"split.parties": 5, "protocol.min_parties": 2}, "above the thr"),
        ("additive", "local", {"release.complete": True}, "it has empty cells"),
        ("additive", "local", {"protocol.timeout": 0.001}, "Set protocol.timeout to 1 or more"),
    ],
)
def test_what_makes_no_sense_is_refused_with_a_remedy(study, protocol, mode, overrides, remedy):
    with pytest.raises(blindsum.InputError, match=remedy):
        run(study, protocol, mode, overrides)


def test_five_modes_sets_the_errors_side_by_side():
    result = blindsum.run("five-modes", broker="memory", seed=0)
    errors = {run["mode"]: run["errors"][0] for run in result.simulation.comparison}
    margin = {mode: it["margin"] for mode, it in errors.items()}
    near = partial(pytest.approx, rel=0.05)
    assert (errors["exact"]["error"], margin["joint"]) == (0, near(margin["curator"]))
    assert margin["distributed"] == near(1.5**0.5 * margin["curator"])
    assert errors["local"]["error"] > 10 * errors["distributed"]["error"] > 0
