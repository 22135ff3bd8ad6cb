import math
import os
import re
import subprocess
import tomllib
from contextlib import suppress
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import blindsum
from blindsum.scenario.builtin import builtin_file
from commands import command, in_memory, installed
from protocol.core.errors import InputError
from studies import RealStudy

STUDY = """
[columns]
salary = { bounds = [0, 200_000], unit = "USD a year" }
gender = { categories = ["F", "M"] }
age = { bounds = [16, 80] }

[release]
epsilon = 1

[[query]]
name = "pay"
statistic = "regression"
column = "salary"
on = ["gender", "age"]

[[party]]
name = "north"
"""
MESSY = """Employee no,Annual salary,Gender,age
1,52000,Female,30
2,52k,Male,41
3,61000,Female
4,250000,Male,old
5,48000.40,,28
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def preview(table, own="", *more):
    Path("s.toml").write_text(STUDY + own, encoding="utf-8")
    Path("t.csv").write_text(table, encoding="utf-8")
    return command("preview", "s.toml", "--name", "north", "--data", "t.csv", *more)


def exact(columns, query, **keys):
    scenario = {"columns": columns, "release": {"mode": "exact"}, "query": [{"name": "q", **query}]}
    return blindsum.run(scenario | keys, broker="memory")


def split(text, **keys):
    Path("t.csv").write_text(text, encoding="utf-8")
    return {"split": {"data": "t.csv", "parties": 2, **keys}}


def test_six_raw_exports_give_the_clean_tables_exact_answer():
    file = builtin_file("city")
    clean = tomllib.loads(file.read_text(encoding="utf-8"))
    del clean["party"]
    clean["split"] = {"data": file.with_name("clean-2026.csv"), "parties": 3}
    clean["release"]["mode"] = "exact"
    raw = in_memory("city", "--set", "release.mode=exact", "--json")
    assert len(rows := raw.json["results"]) == 4
    tidy = blindsum.run(clean, broker="memory")["results"]
    assert [float(it["value"]) for it in rows] == [float(it["value"]) for it in tidy]
    assert "rounded" not in raw.err


def test_a_preview_lists_every_problem_and_its_lines_mend_what_they_can():
    report = (printed := preview(MESSY, "", "--json")).json
    assert printed.status == 2
    found = ['no column "salary"', '"52k"', "row 4 has 3 cells", '"old"', '"Female"', '"Male"']
    assert [sum(it in problem for problem in report["problems"]) for it in found] == [1] * 6
    mended = MESSY.replace("52k", "52000").replace("Female\n", "Female,35\n").replace("old", "")
    after = preview(mended, "\n".join(report["suggestions"]), "--json")
    assert (after.status, after.json["suggestions"]) == (0, [])
    salary, gender, age = after.json["columns"]
    figures = [salary[key] for key in ("least", "median", "greatest", "clamped", "rounded")]
    assert figures == [48_000, 52_000, 250_000, 1, 1]
    assert (gender["categories"], gender["missing"], age["missing"]) == ({"F": 2, "M": 2}, 1, 1)


def test_a_preview_does_not_guess_that_mujer_is_m():
    printed = preview("sueldo,gender,age\n52000,Mujer,30\n61000,Hombre,31\n")
    assert 'headers = { salary = "sueldo" }' in printed.out
    assert "spellings = { gender = { F = [], M = [] } }" in printed.out
    assert '# gender: put "Mujer", "Hombre" in the lists above' in printed.out


def test_a_preview_and_a_run_warn_alike_of_hourly_rates_and_quarterly_rows():
    lines = "".join(f"{n % 10},{20 + n},{'FM'[n % 2]},{20 + n}\n" for n in range(40))
    shown = preview(f"Staff ID,salary,gender,age\n{lines}")
    assert shown.status == 0
    assert "salary USD a year 0 to 200,000 20 39.5 59 0 0 0" in shown.prose
    Path("s.toml").write_text(STUDY.split("[[party]]")[0] + '[split]\ndata = "t.csv"\nparties = 2')
    for warning in "Check that they are in USD a year", '"Staff ID" looks like a person\'s id':
        assert warning in shown.prose
        assert warning in " ".join(in_memory("s.toml").err.split())


def test_a_filter_that_names_no_column_hides_no_other_problem():
    printed = preview("salary,gender,age\n1,X,30\n", "where = \"Status = 'FT'\"")
    assert '`where` names "Status", and there is no such column' in printed.prose
    assert "Text goes in 'single quotes'" in printed.prose
    assert '"X" is not one of the categories' in printed.prose


def test_a_studys_formulas_see_values_before_clamping_and_fit_a_regression():
    people = [(sex, years) for sex in "FM" for years in range(1, 9)]
    wage = [math.exp(2 + 0.1 * years + 0.05 * years * (sex == "F")) for sex, years in people]
    lines = "".join(f"{s},{y},{w:.6f}\n" for (s, y), w in zip(people, wage, strict=True))
    columns = {
        "wage": {"bounds": [0, 10], "decimals": 6},
        "sex": {"categories": ["F", "M"]},
        "years": {"bounds": [0, 10]},
        "log_wage": {"formula": "ln(wage)", "bounds": [0, 4], "decimals": 4},
        "both": {"formula": "years * (sex = 'F')", "bounds": [0, 10]},
    }
    query = {"statistic": "regression", "column": "log_wage", "on": ["years", "both"]}
    result = exact(columns, query, **split(f"sex,years,wage\n{lines}"))
    assert [it["value"] for it in result["results"]][:3] == pytest.approx([2, 0.1, 0.05], abs=1e-4)


def test_a_person_whose_formula_has_no_value_is_refused():
    columns = {"a": {"bounds": [0, 9]}, "b": {"formula": "ln(a)", "bounds": [0, 3]}}
    party = [{"name": name, "values": {"a": a}} for name, a in {"ana": 1, "bo": 0}.items()]
    with pytest.raises(InputError, match=r'"bo", column "b": its formula has no value'):
        exact(columns, {"statistic": "sum", "column": "b"}, party=party)


def test_a_decision_between_0_and_1_is_refused_where_a_share_of_a_post_is_rounded():
    columns, table = {name: {"bounds": [0, 1]} for name in "ab"}, split("a,b\n1,0\n0.5,1\n")
    with pytest.raises(InputError, match=r'row 3, column "a": it must be 0 or 1'):
        exact(columns, {"statistic": "fairness", "decision": "a", "outcome": "b"}, **table)
    assert exact(columns, {"statistic": "sum", "column": "a"}, **table)["results"][0]["value"] == 1


def test_missing_and_spellings_can_name_a_header_that_a_formula_uses():
    table = split(
        "Base,Bonus\n10,-\n20,tbc\n30,1\n",
        formulas={"pay": "Base + Bonus"},
        spellings={"bonus": {"0": "-"}},
        missing={"Bonus": "tbc"},
    )
    result = exact({"pay": {"bounds": [0, 99]}}, {"statistic": "sum", "column": "pay"}, **table)
    assert result["results"][0]["value"] == 41


@pytest.mark.parametrize(
    ("columns", "keys", "error"),
    [
        ({"b": {"formula": "(SELECT 1)", "bounds": [0, 1]}}, {}, "columns.b.formula: .*subquery"),
        ({"b": {"formula": "b + 1", "bounds": [0, 1]}}, {}, '"b" is not declared before it'),
        ({"b": {"formula": "g = 'Female'", "bounds": [0, 1]}}, {}, 'g has no "Female"'),
        ({"b": {"formula": "g * 2", "bounds": [0, 1]}}, {}, "cannot take text"),
        ({"b": {"formula": "a", "bounds": [0, 1]}}, {"headers": {"b": "x"}}, "formula works"),
        ({"b": {"categories": ["x"], "otherwise": "y"}}, {}, 'add "y" to the categories'),
        ({"b": {"bounds": [0, 1], "otherwise": "y"}}, {}, "that is for categories"),
        ({}, {"where": "max(a) > 1"}, 'split.where: "max" is not allowed'),
        ({}, {"formulas": {"a": "x"}, "headers": {"a": "x"}}, "under `headers` too"),
        ({}, {"formulas": {"a": "x * 12"}, "missing": {"a": -99}}, "Name the header"),
        (
            {f"a{'x' * (n + 1)}": {"formula": f"a{'x' * n}", "bounds": [0, 1]} for n in range(60)},
            {},
            "over 50 other formulas",
        ),
        ({}, {"combine": {"a": "sum"}}, "Add person_id"),
        ({}, {"combine": {"g": "sum"}, "person_id": "x"}, "categories have no sum"),
        ({}, {"combine": {"a": "total"}, "person_id": "x"}, "'sum', 'mean'"),
    ],
)
def test_a_bad_key_is_refused_before_any_data_is_read(columns, keys, error):
    columns = {"a": {"bounds": [0, 9]}, "g": {"categories": ["F", "M"]}} | columns
    with pytest.raises(InputError, match=error):
        exact(columns, {"statistic": "count"}, split={"data": "absent.csv", "parties": 2, **keys})


def test_what_is_missing_in_a_column_is_missing_where_a_formula_reads_its_header():
    keys = {"headers": {"pay": "Base"}, "formulas": {"year": "12 * Base"}, "missing": {"pay": 99}}
    columns = {"pay": {"bounds": [0, 99]}, "year": {"bounds": [0, 9999]}}
    table = split("Base\n10\n99\n20\n", **keys)
    assert (
        exact(columns, {"statistic": "sum", "column": "year"}, **table)["results"][0]["value"]
        == 360
    )


DOUBLED = {"pay": {"bounds": [0, 9999]}, "twice": {"formula": "2 * pay", "bounds": [0, 9999]}}
TWICE = {"statistic": "sum", "column": "twice"}


@pytest.mark.parametrize("form", ["pandas", "polars", "t.xlsx", "t.parquet"])
def test_every_format_is_prepared_alike(form):
    days = [date(2026, 3, 31), date(2026, 6, 30), date(2025, 6, 30), date(2026, 3, 31)]
    cells = {"who": [7, 7, 7, 8], "rate": [10.1, 20.2, 5.0, 0.7], "paid": days}
    pd.DataFrame(cells).to_excel("t.xlsx", index=False)
    pl.DataFrame(cells).write_parquet("t.parquet")
    frame = {"pandas": pd.DataFrame(cells), "polars": pl.DataFrame(cells)}.get(form)
    keys = {
        "formulas": {"pay": "rate * 10"},
        "where": "year(paid) = 2026",
        "person_id": "who",
        "combine": {"pay": "sum"},
    }
    scenario = {
        "columns": DOUBLED,
        "release": {"mode": "exact"},
        "query": [{"name": "q", **TWICE}],
        "split": {"data": form, "parties": 2, **keys},
    }
    result = blindsum.run(scenario, broker="memory", data={} if frame is None else {"split": frame})
    assert result["results"][0]["value"] == 620


@pytest.mark.parametrize("holds", [False, True])
def test_formulas_run_in_workers_for_contributors_and_for_holders(holds):
    Path("a.csv").write_text("rate\n1.5\n2.5\n", encoding="utf-8")
    Path("b.csv").write_text("rate,sex\n3.5,F\n4.5,M\n", encoding="utf-8")
    a, b = ({"name": it, "data": f"{it}.csv", "formulas": {"pay": "rate * 10"}} for it in "ab")
    query, others = {"name": "q", **TWICE}, [{"name": it, "values": {"pay": 1}} for it in "cde"]
    if holds:
        a["holds"], others, query["where"] = ["pay"], [{"name": "c"}], "is_f = 1"
        b |= {"holds": ["is_f"], "formulas": {"is_f": "sex = 'F'"}}
    else:
        a["computes"] = others[0]["computes"] = False
    scenario = {
        "columns": DOUBLED | {"is_f": {"bounds": [0, 1]}},
        "protocol": {"name": "shamir"},
        "release": {"mode": "exact"},
        "query": [query],
        "party": [a, b, *others],
    }
    assert blindsum.run(scenario)["results"][0]["value"] == (30 if holds else 246)


@pytest.mark.parametrize("is_logged", [False, True])
@pytest.mark.campaign
def test_a_party_sees_its_data_before_it_consents_and_a_log_does_not(is_logged, broker):
    study = RealStudy(Path(), mode="distributed")
    Path("north/pay.csv").write_text("pay\n137\n911\n", encoding="utf-8")
    own = "--name", "north", "--key", "north/my.key", "--data", "north/pay.csv"
    program = installed(), "party", study.file(), *own, "--broker", str(broker), "--wait", "1"
    ours, theirs = pytest.importorskip("pty").openpty()
    os.write(ours, b"n\n")
    errors = subprocess.PIPE if is_logged else theirs
    shown = (
        subprocess.run(program, stdin=theirs, stderr=errors, timeout=120, check=False).stderr or b""
    )
    os.close(theirs)
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            shown += chunk
    os.close(ours)
    before, after = shown.decode().split("Take part?")
    assert "2 rows read, 2 counted" in before
    assert bool(re.search(r"137.*524.*911", before)) != is_logged
    assert "Nothing was spent" in after
