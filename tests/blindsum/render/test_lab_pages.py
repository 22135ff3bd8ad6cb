"""The reports of a sweep, an audit and a reconstruction."""

import pytest

from blindsum.render.text.sweep import MARKS, mark
from commands import command
from reports import HOSTILE, reported


def width(bar):
    return float(bar.attributes["width"].removesuffix("%"))


def test_the_map_has_each_run_on_its_side_of_each_line(tmp_path):
    options = "--parties", "3..4", "--protocols", "shamir", "--strategies", "observe"
    sweep, page = reported(tmp_path, "sweep", "salaries", "--set", "release.mode=exact", *options)
    panel = page.one(".map")
    for cell, square, button in zip(
        sweep["cells"], panel.all(".cell"), panel.all("button"), strict=True
    ):
        n, k = cell["parties"], cell["corrupt"]
        assert button.attributes["title"].startswith(f"{k} of {n} corrupt")
        assert button.attributes["title"].endswith(MARKS[mark(cell)])
        opened = page.one(f"#{button.attributes['popovertarget']}")
        assert f"coalition: {', '.join(cell['coalition'])}. The result was right." in opened.text
        assert ("The messages showed them more" in opened.text) == (cell["leak"] == "protocol")
        assert opened.all("code")[0].text == cell["command"]
        x, y = (float(square.one("rect").attributes[key]) for key in "xy")
        for divisor in 2, 3:
            points = panel.one(f".share-{divisor}").attributes["points"].split()
            corners = [tuple(map(float, point.split(","))) for point in points]
            line = [depth for left, depth in corners if left < x][-1]
            assert (y < line) == (k * divisor >= n)
    assert page.one("h1").text == (
        "Attacked within the threshold, shamir showed no harm; past the threshold, shamir leaked."
    )
    assert page.one("#overrides").text == "--set release.mode=exact"
    assert not page.all("#error")


@pytest.mark.parametrize("scale", [0.1, pytest.param(1, marks=pytest.mark.campaign)])
@pytest.mark.campaign
def test_an_audit_draws_its_bound_on_the_right_side_of_the_claim(tmp_path, scale):
    options = "--trials", 200, "--seed", 1, "--noise-scale", scale
    audit, page = reported(tmp_path, "audit", "salaries", *options)
    bound = page.one("#bound")
    claim = float(bound.all(".limit")[0].attributes["x1"].removesuffix("%"))
    assert width(bound.one(".bar")) / claim == pytest.approx(
        float(audit["epsilon_lower_bound"]), 0.01
    )
    assert ("VIOLATED" in page.one("h1").text) == (scale < 1)


def test_a_reconstruction_draws_each_attempt_and_keeps_the_column_name_as_text(tmp_path):
    (table := tmp_path / "staff.csv").write_text(f"id,{HOSTILE[0]}\n" + "1,0\n2,1\n" * 15)
    found, page = reported(tmp_path, "reconstruct", "--data", table, "--column", HOSTILE[0])
    shares = [100 * float(it["accuracy"]) for it in found["attempts"]]
    assert list(map(width, page.all(".bar"))) == pytest.approx(shares, abs=0.01)
    assert HOSTILE[0] in page.one("#setup").text
    assert not page.all("script")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            ["--protocols=additive", "--strategies=tamper"],
            "threshold, additive gave a wrong result",
        ),
        (["--protocols=shamir", "--strategies=tamper"], "within the threshold, shamir aborted"),
        (["--protocols=additive", "--strategies=bad-gate"], "gave the strategy nothing to attack"),
        (
            [
                "--protocols=shamir",
                "--strategies=observe",
                "--set=adversary.corrupt=ana",
                "--set=adversary.effort=0",
            ],
            "not be fully judged",
        ),
    ],
)
@pytest.mark.campaign
def test_a_sweep_opens_with_the_worst_that_it_saw(tmp_path, options, words):
    _, page = reported(
        tmp_path, "sweep", "salaries", "--parties=3", "--set=release.mode=exact", *options
    )
    assert words in page.one("h1").text


@pytest.mark.parametrize(
    ("setting", "verdict", "is_drawn"),
    [
        ("release.epsilon=1", "No violation of the claimed ε = 1", True),
        ("release.epsilon=4", "NOT TESTED", False),
        ("release.epsilon=500", "TOO WEAK: the claimed ε = 500", False),
        ("release.mode=exact", "NOT PRIVATE: with no noise", False),
    ],
)
@pytest.mark.campaign
def test_an_audit_passes_only_a_claim_that_it_could_have_refuted(
    tmp_path, setting, verdict, is_drawn
):
    arguments = "audit", "salaries", "--trials", 200, "--seed", 1, "--set", setting
    _, page = reported(tmp_path, *arguments)
    assert page.one("h1").text.startswith(verdict)
    assert bool(page.one("#bound").all(".bar")) == is_drawn
    assert command(*arguments).prose.startswith(page.one("h1").text)


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ([], "Exact answers gave away 60 of 60 people's secrets, and under"),
        (["--epsilon", 500], "The attack succeeded even under a privacy budget of ε = 500"),
        (["--queries", 3], "This run shows nothing about the noise"),
    ],
)
def test_a_reconstruction_gives_a_verdict(tmp_path, options, verdict):
    arguments = "reconstruct", "--rows", 60, "--seed", 1, *options
    _, page = reported(tmp_path, *arguments)
    assert page.one("h1").text.startswith(verdict)
    assert command(*arguments).prose.startswith(page.one("h1").text)


def test_rebuilding_a_column_that_anyone_could_guess_is_no_success(tmp_path):
    (table := tmp_path / "staff.csv").write_text("ill\n" + "0\n" * 40 + "1\n")
    printed = command("reconstruct", "--data", table, "--column", "ill", "--epsilon", 500)
    assert "too few rows of its rarer value" in printed.prose
