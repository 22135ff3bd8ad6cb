"""A result says what was asked, and no one can make it say otherwise."""

import json

import pytest

from blindsum.deployment.study_file import load_study
from blindsum.render.text.role import show_terms
from blindsum.render.text.terminal import Terminal
from commands import command, in_memory
from markers import slow
from studies import RealStudy

SCENARIO = """
party = [
  { name = "a", values = { pay = 10, sex = "F" } },
  { name = "b", values = { pay = 30, sex = "M" } },
]
release = { mode = "exact" }

[columns]
pay = { bounds = [0, 50.5], decimals = 1, unit = "<USD> an hour" }
sex = { categories = ["F", "M"] }

[[query]]
name = "median"
statistic = "quantile"
column = "pay"
q = 0.5
grid = 0.5
by = "sex"
reference = { sex = "m" }
"""
FORGED = ['Its "queries" is not what was signed.']


def problems(study, result):
    (file := study.root / "result.json").write_text(json.dumps(result))
    return command("verify", file, "--study", study.file(), "--json").json["problems"]


def test_a_result_records_its_queries_and_shows_the_unit(tmp_path):
    (file := tmp_path / "s.toml").write_text(SCENARIO)
    assert json.loads(in_memory(file, "--json").out)["queries"] == [
        {
            "name": "median",
            "statistic": "quantile",
            "of": ["pay"],
            "by": ["sex"],
            "reference": {"sex": "M"},
            "q": 0.5,
            "grid": 0.5,
            "columns": [
                {"name": "pay", "unit": "<USD> an hour", "bounds": [0, 50.5]},
                {"name": "sex", "categories": ["F", "M"]},
            ],
        }
    ]
    assert "pay is <USD> an hour" in in_memory(file, "--report", tmp_path / "r.html").prose
    assert "pay is &lt;USD&gt; an hour" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "alter",
    [
        lambda it: it["queries"][0].update(statistic="mean"),
        lambda it: it.pop("queries"),
        *slow(
            lambda it: it["queries"][0]["columns"][0].update(unit="EUR"),
            lambda it: it["queries"][0]["columns"][0].update(bounds=[0, 999]),
            lambda it: (it.pop("queries"), it["signed"].update(format=1)),
        ),
    ],
)
def test_the_queries_of_a_signed_result_cannot_be_forged(tmp_path, broker, alter):
    study = RealStudy(tmp_path)
    study.edit_all("[0, 1000]", '[0, 1000], unit = "USD"')
    result = study.play_all([broker])["north"]
    assert problems(study, result) == []
    alter(result)
    assert FORGED[0] in problems(study, result)


def test_a_filter_is_signed_for_and_cannot_be_hidden(tmp_path, broker):
    study = RealStudy(tmp_path)
    study.edit_all('column = "pay"', 'column = "pay"\nwhere = "pay > 300"')
    result = study.play_all([broker])["north"]
    assert (result["results"][0]["value"], problems(study, result)) == (900, [])
    del result["queries"][0]["where"]
    assert problems(study, result) == FORGED
    del result["queries"]
    assert problems(study, result) == FORGED


def test_the_terms_give_the_unit_and_the_filter(tmp_path, capsys):
    study = RealStudy(tmp_path)
    study.edit_all("[0, 1000]", '[0, 1000], unit = "USD"')
    study.edit_all('column = "pay"', 'column = "pay"\nwhere = "pay > 300"')
    show_terms(Terminal(), load_study(study.file(), None), 0)
    shown = " ".join(capsys.readouterr().out.split())
    assert "total: A row counts only where pay > 300. The unit of pay is USD." in shown
