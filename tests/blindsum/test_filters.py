"""A query's `where`, from the scenario to the result, against the same rows filtered by hand."""

import json

import pandas as pd
import pytest

import blindsum
from commands import command, in_memory
from markers import slow
from release.modes import MODES
from release.queries.plan import Plan

# The last two are past the bounds of age, which the filter must see unclamped.
PEOPLE = [
    (19, 10, "F"),
    (25, -20, "M"),
    (31, 0, "F"),
    (24, -7, "M"),
    (47, 40, "F"),
    (64, 33, "M"),
    (61, 12, "F"),
]
STAFF = pd.DataFrame(PEOPLE, columns=["age", "pay", "sex"])
WHERE = "age >= 25 AND age <> 64"
KEPT = STAFF.query("age >= 25 and age != 64")
COLUMNS = """
[columns]
age = { bounds = [18, 60] }
pay = { bounds = [-50, 50] }
sex = { categories = ["F", "M"] }
gain = { formula = "pay > 0", bounds = [0, 1] }
"""
TOTALS = ['statistic = "count"', 'statistic = "sum"\ncolumn = "pay"']
TOTALS += ['statistic = "mean"\ncolumn = "pay"\nby = "sex"']
OTHERS = [
    'statistic = "variance"\ncolumn = "pay"',
    'statistic = "ratio"\ncolumn = "pay"\nper = "gain"',
    'statistic = "quantile"\ncolumn = "pay"\nq = 0.5\ngrid = 10',
    'statistic = "mode"\ncolumn = "sex"',
    'statistic = "regression"\ncolumn = "pay"\non = "gain"',
    'statistic = "fairness"\ndecision = "gain"\noutcome = "sex"',
    'statistic = "clamped"\ncolumn = "age"',
]


def people(committee=99):
    return "".join(
        f'[[party]]\nname = "p{at}"\nvalues = {{ age = {age}, pay = {pay}, sex = "{sex}" }}\n'
        f"computes = {str(at < committee).lower()}\n"
        for at, (age, pay, sex) in enumerate(PEOPLE)
    )


def holders(*held):
    return "".join(
        f'[[party]]\nname = "h{at}"\n' + (f'data = "staff.csv"\nholds = {names}\n' if names else "")
        for at, names in enumerate([*held, *[None] * (4 - len(held))])
    )


TABLES = '[split]\ndata = "staff.csv"\nparties = 4\n'
LAYOUTS = {
    "tables": TABLES,
    "people": people(),
    "contributors": people(committee=4),
    "filter with the terms": holders(["age", "pay"], ["sex"]),
    "filter apart": holders(["pay", "sex"], ["age"]),
    "all apart": holders(["age"], ["pay"], ["sex"]),
}


@pytest.fixture
def scenario(tmp_path):
    def write(parties, queries=TOTALS, where=WHERE, rows=STAFF, scheme="shamir", mode="exact"):
        rows.to_csv(tmp_path / "staff.csv", index=False, na_rep="NA")
        test = f'where = """{where}"""' if where else ""
        asked = (f'[[query]]\nname = "q{at}"\n{it}\n{test}\n' for at, it in enumerate(queries))
        (file := tmp_path / "s.toml").write_text(
            f'protocol.name = "{scheme}"\n'
            f'release = {{ mode = "{mode}", epsilon = 40, max_rows = 10 }}\n'
            + "".join([COLUMNS, parties, *asked])
        )
        return file

    return write


def run(file, *arguments):
    printed = in_memory(file, "--json", "--seed", 1, *arguments)
    assert printed.status == 0, printed.err
    return json.loads(printed.out)


def values(rows):
    return [row["value"] for row in rows]


