"""People who look like totals, and totals that look like people."""

from random import Random

import pytest

from protocol.core.errors import InputError
from release.statistics.columns import Category, Number
from tables import rows_of

PAY = Number("pay", 0, 90_000)
SEX = Category("sex", ("1", "2"))
STAFF = "unit,band,sex,pay\nLegal,B1,1,30000\nAudit,B2,2,41000\n"


@pytest.fixture
def read(tmp_path):
    def read(content, columns=(PAY,), **keys):
        (tmp_path / "t.csv").write_text(content, "utf-8")
        rows, tally = rows_of(tmp_path / "t.csv", columns, **keys)
        return rows, tally.notes

    return read


@pytest.mark.parametrize(
    "start", ["Total Quality,B3", "Total Quality,", "Total,3", "Summary,B3", "Net Total,7"]
)
def test_a_declared_category_and_ordinary_values_outrank_a_label(read, start):
    rows, [note] = read(f"{STAFF}{start},2,52000\n", [SEX, PAY])
    assert rows == [(0, 30000), (1, 41000), (1, 52000)]
    assert note.startswith("counted row 4")
    assert len(read(f"{STAFF}{start},2,52000\nLegal,B1,1,9\n", [SEX, PAY])[0]) == 4


def test_a_full_row_in_a_unit_named_total_is_a_person_though_no_category_is_read(read):
    assert read(STAFF + "Total Quality,B3,2,52000\n")[0][-1] == (52000,)


@pytest.mark.parametrize("total", ["Total,,2,71000", "Total pay,,,71000", "Total,2,2,171000"])
def test_a_count_that_equals_a_category_makes_no_person(read, total):
    rows, notes = read(f"{STAFF}{total}\n", [SEX, PAY])
    assert (len(rows), notes) == (2, ["left out 1 totals row (row 4)."])


def test_a_declared_category_outranks_a_chance_sum(read):
    content = STAFF + "Legal,,2,71000\n"
    rows, [note] = read(content, [SEX, PAY])
    assert rows[-1] == (1, 71000)
    assert note.startswith('counted row 4 as a person, though its "pay" is the sum')
    with pytest.raises(InputError, match="row 4 looks like a totals row"):
        read(content)


def grouped(groups, label, heading=False):
    lines = ["unit,sex,pay"]
    for group in groups:
        people, total = [f"Legal,1,{pay}" for pay in group], [f"{label},{sum(group):.2f}"]
        lines += total + people if heading else people + total
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("label", [",", "Legal,", ",1"])
@pytest.mark.parametrize(
    ("groups", "rows"),
    [
        ([[70, 20], [55, 35, 10]], r"row 4 .*\(row 8\)"),
        ([[70, 70, 140], [90], [55, 35]], r"row 5 .*\(row 10\)"),
        ([[20_000.4, 30_000.4], [10_000.6, 15_000.6]], r"row 4 .*\(row 7\)"),
    ],
)
def test_subtotals_with_no_known_label_are_refused_with_their_rows(read, groups, rows, label):
    with pytest.raises(InputError, match=rows):
        read(grouped(groups, label), [SEX, PAY])
    assert len(read(grouped(groups, label), keep_totals=True)[0]) == sum(map(len, groups)) + len(
        groups
    )


def test_subtotals_may_head_their_groups(read):
    with pytest.raises(InputError, match=r"row 2 .* just below.*\(row 5\)"):
        read(grouped([[70, 20], [55, 36, 10]], "Legal,", heading=True))


def test_subtotals_with_no_gaps_draw_a_warning_and_then_an_error(read):
    groups = [[70, 21], [55, 36, 10], [13, 48], [19, 64]]
    assert "more subtotals follow (row 8)" in read(grouped(groups[:2], "Legal,Σ"))[1][0]
    with pytest.raises(InputError, match=r"row 4 .*\(row 8, 11, 14\)"):
        read(grouped(groups, "Legal,Σ"))


def test_round_values_with_gaps_are_not_taken_for_subtotals(read):
    rng = Random(1)
    for _ in range(20):
        lines = [f"a,{rng.choice(['x', 'x', ''])},{rng.choice([20, 40, 40])}\n" for _ in range(60)]
        assert len(read("unit,band,pay\n" + "".join(lines))[0]) == 60


def test_mostly_empty_rows_are_noted_wherever_they_stand(read):
    content = STAFF.replace("Audit", ",,,30000\nAudit") + "Interns,,,\n" + "Legal,B1,1,9\n" * 2
    [note] = read(content, [])[1]
    assert note.startswith("counted row 3 as a person, though much of it is empty (and 1 more")


def test_a_page_break_adds_no_one_even_where_totals_are_kept(read):
    page = "Payroll,,,\n" + STAFF
    for keep in (False, True):
        assert len(read(f"{page}Page 1 of 2,,,\n{page}", keep_totals=keep)[0]) == 4
    assert len(read(STAFF + "Page 1,,,\nAll figures before tax,,,\n")[0]) == 2
