"""`blindsum compare`."""

from decimal import Decimal

import pytest

from commands import command
from saved_results import MEAN, STORED, as_first_released, edited, saved_run, unseeded

GAP = MEAN | {"reference": {"team": "a"}}
EXACT = {"release__mode": "exact"}


@pytest.fixture
def old(tmp_path):
    return tmp_path / "old.json"


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new.json"


def compared(old, new):
    printed = command("compare", old, new, "--json")
    assert printed.status == command("compare", old, new).status == 0, printed.err
    return printed.json


def changes(report):
    return {(it["of"], it["group"].get("team")): it for it in report["changes"]}


def test_each_change_has_an_interval_and_keeps_its_mark(old, new):
    edited(saved_run(old, GAP, seed=1), unseeded)
    edited(saved_run(new, GAP, seed=2, pay={"b": 70}), unseeded)
    found = changes(report := compared(old, new))
    truths = {("value", "a"): 0, ("value", "b"): 9, ("difference", "b"): 9, ("ratio", "b"): 0.225}
    for key, truth in truths.items():
        low, high = found[key]["interval"]
        assert truth - 1 < low < truth < high < truth + 1
    assert {key for key, it in found.items() if it["too_small"]} == found.keys() - truths.keys()
    assert ("difference", "a") not in found
    assert report["warnings"] == report["not_comparable"] == report["only_in_old"] == []
    assert "* Too few rows" in command("compare", old, new).out


@pytest.mark.parametrize("age", [lambda _: None, as_first_released], ids=["today's", "first"])
def test_a_gap_to_an_unreliable_reference_is_marked(old, new, age):
    query = MEAN | {"reference": {"team": "c"}}
    edited(saved_run(old, query, seed=3), age)
    found = changes(compared(old, edited(saved_run(new, query, seed=3), age)))
    assert [found[of, "a"]["too_small"] for of in ("value", "difference")] == [False, True]


def test_exact_money_stays_exact(old, new):
    total = {"name": "pay", "statistic": "sum", "column": "pay"}
    for file, cents in (old, "01"), (new, "04"):
        text = saved_run(file, total, **EXACT).read_text()
        file.write_text(text.replace('"value": 202372', f'"value": 9007199254740993.{cents}'))
    [it] = (report := compared(old, new))["changes"]
    assert (it["change"], it["interval"]) == (Decimal("0.03"), None)
    assert "The old result: These figures are exact" in report["warnings"][0]


@pytest.mark.parametrize(
    "grid", [{"query__pay__grid": 10}, {"columns__pay__bins": list(range(0, 101, 10))}]
)
def test_a_quantile_that_stays_on_its_grid_point_may_have_moved(old, new, grid):
    median, settings = MEAN | {"statistic": "quantile", "q": 0.5}, EXACT | grid
    saved_run(old, median, **settings)
    it = changes(compared(old, saved_run(new, median, pay={"b": 70}, **settings)))["value", "b"]
    assert (it["change"], it["interval"]) == (0, [-10, 10])


def test_a_label_has_no_change_but_is_said_to_differ(old, new):
    commonest = {"name": "team", "statistic": "mode", "column": "team"}
    saved_run(old, commonest, **EXACT)
    edited(old, lambda it: it["results"][0].update(value="b"), to=new)
    assert compared(old, new)["changes"][0]["change"] is None
    assert "a b differs" in command("compare", old, new).prose


def test_what_is_in_one_file_alone_is_listed(old, new):
    saved_run(old, MEAN, {"name": "staff", "statistic": "count"}, **EXACT)
    saved_run(new, pay={"d": 5}, party__dee__name="eli", columns__pay__bins=[0, 9, 100], **EXACT)
    report = compared(old, new)
    assert report["only_in_old"] == [{"query": "staff", "group": {}, "measure": None}]
    assert report["only_in_new"] == [{"query": "pay", "group": {"team": "d"}, "measure": None}]
    assert len(report["changes"]) == 3
    assert "Only the new result has the data of eli" in report["warnings"][-1]


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"columns__pay__unit": "francs"}, 'unit of pay went from "euros" to "francs"'),
        ({"columns__pay__bounds": [0, 50]}, "bounds of pay went from [0, 100] to [0, 50]"),
        ({"query__pay__statistic": "sum"}, 'statistic went from "mean" to "sum"'),
        ({"query__pay__by": []}, 'by went from ["team"] to []'),
    ],
)
def test_another_question_is_not_compared(old, new, setting, reason):
    report = compared(saved_run(old, **EXACT), saved_run(new, **setting, **EXACT))
    assert report["not_comparable"] == [{"query": "pay", "reasons": [reason]}]
    assert report["changes"] == report["only_in_old"] == report["only_in_new"] == []
    assert reason in command("compare", old, new).prose


def test_another_filter_is_not_compared(old, new):
    saved_run(new, query__pay__where="pay > 5", **EXACT)
    [it] = compared(saved_run(old, **EXACT), new)["not_comparable"]
    assert it["reasons"] == ['where went from none to "pay > 5"']


def test_a_new_category_changes_the_meaning_of_a_catch_all(old, new):
    settings = EXACT | {"columns__team__otherwise": "c"}
    report = compared(saved_run(old, **settings), saved_run(new, pay={"d": 5}, **settings))
    assert "categories of team went from" in report["not_comparable"][0]["reasons"][0]


def test_clamping_that_a_result_shows_is_warned_of(old, new):
    share = {"name": "over", "statistic": "clamped", "column": "pay"}
    saved_run(old, MEAN, share, seed=1)
    told = compared(old, saved_run(new, MEAN, share, pay={"b": 150}, seed=2))["warnings"]
    assert [it[:14] for it in told if "pay lie outside the bounds" in it] == ["The new result"]


def test_another_reference_leaves_the_values_comparable(old, new):
    edited(saved_run(old, GAP, **EXACT), as_first_released)
    report = compared(old, saved_run(new, MEAN | {"reference": {"team": "b"}}, **EXACT))
    assert {it["of"] for it in report["changes"]} == {"value"}
    assert "not against the same reference" in report["not_comparable"][0]["reasons"][0]


def test_a_tie_is_not_taken_for_the_reference(old, new):
    edited(saved_run(old, GAP, pay={"b": 40}, **EXACT), as_first_released)
    assert {it["of"] for it in compared(old, old)["changes"]} == {"value"}


def test_results_of_the_first_release_are_compared_with_a_warning(old, new):
    report = compared(*(STORED / "statistics" / f"{it}.json" for it in ("joint", "distributed")))
    assert {"value", "difference", "ratio"} == {it["of"] for it in report["changes"]}
    assert "does not record what" in report["warnings"][-1]
    assert "same run" in compared(*[STORED / "result.json"] * 2)["warnings"][0]
    edited(saved_run(old, **EXACT), as_first_released)
    edited(saved_run(new, query__pay__statistic="sum", **EXACT), as_first_released)
    assert "what it opened went from" in compared(old, new)["not_comparable"][0]["reasons"][0]


def test_a_wrong_result_is_refused(old, new):
    edited(saved_run(old), lambda it: it["simulation"].update(outcome="wrong"), to=new)
    printed = command("compare", old, new)
    assert (printed.status, printed.out) == (2, "")
    assert "new.json: the simulator found this result to be WRONG" in printed.err
