"""`blindsum overfit`, and the holdout that is split among parties."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import blindsum
from blindsum.holdout.experiment import choose_votes
from blindsum.holdout.samples import Sample
from commands import command
from reports import reported

SMALL = "overfit", "--rows", 1600, "--variables", 2000, "--repeats", 4, "--seed", 1
CLINICS = "north", "south", "east", "west"
SCENARIO = Path(__file__).parents[3] / "scenarios" / "holdout"


def by_name(*arguments):
    cases = json.loads(command(*arguments, "--json").out)["cases"]
    return [{it["name"]: it for it in case["variants"]} for case in cases]


def at(variant, k):
    [it] = (it for it in variant["accuracy"] if it["k"] == k)
    return [100 * it[key] for key in ("training", "reported", "fresh")]


@pytest.fixture(scope="module")
def small():
    return by_name(*SMALL)


def test_a_plain_holdout_is_overfitted_and_thresholdout_much_less(small):
    _, plain, fresh = at(small[0]["plain"], 100)
    assert (plain > 62, fresh) == (True, pytest.approx(50, abs=2))
    assert at(small[0]["demonstrated"], 100)[1] < 57


def test_a_signal_is_found_but_not_by_a_holdout_that_ran_out(small):
    for name in ("plain", "demonstrated", "proved"):
        # Twenty votes, each shifted by 6/√1600, are right with a chance of Φ(0.15 √20).
        assert at(small[1][name], 20)[2] == pytest.approx(74.9, abs=2)
    assert all(it["fresh"] < 0.6 for it in small[1]["budgeted"]["accuracy"])


def test_epsilon_is_that_of_the_budget_or_none(small):
    plain, demonstrated, proved, budgeted = small[0].values()
    assert plain["epsilon"] is demonstrated["epsilon"] is None
    # 2B Δ/σ, where Δ = 8/n and σ = 1/√n.
    assert proved["epsilon"] == pytest.approx(2 * proved["budget"] * 8 / 40)
    assert proved["crossings"] < proved["budget"]
    assert (budgeted["epsilon"], budgeted["budget"], budgeted["crossings"]) == (0.8, 2, 2)
    assert budgeted["answered"] < 100
    assert {it["reported"] for it in budgeted["accuracy"]} == {None}


def test_the_shortcuts_agree_with_the_experiment_done_plainly():
    sample, shift = Sample(1, 300, 450, 2), np.where(np.arange(450) % 50, 0, 1.5)
    labels = sample._labels[1]
    x = sample._noise.T + np.outer(labels, shift)
    found = sample.correlations([shift])[0][1]
    assert found.exact == pytest.approx(labels @ x / 300, abs=1e-5)
    assert found.clamped / 256 == pytest.approx(labels @ x.clip(-4, 4), abs=0.15)
    variables, signs = votes = choose_votes(found.exact, found.exact, 300)
    right = [(np.sign(x[:, variables[:k]] @ signs[:k]) == labels).sum() for k in (3, 40, 999)]
    assert sample.rows_right(1, shift, votes, [3, 40, 999]) == right


def test_the_analyst_keeps_what_both_sets_bear_out_strongest_first():
    training = np.array([0.2, -0.5, 0.9, 0.05, 0.3, 0.8])
    answers = np.array([0.9, -0.2, -0.9, 0.9, 0.05, np.nan])
    assert choose_votes(training, answers, 100).tolist() == [[1, 0], [-1, 1]]


def test_the_page_draws_and_the_terminal_tells_the_same_run(tmp_path):
    found, page = reported(tmp_path, *SMALL)
    plain = found["cases"][0]["variants"][0]["accuracy"]
    lede, prose = page.one("h1").text, command(*SMALL).prose
    assert f"{float(plain[-1]['reported']):.1%}" in lede
    assert lede in prose
    assert "has no ε" in page.one("#epsilon").text
    lines = page.one("#no-signal").all("polyline")
    assert [len(it.attributes["points"].split()) for it in lines] == [len(plain)] * 10 + [
        0,
        len(plain),
    ]
    # Down the page is less accurate: fresh data lies below what the plain holdout reported.
    fresh, told = (float(it.attributes["points"].split(",")[-1]) for it in lines[:2])
    assert fresh > told + 20


@pytest.mark.parametrize("epsilon", [0.001, 1e6])
def test_the_smallest_run_works_with_no_crossings_or_plenty(tmp_path, epsilon):
    least = "--rows=100", "--variables=100", "--repeats=1", "--report", tmp_path / "page.html"
    printed = command("overfit", *least, "--epsilon", epsilon, "--seed", 1)
    assert (printed.status, "from one run" in printed.prose) == (0, True)
    assert ("It ran out" in printed.prose) == (epsilon < 1)


@pytest.mark.parametrize(
    "option", ["--epsilon=0", "--epsilon=nan", "--rows=99999", "--report=x.txt"]
)
def test_bad_options_are_named(option):
    printed = command("overfit", option)
    assert (printed.status, option.partition("=")[0] in printed.err) == (2, True)


@pytest.mark.campaign
def test_the_full_experiment_gives_the_known_figures_within_a_point():
    variants, _ = by_name("overfit", "--seed", 1)
    known = {
        ("plain", 100): [58.9, 56.1, 50.1],
        ("plain", 500): [63.3, 63.2, 49.9],
        ("demonstrated", 100): [61.0, 50.8, 50.0],
        ("demonstrated", 500): [69.4, 51.4, 50.0],
    }
    for (name, k), figures in known.items():
        assert at(variants[name], k) == pytest.approx(figures, abs=1)
    assert variants["proved"]["crossings"] == pytest.approx(1870, rel=0.03)


def test_the_scenario_s_tables_are_what_their_maker_writes():
    table = runpy.run_path(str(SCENARIO / "make_clinics.py"))["table"]
    assert [it.read_text() == table(it.stem) for it in SCENARIO.glob("*.csv")] == [True] * 5


def test_parties_pass_the_sound_models_correct_two_and_then_stop():
    result = blindsum.run("holdout", broker="memory", seed=1)
    training, *clinics = (pd.read_csv(SCENARIO / f"{it}.csv") for it in ("training", *CLINICS))
    pooled, kinds = pd.concat(clinics), ""
    for k, verdict in enumerate(result.outputs["east"].values(), 1):
        signs = list(training.columns[:k])
        votes = (training.groupby(signs).ill.mean() > 0.5).rename("vote").reset_index()
        joined = pooled.merge(votes, how="left")
        truth = 100 * (joined.vote.eq(True) == joined.ill).mean()
        claim, *answer = map(int, re.findall(r"(\d+)%", verdict))
        kinds += "?" if "not checked" in verdict else "x" if answer else "="
        if kinds[-1] != "?":
            assert truth == (
                pytest.approx(answer[0], abs=2) if answer else pytest.approx(claim, abs=8)
            )
    assert re.fullmatch(r"={5,}xx\?+", kinds)
    assert result.privacy.epsilon == 1


def test_parties_whose_patients_bear_every_model_out_cross_nothing():
    rows = pd.concat([pd.read_csv(SCENARIO / "training.csv")] * 3)
    data = {name: rows.copy() for name in CLINICS}
    verdicts = blindsum.run("holdout", data=data, broker="memory", seed=1).outputs["east"]
    assert ["holds" in it for it in verdicts.values()] == [True] * 10
