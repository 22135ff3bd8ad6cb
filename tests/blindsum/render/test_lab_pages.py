"""The reports of a sweep, an audit and a reconstruction."""

import pytest

from blindsum.render.text.sweep import MARKS, mark
from reports import HOSTILE, reported


def width(bar):
    return float(bar.attributes["width"].removesuffix("%"))


def test_the_map_has_each_run_on_its_side_of_each_line(tmp_path):
    options = "--parties", "3..4", "--protocols", "shamir", "--strategies", "observe"
    sweep, page = reported(tmp_path, "sweep", "salaries", "--set", "release.mode=exact", *options)
    panel = page.one(".map")
    for cell, square in zip(sweep["cells"], panel.all(".cell"), strict=True):
        n, k = cell["parties"], cell["corrupt"]
        assert square.one("title").text.startswith(f"{k} of {n} corrupt")
        assert square.one("title").text.endswith(MARKS[mark(cell)])
        x, y = (float(square.one("rect").attributes[key]) for key in "xy")
        for divisor in 2, 3:
            points = panel.one(f".share-{divisor}").attributes["points"].split()
            corners = [tuple(map(float, point.split(","))) for point in points]
            line = [depth for left, depth in corners if left < x][-1]
            assert (y < line) == (k * divisor >= n)
    assert page.all("#error")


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
    assert ("VIOLATED" in bound.text) == (scale < 1)


def test_a_reconstruction_draws_each_attempt_and_keeps_the_column_name_as_text(tmp_path):
    (table := tmp_path / "staff.csv").write_text(f"id,{HOSTILE[0]}\n" + "1,0\n2,1\n" * 15)
    found, page = reported(tmp_path, "reconstruct", "--data", table, "--column", HOSTILE[0])
    shares = [100 * float(it["accuracy"]) for it in found["attempts"]]
    assert list(map(width, page.all(".bar"))) == pytest.approx(shares, abs=0.01)
    assert HOSTILE[0] in page.one("h1").text
    assert not page.all("script")
