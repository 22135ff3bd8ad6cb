"""The sequence diagram is the run's real traffic, and shows where a cheater was caught."""

import pytest

from blindsum.lab.experiment import run_scenario
from blindsum.render.html.steps import steps_of
from blindsum.scenario.load import load_scenario
from blindsum.simulator.progress import Progress
from reports import long_scenario, run_reported, split_scenario

QUICK = "adversary.effort=0"


def names(page):
    return [step.one(".label").one("b").text for step in page.all(".step")]


def incidents(page):
    steps = zip(names(page), page.all(".step"), strict=True)
    return [(name, it.text) for name, step in steps for it in step.all(".incident")]


def lanes(page):
    return [it.text for it in page.one(".lanes").all("span")]


@pytest.mark.parametrize("broker", ["memory", "embedded"])
def test_the_steps_are_in_order_and_account_for_every_byte(broker):
    scenario = load_scenario("salaries")
    result = run_scenario(scenario, broker, None, False, progress=Progress(traced=True))
    steps = steps_of(result.simulation.traces, scenario.study.roles, ())
    assert [(step.name, step.messages) for step in steps if not step.is_notice] == [
        *(("input", 6), ("total", 3), ("release", 3), ("cross-check", 6))
    ]
    assert sum(step.bytes for step in steps) == result.cost.bytes


def test_no_trace_is_kept_without_a_report():
    assert not run_scenario(load_scenario("salaries"), "memory", None, False).simulation.traces


def test_the_values_shown_are_those_that_were_sent(tmp_path):
    result, page = run_reported(tmp_path, "salaries", options=["--explain"])
    total = page.all(".step")[names(page).index("total")].one("template").all("li")
    opened = result["simulation"]["explanation"][0]["opened"]
    for line, (name, value) in zip(total, opened.items(), strict=True):
        assert line.text.startswith(f"{name} → curator")
        assert f"[{value}" in line.text


@pytest.mark.parametrize("broker", ["memory", "embedded"])
def test_a_false_share_is_caught_at_the_opening(tmp_path, broker):
    _, page = run_reported(tmp_path, "cheater", QUICK, broker=broker)
    assert lanes(page) == ["ana", "bo", "cy", "dee corrupt"]
    assert incidents(page) == [
        ("open", 'dee gave a false share at "open".'),
        ("open", "ana, bo and cy catch dee."),
    ]


@pytest.mark.parametrize(
    ("settings", "incident"),
    [
        (["adversary.strategy=out-of-range"], ("verdicts", "ana, bo and cy catch dee.")),
        (["release.mode=curator", "release.epsilon=1"], ("release", "ana, bo and cy catch dee.")),
        (["adversary.strategy=withhold"], ("input", "ana stops waiting for dee.")),
    ],
)
def test_each_discovery_stands_at_its_own_step(tmp_path, settings, incident):
    assert incident in incidents(run_reported(tmp_path, "cheater", QUICK, *settings)[1])


@pytest.mark.parametrize(
    ("protocol", "end"), [("additive", "WRONG"), ("shamir", "cy and dee stop:")]
)
def test_no_one_is_shown_caught_where_no_one_was(tmp_path, protocol, end):
    _, page = run_reported(tmp_path, "cheater", QUICK, f"protocol.name={protocol}")
    assert end in page.text
    assert page.all(".cheated")
    assert not page.all(".caught")


def test_every_step_of_joint_noise_is_explained(tmp_path):
    _, page = run_reported(tmp_path, "salaries", "protocol.name=shamir", "release.mode=joint")
    assert set(names(page)) == {it.text for it in page.one(".glossary").all("dt")}


def test_a_role_that_left_no_record_is_named(tmp_path):
    settings = QUICK, "protocol.name=additive", "adversary.strategy=crash"
    _, page = run_reported(tmp_path, "cheater", *settings, broker="embedded")
    assert "no record from ana, bo and cy" in page.one("#messages").text


def test_many_parties_share_lanes_but_a_cheater_keeps_its_own(tmp_path):
    adversary = '[adversary]\ncorrupt = ["p20"]\nstrategy = "tamper"\neffort = 0'
    _, page = run_reported(tmp_path, split_scenario(tmp_path, "parties = 31", adversary))
    assert lanes(page) == ["p1", "p2", "p3", "p4", "26 more parties", "p20 corrupt", "curator"]
    assert "930 sent" in page.all(".step")[0].text


def test_contributors_share_a_lane_and_a_row(tmp_path):
    _, page = run_reported(tmp_path, split_scenario(tmp_path, "parties = 43\ncommittee = 3"))
    assert lanes(page) == ["p1", "p2", "p3", "40 contributors", "curator"]
    assert len(page.one(".roles").one("tbody").all("tr")) == 5
    theirs = [it.text.split(",")[0] for it in page.all(".label") if " 120 sent" in it.text]
    assert [text.split()[1] for text in theirs] == ["ask", "mask", "input", "receipt"]


def test_a_long_run_is_cut_short_but_keeps_its_incidents(tmp_path, monkeypatch):
    monkeypatch.setattr("blindsum.render.html.diagram._ON_SCREEN", (25, 10, 5))
    _, page = run_reported(tmp_path, long_scenario(tmp_path, 80))
    drawn, gaps = page.all(".step"), page.all(".gap")
    left_out = sum(int(it.text.split()[0]) for it in gaps if "on-screen" in it.attributes["class"])
    assert len(drawn) <= 40 < len(drawn) + left_out == int(drawn[-1].attributes["data-number"])
    assert ("open", 'c died halfway through "open".') in incidents(page)
