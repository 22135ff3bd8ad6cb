"""The report of a simulated run."""

import re

import pytest

from blindsum.render.html.axes import linear
from commands import command, in_memory
from reports import HOSTILE, hostile_scenario, run_reported


def percent(element, key):
    return float(element.attributes[key].removesuffix("%"))


def test_each_estimate_is_drawn_where_its_figures_say(tmp_path):
    result, page = run_reported(tmp_path, "payroll", options=["--seed", 1])
    table = page.all(".estimates")[0]
    first, *_, last = (float(it.text.replace("k", "e3")) for it in table.one(".ticks").all("text"))
    rows = table.one("tbody").all("tr")
    assert len(rows) == 8
    for row, it, truth in zip(rows, result["results"], result["simulation"]["truth"], strict=False):
        assert row.text.startswith(f"{' '.join(it['group'].values())} {it['value']:,.0f}")
        band, (*_, exact, value) = row.one(".interval"), row.all("svg")
        low = percent(band, "x")
        drawn = [low, low + percent(band, "width"), percent(value, "x"), percent(exact, "x")]
        figures = [*it["interval"], it["value"], truth["value"]]
        assert drawn == pytest.approx(
            [100 * (float(x) - first) / (last - first) for x in figures], abs=0.02
        )


def test_it_says_who_saw_what_and_that_it_shows_everything(tmp_path):
    result, page = run_reported(tmp_path, "salaries", "party.bo.values.salary=900000")
    assert "shows everything" in page.one(".notice").text
    assert "clamped 1 value" in page.text
    assert [it.text for it in page.one(".views").all("b")] == [
        *("each party", "the curator", "the broker", "the public", "this simulator")
    ]
    assert [it.text for it in page.one(".roles").all("b")] == ["ana", "bo", "cy", "curator"]
    assert "traces" not in result["simulation"]


def test_the_views_are_qualified_where_a_coalition_saw_more_or_the_run_stopped(tmp_path):
    def views(*arguments):
        return run_reported(tmp_path, *arguments)[1].one("#views").text

    assert "It learned more than is listed here" in views("ring")
    stopped = views("cheater", "protocol.name=shamir", "adversary.effort=0")
    assert "This run did not finish" in stopped
    assert "learned more" not in stopped


def test_the_budget_is_shown_until_and_when_it_runs_out(tmp_path):
    def run():
        options = ["--ledger", tmp_path / "ledgers"]
        return run_reported(tmp_path, "payroll", "release.budget=1.5", options=options)[1]

    budget = run().one("#budget")
    assert "mean pay ε = 0.8 head count ε = 0.2" in budget.text
    assert percent(budget.all(".bar")[-1], "width") == 66.67
    refused = run()
    assert "Refused, with no result" in refused.one("#result").text
    assert "1 of 1.5 spent" in refused.one("#budget").text


def test_the_error_curves_agree_with_check_and_fall_with_epsilon(tmp_path):
    panel = run_reported(tmp_path, "payroll")[1].all(".curves")[0]
    forecast = command("check", "payroll", "--set", "protocol.name=shamir", "--json").json
    margins = {mode: it["margin"] for mode, it in forecast["queries"][0]["modes"].items()}
    for mode in "curator", "joint †", "local":
        assert f"{mode} ± {margins[mode.split()[0]]:,.0f}" in panel.text
    assert len(panel.all("polyline")) == 4
    for line in panel.all("polyline"):
        depths = [float(point.split(",")[1]) for point in line.attributes["points"].split()]
        assert len(depths) == 10
        assert depths == sorted(set(depths))


def test_names_stay_text_and_nothing_is_fetched(tmp_path):
    options = ["--ledger", tmp_path / "ledgers"]
    _, page = run_reported(tmp_path, hostile_scenario(tmp_path), options=options)
    assert page.one("title").text == HOSTILE[2]
    for part in "header", ".lanes", ".roles", "#result", "#budget":
        assert all(name in page.one(part).text for name in HOSTILE)
    assert "pwned" not in page.one("script").text
    attributes = [pair for it in page.all() for pair in it.attributes.items()]
    assert not [key for key, _ in attributes if key.startswith("on") or key == "src"]
    assert all(value.startswith(("#", "data:")) for key, value in attributes if key == "href")
    assert not re.search(r"url\(|@import", page.one("style").text)


def test_a_long_histogram_is_cut_short_and_says_so(tmp_path):
    bins = f"columns.salary.bins={list(range(0, 150_001, 500))}"
    query = 'query=[{name = "n", statistic = "count", by = ["salary"]}]'
    result, page = run_reported(tmp_path, "salaries", bins, query)
    assert (len(result["results"]), len(page.one(".estimates").one("tbody").all("tr"))) == (
        300,
        200,
    )
    assert "And 100 more rows" in page.text


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lending", "no imperfect classifier"),
        ("five-modes", "The same question in each mode"),
        ("denominators", ": ratio to "),
        ("two-collude", "What the coalition works out"),
        ("city", "where left out"),
        ("ring", "this protocol is your own"),
        ("richest", "richest = cy"),
    ],
)
@pytest.mark.campaign
def test_it_tells_what_the_terminal_tells(tmp_path, name, words):
    assert words in run_reported(tmp_path, name)[1].text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--report", "report.pdf"], "end the name in .html"),
        (["--report", "absent/report.html"], "a folder that exists"),
        (["--report", "out.html", "--csv", "out.html"], "two options"),
    ],
)
def test_a_bad_destination_is_refused_before_anything_is_spent(
    tmp_path, monkeypatch, options, words
):
    monkeypatch.chdir(tmp_path)
    printed = in_memory("salaries", "--set", "release.budget=3", "--ledger", "ledgers", *options)
    assert (printed.status, list(tmp_path.iterdir())) == (2, [])
    assert words in printed.err


@pytest.mark.parametrize(
    "values",
    [[0], [5, 5], [-3, -3], [-1e-9, 2e-9], [0.1, 0.3], [8e14, 8e14 + 0.125], [-4e17, 1e18]],
)
def test_an_axis_holds_its_values_under_distinct_labels(values):
    axis = linear(values)
    assert all(0 <= round(axis.at(value), 6) <= 100 for value in values)
    assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 6
