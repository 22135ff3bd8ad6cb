"""Bad input gets exit 2, a place and a remedy, and never a number."""

import socket

import pytest

from commands import command, in_memory

LONG = "x" * 300


def assert_refused(printed, *words):
    assert (printed.status, printed.out) == (2, "")
    for word in words:
        assert word in printed.err


@pytest.mark.parametrize(
    ("setting", "place", "remedy"),
    [
        ("columns.salary.bounds=[5, 1]", "columns.salary.bounds", "[lowest, highest]"),
        ("columns.salary.bounds=[5, 5]", "columns.salary.bounds", "[lowest, highest]"),
        ("columns.salary={}", "columns.salary", "Add bounds"),
        ("columns.salary.bounds=[0, inf]", "columns.salary.bounds", "finite"),
        ("columns.salary.bounds=[0, 0.5]", "columns.salary.bounds", "Raise `decimals`"),
        ("columns.salary.bounds=[0, 9e17]", 'query "average salary"', "narrower bounds"),
        ("columns.salary.bounds=[0, 1e99]", "columns.salary.bounds", "narrower bounds"),
        ("columns.salary.bins=[0, 9, 5, 150000]", "columns.salary.bins", "Sort them"),
        ("columns.salary.bins=[0, 9]", "columns.salary.bins", "end at 150000"),
        ("columns.salary.bound=1", "columns.salary.bound", 'Did you mean "bounds"?'),
        ("epsilon=0.5", "epsilon", 'Did you mean "release.epsilon"?'),
        ("adversary.corrupt=ana,bo", "adversary.corrupt", "as a list"),
        ("query.average salary.statistic=median", "statistic", "q = 0.5"),
        ("columns.salary=5", "columns.salary", "{ key = value }"),
        ("columns=5", "columns", "{ key = value }"),
        ("release=5", "release", "[section]"),
        ("party=[1, 2]", "party 1", "{ key = value }"),
        ("release.epsilon=0", "release.epsilon", "greater than 0"),
        ("release.epsilon=-1", "release.epsilon", "greater than 0"),
        ("release.epsilon=nan", "release.epsilon", "finite"),
        ("release.epsilon=0,5", "release.epsilon", "like 0.5"),
        ("release.epsilon=1e99999999999999999999999", "release.epsilon", "like 0.5"),
        ("release.epsilon=1e-15", 'query "average salary"', "Raise release.epsilon"),
        ("release={}", "release.epsilon", "Add epsilon"),
        ("release.mode=Curator", "release.mode", "'curator'"),
        ('party=[{name="ana", values={salary=1}}]', "party", "not 1"),
        ("party.bo.name=ANA", "party", "its own name"),
        ("party.bo.name=Curator", "party", "Choose another"),
        ('party.bo.name="a\\u001b[2J"', "name", "one line of text"),
        ("party.bo.values={}", 'party "bo", column "salary"', "Give one"),
        ("party.bo.values.salary=52k", 'party "bo", column "salary"', "in digits"),
        ("party.bo.values.salry=1", 'party "bo", values', 'Did you mean "salary"?'),
        ("party.bo.data=bo.csv", 'party "bo"', "give one of"),
        ("party.zed.name=x", "party.zed.name", "ana, bo or cy"),
        ("query=[]", "query", "Add a [[query]]"),
        ("query.average salary.by=salary", 'query "average salary", by', "Add bins"),
        ("query.average salary.column=pay", 'query "average salary", column', "Use salary"),
        ("query.average salary.weight=0", 'query "average salary", weight', "greater than 0"),
    ],
)
def test_a_bad_key(setting, place, remedy):
    assert_refused(in_memory("salaries", "--set", setting), "salaries.toml", place, remedy)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("party.north.data=nowhere.csv", ["nowhere.csv", "Check the path"]),
        ("party.north.data=~no-such-user/a.csv", ["a.csv", "Check the path"]),
        ("party.north.data=./south.csv", ['party "south", data', "count twice", "[split]"]),
        ("release.max_rows=5", ["north.csv", "max_rows"]),
        ("release.max_rows=9999999999999999", ["wrap", "max_rows to 1,152,921,504,606"]),
        ("query.head count.name=Mean Pay", ["query", "its own name"]),
        ("query.mean pay.column=role", ["holds categories", "with bounds"]),
        ("no-equals-sign", ["KEY=VALUE"]),
        ("=3", ["KEY=VALUE"]),
    ],
)
def test_a_bad_study_of_tables(setting, words):
    assert_refused(in_memory("payroll", "--set", setting), *words)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("role,gender\nsales,F\n", ['"salary"']),
        ("role,gender,salary\nsales,F,50000\nsales,F,52k\n", ["row 3", '"salary"', '"52k"']),
        ("role,gender,salary\nsails,F,50000\n", ["row 2", '"role"', '"sails"']),
    ],
    ids=["missing column", "unreadable cell", "undeclared category"],
)
def test_a_bad_table(tmp_path, table, words):
    (tmp_path / "ours.csv").write_text(table)
    printed = in_memory("payroll", "--set", f"party.north.data={tmp_path / 'ours.csv'}")
    assert_refused(printed, "ours.csv", *words)


def test_too_many_cells():
    printed = command(
        *("check", "payroll"),
        *("--set", f"columns.role.categories={list(range(1001))}"),
        *("--set", f"columns.gender.categories={list(range(1000))}"),
    )
    assert_refused(printed, "3,003,000 totals", "fewer columns")


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["run", "salarys"], 'Did you mean "salaries"?'),
        (["run", "nowhere.toml"], "nowhere.toml"),
        (["run", LONG], "no such file"),
        (["run", "broken.toml"], "line 2"),
        (["run", "staff.csv"], "blindsum init"),
        (["run", "salaries", "--broker", "mosquito"], "mosquitto"),
        (["run", "salaries", "--csv", "nowhere/out.csv"], "folder that exists"),
        (["run", "salaries", "--csv", LONG], LONG),
        (["scenarios", "--copy", "here"], "name the scenario"),
        (["scenarios", "payroll", "--copy", LONG], "another folder"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_argument(tmp_path, monkeypatch, arguments, word):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.toml").write_text("[release]\nmode = curator\n")
    (tmp_path / "staff.csv").write_text("name,pay\nana,1\n")
    assert_refused(command(*arguments), word)


def test_an_unreachable_broker_is_named_without_its_password():
    # A port that is bound but not listening refuses connections, and no one else can take it.
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{ours.getsockname()[1]}"
        printed = command("run", "salaries", "--broker", f"mqtt://ana:hunter2@{place}")
    assert_refused(printed, place, "leave --broker out")
    assert "hunter2" not in printed.err


def test_an_empty_scenario_is_called_empty(tmp_path):
    (tmp_path / "study.toml").write_text("\n")
    assert_refused(command("run", str(tmp_path / "study.toml")), "is empty", "blindsum init")
