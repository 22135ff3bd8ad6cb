"""A gap between two groups is no surer than the grid, or than either group."""

import csv
import json
from collections import Counter
from fractions import Fraction
from itertools import product

import pytest

from commands import in_memory
from protocol.core.randomness import Randomness
from release.modes import MODES
from release.modes.readout import ESTIMATORS, read_plain
from release.queries.plan import Plan
from release.queries.query import Query
from release.statistics.columns import Category, Number
from release.statistics.quantile import Quantile
from releases import plan_of, released, rows_of

SCENARIO = """
split = { data = "staff.csv", parties = 3 }
release = { mode = "exact", epsilon = 5 }

[columns]
pay = { bounds = [0, 200], decimals = 2 }
sex = { categories = ["F", "M", "X"] }

[[query]]
name = "q"
column = "pay"
by = "sex"
reference = { sex = "M" }
"""
MEDIAN = 'statistic = "quantile"\nq = 0.5\n'


@pytest.fixture
def run(tmp_path):
    def run(query, *arguments, women=3, men=3):
        rows = ["sex,pay", *["F,14.20"] * women, *["M,15.70"] * men]
        (tmp_path / "staff.csv").write_text("\n".join(rows))
        (tmp_path / "s.toml").write_text(SCENARIO + query)
        files = "--csv", tmp_path / "r.csv", "--report", tmp_path / "r.html"
        printed = in_memory(tmp_path / "s.toml", "--seed", 1, *files, *arguments)
        with (tmp_path / "r.csv").open(encoding="utf-8-sig") as file:
            return printed, list(csv.DictReader(file)), (tmp_path / "r.html").read_text("utf-8")

    return run


def test_medians_in_one_step_of_the_grid_show_no_gap_of_exactly_zero(run):
    printed, [women, *_], page = run(MEDIAN)
    for shown in (printed.prose, page, women["note"]):
        assert "rounded up to a grid with a step of 2." in shown
    assert "F minus M about 0.0 -2.0 to 2.0 X minus M undefined" in printed.prose
    assert "range within the grid" in page
    assert "95% interval" not in page
    assert float(women["difference_low"]) < 14.2 - 15.7 < float(women["difference_high"])
    assert float(women["ratio_low"]) < 14.2 / 15.7 < float(women["ratio_high"])


def test_a_noisy_interval_covers_the_grid(run):
    printed, *_ = run(MEDIAN, "--json", "--set", "release.mode=curator", women=300, men=300)
    women = json.loads(printed.out)["results"][0]
    assert women["interval"] == [14.01, 16]
    assert women["difference"]["interval"] == pytest.approx([-1.99, 1.99])


@pytest.mark.parametrize("edges", [(-5, -2, 0, 1, 4, 7), (-5, 7), tuple(range(-5, 8))])
def test_the_range_of_an_exact_gap_holds_the_gap_of_the_values_themselves(edges):
    median, group = Quantile(Number("x", -5, 7), Fraction(1, 2), edges), Category("g", ("a", "b"))
    plan = Plan((Query("q", median, (group,), reference=(("g", "b"),)),))
    for a, b in product(range(-5, 8), repeat=2):
        [(*_, it), _] = read_plain(plan, plan.vector([rows_of({"x": [a, b], "g": [0, 1]})]))
        assert (it.difference.interval is None) == (len(edges) == 13)
        for contrast, truth in ((it.difference, a - b), (it.ratio, a / b if b else None)):
            low, high = contrast.interval or (contrast.value, contrast.value)
            assert low is None or low - 1e-9 <= truth <= high + 1e-9


@pytest.mark.parametrize(("women", "men"), [(20, 900), (900, 20), (900, 900)])
def test_a_gap_is_marked_if_either_group_is(run, women, men):
    asked = 'statistic = "mean"', "--set", "release.mode=curator", "--set", "release.epsilon=1"
    printed, rows, page = run(*asked, women=women, men=men)
    [row, *_] = run(*asked, "--json", women=women, men=men)[0].json["results"]
    is_marked = min(women, men) < 900
    assert row["too_small"] == (women < 900)
    for key, sign in ("difference", "minus"), ("ratio", "divided by"):
        assert row[key]["too_small"] == is_marked
        assert rows[0][f"{key}_too_small"] == str(is_marked)
        first_row = printed.prose.partition(f"F {sign} M")[2].partition(" X ")[0]
        assert ("*" in first_row) == is_marked
        assert ("*" in page.partition(f"F {sign} M")[2].partition("</tr>")[0]) == is_marked


@pytest.mark.parametrize("mode", ["curator", "distributed"])
@pytest.mark.parametrize(("estimator", "least", "most"), [(1, 0, 0.8), (2, 0.95, 1)])
async def test_a_noisy_gap_covers_medians_that_lie_either_side_of_a_hole(
    mode, estimator, least, most
):
    """The first estimator adds the two errors in squares."""
    median = Quantile(Number("x", 0, 100), Fraction(1, 2), tuple(range(0, 101, 5)))
    plan = plan_of(mode, Query("q", median, (Category("g", ("a", "b")),), reference=(("g", "b"),)))
    values = [21] * 100 + [80] * 101 + [21] * 101 + [80] * 100
    vector = plan.vector([rows_of({"x": values, "g": [0] * 201 + [1] * 201})])
    rng, covered = Randomness.repeatable(mode), Counter()
    for _ in range(trials := 100):
        release = await released(plan, mode, [vector, 0 * vector, 0 * vector], rng)
        [(*_, it), _] = ESTIMATORS[estimator](plan, MODES[mode], release, 3)
        for key, truth in {"difference": 80 - 21, "ratio": 80 / 21}.items():
            low, high = getattr(it, key).interval
            covered[key] += low is None or low - 1e-9 <= truth <= high + 1e-9
    assert least <= min(covered.values()) / trials <= max(covered.values()) / trials <= most
