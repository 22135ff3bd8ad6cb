import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from commands import command, in_memory

STAFF = (
    "Payroll\n\nstaff id;name;Gross pay;team\n"
    "900001;Ana;51.234,50;Sales\n900002;Bo;47.000;sales\n900003;Cy;;Legal\n900004;Di;83.117;Legal\n"
    "Total;;181.351,50;\n"
)
EXACT = ("--json", "--set", "release.mode=exact")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("staff.csv").write_text(STAFF)


def written(name="staff.toml"):
    return Path(name).read_text("utf-8")


def values(name="staff.toml"):
    return [row["value"] for row in in_memory(name, *EXACT).json["results"]]


def test_the_starter_runs_and_depends_on_the_header_alone():
    printed = command("init", "staff.csv", "--json")
    assert printed.json["columns"] == ["staff id", "name", "Gross pay", "team"]
    assert (printed.json["leaks"], printed.err) == (False, "")
    assert values() == [4]
    Path("staff.csv").write_text("staff id;name;Gross pay;team\nx;1;y;2\n")
    command("init", "staff.csv", "--out", "other.toml")
    assert written("other.toml") == written()


def test_from_rows_says_in_both_places_that_it_leaks():
    printed = command("init", "staff.csv", "--from-rows")
    assert "this leaks" in " ".join(printed.err.split())
    assert "this leaks" in written()
    assert tomllib.loads(written())["columns"] == {
        "staff id": {"bounds": [900_000, 1_000_000]},
        "Gross pay": {"bounds": [40_000, 90_000], "decimals": 1},
        "team": {"categories": ["Legal", "Sales"]},
    }
    assert values() == [4, 83_117, 49_117.25]


def test_ambiguous_numbers_are_not_guessed():
    Path("staff.csv").write_text("pay;n\n52.000;1\n")
    assert "two ways" in " ".join(command("init", "staff.csv", "--from-rows").err.split())
    assert "pay" not in tomllib.loads(written())["columns"]
    command("init", "staff.csv", "--from-rows", "--decimal", ",", "--out", "told.toml")
    assert values("told.toml") == [1, 52_000]


def test_a_first_row_that_may_be_a_person_is_not_copied():
    Path("staff.csv").write_text("Ana,52000\nBo,47000\n")
    printed = command("init", "staff.csv")
    assert (printed.status, Path("staff.toml").exists()) == (2, False)
    assert "may be a person" in printed.err


def test_any_header_stays_text():
    names = ['a"\n[release]', "{b}\\", "größe\u2028", "\x7f", "", "twice", "Twice"]
    pd.DataFrame([["x"] * 7] * 2, columns=names).to_csv("staff.csv", index=False)
    assert "appears twice" in command("init", "staff.csv").err
    filled = re.sub(r"(?m)^# (.*) = \{ \}$", r"\1 = { categories = ['x'] }", written())
    assert list(tomllib.loads(filled)["columns"]) == ['a" [release]', "{b}\\", "größe"]


def test_a_workbook_from_another_folder():
    Path("study").mkdir()
    with pd.ExcelWriter("staff.xlsx") as book:
        for sheet, pay in ("May", [1.5]), ("June", [2.125, 4]):
            pd.DataFrame({"pay": pay}).to_excel(book, sheet_name=sheet, index=False)
    assert "--sheet" in command("init", "staff.xlsx").err
    command("init", "staff.xlsx", "--sheet", "june", "--from-rows", "--out", "study/s.toml")
    assert values("study/s.toml") == [2, 3.0625]


def test_nothing_is_overwritten():
    assert command("init", "staff.csv", "--out", "staff.csv").status == 2
    assert written("staff.csv") == STAFF
