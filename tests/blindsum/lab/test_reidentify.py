"""`blindsum reidentify`."""

import csv

import numpy as np
import pandas as pd
import pytest

from blindsum.lab.reidentify import lesson
from blindsum.lab.reidentify.attack import guesses, links
from commands import command
from reports import HOSTILE, reported

# The first three are unique. The next two are alike, with one illness, and the rest are a crowd.
VISITS = [
    *("1,1980-03-15,02139,flu", "2,1975-01-02,02139,gout", "3,1990-12-25,02140,flu"),
    *("4,1960-06-20,02141,mumps", "5,1960-06-20,02141,mumps"),
    *(f"{it},2000-01-13,02142,{('flu', 'gout')[it % 2]}" for it in range(6, 26)),
]
# The second is only like patient 2. Patient 3 has a twin here.
REGISTER = ["1;15/03/1980;2139", "90;02/01/1975;2139", "3;25/12/1990;2140", "91;25/12/1990;2140"]
REGISTER += ["4;20/06/1960;2141", "6;13/01/2000;2142"]


@pytest.fixture
def own(tmp_path):
    (tmp_path / "visits.csv").write_text("\n".join(["no,born,zip,illness", *VISITS]))
    (tmp_path / "register.csv").write_text("\n".join(["No;Born;ZIP", *REGISTER]))
    return (
        "reidentify",
        "--data",
        tmp_path / "visits.csv",
        "--quasi",
        "zip,born",
        "--sensitive",
        "illness",
    )


def test_a_link_needs_one_row_and_one_entry():
    table, register = (
        np.array([[1, 1], [1, 2], [2, 2], [2, 2], [3, 1]]),
        [[1, 2], [2, 2], [3, 1], [3, 1], [4, 4]],
    )
    assert links(table, np.array(register)).tolist() == [1, -1, -1, -1, -1]


def test_a_guess_is_the_commonest_secret_of_the_closest_rows():
    table = np.array([[0, 0], [0, 1], [0, 1], [1, 0], [1, 0], [1, 1]])
    targets = np.array([[0, 0], [0, 2], [1, 1], [2, 0]])
    assert guesses(table, np.array([5, 6, 6, 7, 7, 7]), targets).tolist() == [5, 6, 7, 7]
    assert guesses(table[:0], table[:0, 0], targets).tolist() == [-1] * 4


def test_the_built_in_town_is_exposed_by_real_rows_and_not_by_synthetic_ones(tmp_path):
    found, page = reported(tmp_path, "reidentify", "--seed", 1)
    real, made = found["experiment"]["attempts"]
    assert found["linkage"]["right"] == found["linkage"]["linked"] > 0.7 * found["rows"]
    assert real["gap"] > 0.5
    assert made["interval"][0] < 0 < made["interval"][1] < 0.05
    assert f"{found['uniqueness']['unique'][-1]:,} of the 8,000 people" in page.one("h1").text
    assert "no clear gap" in page.text


def test_the_attack_catches_synthetic_rows_that_are_copies(monkeypatch):
    monkeypatch.setattr(lesson, "_synthetic", lambda rows, *_: rows)
    said = command("reidentify", "--seed", 1).prose
    assert "The synthetic rows have a gap too" in said
    assert "no clear" not in said


