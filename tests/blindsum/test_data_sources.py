"""Parties whose tables differ in format, headers and spellings."""

import pandas as pd
import polars as pl
import pytest
from openpyxl import Workbook

import blindsum
from commands import command

STUDY = """
release.mode = "exact"
query = [{ name = "pay", statistic = "sum", column = "salary", by = "gender" }]

[columns]
salary = { bounds = [0, 100_000] }
gender = { categories = ["F", "M"] }
"""
PARTIES = """
[[party]]
name = "north"
data = "north.csv"
headers = { Salary = "Lohn", gender = "Geschlecht" }
spellings.gender = { F = ["w", 2], M = 1 }
missing.salary = -99

[[party]]
name = "south"
data = "both.xlsx"
sheet = "South"

[[party]]
name = "east"
data = "both.xlsx"
sheet = "East"
"""
STAFF = {"salary": [1000, 2000], "gender": ["F", "M"]}


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "north.csv").write_text("Lohn;Geschlecht\n1;w\n2;2\n4;1\n-99;1\n")
    book = Workbook()
    for name, row in ("South", [10, "F"]), ("East", [20, "M"]):
        sheet = book.create_sheet(name)
        sheet.append(["salary", "gender"])
        sheet.append(row)
    book.save(tmp_path / "both.xlsx")
    (tmp_path / "study.toml").write_text(STUDY + PARTIES)
    return tmp_path / "study.toml"


def sums(scenario, **keys):
    return [row.value for row in blindsum.run(scenario, broker="memory", **keys).results]


def test_each_party_keeps_its_own_format_and_words(scenario):
    assert sums(scenario) == [13, 24]


def test_a_frame_stands_in_for_a_file_and_keeps_the_partys_keys(scenario):
    frame = pd.DataFrame({"Lohn": [100.0, -99.0, 200.0], "Geschlecht": [2, 2, 1]})
    assert sums(scenario, data={"north": frame}) == [110, 220]


def test_frames_need_no_data_key(scenario):
    scenario.write_text(STUDY + '[[party]]\nname = "a"\n[[party]]\nname = "b"')
    assert sums(scenario, data={"a": pd.DataFrame(STAFF), "b": pl.DataFrame(STAFF)}) == [2000, 4000]
    scenario.write_text(STUDY + "[split]\nparties = 3")
    assert sums(scenario, data={"split": pl.DataFrame(STAFF)}) == [1000, 2000]
    with pytest.raises(blindsum.InputError, match=r"split\.data: this key is missing"):
        sums(scenario)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame(STAFF), "map each party's name to its frame"),
        ({"nord": pd.DataFrame(STAFF)}, 'Did you mean "north"?'),
        ({"north": STAFF}, "it is a dict. Give a pandas or polars DataFrame"),
        ({"north": pd.DataFrame(STAFF)}, 'data["north"]: there is no column "Lohn"'),
        (dict.fromkeys(["south", "north"], pd.DataFrame(STAFF)), "has the same frame"),
    ],
)
def test_bad_frames_are_refused(scenario, data, message):
    with pytest.raises(blindsum.InputError) as error:
        sums(scenario, data=data)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("party.north.headers.salery=x", 'party "north", headers: "salery" is not under [columns]'),
        ("party.north.headers.salary=x", '"salary" appears twice'),
        ("party.north.spellings.gender.w=F", 'party "north", spellings.gender: "w" is not one of'),
        ("party.north.spellings.gender.M=W", '"W" is given two meanings'),
        ("party.north.missing.gender=w", '"w" is given two meanings'),
        ("party.north.spellings.salary.none=0", "Put the number first"),
        ("party.east.sheet=south", '"south" has the same file'),
    ],
)
def test_check_finds_a_bad_key_without_reading_data(scenario, setting, message):
    (scenario.parent / "north.csv").unlink()
    printed = command("check", scenario, "--set", setting)
    assert printed.status == 2
    assert message in printed.err


def test_a_link_to_another_partys_file_is_the_same_file(scenario):
    (scenario.parent / "link.xlsx").symlink_to("both.xlsx")
    with pytest.raises(blindsum.InputError, match="has the same file"):
        sums(scenario, overrides={"party.north.data": "link.xlsx"})
