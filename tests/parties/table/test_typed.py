"""Parquet files and data frames, whose cells have types."""

import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from parties.table import Frame, frames, parquet
from parties.table.arrow_types import TimeType
from protocol.core.errors import InputError
from release.statistics.columns import Category, Number
from tables import PEOPLE, SALARY, rows_of

STAFF = {
    "name": ["Ana", "Bo", "Cy"],
    "salary": [52000.5, -7.0, 1200.0],
    "city": ["Zürich", "Oslo", "Oslo"],
}


@pytest.fixture(params=["pandas", "polars", "parquet"])
def table(request, tmp_path):
    def make(columns):
        if request.param == "pandas":
            frame = pd.DataFrame({name: pd.array(cells) for name, cells in columns.items()})
            return Frame("north", frame)
        if request.param == "polars":
            return Frame("north", pl.DataFrame(columns))
        with (tmp_path / "no[r]th*.parquet").open("wb") as file:
            pl.DataFrame(columns).write_parquet(file, row_group_size=7)
        return tmp_path / "no[r]th*.parquet"

    return make


def test_a_typed_table_gives_the_clean_result(table):
    rows, tally = rows_of(table(STAFF))
    assert (rows, tally.notes) == (PEOPLE, [])
    assert rows_of(table(STAFF), [])[1].rows == 3


@pytest.mark.parametrize(
    ("cells", "steps"),
    [
        ([52.125, 2.675, 1e-7, 1e22, None], [52_12, 2_68, 0, 300_000_00, None]),
        ([1.0, float("nan")], [1_00, None]),
        ([Decimal("52.135"), None], [52_14, None]),
        ([52_000, None], [52_000_00, None]),
        (["52.000", "1,5", None], [52_000_00, 1_50, None]),
    ],
)
def test_numbers_of_every_type_are_read_exactly(table, cells, steps):
    rows, _ = rows_of(
        table({"id": list(range(len(cells))), "salary": cells}), [SALARY], decimal=","
    )
    assert [value for [value] in rows] == steps


def test_a_long_integer_beside_a_gap_keeps_its_digits(table):
    rows, _ = rows_of(table({"id": [1, 2], "n": [2**53 + 1, None]}), [Number("n", 0, 2**54)])
    assert rows == [(2**53 + 1,), (None,)]


def test_truths_and_codes(table):
    columns = [Number("hired", 0, 1), Category("grade", ("01", "02"))]
    assert rows_of(table({"hired": [True, False], "grade": [2.0, 1.0]}), columns)[0] == [
        (1, 1),
        (0, 0),
    ]


def test_every_row_is_read_once_across_blocks(table, monkeypatch):
    monkeypatch.setattr(frames, "BLOCK_CELLS", 10)
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 160)
    assert rows_of(table({"salary": list(range(30))}), [SALARY])[0] == [
        (100 * n,) for n in range(30)
    ]


def test_a_row_of_nulls_is_accounted_for(table):
    rows, tally = rows_of(table({"salary": [1, None]}), [SALARY])
    assert rows == [(100,), (None,)]
    rows, tally = rows_of(table({"salary": [1, None], "city": ["Oslo", None]}))
    assert rows == [(100, 0)]
    assert tally.notes[0].startswith("left out 1 blank row")


def test_an_error_names_the_row(table):
    source = table({**STAFF, "salary": [1.0, 2.0, float("inf")]})
    row = 2 if isinstance(source, Frame) else 3
    with pytest.raises(InputError, match=f'row {row}, column "salary": "inf" is not a number'):
        rows_of(source)


def test_headers_that_differ_only_in_case_are_refused(table):
    with pytest.raises(InputError, match="appears twice"):
        rows_of(table({**STAFF, "Salary": [1, 2, 3]}))


def test_a_table_with_no_rows(table):
    assert rows_of(table({"salary": [], "city": []}))[0] == []


def test_only_a_workbook_has_sheets(table):
    with pytest.raises(InputError, match="Remove `sheet`"):
        rows_of(table(STAFF), sheet="May")


@pytest.mark.parametrize(
    "change",
    [
        lambda it: it.set_index("city"),
        lambda it: it.set_index(["name", "city"]),
        lambda it: it.set_index("city", drop=False),
        lambda it: it.set_axis([7, 7, 0]),
        lambda it: it.astype({"salary": np.float32, "city": "category"}),
        lambda it: it.astype({"salary": "category"}),
        lambda it: it.astype(object),
        lambda it: it.assign(since=pd.Timestamp(0), tags=[[1], [], None], note="a\0\ud800"),
        lambda it: it.rename(columns={"name": 0}),
    ],
)
def test_pandas_as_people_leave_it(change):
    assert rows_of(Frame("north", change(pd.DataFrame(STAFF))))[0] == PEOPLE