def test_a_large_epsilon_lets_synthetic_rows_give_people_away(tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame({"code": rng.integers(0, 90, 300), "secret": rng.integers(0, 8, 300)}).to_csv(
        tmp_path / "t.csv", index=False
    )
    attack = "reidentify", "--data", tmp_path / "t.csv", "--quasi", "code", "--sensitive", "secret"
    low = [
        command(*attack, "--epsilon", it, "--seed", 1, "--json").json["experiment"]["attempts"][-1][
            "interval"
        ][0]
        for it in (0.5, 100)
    ]
    assert low[0] < 0 < 0.1 < low[1]


def test_two_files_are_linked_by_meaning_and_wrong_links_are_counted(own, tmp_path):
    second = "--register", tmp_path / "register.csv", "--id", "no"
    found = command(*own, *second, "--csv", tmp_path / "links.csv", "--json").json
    assert found["uniqueness"] == {"unique": [1, 3], "k": 1, "in_groups_with_one_value": 2}
    assert [found["linkage"][it] for it in ("entries", "linked", "right")] == [6, 2, 1]
    with (tmp_path / "links.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(it["no"], it["illness"]) for it in csv.DictReader(file)] == [
            ("1", "flu"),
            ("90", "gout"),
        ]


def test_links_that_cannot_be_marked_are_not_called_right(own, tmp_path):
    said = command(*own, "--register", tmp_path / "register.csv").prose
    assert "A link is wrong if" in said
    assert "rightly" not in said


def test_a_column_that_the_files_write_differently_is_said(own, tmp_path):
    (tmp_path / "other.csv").write_text("born,zip\n1980-03-15,MA 02139\n2000-01-13,MA 02142\n")
    assert (
        'a value of "zip" that is also in'
        in command(*own, "--register", tmp_path / "other.csv").err
    )


def test_a_stray_word_among_numbers_is_said_but_not_on_the_page(own, tmp_path):
    (tmp_path / "visits.csv").write_text(
        "\n".join(["no,born,zip,illness", *VISITS, "26,,2142?,flu"])
    )
    said = command(*own, "--report", page := tmp_path / "page.html").err
    assert '1 cell such as "2142?"' in said
    assert '"born" is empty in 1 row' in said
    assert "2142" not in page.read_text("utf-8")


def test_a_page_shows_no_row_and_keeps_names_as_text(tmp_path):
    rng = np.random.default_rng(0)
    table = {"born": rng.integers(0, 9000, 400), "pay": 70_001 + 2 * rng.integers(0, 999, 400)}
    pd.DataFrame(table).rename(columns={"pay": HOSTILE[0]}).to_csv(tmp_path / "t.csv", index=False)
    options = "--data", tmp_path / "t.csv", "--quasi", "born", "--sensitive", HOSTILE[0]
    found, page = reported(tmp_path, "reidentify", *options)
    assert not page.all("script")
    assert not any(str(it) in page.text for it in table["pay"])
    assert found["experiment"]["ranges"] == {"born": 99, HOSTILE[0]: 10}
    assert found["experiment"]["attempts"][1]["release"] == "names removed, in ranges"


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--quasi", "zap"], 'Did you mean "zip"?'),
        (["--quasi", "zip,Illness"], "named twice"),
        (["--quasi", " ,"], "--quasi A,B,C"),
        (["--quasi", ",".join("abcdefghijklmnop")], "the limit is 15"),
        (["--epsilon", "nan"], "from 0.001 to 100"),
        (["--id", "name"], 'no column "name"'),
    ],
)
def test_bad_options_are_refused(own, options, told):
    printed = command(*own, *options)
    assert printed.status == 2
    assert told in " ".join(printed.err.split())


@pytest.mark.parametrize(
    ("rows", "told"),
    [
        (VISITS[:5], "needs 20 or more"),
        ([f"{it},1990,{it},flu" for it in range(30)], "every row has the same"),
        ([f"{it},01/02/{1950 + it},1,{it}" for it in range(30)], "whether the day or the month"),
    ],
)
def test_a_table_that_cannot_be_attacked_is_refused(own, tmp_path, rows, told):
    (tmp_path / "visits.csv").write_text("\n".join(["no,born,zip,illness", *rows]))
    assert told in " ".join(command(*own).err.split())


def attacked(tmp_path, table, *options):
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    data = "--data", tmp_path / "t.csv", "--quasi", "known", "--sensitive", "secret"
    return command("reidentify", *data, "--seed", 1, *options)


def test_a_person_with_several_rows_is_one_person(tmp_path):
    people = {"no": range(40), "known": range(40), "secret": list("ab") * 20}
    visits = pd.concat([pd.DataFrame(people)] * 3)
    found = attacked(tmp_path, visits, "--id", "no", "--json").json
    assert (found["rows"], found["uniqueness"]["unique"]) == (40, [40])
    assert "leaves out 80 rows" in found["warnings"][0]
    assert "looks safer than it is" in attacked(tmp_path, visits, "--json").json["warnings"][0]
    namesakes = attacked(tmp_path, people | {"no": [0, *range(39)]}, "--id", "no", "--json").json
    assert namesakes["rows"] == 40
    assert "In 1 row" in namesakes["warnings"][0]


def test_the_finding_gives_the_noise_no_credit_for_the_ranges(tmp_path):
    table = {"known": range(2000), "secret": np.random.default_rng(0).integers(0, 6, 2000)}
    real, ranged, _ = attacked(tmp_path, table, "--json").json["experiment"]["attempts"]
    assert real["gap"] > 3 * ranged["gap"]
    said = attacked(tmp_path, table).prose
    assert f"by {100 * ranged['gap']:+.1f} if they are first merged into ranges" in said


@pytest.mark.parametrize("common", [0, 50, 100])
def test_a_value_that_most_people_have_does_not_hide_the_others(tmp_path, common):
    secrets = [*range(1, 50), *range(51, 100), *[common] * 1100]
    found = attacked(tmp_path, {"known": range(len(secrets)), "secret": secrets}, "--json").json
    assert found["experiment"]["attempts"][0]["interval"][0] > 0


def test_times_tell_people_apart_and_merged_codes_are_said(tmp_path):
    times = [f"2020-03-15 {it % 12 + 1}:30 {'AP'[it // 12]}M" for it in range(24)]
    found = attacked(tmp_path, {"known": times, "secret": list("ab") * 12}, "--json").json
    assert found["uniqueness"]["unique"] == [24]
    codes = attacked(tmp_path, {"known": ["250.1", "250.10"] * 12, "secret": list("ab") * 12})
    assert 'took "250.1" and "250.10"' in codes.err
