import csv
import operator
from decimal import ROUND_HALF_EVEN, Decimal
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest

from parties.table import blocks, fields
from parties.table.formulas import Kind, checked_formula
from parties.table.formulas.database import sealed
from protocol.core.errors import InputError
from release.statistics.columns import Category, Number
from tables import rows_of

CENTS = Number("pay", -(10**15), 10**15, 2)
WHOLE = Number("pay", -(10**9), 10**9)
GRADE = Category("pay", ("Junior", "Senior"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def worked_out(formula, column=WHOLE, keys=None, **cells):
    """Return the formula's values for a table with these columns, and the warnings."""
    with Path("t.csv").open("w", newline="", encoding="utf-8") as file:
        rows = zip(*cells.values(), strict=True)
        csv.writer(file).writerows([["note", *cells], *(["x", *row] for row in rows)])
    keys = {"formulas": {"pay": formula}, **(keys or {})}
    rows, tally = rows_of(Path("t.csv"), [column], 10**6, **keys)
    return [row[0] for row in rows], " ".join(tally.warnings("t"))


@pytest.mark.parametrize(
    ("formula", "cells", "values"),
    [
        ("rate * hours * 52", {"rate": ["$25.50", "$31.25"], "hours": [40, 37.5]}, [53040, 60938]),
        ("monthly * 12", {"monthly": ["4.250,50", "999,25"]}, [51006, 11991]),
        ("a + coalesce(b, 0)", {"a": [5, 5, 5, ""], "b": [1, "", "N/A", 1]}, [6, 5, 5, None]),
        ("a / b", {"a": [5, 7, 1, 0], "b": [2, 2, 0, 0]}, [2, 4, None, None]),
        ("least(a / b, 5)", {"a": [1, "", 60], "b": [0, 1, 2]}, [None, None, 5]),
        ("greatest(a, 0, b)", {"a": [-1, ""], "b": [-2, 3]}, [0, None]),
        ("1000 * ln(a)", {"a": [10, 0, -1]}, [2303, None, None]),
        ("coalesce(sqrt(a), -1)", {"a": [16, -4]}, [4, -1]),
        ("a ^ 0.5 + exp(b)", {"a": [9, -9, 9], "b": [0, 0, 9999]}, [4, None, None]),
        ("floor(a / b) + a % b", {"a": [0.3], "b": [0.1]}, [3]),
        ("round(a, 2) * 100", {"a": [1.005, 0.5]}, [101, 50]),
        ("ln(a) > 3", {"a": [-1, 0, 99]}, [None, None, 1]),
        ("(sex = 'f') * age", {"sex": [" F", "M", ""], "age": [30, 40, 50]}, [30, 0, None]),
        ("CASE per WHEN 'Hour' THEN a * 2080 WHEN 'Year' THEN a END",
         {"per": ["hour", "YEAR", "week"], "a": [10, 500, 7]}, [20800, 500, None]),
        ("if(region IN ('NA', 'EU'), 1, 0)", {"region": ["NA", "Asia"]}, [1, 0]),
        ("title LIKE 'Senior%' AND NOT temp", {"title": ["senior x"] * 2, "temp": ["no", "yes"]}, [1, 0]),
        ("left(code, 4)::INTEGER", {"code": ["2019-A", "new"]}, [2019, None]),
        ("a || ' ' || b = 'it''s so'", {"a": ["It's"], "b": ["SO"]}, [1]),
        ("a * a * a * a", {"a": [10**11, 3]}, [None, 81]),
        ("1000 / coalesce(fte, 1)", {"fte": [0.5, 0.8, ""]}, [2000, 1250, 1000]),
        ("100 * least(fte, 1) + 10 * greatest(fte, 0)", {"fte": [0.4, 1.2]}, [44, 112]),
        ("100 * if(a > 0, a, 0)", {"a": [0.25, -1]}, [25, 0]),
        ("100 * coalesce(a, b * b, year(d))", {"a": [0.25, ""], "b": [1, 0.1], "d": ["", ""]}, [25, 1]),
        ("100 * (a % 0.1)", {"a": [0.3, 0.37]}, [0, 7]),
        ("a * b * b * b * b * b * b", {"a": [90_000, 9], "b": [2, 1]}, [5_760_000, 9]),
        ("a = 'FT ' OR a IN (' PT')", {"a": ["FT ", "pt", "x"]}, [1, 1, 0]),
        ("a - b = 0", {"a": [40], "b": ["40.0"]}, [1]),
        ("lower(a) = b", {"a": ["HR", "IT"], "b": ["hr", "hr"]}, [1, 0]),
        ("a::DATE - b", {"a": ["20200101"], "b": ["2019-12-30"]}, [2]),
        ("trim(a)::DOUBLE", {"a": ["52.000", "1.000,00"]}, [52_000, 1000]),
        ("10 * left(a, 3)::INTEGER", {"a": ["1.6x"]}, [20]),
        ("a = '\ud800'", {"a": ["x"]}, [0]),
        pytest.param(" or ".join("a" * 390), {"a": [1, 0]}, [1, 0], id="many ors"),
        ("least(a, b, a, a, a, a, a, a, a, a, a, a, a)", {"a": [3], "b": [2]}, [2]),
        ("a * 1e15", {"a": [10**11, -(10**11)]}, [10**9, -(10**9)]),
    ],
)  # fmt: skip
def test_a_formula_gives_its_value_or_none(formula, cells, values):
    assert worked_out(formula, **cells)[0] == values


def test_money_is_exact_where_floats_are_not():
    rng = Random(1)
    rates = [Decimal(rng.randrange(10**6)) / 1000 for _ in range(3000)]
    hours = [Decimal(rng.randrange(10**4)) / 4 for _ in rates]
    exact = [
        int((100 * rate * hour).quantize(1, ROUND_HALF_EVEN))
        for rate, hour in zip(rates, hours, strict=True)
    ]
    floats = [round(float(a) * float(b) * 100) for a, b in zip(rates, hours, strict=True)]
    assert floats != exact
    keys = {"decimal": "."}
    assert worked_out("rate * hours", CENTS, keys, rate=rates, hours=hours)[0] == exact
    assert worked_out("rate * hours / 12 * 12", CENTS, keys, rate=rates, hours=hours)[0] == exact


def test_an_undefined_row_is_counted_and_a_rounded_one_too():
    warnings = worked_out("a / b", a=[1, 1, 4], b=[0, 3, 2])[1]
    assert "left 1 row whose formula has no value" in warnings
    assert "rounded 1 value to 0 decimals" in warnings


@pytest.mark.parametrize(
    "written",
    [
        ["2019-03-04", "2016-12-31 00:00:00"],
        ["3/4/2019", "12/31/2016"],
        ["04.03.2019", "31.12.2016"],
        ["04-Mar-19", "31-DEC-16"],
        ["March 4th, 2019", "Dec 31, 2016 9:00 AM"],
        ["20190304", "2016/12/31"],
        ["2019-03-04T08:00:00Z", "31 December 2016"],
    ],
)
@pytest.mark.parametrize(
    "formula",
    [
        "date_sub('year', hired, DATE '2026-03-03')",
        "floor((DATE '2026-03-03' - hired) / 365.25)",
        "extract(year FROM age('2026-03-03', hired::DATE))",
    ],
)
def test_tenure_comes_from_a_date_in_the_usual_spellings(formula, written):
    assert worked_out(formula, hired=[*written, ""])[0] == [6, 9, None]


@pytest.mark.parametrize(
    ("written", "error"),
    [
        (["03/04/2019"], "row 2.*can be read two ways.*strptime"),
        (["13/04/2019", "04/13/2019"], "row 3.*does not put the day first"),
        (["43539"], "is not a date"),
        (["2019-W11-3"], "is not a date"),
        (["2019-02-30"], "is not a date"),
    ],
)
def test_a_doubtful_date_is_refused(written, error):
    with pytest.raises(InputError, match=error):
        worked_out("year(hired)", hired=written)


def test_a_pattern_settles_a_date_and_short_years_are_told():
    assert worked_out("month(strptime(d, '%d/%m/%Y'))", d=["03/04/2019", "2019-05-06"])[0] == [4, 5]
    years, warnings = worked_out("year(d)", d=["15-Mar-65"])
    assert years == [1965]
    assert "and to come last in each date" in warnings
    years, warnings = worked_out("year(strptime(d, '%d/%m/%y'))", d=["01/02/65", "01/02/19"])
    assert years == [1965, 2019]
    assert 'took the years in "d" to be' in warnings


def test_a_formula_can_give_a_category():
    formula = "CASE WHEN level >= 5 THEN 'senior' WHEN level > 0 THEN 'junior' END"
    assert worked_out(formula, GRADE, level=[7, 1, 0])[0] == [1, 0, None]
    with pytest.raises(InputError, match=r'row 3, `formulas.pay`: "boss" is not one of'):
        worked_out("if(level > 8, 'boss', 'junior')", GRADE, level=[1, 9])


def test_a_filter_comes_first_and_says_what_it_left_out():
    keys = {"where": "status IN ('FT', 'Fulltime') AND hired < '2020-01-01'"}
    cells = {
        "a": [1, "TBD", 3, 4],
        "status": ["ft", "PT", "", "FT"],
        "hired": ["2019-01-01"] * 3 + ["2021-01-01"],
    }
    values, warnings = worked_out("a", keys=keys, **cells)
    assert values == [1]
    assert "left out 3 of 4 rows, 1 of them because it has no value" in warnings
    assert 'looks for "Fulltime" in "status", and no row has it' in warnings


def test_many_texts_over_many_blocks_keep_their_meaning_in_flat_memory(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARS", 500)
    monkeypatch.setattr("parties.table.delimited.HEAD_CHARS", 500)
    held, forget = [], fields.TextCells.forget
    monkeypatch.setattr(
        fields.TextCells, "forget", lambda self: (held.append(len(self.texts)), forget(self))
    )
    numbers = [n if n % 3 else 7 for n in range(1500)]
    assert worked_out("substring(t, 2, 9)::INT", t=[f"t{n}" for n in numbers])[0] == numbers
    assert len(held) > 10
    assert max(held) < 150


def test_an_input_too_large_or_too_fine_is_told():
    with pytest.raises(InputError, match=r"row 2.*below 10\^12"):
        worked_out("a / 1000000", a=[10**13])
    assert 'rounded 1 cell of "a" to 6 decimals' in worked_out("a * 3", a=["0.33333333"])[1]


@pytest.mark.parametrize(
    ("formula", "error"),
    [
        ("(SELECT max(a) FROM lent)", "subquery"),
        ("a IN (SELECT 1)", "subquery"),
        ("a - avg(a) OVER ()", "window"),
        ("sum(a)", '"sum" is not allowed'),
        ("length(read_text('secret'))", "not allowed"),
        ("getenv('HOME')", "not allowed"),
        ("random()", "not allowed"),
        ("main.abs(a)", "not allowed"),
        ("abs(DISTINCT a)", "not allowed"),
        ("list_transform([a], lambda x: x)", "not allowed"),
        ("a FROM 'other.csv'", "more than one expression"),
        ("a; COPY lent TO 'out.csv'", "more than one expression"),
        ("a UNION SELECT 1", "more than one expression"),
        ("a, b", "more than one expression"),
        ("a WHERE b", "more than one expression"),
        ("*", "not allowed"),
        ("$labels0", "not allowed"),
        ("a --1", "would hide"),
        ("Hourly rate", "double quotes"),
        ("a +", "SQL expression"),
        ("year(current_date)", "Write the date"),
        ("year(today())", "Write the date"),
        ("log(a)", "ln or log10"),
        ("a * 'two'", "cannot take"),
        ("a < 'M'", "cannot take"),
        ("'text'", "where it needs a number"),
        ("date_diff('eon', a, b)", "no part of a date"),
        ("1e400", "over 18 digits"),
        ("round(a, b)", "give round.. a constant"),
        ("least(a, 52,500)", "Write 50,000 as 50000"),
        ("exp(-a ^ 2)", "SQL reads -x"),
        ('a = "FT"', "single quotes"),
        ("a <> NULL", "IS NULL"),
        ("least(" + "a," * 900 + "a)", "nests"),
        ("a+" * 1100 + "a", "over 2,000 characters"),
        ("a+" * 900 + "a", "nests"),
        ("a/(" * 40 + "a" + ")" * 40, "nests"),
        ("CASE " * 25 + "a" + " WHEN 1 THEN 1 WHEN 2 THEN 2 END" * 25, "more than twice"),
    ],
    ids=lambda it: it[:30],
)
def test_anything_but_a_function_of_one_row_is_refused_without_data(formula, error):
    with pytest.raises(InputError, match=f"^here: .*{error}"):
        checked_formula("here", formula, Kind.NUMBER)


def test_the_database_of_formulas_reaches_no_file():
    import duckdb

    Path("secret.csv").write_text("1\n")
    assert duckdb.connect().execute("FROM read_csv('secret.csv')").fetchall() == [(1,)]
    for statement in "FROM read_csv('secret.csv')", "SET enable_external_access = true":
        with pytest.raises(duckdb.Error):
            sealed().execute(statement)


@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        ("if(a >= 7, 1, 2)", 2),
        ("5 + CASE WHEN a = 1 THEN 1 WHEN b = 1 THEN 2 ELSE 3 END", 1),
        ("if(b = 1, if(a = 1, 1, 2), 3)", 1),
        ("CASE WHEN a = 1 THEN 1 WHEN b = 1 THEN 2 END", 0),
        ("CASE WHEN a IS NULL THEN 0 WHEN a > 5 THEN 1 ELSE 2 END", 0),
        ("if(coalesce(a, 0) > 5, 1, 2)", 0),
        ("if(a > 5, 1, a)", 0),
    ],
)
def test_rows_that_a_missing_value_sends_to_an_else_are_counted(formula, rows):
    warnings = worked_out(formula, a=[8, "", "", 1], b=[1, 1, 2, 2])[1]
    assert (f"a missing value sent {rows} row" in warnings) if rows else "ELSE" not in warnings


def test_a_text_is_looked_for_through_lower_and_trim():
    assert 'looks for "fulltime"' in worked_out("lower(trim(a)) = 'fulltime'", a=["FT"])[1]


@pytest.mark.parametrize("cell", ["#REF!", "#UNCALCULATED"])
def test_a_filter_does_not_take_a_spreadsheets_error_for_text(cell):
    with pytest.raises(InputError, match='row 3, column "status"'):
        worked_out("a", keys={"where": "status = 'FT'"}, a=[1, 2], status=["FT", cell])


def test_one_date_less_another_says_how_to_read_them_as_dates():
    with pytest.raises(InputError, match='"a"::DATE'):
        worked_out("a - b", a=["2020-01-01"], b=["2019-01-01"])


def test_a_studys_formula_cannot_build_a_long_text():
    columns = (Category("g", ("x" * 400,)),)
    checked_formula("here", "g || g", None, columns)
    with pytest.raises(InputError, match="text of over 1,000 characters"):
        checked_formula("here", "g || coalesce(g, 'y') || g", None, columns)


OPERATIONS = {
    "({} + {})": operator.add,
    "({} - {})": operator.sub,
    "({} * {})": operator.mul,
    "({1} * {0})": operator.mul,
    "({} / {})": lambda a, b: a / b if b else None,
    "least({}, {})": min,
    "(least({}, 7) * {})": lambda a, b: min(a, 7) * b,
    "(CASE WHEN {0} > 2.505 THEN {0} WHEN {0} < 3 THEN 1 END - {1})": lambda a, b: (
        (a if a > Fraction("2.505") else 1) - b
    ),
    "greatest({}, abs({}))": lambda a, b: max(a, abs(b)),
}


def random_formula(rng, rows, depth):
    """Return a formula, and its exact value in each row."""
    if not depth:
        name = rng.choice("abc")
        values = [None if row[name] == "" else Fraction(row[name]) for row in rows]
        if rng.random() < 0.5:
            return name, values
        number = f"{rng.randrange(900) / 100}"
        return f"coalesce({name}, {number})", [
            Fraction(number) if it is None else it for it in values
        ]
    form, exact = rng.choice(list(OPERATIONS.items()))
    (left, lefts), (right, rights) = (
        random_formula(rng, rows, it) for it in (depth - 1, rng.randrange(depth))
    )
    pairs = zip(lefts, rights, strict=True)
    return form.format(left, right), [None if None in pair else exact(*pair) for pair in pairs]


@pytest.mark.parametrize("seed", range(25))
def test_a_random_formula_agrees_with_exact_fractions(seed):
    rng = Random(seed)
    cells = ["", "0", *(f"{rng.randrange(-2000, 9000) / 100:.2f}" for _ in range(30))]
    rows = [{name: rng.choice(cells) for name in "abc"} for _ in range(100)]
    formula, exact = random_formula(rng, rows, 3)
    columns = {name: [row[name] for row in rows] for name in "abc"}
    column = Number("pay", -(10**11), 10**11, 2)
    found = worked_out(formula, column, {"keep_totals": True}, **columns)[0]
    steps = [
        it if it is None else max(column.low, min(round(100 * it), column.high)) for it in exact
    ]
    assert found == steps, formula
