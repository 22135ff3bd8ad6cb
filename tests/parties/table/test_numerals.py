from decimal import ROUND_HALF_EVEN, Decimal, localcontext
from random import Random

import pytest

from parties.table import Reading, TableSource, Tally, blocks, delimited, read_table
from parties.table.numerals import marks_of, parse
from release.statistics.columns import MAX_STEPS, Number


@pytest.mark.parametrize(
    ("text", "mark", "cents"),
    [
        ("0.07", ".", 7),
        ("-19.99", ".", -1999),
        ("0.125", ".", 12),
        ("0.135", ".", 14),
        ("-0.125", ".", -12),
        ("0.12500000000000000000000000000000000000001", ".", 13),
        ("90071992547409.93", ".", 9007199254740993),
        ("1e+05", ".", 10_000_000),
        ("1,5E-1", ",", 15),
        (".5", ".", 50),
        ("+5.", ".", 500),
        ("$1,234,567.80", ".", 123456780),
        ("1.234.567,80 €", ",", 123456780),
        ("1\u202f234,5", ",", 123450),
        ("CHF 1'234.50", ".", 123450),
        ("₹12,34,567", ".", 123456700),
        ("($1,200.00)", ".", -120000),
        ("$ (12.00)", ".", -1200),
        ("-$5", ".", -500),
        ("−5", ".", -500),
        ("5-", ".", -500),
        ("5,00-", ",", -500),
        ("28.400,- €", ",", 28400_00),
        ("-500,--", ",", -500_00),
        ("Fr. 52'000.–", ".", 52000_00),
        ("Rs. 12,34,567", ".", 1234567_00),
        ("1e999999", ".", MAX_STEPS),
        ("-1e99999999999999999999999", ".", -MAX_STEPS),
        ("1e-999999", ".", 0),
        ("0e999999", ".", 0),
    ],
)
def test_a_number_is_read_exactly(text, mark, cents):
    assert parse(text, mark).steps(2) == cents


@pytest.mark.parametrize(
    "text",
    [
        "nan",
        "inf",
        "-",
        ".",
        "$",
        "e5",
        "5²",
        "1_000",
        "0x1f",
        "12%",
        "1 2",
        "1.2.3",
        "(-5)",
        "--5",
    ],
)
def test_what_is_not_a_number(text):
    assert marks_of(text) == []


def test_only_one_group_of_three_has_two_readings():
    assert marks_of("52.000") == marks_of("52,000") == [".", ","]
    for text in ["0.125", "1234.567", "52.00", "1,234,567", "1.234e5"]:
        assert marks_of(text) == ["."]


@pytest.mark.parametrize("mark", [".", ","])
@pytest.mark.parametrize("decimals", [0, 2, 9])
def test_a_table_rounds_as_the_decimal_module_does(tmp_path, mark, decimals):
    """Covers both routes, DuckDB's cast and `parse`, with many ties and near ties."""
    rng = Random(decimals)

    def digits(most):
        return "".join(rng.choices(rng.choice(["0123456789", "05", "49", "9"]), k=most))

    texts = [
        f"{rng.choice(['', '-'])}{digits(rng.randint(1, 19))}.{digits(rng.choice([decimals, 1]))}"
        f"{rng.choice(['', '5', '50', '49'])}{digits(rng.choice([0, 0, 1, 3, 25]))}"
        for _ in range(5000)
    ]
    path = tmp_path / "t.csv"
    path.write_text("id;x\n" + "".join(f"1;{text.replace('.', mark)}\n" for text in texts))
    limit = MAX_STEPS - 1
    column = Number("x", -limit, limit, decimals)
    [rows] = read_table(TableSource(path, Reading(mark)), [column], len(texts), Tally())
    with localcontext(prec=100, rounding=ROUND_HALF_EVEN):
        exact = [int(Decimal(text).scaleb(decimals).to_integral_value()) for text in texts]
    assert rows.values["x"].tolist() == [max(-limit, min(value, limit)) for value in exact]


@pytest.mark.parametrize("decimals", [0, 2, 9])
@pytest.mark.parametrize(("form", "mark"), [("${}", "."), ("{} €", ","), ("{} kr.", ",")])
def test_money_is_read_exactly_in_every_block(tmp_path, monkeypatch, form, mark, decimals):
    monkeypatch.setattr(delimited, "HEAD_CHARS", 100)
    monkeypatch.setattr(blocks, "BLOCK_CHARS", 10_000)
    rng = Random(decimals)
    amounts = [Decimal(rng.randrange(10 ** rng.randint(1, 21))).scaleb(-4) for _ in range(1000)]
    local = str.maketrans(".,", ",." if mark == "," else ".,")
    lines = [f"1;-{form.format(f'{amount:,f}'.translate(local))}\n" for amount in amounts]
    path = tmp_path / "t.csv"
    path.write_text("id;x\n" + "".join(lines), "utf-8")
    column = Number("x", 1 - MAX_STEPS, 0, decimals)
    batches = read_table(TableSource(path), [column], len(lines), Tally())
    exact = [max(column.low, -round(amount.scaleb(decimals))) for amount in amounts]
    assert [value for rows in batches for value in rows.values["x"]] == exact
