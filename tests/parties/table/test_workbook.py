import datetime
import struct
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import xlsxwriter
from openpyxl import Workbook

from parties.table import sheet, sheet_marks, workbook
from protocol.core.errors import InputError
from release.statistics.columns import Category
from tables import PEOPLE, SALARY, rows_of

HEADER = ["name", "salary", "city"]
STAFF = [["Ana", 52000.5, "Zürich"], ["Bo", -7, "Oslo"], ["Cy", 1200, "Oslo"]]
CLEAN = [HEADER, *STAFF]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(rows=None, change=lambda first: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, its_rows in (sheets or {"Staff": rows}).items():
        page = book.create_sheet(name)
        for row in its_rows:
            page.append(row)
    change(book.worksheets[0])
    book.save("north.xlsx")
    return Path("north.xlsx")


def shared(rows):
    """Save as Excel does, with each text stored once."""
    with xlsxwriter.Workbook("north.xlsx") as book:
        page = book.add_worksheet()
        for number, row in enumerate(rows):
            page.write_row(number, 0, row)
    return Path("north.xlsx")


def rewritten(path, part, old, new):
    with ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def refusal(path, **keys):
    with pytest.raises(InputError) as error:
        rows_of(path, **keys)
    return str(error.value)


SAME = {
    "clean": CLEAN,
    "away from the corner": [[], [], *([None, None, *row] for row in CLEAN)],
    "numbers as text": [HEADER, ["Ana", "52.000,50 €", "Zürich"], *STAFF[1:]],
    "a remark beside it": [HEADER, [*STAFF[0], None, "check this"], *STAFF[1:]],
    "an error in an unused column": [HEADER, ["#REF!", *STAFF[0][1:]], *STAFF[1:]],
}


@pytest.mark.parametrize("rows", SAME.values(), ids=SAME)
def test_a_sheet_gives_the_clean_result(rows):
    found, tally = rows_of(saved(rows))
    assert (found, tally.notes) == (PEOPLE, [])


def test_a_workbook_is_known_by_its_content():
    assert rows_of(saved(CLEAN).rename("north.csv"))[0] == PEOPLE


def test_titles_blank_rows_and_totals_are_noted_across_blocks(monkeypatch):
    monkeypatch.setattr(sheet, "BLOCK_CELLS", 6)
    rows = [["Payroll"], [], HEADER, STAFF[0], [], *STAFF[1:], ["Yhteensä", "=SUM(B4:B7)"]]
    found, tally = rows_of(saved(rows))
    assert found == PEOPLE
    assert tally.notes == [
        "left out 1 row above the header, which is row 3.",
        "left out 1 blank row (row 5).",
        "left out 1 totals row (row 8).",
    ]


def test_a_stored_number_ignores_the_decimal_mark_of_text():
    path = saved([["salary"], [52.125], ["52.125"], [2.675], [1e-7]])
    assert rows_of(path, [SALARY], decimal=",")[0] == [(52_12,), (52125_00,), (2_68,), (0,)]
    assert "can be read two ways" in refusal(path, columns=[SALARY])


def test_a_stored_code_matches_its_label():
    grade = Category("grade", ("01", "2.50", "true"))
    assert rows_of(saved([["grade"], [1], [2.5], [True]]), [grade])[0] == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("#DIV/0!", '"#DIV/0!" is not a number'),
        ("=1+1", "its formula was never calculated"),
        (datetime.date(2024, 3, 1), '"2024-03-01" is not a number'),
        (True, '"true" is not a number'),
    ],
)
def test_a_cell_with_no_number_never_passes_for_missing(cell, message):
    path = saved([[], *([None, *row] for row in [*CLEAN, [None, cell]])])
    assert f'north.xlsx, sheet "Staff", row 6, column "salary": {message}' in refusal(path)


def test_a_formula_gives_its_saved_value():
    path = saved([*CLEAN[:3], ["Cy", "=100*12", "Oslo"]])
    assert rows_of(rewritten(path, SHEET, "<v />", "<v>1200</v>"))[0] == PEOPLE


def test_the_zero_that_stands_in_for_an_uncalculated_formula_is_refused():
    assert "never calculated" in refusal(shared([*CLEAN, ["Di", "=1+1", "Oslo"]]))


def test_a_merged_label_holds_for_each_row_but_a_merged_amount_is_ambiguous():
    assert rows_of(saved(CLEAN, lambda it: it.merge_cells("C3:C4")))[0] == PEOPLE
    path = saved(CLEAN, lambda it: it.merge_cells("B3:B4"))
    assert 'row 4, column "salary": it is merged' in refusal(path)


