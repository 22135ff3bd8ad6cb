import csv

import pytest

from blindsum.render.export.spreadsheet import write_csv

FORMULAS = ["=1+1", "+1", "-1+1", "@A1", " =1", "\t=1", "\r=1", "\n=1", "\uff1d1", "\ufeff=1"]
# These start a cell only where another delimiter is in use.
FORMULAS += ["a;=1+1;", "a\t=1+1\t", 'a;"=1+1";', "a\r=1+1", "a\n=1+1"]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula_whichever_delimiter_a_spreadsheet_expects(tmp_path, delimiter):
    write_csv(tmp_path / "out.csv", [FORMULAS, FORMULAS[::-1]])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    starts = {cell.lstrip(' \t\r\n"\ufeff')[:1] for cell in cells}
    assert "'" in starts
    assert starts.isdisjoint("=+-@\uff1d")


def test_other_text_and_negative_numbers_are_untouched(tmp_path):
    write_csv(tmp_path / "out.csv", [["a-b; c", "[16, 30)", -5, -0.5, None]])
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == 'a-b; c,"[16, 30)",-5,-0.5,\n'
