"""A result says that its figures are of clamped values, and can say how many."""

import json

import pytest

from commands import in_memory

SCENARIO = """
split = { data = "staff.csv", parties = 3 }
release = { mode = "exact", epsilon = 1 }

[columns]
'pay "net"' = { bounds = [-0.5, 100], decimals = 2 }
age = { bounds = [18, 70] }
sex = { categories = ["F", "M"] }

[[query]]
name = "pay"
statistic = "mean"
column = 'pay "net"'

[[query]]
name = "age"
statistic = "mean"
column = "age"
"""
SHARE = """
[[query]]
name = "capped"
statistic = "clamped"
column = 'pay "net"'
by = "sex"
"""
INSIDE = ["F,30,-0.5", "F,30,100", "M,30,50", "M,30,NA"]
OUTSIDE = ["M,30,100.01", "M,30,-0.51", "M,30,9000"]
BOTH = 'clamped to the bounds: pay "net" from -0.5 to 100 and age from 18 to 70.'


@pytest.fixture
def run(tmp_path):
    def run(queries, rows, *arguments):
        (tmp_path / "staff.csv").write_text("\n".join(['sex,age,"pay ""net"""', *rows]))
        (tmp_path / "s.toml").write_text(SCENARIO + queries)
        printed = in_memory(tmp_path / "s.toml", "--seed", 1, *arguments)
        assert printed.status == 0, printed.err
        return printed

    return run


def test_it_is_the_share_of_values_beyond_either_bound(run):
    result = json.loads(run(SHARE, INSIDE + OUTSIDE, "--json").out)
    assert [row["value"] for row in result["results"][2:]] == [0, 0.75]
    assert result["queries"][2]["of"] == ['pay "net"']
    assert [it["name"] for it in result["queries"][2]["columns"]] == ['pay "net"', "sex"]


@pytest.mark.parametrize("mode", ["exact", "curator"])
def test_only_the_queries_on_a_column_that_was_clamped_are_warned(run, mode):
    arguments = "--json", "--set", f"release.mode={mode}"
    assert "remarks" not in run(SHARE, INSIDE * 100, *arguments).json
    [remark] = run(SHARE, INSIDE * 100 + OUTSIDE * 30, *arguments).json["remarks"]
    assert remark["query"] == "pay"
    assert '"capped" shows' in remark["text"]


def test_a_share_that_is_lost_in_the_noise_gives_no_warning(run):
    arguments = "--json", "--set", "release.mode=curator", "--set", "release.epsilon=0.1"
    assert "remarks" not in run(SHARE, INSIDE * 100 + OUTSIDE, *arguments).json


def test_bounds_that_no_query_measures_are_named_once(run, tmp_path):
    assert run("", INSIDE, "--report", tmp_path / "r.html").prose.count(BOTH) == 1
    assert (tmp_path / "r.html").read_text("utf-8").count("values clamped to the bounds") == 1
    assert "clamped to the bounds: age from 18 to 70." in run(SHARE, INSIDE).prose
    # This share says nothing of the other rows in the mean.
    assert BOTH in run(SHARE + 'where = "age > 40"', INSIDE).prose