@pytest.mark.parametrize("scheme", ["shamir", *slow("robust")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_statistic_gives_what_the_kept_rows_alone_give(scenario, layout, scheme):
    by_hand = run(scenario(TABLES, TOTALS + OTHERS, where=None, rows=KEPT))
    result = run(scenario(LAYOUTS[layout], TOTALS + OTHERS, scheme=scheme))
    assert values(result["results"]) == values(by_hand["results"])
    assert values(result["results"])[:2] == [4, 32]
    assert result["blamed"] == result["dropped"] == []


@pytest.mark.parametrize("scheme", ["additive", *slow("robust")])
@pytest.mark.parametrize("mode", [name for name, mode in MODES.items() if mode.private])
@pytest.mark.parametrize("layout", ["people", "contributors", "filter apart"])
def test_it_runs_in_every_mode(scenario, layout, mode, scheme):
    is_joined = layout == "filter apart"
    is_refused = {"additive": is_joined or mode == "joint", "robust": mode == "distributed"}
    if is_refused[scheme]:
        scheme = "shamir"
    file = scenario(LAYOUTS[layout], TOTALS[:2], scheme=scheme, mode=mode)
    if is_joined and mode == "local":
        assert "needs a whole row" in in_memory(file).err
        return
    result = run(file)
    assert result["simulation"]["outcome"] == "correct"
    assert result["blamed"] == result["dropped"] == []
    assert values(result["simulation"]["truth"]) == [4, 32]
    assert values(result["results"])[0] == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("layout", ["people", "filter apart"])
def test_a_count_that_was_public_gets_noise(scenario, layout):
    def count(where):
        queries = ['statistic = "mean"\ncolumn = "pay"', 'statistic = "sum"\ncolumn = "age"']
        file = scenario(LAYOUTS[layout], queries, where, mode="curator")
        return command("check", file, "--json", "--set", "release.complete=true").json["queries"][0]

    assert count(None)["totals"][0]["scale"] == 0
    assert count(WHERE)["totals"][0]["scale"] > 0


def test_a_row_for_which_it_is_undefined_is_left_out(scenario):
    rows = STAFF.assign(age=[None, None, *STAFF.age[2:]])
    for where, kept in {"age >= 25": 4, "NOT age >= 25": 1, "age >= 25 OR pay < 0": 6}.items():
        assert values(run(scenario(TABLES, TOTALS[:1], where, rows))["results"]) == [kept]


@pytest.mark.parametrize("where", ["age / pay", "ln(abs(pay)) > 0"])
@pytest.mark.parametrize("layout", ["tables", "people", "filter with the terms"])
def test_no_one_has_to_refuse_because_it_is_undefined(scenario, layout, where):
    """The others would learn from that, with no noise, that someone's pay is 0."""
    file = scenario(LAYOUTS[layout], TOTALS, where, scheme="robust")
    result = run(file, "--set", "release.complete=true")
    assert (values(result["results"])[:2], result["blamed"]) == ([6, 68], [])


def test_a_person_fails_a_filter_that_overflows_but_must_give_its_inputs(scenario):
    where = " * ".join(["age"] * 6) + " > 0"
    result = run(scenario(people().replace("age = 19", "age = 99999999999"), TOTALS[:1], where))
    assert values(result["results"]) == [6]
    assert any("leaves this row out" in it for it in result["simulation"]["warnings"])
    lacking = in_memory(scenario(people().replace("age = 19, ", ""), TOTALS[:1], where))
    assert 'column "age": no value is given' in " ".join(lacking.err.split())


@pytest.mark.parametrize("statistic", ["mean", "clamped"])
def test_a_measured_formula_must_be_defined_where_the_count_is_public(scenario, statistic):
    queries = [f'statistic = "{statistic}"\ncolumn = "gain"']
    for layout, told in {"tables": '"gain": it has rows for which', "people": "no value"}.items():
        file = scenario(LAYOUTS[layout], queries, None, mode="local")
        file.write_text(file.read_text().replace('"pay > 0"', '"age / pay"'))
        printed = in_memory(file, "--set", "release.complete=true")
        assert printed.status == 2
        assert told in " ".join(printed.err.split())


@pytest.mark.parametrize("mode", ["local", "curator"])
def test_an_owner_is_told_if_its_own_filter_shows_in_a_public_count(scenario, mode):
    parties = TABLES + 'where = "age > 20"\n'
    warnings = run(scenario(parties, mode=mode))["simulation"]["warnings"]
    assert any("no noise hides how many pass" in it for it in warnings) == (mode == "local")


def test_it_is_shown_as_text_wherever_the_query_is(scenario, tmp_path):
    file, told = scenario(TABLES, mode="curator"), f"A row counts only where {WHERE}."
    files = tmp_path / "r.csv", tmp_path / "r.html"
    assert told in in_memory(file, "--csv", files[0], "--report", files[1]).prose
    assert told in files[0].read_text("utf-8")
    assert "where age &gt;= 25 AND age &lt;&gt; 64." in files[1].read_text("utf-8")
    assert told in (forecast := command("check", file).prose)
    assert "takes them all to pass each filter" in forecast
    count = blindsum.run(file).queries[0]
    assert (count["where"], count["columns"]) == (WHERE, [{"name": "age", "bounds": [18, 60]}])


@pytest.mark.parametrize(
    ("parties", "where", "told"),
    [
        (TABLES, "agee > 3", 'query "q0", where'),
        (TABLES, "sex", 'query "q0", where'),
        (TABLES, "pay > (SELECT avg(pay))", 'query "q0", where'),
        (LAYOUTS["all apart"], "age > pay", 'query "q0", where: one party must hold all of'),
        (holders(["pay"], ["sex"]), WHERE, 'no party holds "age"'),
        (holders(["pay"], ["sex", "gain"]), "gain = 1", "columns.gain.formula: one party must"),
        (holders(["pay"], ["sex"]), "1 < 2", 'query "q0", where'),
    ],
)
def test_a_filter_that_cannot_be_worked_out_is_refused_by_name(scenario, parties, where, told):
    printed = command("check", scenario(parties, where=where))
    assert printed.status == 2
    assert told in " ".join(printed.err.split())


@pytest.mark.usefixtures("release_only")
def test_the_audit_catches_a_filtered_count_with_no_noise(scenario, monkeypatch):
    def audited():
        arguments = "--trials", 400, "--seed", 1, "--set", "release.epsilon=1", "--json"
        return command("audit", scenario(people(), TOTALS[:1], mode="curator"), *arguments).json

    monkeypatch.setattr(
        "blindsum.lab.audit.on_all_cores", lambda jobs: enumerate(it() for it in jobs)
    )
    assert not audited()["violated"]
    monkeypatch.setattr(Plan, "keeps_every_row", lambda *_: True)
    assert audited()["violated"]


@pytest.mark.campaign
def test_the_zero_of_a_person_who_was_filtered_out_is_not_taken_for_their_value(scenario):
    everyone_else = json.dumps([f"p{at}" for at in range(1, len(PEOPLE))])
    file = scenario(people(), TOTALS[1:2], scheme="additive")
    recovered = run(file, "--set", f"adversary.corrupt={everyone_else}")["simulation"]["recovered"]
    assert recovered["p0"] == {"sum in q0": 0}
