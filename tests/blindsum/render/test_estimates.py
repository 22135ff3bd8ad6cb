"""Each row of estimates says what it compares, and every gap runs one way."""

import pytest

import blindsum
from blindsum.render.html.wide_tables import column_parts
from blindsum.render.text.answers import answer_tables
from commands import in_memory

# Group, decision, outcome, and how many such rows there are.
CONFUSION = [
    *(("a", "yes", 0, 1), ("a", "no", 0, 3), ("a", "yes", 1, 4), ("a", "no", 1, 1)),
    *(("b", "yes", 0, 2), ("b", "no", 0, 2), ("b", "yes", 1, 1), ("b", "no", 1, 1)),
    *(("c", "yes", 0, 3), ("c", "no", 0, 1), ("c", "yes", 1, 1), ("c", "no", 1, 3)),
]


def tables_of(result):
    return {table.title: table for _, tables in answer_tables(result) for table in tables}


def row_of(table, *labels):
    [row] = (it for it in table.rows if tuple(it[: len(labels)]) == labels)
    return dict(zip(table.header, row, strict=True))


def audited(folder, groups, release, times=1, **query):
    rows = (f"{g},{d},{o}\n" * n * times for g, d, o, n in CONFUSION if g in groups)
    (path := folder / "all.csv").write_text("group,hired,good\n" + "".join(rows))
    columns = {"group": {"categories": list(groups)}, "hired": {"categories": ["no", "yes"]}}
    audit = {"name": "audit", "statistic": "fairness", "decision": "hired", "outcome": "good"}
    scenario = {
        "columns": columns | {"good": {"bounds": [0, 1]}},
        "split": {"data": str(path), "parties": 3},
        "release": release,
        "query": [audit | {"by": ["group"], **query}],
    }
    return blindsum.run(scenario, broker="memory", seed=1)


def test_the_pay_gap_runs_one_way_and_has_no_row_for_the_reference():
    result = blindsum.run("pay-gap", broker="memory", seed=1)
    tables = tables_of(result)
    [raw] = tables["mean pay: difference against M"].rows
    assert raw[:2] == ["F minus M", f"{result.results[0].difference.value:,.0f}"]
    [fitted] = (it for it in result.results if it.measure == "gender=M")
    low, high = fitted.interval
    assert row_of(fit := tables["adjusted for role"], "gender: F minus M") == {
        "term": "gender: F minus M",
        "released": f"{-fitted.value:,.0f}",
        "95% interval": f"{-high:,.0f} to {-low:,.0f}",
        "exact": "-4,658",
    }
    assert row_of(fit, "role: manager minus support")["exact"] == "67,113"
    assert "none is a gap within one group" in fit.note
    assert fit.pairs[0] is None
    by_role = tables["mean pay in each role: difference against M"]
    assert len(by_role.rows) == 4
    assert row_of(by_role, "manager", "F minus M")["exact"] == "-11,663"


def test_two_groups_stand_side_by_side_under_the_names_of_their_rates(tmp_path):
    table = tables_of(audited(tmp_path, "ab", {"mode": "exact"}))["audit, by group"]
    assert list(row_of(table, "false positive rate").items())[1:] == [
        *(("b", "0.5"), ("a", "0.25"), ("b minus a", "0.25"))
    ]
    assert table.glossary["positive"] == (
        "A decision is positive if hired is yes, and an outcome if good is 1."
    )
    assert "good is 0, the share in which hired is yes" in table.glossary["false positive rate"]
    assert "calibration" not in table.glossary


def test_more_groups_each_stand_beside_the_reference(tmp_path):
    result = audited(tmp_path, "abc", {"mode": "exact"}, reference={"group": "b"})
    table = tables_of(result)["audit, by group"]
    assert [row[1:] for row in table.rows if row[0] == "false negative rate"] == [
        ["a", "0.2", "0.5", "-0.3"],
        ["c", "0.75", "0.5", "0.25"],
    ]


def test_a_difference_with_no_reference_gets_an_interval_that_errs_on_the_wide_side(tmp_path):
    release = {"epsilon": 1, "max_rows": 10_000}
    plain, referred = (
        tables_of(audited(tmp_path, "ab", release, 200, **keys))["audit, by group"].pairs
        for keys in ({}, {"reference": {"group": "a"}})
    )
    for (wide, exact), (tight, its_exact) in zip(plain, referred, strict=True):
        assert (wide.value, exact.value) == pytest.approx((tight.value, its_exact.value))
        assert wide.interval[0] < tight.interval[0] < tight.interval[1] < wide.interval[1]


def test_a_wide_table_is_cut_between_its_columns_and_loses_none():
    row = ["ana", *["1" * 19] * 7]
    assert column_parts(["i", *"abcdefg"], [row], 1) == [[0, 1, 2, 3], [0, 4, 5, 6], [0, 7]]


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("gender='M'", "than for role “engineer”, gender “M”"),
        ("role='sales', gender='M'", "(support, F) minus (sales, M) 613"),
    ],
)
def test_a_gap_names_the_very_group_that_it_is_against(reference, words):
    query = f"name='n', statistic='count', by=['role', 'gender'], reference={{{reference}}}"
    printed = in_memory("payroll", f"--set=query=[{{{query}}}]", "--set=release.mode=exact")
    assert words in printed.prose
