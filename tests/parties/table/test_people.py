from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest

from parties.table import Frame, Reading, TableSource, Tally, read_table, repeats, spread
from protocol.core.errors import InputError
from release.statistics.columns import Category, Number
from tables import rows_of

PAY = Number("pay", 0, 100_000)
ROLE = Category("role", ("clerk", "chief"))
QUARTERS = """who,pay,role
b7,100.25,clerk
A1,10,clerk
B7 ,100.25,
a1,21,chief
b7,100.25,clerk
c3,,clerk
c3,5,clerk
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, columns=(PAY,), **keys):
    Path("t.csv").write_text(text, encoding="utf-8")
    rows, tally = rows_of(Path("t.csv"), columns, **keys)
    return rows, " ".join(tally.warnings("t"))


@pytest.mark.parametrize(
    ("how", "pay"),
    [
        ("sum", [301, 31, None]),
        ("mean", [100, 16, None]),
        ("min", [100, 10, 5]),
        ("max", [100, 21, 5]),
        ("first", [100, 10, 5]),
        ("last", [100, 21, 5]),
    ],
)
def test_a_persons_rows_become_one_and_are_rounded_once(how, pay):
    rows, warnings = read(
        QUARTERS, (PAY, ROLE), person_id="who", combine={"pay": how, "role": "last"}
    )
    assert rows == list(zip(pay, [0, 1, 0], strict=True))
    assert "combined 7 rows into 3, one for each person. People had from 2 to 3 rows" in warnings


def test_clamping_and_the_row_limit_come_after_combining():
    text = "who,pay\n1,90000\n1,90000\n2,150000\n2,-100000\n"
    rows, warnings = read(text, max_rows=2, person_id="who", combine={"pay": "sum"})
    assert rows == [(100_000,), (50_000,)]
    assert "clamped 1 value" in warnings


def test_a_sum_too_large_for_an_integer_is_clamped_on_its_own_side():
    text = "who,pay\n" + "1,999999999999\n" * 12
    assert read(text, person_id="who", combine={"pay": "sum"}, keep_totals=True)[0] == [(100_000,)]


def test_a_column_that_is_not_combined_must_agree():
    with pytest.raises(InputError, match=r'rows 3, 5: the rows of 1 of 3 people differ in "role"'):
        read(QUARTERS, (PAY, ROLE), person_id="who", combine={"pay": "sum"})


@pytest.mark.parametrize(
    ("allowed", "error"), [(1, "rows 2, 4: 3 of 3"), (2, "rows 2, 4, 6: 1 of 3")]
)
def test_more_rows_than_the_study_protects_are_refused(allowed, error):
    Path("t.csv").write_text(QUARTERS, encoding="utf-8")
    source = TableSource(Path("t.csv"), Reading(person_id="who"))
    with pytest.raises(InputError, match=error):
        list(read_table(source, [PAY], 100, Tally(), rows_per_person=allowed))
    assert sum(it.count for it in read_table(source, [PAY], 100, Tally(), rows_per_person=3)) == 7


def test_only_rows_that_pass_the_filter_are_a_persons():
    assert read(QUARTERS, person_id="who", where="pay < 11")[0] == [(10,), (5,)]


@pytest.mark.parametrize("blank", ["", "N/A", "-", "#REF!"])
def test_a_row_with_no_id_is_refused(blank):
    with pytest.raises(InputError, match=r'row 3, column "who": `person_id` is empty, in 1 row'):
        read(f"pay,who\n1,a\n2,{blank}\n", person_id="who")


def test_an_id_that_repeats_is_noticed_though_a_filter_reads_it():
    assert "looks like a person's id" in read("id,pay\nA,1\nA,2\n", where="id NOT LIKE 'T%'")[1]


def test_an_id_is_one_whatever_pads_it():
    table = "pay,who\n1,#7\n2,#7\t\n3,\xa0#7\n"
    assert read(table, person_id="who", combine={"pay": "sum"})[0] == [(6,)]


def test_an_id_is_one_whether_stored_as_a_number_or_as_text():
    frame = Frame("f", pd.DataFrame({"who": [17.0, "17", 17], "pay": [1, 2, 3]}))
    assert rows_of(frame, [PAY], person_id="who", combine={"pay": "sum"})[0] == [(6,)]


@pytest.mark.parametrize(
    ("header", "form", "warned"),
    [
        ("Employee no.", "{}", True),
        ("Personalnummer", "{}", True),
        ("Nº de empleado", "{}", True),
        ("ref", "E{}", True),
        ("nr", "{}", True),
        ("File #", "{}", True),
        ("Employer ID", "{}", False),
        ("Department ID", "{}", False),
    ],
)
def test_an_id_that_repeats_far_apart_is_noticed(header, form, warned, monkeypatch):
    monkeypatch.setattr(repeats, "_KEPT", 50)
    lines = "".join(f"{form.format(1000 + n)},7\n" for n in range(400))
    assert "looks like" not in read(f"{header},pay\n{lines}")[1]
    assert ("one value stands in 4 rows" in read(f"{header},pay\n{lines * 4}")[1]) == warned


@pytest.mark.parametrize(
    ("values", "warned"),
    [
        ([*range(15, 75), 90_000], True),
        (range(20_000, 80_000, 1000), False),
        ([*[0] * 500, *range(5000, 50_000, 5000)], False),
        ([40] * 50, False),
    ],
    ids=["hourly, with one salary", "yearly", "a rare bonus", "one value"],
)
def test_values_in_a_sliver_of_the_range_are_noticed(values, warned):
    warnings = read("pay,x\n" + "".join(f"{it},y\n" for it in values))[1]
    assert ("within 5% of the range" in warnings) == warned


def test_a_long_column_keeps_its_ends_and_says_that_its_median_is_of_a_sample(monkeypatch):
    monkeypatch.setattr(spread, "_KEPT", 4000)
    seen = spread.Spread()
    for start in range(0, 100_000, 3000):
        seen.add(np.arange(start, min(start + 3000, 100_000)))
    assert (seen.least, seen.greatest, seen.is_exact) == (0, 99_999, False)
    assert abs(seen.middle[0] - 50_000) < 4000


@pytest.mark.parametrize("decimals", [0, 2])
@pytest.mark.parametrize("form", ["{}", "${}", "{}e0", "{} €"])
def test_each_cell_that_is_rounded_is_counted(form, decimals):
    rng = Random(2)
    tails = ["", "0", "000", "5", "49", "9", "0001", "99999", "000000000001", "999999999999"]
    chosen = [rng.choice(tails) for _ in range(300)]
    lines = "".join(f"x,{form.format('12.25'[: 3 + decimals] + tail)}\n" for tail in chosen)
    count = sum(tail in ("5", "49", "9", "0001", "99999") for tail in chosen)
    warnings = read(f"n,pay\n{lines}", [Number("pay", 0, 2000, decimals)], decimal=".")[1]
    assert f"rounded {count} values to {decimals} decimals" in warnings
    assert "`decimals`" in warnings


def test_otherwise_takes_unknown_texts_and_only_a_preview_names_them():
    race = Category("race", ("white", "other"), otherwise=1)
    rows, warnings = read("race,pay\nWhite,1\nCaucasian,1\nother,1\n,1\nTotal,4\n", (race, PAY))
    assert rows == [(0, 1), (1, 1), (1, 1), (None, 1)]
    assert 'read 1 value as "other". `blindsum preview` shows some' in warnings
    assert "Caucasian" not in warnings
    list(read_table(TableSource(Path("t.csv")), [race, PAY], 9, tally := Tally(problems=[])))
    assert 'as "other", such as "Caucasian"' in tally.warnings("t")[0]


def test_a_filter_does_not_hide_an_unlabelled_total():
    lines = [f"p{n},{1000 + n},{20 + 20 * (n % 2)}\n" for n in range(12)]
    with pytest.raises(InputError, match="row 14 looks like a totals row"):
        read(f"name,pay,hours\n{''.join(lines)},12066,360\n", where="hours >= 35")
