from collections import Counter
from decimal import Decimal

import pytest

from parties.table import Tally, fold, read_values
from protocol.core.errors import InputError
from release.statistics.columns import Category, Number

PAY = Number("pay", 0, 100_000, 2)


@pytest.mark.parametrize(
    ("value", "cents"),
    [(52, 5200), (Decimal("1.005"), 100), (Decimal("1E+2"), 10_000), ("$7.50", 750), (True, 100)],
)
def test_a_number(value, cents):
    rows = read_values("ana", {" Pay": value, "other": []}, [PAY], Tally())
    assert (rows.count, rows.values["pay"].tolist()) == (1, [cents])
    assert rows.present["pay"].tolist() == [True]


@pytest.mark.parametrize(("value", "position"), [("f ", 0), (True, 1), (7, 2), ("n/a", 3)])
def test_a_category(value, position):
    column = Category("kind", ("F", "true", "7", "N/A"))
    assert read_values("ana", {"kind": value}, [column], Tally()).values["kind"] == [position]


def test_clamping_is_counted():
    tally = Tally()
    assert read_values("ana", {"pay": 10**30}, [PAY], tally).values["pay"] == [100_000]
    assert tally.rows == 1
    assert tally.warnings("ana") == ['ana, column "pay": clamped 1 value to the bounds.']


@pytest.mark.parametrize(
    ("clamped", "missing", "hint"), [(5, 0, False), (6, 0, True), (3, 6, True)]
)
def test_a_column_that_is_mostly_clamped_may_be_in_another_unit(clamped, missing, hint):
    tally = Tally(rows=10, clamped=Counter(pay=clamped), missing=Counter(pay=missing))
    tally.columns["pay"] = SALARY
    assert ("one unit" in tally.warnings("ana")[0]) == hint


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "no value is given"),
        ({"pay": " "}, "no value is given"),
        ({"pay": Decimal("NaN")}, "no value is given"),
        ({"pay": Decimal("Infinity")}, "is not a number"),
        ({"pay": "52.000"}, "two ways. Write it in digits, without quotes"),
        ({"pay": [1]}, "one number"),
        ({"pay": 1, "PAY": 2}, "given twice"),
    ],
)
def test_a_bad_value_names_its_place(values, message):
    with pytest.raises(InputError, match=f'^ana, column "pay": .*{message}'):
        read_values("ana", values, [PAY], Tally())


def test_fold_ignores_case_padding_and_unicode_form():
    assert fold("\ufeff Zu\u0308rich\xa0 STRASSE ") == fold("zürich Straße")
    assert fold("Zurich") != fold("Zürich")