def test_a_totals_row_added_in_pandas_is_left_out():
    frame = pd.DataFrame(STAFF)
    frame.loc["Total"] = frame.sum(numeric_only=True)
    rows, tally = rows_of(Frame("north", frame))
    assert (rows, tally.notes) == (PEOPLE, ["left out 1 totals row (row 3)."])


def test_nested_parquet_columns_do_not_shift_the_others(tmp_path):
    nested = {"home": [{"salary": 1, "city": [2]}] * 3, "file_row_number": [-1] * 3, **STAFF}
    pl.DataFrame(nested).write_parquet(tmp_path / "north.parquet")
    assert rows_of(tmp_path / "north.parquet")[0] == PEOPLE


def test_damaged_parquet_is_refused(tmp_path):
    path = tmp_path / "north.parquet"
    pl.DataFrame(STAFF).write_parquet(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        rows_of(path)


NEW_YEAR = datetime.datetime(2021, 1, 1)
TEXTS = {
    "2021-01-01": NEW_YEAR.date(),
    "2021-01-02": NEW_YEAR + datetime.timedelta(1),
    "2021-01-01 08:30:00.25": NEW_YEAR + datetime.timedelta(hours=8.5, seconds=0.25),
    "2021-03-01": datetime.datetime(2021, 3, 1, tzinfo=ZoneInfo("Asia/Tokyo")),
    "2021-07-01 23:00:00": datetime.datetime(2021, 7, 1, 23, tzinfo=ZoneInfo("America/Denver")),
    "08:30:00": datetime.time(8, 30),
    "37:30:00": datetime.timedelta(hours=37.5),
    "-01:00:00.5": -datetime.timedelta(hours=1, seconds=0.5),
    "Zürich": "Zürich".encode(),
}


@pytest.mark.parametrize(("text", "cell"), TEXTS.items(), ids=TEXTS)
def test_a_value_has_one_text_in_every_format(table, text, cell):
    source = table({"id": [1, 2], "x": [cell, None]})
    assert rows_of(source, [Category("x", (text,))])[0] == [(0,), (None,)]
    with pytest.raises(InputError, match=f'"{text}" is not a number'):
        rows_of(source, [Number("x", 0, 10**15)])


@pytest.mark.parametrize(
    ("zone", "text"),
    [("+05:30", "2021-01-01 05:30:00"), ("-03:30", "2020-12-31 20:30:00"), ("');", "2021-01-01")],
)
def test_a_zone_in_parquet_may_be_an_offset_and_is_never_sql(tmp_path, monkeypatch, zone, text):
    monkeypatch.setattr(parquet, "time_types", lambda _: {"x": TimeType(1000, zone)})
    pl.DataFrame({"x": [NEW_YEAR.replace(tzinfo=datetime.UTC)]}).write_parquet(tmp_path / "t")
    assert rows_of(tmp_path / "t", [Category("x", (text,))])[0] == [(0,)]


@pytest.mark.parametrize("cell", [b"\xff\0", b"#\0", "#\0", {"a": [b"\xff"]}], ids=repr)
def test_an_unused_column_may_hold_anything(table, cell):
    rows, tally = rows_of(table({"key": [cell] * 3, **STAFF}))
    assert (rows, tally.notes) == (PEOPLE, [])


def test_a_row_of_nans_is_blank(table):
    source = table({"salary": [1.0, float("nan")], "bonus": [1.0, float("nan")]})
    assert rows_of(source, [SALARY])[0] == [(100,)]


@pytest.mark.parametrize(
    ("ticks", "kind", "text"),
    [
        (10**9, pl.Date, "1970-01-01"),
        (-(10**6), pl.Date, "1970-01-01"),
        (2**62, pl.Datetime("ms"), "1970-01-01"),
        (2**62, pl.Datetime("us", "Asia/Tokyo"), "1970-01-01 09:00:00"),
        (253_402_300_000_000, pl.Datetime("ms", "Asia/Tokyo"), "1970-01-01 09:00:00"),
        (2**62, pl.Duration("ms"), "00:00:00"),
    ],
)
def test_a_time_beyond_pythons_spoils_no_other_cell(ticks, kind, text):
    times = pl.Series([0, None, ticks]).cast(kind)
    frame = pl.DataFrame(STAFF).with_columns(x=times).with_columns(nested=pl.struct("x"))
    assert rows_of(Frame("north", frame))[0] == PEOPLE
    with pytest.raises(InputError, match='row 2, column "x"'):
        rows_of(Frame("north", frame), [Category("x", (text,))])


def test_a_vast_duration_in_pandas_spoils_no_other_cell():
    frame = pd.DataFrame(STAFF).assign(x=np.array([2**60] * 3, "m8[s]"))
    assert rows_of(Frame("north", frame))[0] == PEOPLE
