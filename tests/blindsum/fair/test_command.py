"""`blindsum fair`, and its page in the manual."""

import csv
import re
from pathlib import Path

import pytest

from blindsum import fair
from commands import command
from reports import HOSTILE, reported

TWO = "years,score,sex\n0,0,f\n3,2,m\n"
OPTIONS = ["--distance", "years=0.1", "--score", "score"]


def saved(folder, text):
    (path := folder / "people.csv").write_text(text, "utf-8")
    return path


def test_the_example_shows_its_three_lessons(tmp_path):
    found, page = reported(tmp_path, "fair")
    threshold, exponential, best = found["rules"]
    assert threshold["violations"] > exponential["violations"] == best["violations"] == 0
    assert threshold["price"] == 0 < best["price"] < exponential["price"]
    wrong, redlining, composition = found["lessons"].values()
    assert wrong["cynical"]["parity_gap"] == 0 < wrong["cynical"]["violations"]
    assert wrong["cynical"]["mean_score_b"] < wrong["fair"]["mean_score_b"] - 50
    assert redlining["with_district"]["parity_gap"] > 0.2 > 1e-6 > redlining["earthmover"]
    assert redlining["without"]["violations"] == 0 < redlining["with_district"]["violations"]
    assert [it["violations"] > 0 for it in composition.values()] == [False, False, True]
    assert "not private" in page.one(".notice").text
    assert len(page.one("#people").all("tr")) == 201
    assert "`" not in page.one("main").text


@pytest.mark.parametrize(
    ("options", "price", "gap"),
    [
        ([], 0.35, 0.3),
        (["--divergence", "infinity"], 0.425557, 0.148885),
        (["--max-gap", 0.1], 0.45, 0.1),
        (["--affirmative", "F"], 0.5, 0),
        (["--category", "years"], 0.45, 0.1),
    ],
)
def test_two_people(tmp_path, options, price, gap):
    found = command(
        "fair", saved(tmp_path, TWO), *OPTIONS, "--group", "Sex", *options, "--json"
    ).json
    low, high = (float(it["probability"]) for it in found["people"])
    assert (float(found["rules"][-1]["price"]), high - low) == pytest.approx((price, gap), abs=1e-6)


def test_each_probability_is_written_beside_its_row_of_the_file(tmp_path):
    table = saved(tmp_path, "Staff;;\nyears;score;team\n0;0,5;=a\n\n1;;b\n20;9,5;b\n")
    printed = command(
        "fair", table, *OPTIONS, "--distance", "team=1", "--csv", tmp_path / "out.csv"
    )
    assert 'left out 1 row with a missing value (1 in "score")' in printed.prose
    assert "this tests very little" in printed.prose
    assert "are not private" in printed.prose
    assert list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())) == [
        ["row", "years", "team", "score", "threshold", "probability"],
        ["3", "0", "'=a", "0.5", "0", "0.0"],
        ["6", "20", "b", "9.5", "1", "1.0"],
    ]


def test_a_doubtful_category_is_pointed_out(tmp_path):
    table = saved(tmp_path, "years,score,sex\n3y,0,f\n4y,2,f.\n")
    printed = command("fair", table, *OPTIONS, "--group", "sex").prose
    assert 'read "years" as categories' in printed
    assert 'took "f" and "f." in "sex" for different' in printed


def test_a_users_text_stays_text(tmp_path):
    table = saved(tmp_path, f"years,score,{HOSTILE[0]}\n0,0,{HOSTILE[2]}\n3,2,m\n")
    _, page = reported(tmp_path, "fair", table, *OPTIONS, "--group", HOSTILE[0])
    assert not page.all("script")
    assert HOSTILE[0] in page.text
    assert HOSTILE[2] in page.text


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (TWO, ["--distance", "sex=-1"], "COLUMN=WEIGHT"),
        (TWO, ["--distance", "sex=nan"], "COLUMN=WEIGHT"),
        (TWO, ["--distance", "Years=1"], "twice"),
        (TWO, ["--group", "sexe"], 'Did you mean "sex"'),
        (TWO, ["--score", "scores"], 'Did you mean "score"'),
        (TWO, ["--max-gap", 0], "Add --group"),
        (TWO, ["--group", "sex", "--max-gap", 5], "from 0 to 1"),
        (TWO, ["--group", "sex", "--affirmative", "x"], 'the groups are "f", "m"'),
        (TWO, ["--above", 2], "treats everyone alike"),
        (TWO, ["--sheet", "a"], "Remove --sheet"),
        (TWO + "ten,1,f\n", [], 'row 4, column "years": "ten" is not a number'),
        (TWO + "1,1.500,f\n", [], '--decimal ","'),
        (TWO + "1e12,1,f\n", [], "scale it"),
        (TWO + "1,1,f\n" * 1999, [], "more than 2,000 rows"),
        ("years,score\n", [], "no one"),
    ],
    ids=lambda it: str(it)[-24:],
)
def test_bad_input_is_named_in_the_commands_own_terms(tmp_path, text, options, said):
    printed = command("fair", saved(tmp_path, text), *OPTIONS, *options)
    assert printed.status == 2
    assert said in printed.err
    assert "[[party]]" not in printed.err


def test_the_manual_prints_what_it_says(capsys):
    manual = (Path(__file__).parents[3] / "docs" / "fairness.md").read_text("utf-8")
    exec(code := "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    promised = re.findall(r"print\(.*\)  # (.*)", code)
    assert len(promised) > 3
    assert capsys.readouterr().out.splitlines() == promised


def test_no_affirmative_action_is_taken_where_the_fair_rule_meets_the_bound(tmp_path):
    options = "--group", "sex", "--affirmative", "f", "--max-gap", 0.4, "--json"
    found = command("fair", saved(tmp_path, TWO), *OPTIONS, *options).json
    assert (found["rules"][-1]["rule"], found["affirmative"]) == ("optimal", None)
    assert "No affirmative action" in found["warnings"][0]


def test_a_score_at_the_mean_is_not_above_it(tmp_path):
    found = command("fair", saved(tmp_path, "years,score\n1,.1\n2,.4\n3,.7\n"), *OPTIONS, "--json")
    assert [it["threshold"] for it in found.json["people"]] == [0, 0, 1]


def test_the_written_chances_are_fair_under_d_infinity(tmp_path):
    years, out = list(range(0, 400, 10)), tmp_path / "out.csv"
    table = saved(tmp_path, "years,score\n" + "".join(f"{it},{it}\n" for it in years))
    command("fair", table, *OPTIONS, "--divergence", "infinity", "--csv", out)
    rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    chances = [[float(it["not_picked"]), float(it["probability"])] for it in rows]
    distance = [[abs(x - y) / 10 for x in years] for y in years]
    assert len(fair.violations(chances, distance, "infinity")) == 0


def test_numbers_that_are_outvoted_by_stray_words_get_a_warning(tmp_path):
    table = saved(tmp_path, "years,score\n1,1\n1,2\nsome,3\nn.k.,4\n9,5\n?x,6\n")
    assert 'read "years" as categories' in command("fair", table, *OPTIONS).prose


def test_a_refusal_tells_of_rows_that_were_left_out(tmp_path):
    table = saved(tmp_path, "years,score,sex\n1,1,\n2,2,f\n3,2,m\n")
    assert "left out 1 row" in " ".join(command("fair", table, *OPTIONS, "--group=sex").err.split())