def test_rows_under_a_merged_id_are_not_taken_for_one_more_person():
    rows = [["id", "salary", "city"], *([who, 10, "Oslo"] for who in (501, None, 502, None))]
    path = saved(rows, lambda it: (it.merge_cells("A2:A3"), it.merge_cells("A4:A5")))
    error = refusal(path, person_id="id", combine={"salary": "sum"})
    assert 'row 3, column "id": `person_id` is empty, in 2 rows, or is a merged number' in error


def test_hidden_rows_count_with_a_note():
    found, tally = rows_of(saved(CLEAN, lambda it: setattr(it.row_dimensions[3], "hidden", True)))
    assert found == PEOPLE
    assert tally.notes[0].startswith("read 1 hidden or filtered row")


def test_the_one_sheet_with_the_columns_is_chosen_with_a_note():
    found, tally = rows_of(saved(Cover=[["Payroll 2024"]], Staff=CLEAN, Spare=[]))
    assert found == PEOPLE
    assert tally.notes[0].startswith('read sheet "Staff" and not "Cover"')


def test_two_sheets_with_the_columns_need_the_key():
    path = saved(May=CLEAN[:2], June=CLEAN)
    assert 'several sheets: "May", "June". Set `sheet' in refusal(path)
    assert rows_of(path, sheet="june")[0] == PEOPLE
    assert 'Did you mean "June"?' in refusal(path, sheet="Juni")


def test_an_empty_or_damaged_workbook_is_refused():
    assert "is empty" in refusal(saved([]))
    assert "is damaged" in refusal(rewritten(saved(CLEAN), SHEET, "</sheetData>", ""))
    path = saved(CLEAN)
    path.write_bytes(path.read_bytes()[:-100])
    assert "is damaged" in refusal(path)
    path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(100))
    assert "an old .xls file, or has a password" in refusal(path)


def test_a_workbook_that_unpacks_too_large_is_refused_even_if_it_understates(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 2**20)
    path = rewritten(saved(CLEAN), SHEET, "<sheetData>", "<sheetData>" + " " * 2**21)
    assert "unpacks to 2 MiB, and the limit is 1 MiB" in refusal(path)
    with ZipFile(path) as archive:
        size = struct.pack("<I", archive.getinfo(SHEET).file_size)
    path.write_bytes(path.read_bytes().replace(size, struct.pack("<I", 1000)))
    assert "is damaged" in refusal(path)


def test_a_stray_cell_in_the_far_corner_is_refused():
    path = saved(CLEAN, lambda it: it.cell(1_048_576, 16_384, "x"))
    assert "Delete any stray cells" in refusal(path)


def test_a_sparse_sheet_is_refused_before_it_is_laid_out():
    assert "spans more than 30,000,000" in refusal(saved(CLEAN, lambda it: it.cell(10**6, 31, 1)))
    bold = saved(CLEAN, lambda it: setattr(it.cell(10**6, 31), "number_format", "0.00"))
    assert rows_of(bold)[0] == PEOPLE


def test_one_long_text_that_many_cells_share_counts_each_time(monkeypatch):
    monkeypatch.setattr(sheet_marks, "MAX_SHEET_CHARS", 2**20)
    assert "characters of text" in refusal(shared([HEADER, *[["x" * 30_000, 1, "Oslo"]] * 40]))


def test_a_workbook_may_overstate_its_counts():
    path = rewritten(shared(CLEAN), SHEET, 'ref="A1:C4"', 'ref="A1:XFD1048576"')
    path = rewritten(path, "xl/sharedStrings.xml", 'uniqueCount="', 'uniqueCount="99999999999')
    assert rows_of(path)[0] == PEOPLE


@pytest.mark.parametrize("vast", [1e9, 1234567890123, 1e300, -1e300])
def test_a_number_too_vast_for_its_time_format_spoils_no_other_cell(vast):
    def formats(page):
        page["A2"].number_format = page["A3"].number_format = "[h]:mm"

    hired = datetime.datetime(2019, 4, 1)
    rows = [["x", "hired"], [vast, hired], [1.5625, hired.replace(hour=9)]]
    columns = [
        Category("x", (str(vast).removesuffix(".0"), "37:30:00")),
        Category("hired", ("2019-04-01", "2019-04-01 09:00:00")),
    ]
    assert rows_of(saved(rows, formats), columns)[0] == [(0, 0), (1, 1)]
