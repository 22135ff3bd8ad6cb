"""`blindsum audit --mechanism`, on sound mechanisms, broken ones and mistakes."""

import textwrap

import pytest

from commands import command
from markers import slow
from reports import reported

SCENARIO = """
columns = { x = { bounds = [0, 100] }, group = { categories = ["a", "b"] } }
split = { data = "rows.csv", parties = 3 }
release = { epsilon = 1, complete = true }
query = [{ name = "total", statistic = "sum", column = "x" }]
"""
# The body of a mechanism starts on line 7.
HEAD = """import numpy as np
def laplace(rng, scale, size=None):
    return rng.geometric(p := -np.expm1(-1 / scale), size) - rng.geometric(p, size)
def mechanism(data, rng):
    x = data.get("x", np.zeros(0))
    total, n = sum(min(max(it, 0), 100) for it in x.tolist()), len(x)
"""
COUNTS = 'np.array([(data["group"] == it).sum() for it in "ab"])'


@pytest.fixture
def arguments(tmp_path):
    (tmp_path / "rows.csv").write_text("x,group\n1,a\n2,b\n3,a\n")
    (tmp_path / "study.toml").write_text(SCENARIO)

    def written(body, *options, scenario=tmp_path / "study.toml", trials=2000, seed=1):
        (tmp_path / "own.py").write_text(HEAD + textwrap.indent(body, "    "))
        code = f"{tmp_path / 'own.py'}:mechanism"
        return "audit", scenario, "--mechanism", code, "--trials", trials, "--seed", seed, *options

    return written


@pytest.fixture
def audit(arguments):
    return lambda *given, **keys: command(*arguments(*given, **keys), "--json").json


@pytest.mark.parametrize(
    "body",
    [
        "return n + laplace(rng, 1)",
        *slow(
            "return total + laplace(rng, 100)",
            "return (n + laplace(rng, 1)) / 7",
            f"return {COUNTS} + laplace(rng, 1, 2)",
            'return "some" if n + laplace(rng, 1) > 0 else None',
            "return [np.nan, np.inf, 1][: max(n + laplace(rng, 1), 0)]",
            "x[:] = 100 * rng.integers(2)\nreturn total + laplace(rng, 100)",
        ),
    ],
)
def test_a_sound_mechanism_measures_under_its_claim_and_says_what_was_not_tried(audit, body):
    report = audit(body)
    assert 0.4 < report["epsilon_lower_bound"] <= report["epsilon_claimed"] == 1
    assert "can pass" in report["caveats"][0]


@pytest.mark.parametrize(
    "body",
    [
        "return total + 2 * laplace(rng, 100)",
        "return int(np.median(x) if n else 50) + laplace(rng, 100 / max(n, 1))",
        *slow(
            "return total + laplace(rng, 50)",
            "return (total + 97 * laplace(rng, 3)) / 3",
            "return total + laplace(rng, 100) if n else 0",
            "return round(x.sum() / n + rng.laplace(0, 100 / n)) if n else np.nan",
            f"return {COUNTS} + laplace(rng, 1)",
            'return {it: laplace(rng, 1) for it in sorted(set(data["group"]))}',
            "cut = 3 + rng.laplace(0, 2)\nreturn [(x > it).sum() > cut for it in (10, 50, 90)]",
        ),
    ],
)
def test_a_broken_mechanism_is_caught(audit, body):
    assert audit(body)["violated"]


@pytest.mark.campaign
def test_floating_point_laplace_is_caught_and_hides_no_other_flaw(audit):
    report = audit("return n + rng.laplace(0, 1)", trials=4000)
    assert (report["violated"], report["test"]["name"]) == (True, "the last bits of floats")
    assert "Without the test on last bits, ε is at least 0." in report["caveats"][0]


@pytest.mark.campaign
def test_a_mechanism_that_does_not_clamp_is_told_so(audit):
    report = audit("return x.sum() + laplace(rng, 100)")
    assert not report["violated"]
    assert "does not clamp" in report["caveats"][0]


@pytest.mark.campaign
def test_empty_cells_and_several_rows_are_tried_when_the_scenario_allows_them(audit):
    body = "return np.clip(x, 0, 100).sum() + laplace(rng, 100)"
    report = audit(body, "--set", "release.complete=false")
    assert (report["violated"], "release.complete" in report["caveats"][0]) == (True, True)
    assert audit(body, "--set", "release.rows_per_person=4")["violated"]


def test_people_who_are_known_to_take_part_are_all_there_in_their_own_units(audit):
    body = (
        'assert data["salary"].shape == (3,)\n'
        'return round(data["salary"].clip(0, 1.5).sum() * 100) + laplace(rng, 150)'
    )
    setting = "columns.salary={bounds=[0,1.5],decimals=2}"
    report = audit(body, "--set", setting, scenario="salaries")
    assert 0.4 < report["epsilon_lower_bound"] <= 1
    assert (report["mechanism"], report["protocol"]) == ("own.py:mechanism", None)


@pytest.mark.parametrize(
    ("body", "caveat"),
    [
        ("return str(rng.random())", "seldom repeat"),
        ("return 2**60 + n", "past 2^53"),
        *slow(("return np.zeros(101)", "first 100 numbers")),
        ("assert data['salary'].max() <= 150_000\nprint('called')", "fails on a value outside"),
    ],
)
def test_what_could_not_be_read_is_a_caveat(audit, body, caveat):
    assert caveat in " ".join(audit(body, scenario="salaries", trials=200)["caveats"])


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (
            "return total / n",
            "own.py, line 7: ZeroDivisionError: division by zero. The dataset had 0",
        ),
        ('return data["y"]', """own.py, line 7: KeyError: 'y'."""),
        ("raise SystemExit", "own.py, line 7: SystemExit."),
        ("return object()", "own.py, line 4: it returned a value of type object."),
        ("return 10**400", "own.py, line 4: OverflowError"),
        ("return (", "own.py, line 7: SyntaxError"),
    ],
)
def test_a_mistake_names_its_file_and_line(arguments, body, complaint):
    printed = command(*arguments(body))
    assert printed.status == 2
    assert complaint in " ".join(printed.err.split())


def test_what_a_mechanism_prints_is_dropped_and_other_threads_print_as_before(arguments):
    body = (
        "import threading\n"
        "print('from the mechanism')\n"
        "(other := threading.Thread(target=print, args=['from another thread'])).start()\n"
        "other.join()\n"
        "raise SystemExit"
    )
    printed = command(*arguments(body))
    assert printed.out == "from another thread\n"
    assert "from the mechanism" not in printed.err


def test_a_function_of_the_wrong_arguments_is_refused(tmp_path):
    (tmp_path / "own.py").write_text("\ndef mean(data): pass")
    printed = command("audit", "salaries", "--mechanism", f"{tmp_path / 'own.py'}:mean")
    assert "own.py, line 2: write it as `def mean(data, rng):`" in printed.err


def test_options_that_do_not_fit_are_refused(arguments):
    assert "its own noise" in command(*arguments("return 0", "--noise-scale", 0.5)).err
    assert "[columns]" in command(*arguments("return 0", scenario="richest")).err
    assert "file.py:name" in command("audit", "salaries", "--mechanism", "own").err


def test_a_seed_repeats_the_audit_and_the_page_shows_its_datasets(arguments, tmp_path):
    given = arguments('return data["salary"].sum() + laplace(rng, 9e4)', scenario="salaries")
    report, page = reported(tmp_path, *given)
    assert report == command(*given, "--json").json
    assert "Everyone else has" in page.one("#test").text
    assert "VIOLATED: an observer" in page.one("h1").text
