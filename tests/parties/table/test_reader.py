import csv
import io
import tracemalloc
from pathlib import Path
from random import Random

import pytest

from parties.table import blocks, delimited, formats, text
from protocol.core.errors import InputError
from release.statistics.columns import Category, Number
from tables import CITY, PEOPLE, SALARY, rows_of

CLEAN = "name,salary,city\nAna,52000.50,Zürich\nBo,-7,Oslo\nCy,1200,Oslo\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, columns=(SALARY, CITY), max_rows=10**6, name="north.csv", **keys):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return rows_of(Path(name), columns, max_rows, **keys)


SAME = {
    "clean": CLEAN,
    "no last newline": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("o\n", "o\r"),
    "decimal comma": CLEAN.replace(",", ";").replace("52000.50", "52.000,50 €"),
    "thousands": CLEAN.replace("52000.50", '"$52,000.50"').replace("1200", '"$1,200"'),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "padding and case": CLEAN.upper().replace(",", " , ").replace("Ü", "U\u0308"),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n\n"),
    "delimiter ends every line": CLEAN.replace("\n", ",\n"),
    "delimiter ends the header": CLEAN.replace("city", "city,"),
    "delimiter ends the rows": CLEAN.replace("\n", ",\n").replace("city,", "city"),
    "unnamed first column": CLEAN.removeprefix("name"),
    "empty first column": "," + CLEAN.strip().replace("\n", "\n,"),
    "quotes": CLEAN.replace("Ana", '"A, ""n""\n\na"').replace("Bo", "5'11\""),
    "stray quotes": CLEAN.replace("Ana", '"Ana "A" Berg"').replace("Bo", '"B, o" Lind'),
    "a quote after a quoted word": CLEAN.replace("Cy", '"C" "y'),
    "wide": CLEAN.replace("\n", ",x" * 1500 + "\n"),
}
NOTED = {
    "Salary\nMade by HR,,\n\n" + CLEAN: "2 rows above the header, which is row 4.",
    CLEAN.replace("Bo", ",,\nBo"): "1 blank row (row 3).",
    CLEAN.replace("Bo", "\ufeffName,salary,city\nBo"): "1 repeated header (row 3).",
    CLEAN + "Grand total,53193.50,\n": "1 totals row (row 5).",
    CLEAN + "\nTOTAL:,53193.50,All\nAverage,17731.17\n": "2 totals rows (from row 6).",
    CLEAN + "Overall,53193.50,\n": "1 totals row (row 5).",
    CLEAN + "ИТОГО:,53193.50,\n": "1 totals row (row 5).",
    CLEAN + "Printed today,,\nEnd of report,,\n": "2 footnotes (from row 5).",
    CLEAN.replace("Bo", "Page 2,,\nBo") + ",,Seite 3 von 3\n": "2 page markers (from row 3).",
    CLEAN.replace("Bo", "\f-- Page 2: Payroll --\nBo"): "1 page marker (row 3).",
    CLEAN + "Source: payroll\n": "1 footnote (row 5).",
    CLEAN + "\nAll figures before tax,,\n": "1 footnote (row 6).",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_clean_result(content):
    rows, tally = read(content)
    assert (rows, tally.warnings("north")) == (PEOPLE, [])
    assert read(content, [])[1].rows == 3


@pytest.mark.parametrize(("content", "note"), NOTED.items(), ids=NOTED.values())
def test_a_row_that_is_no_person_is_left_out_with_a_note(content, note):
    rows, tally = read(content)
    assert (rows, tally.warnings("north")) == (PEOPLE, [f"north: left out {note}"])
    assert read(content, [])[1].rows == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "Pay\n\n" + CLEAN.replace("Ana", '"A\nna"') + "\nDi,52k,Oslo\n",
            'north.csv, row 8, column "salary": "52k" is not a number. '
            "Write it as 52000, or leave the cell empty.",
        ),
        ("sep=,\n" + CLEAN + "Di,inf,Oslo\n", 'row 5, column "salary": "inf" is not a number'),
        (CLEAN + "Di,1,Osloo\n", 'row 5, column "city": "Osloo" is not one of the categories'),
        (CLEAN + 'Di,"1,5",Oslo\n', '"1,5" does not fit the decimal mark ".", which "52000.50"'),
        (CLEAN + "Di,$1,Oslo\nEd,€1,Oslo\n", 'row 6, column "salary": "€1" is not in $'),
        ("salary;city\n52.000;Oslo\n", 'set `decimal = ","` if "." separates thousands'),
        (CLEAN.replace("salary", "salery"), 'Did you mean "salery"?'),
        (CLEAN.replace("name", "Salary"), '"salary" appears twice, in columns 1 and 2'),
        (CLEAN + ",#REF!,\n", 'row 5, column "salary": "#REF!" is not a number'),
        (CLEAN + "Di,1\n", "row 5 has 2 cells, where the table has 3 columns"),
        (CLEAN + "Di\n", "row 5 has 1 cell"),
        (CLEAN + "Di,52,000,\n", "row 5 has too many cells"),
        (CLEAN.replace("Ana", '"A\nna"') + "\nDi,1,2,3,4,5\n", "row 6 has too many cells"),
        (CLEAN.replace("Bo", '"Bo'), "row 3: a quote is not closed"),
        (CLEAN + 'Di,1,"Oslo', "row 5: a quote is not closed"),
        (CLEAN.replace("name", '"name'), "row 1: a quote is not closed"),
        (CLEAN.replace("Bo", "Subtotal,5,\nBo"), "row 3 looks like a totals row, but more rows"),
        (CLEAN + ",53193.50,\n", 'row 5 looks like a totals row: its "salary" is the sum'),
        (CLEAN + "Yhteensä,53193.50,\n", "row 5 looks like a totals row"),
        (CLEAN + "Σ,53193.50,\nØ,17731.17,\n", "row 5 looks like a totals row"),
        (CLEAN.replace("Ana", ",53193.50,\nAna"), "is the sum of the rows below"),
        (CLEAN + "Di,1,Oslo\n" * 9 + "Yhteensä,53202.50,\n", "row 14 looks like a totals row"),
        (CLEAN + "Di,50000,Oslo\n" * 9 + "Σ,503193.50,Oslo\n", "row 14 looks like a totals row"),
        (CLEAN.replace("Bo", '"Bo').replace("Cy", '"Cy"'), "row 3: a quote is not closed"),
        (CLEAN + 'Di,"12"3,Oslo\n', 'row 5, column "salary": ""12"3" is not a number'),
        (CLEAN + "Di,-,Oslo\n", 'If it means zero, set `spellings.salary = { 0 = "-" }`'),
        ("salary;city\n$15.125;Oslo\n", "can be read two ways"),
        ("salary;city\n15,125 $;Oslo\n", "can be read two ways"),
        ("salary;city\nR$ 15,125;Oslo\n", "can be read two ways"),
        ("", "north.csv is empty"),
        ("\ufeff \n\n", "north.csv is empty"),
        (",,\n", "no column"),
        (b"PK\x03\x04\x14\x00", "is damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is not text"),
        (CLEAN.replace("Bo", "B\0"), "holds a NUL character"),
        (CLEAN.encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        ((CLEAN + "Di,1,Oslo\n" * 9000).encode() + b"\xe9,1,Oslo\n", "mixes encodings"),
    ],
    ids=lambda value: str(len(value)),
)
def test_bad_input_names_the_place_and_the_cause(content, message):
    with pytest.raises(InputError) as error:
        read(content)
    assert message in str(error.value)


def test_the_decimal_key_settles_an_ambiguous_number():
    content = "salary;city\n52.000;Oslo\n"
    assert read(content, decimal=",")[0] == [(52000_00, 0)]
    assert read(content, decimal=".")[0] == [(52_00, 0)]


def test_a_late_cell_settles_the_decimal_mark():
    rows, _ = read("salary;city\n52.000;Oslo\n" + "1;Oslo\n" * 300 + "0,5;Oslo\n")
    assert (rows[0], rows[-1]) == ((52000_00, 0), (50, 0))


def test_a_decimal_mark_that_may_rest_on_a_typo_is_noted():
    _, tally = read("salary;city\n52,000;Oslo\n61,000;Oslo\n48,00;Oslo\n")
    assert '"52,000" for a decimal mark' in tally.notes[0]


def test_people_who_look_like_totals():
    content = CLEAN.replace("Bo,-7,Oslo", "Sum,-7,")
    assert read(content, keep_totals=True)[0][1] == (-700, None)
    rows, tally = read(CLEAN.replace("Bo", "Total"))
    assert rows == PEOPLE
    assert tally.notes[0].startswith('counted row 3 ("total") as a person')
    assert read("kind,n\nTotal,1\nPart,2\n", [Category("kind", ("Part", "Total"))])[0] == [
        (1,),
        (0,),
    ]
    assert len(read("name,salary\na,10\nb,20\nc,30\n", [SALARY])[0]) == 3


def test_a_last_row_that_is_half_empty_is_noted_even_in_a_bare_count():
    content = CLEAN + ",53193.50,\n"
    assert read(content, [])[1].notes[0].startswith("counted row 5 as a person")
    assert read(content, [], keep_totals=True)[1].notes == []
    assert read(CLEAN + "Di,1,\n")[1].notes == []


def test_a_total_is_noticed_when_the_last_rows_fall_in_different_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARS", 1)
    monkeypatch.setattr(delimited, "HEAD_CHARS", len(CLEAN) - 1)
    with pytest.raises(InputError, match="row 5 looks like a totals row"):
        read(CLEAN + "Σ,53193.50,\nØ,17731.17,\n")


def test_clamped_and_missing_cells_are_counted():
    rows, tally = read("salary,city\n1e999999,Oslo\n-101,\nNaN,N/A\n,Oslo\n")
    assert rows == [(300_000_00, 0), (-100_00, None), (None, None), (None, 0)]
    assert (+tally.clamped, tally.missing) == ({"salary": 2}, {"salary": 2, "city": 2})
    assert len(tally.warnings("north")) == 3


def test_a_declared_category_is_never_missing():
    region = Category("region", ("EU", "NA", "1"))
    assert read("region,n\nna,1\nnull,1\n1.0,1\n", [region])[0] == [(1,), (None,), (2,)]


def test_truth_words_fit_a_column_of_zeros_and_ones():
    assert read("hired\nTRUE\nno\n1\n", [Number("hired", 0, 1)])[0] == [(1,), (0,), (1,)]


def test_a_single_column():
    rows, tally = read('salary\n1,5\n""\n\n2\n', [SALARY])
    assert (rows, tally.notes) == ([(150,), (None,), (200,)], ["left out 1 blank row (row 4)."])


def test_a_header_alone_gives_no_rows():
    assert read("salary,city")[0] == read("salary,city\n\n")[0] == []
    assert "found no one" in read("salary,city")[1].notes[0]


def test_a_bare_count_notes_a_header_that_holds_numbers():
    assert read("Ana,5\nBo,7\n", [])[1].notes[0].startswith("took row 1 for the header")


def test_max_rows_counts_people_and_never_truncates():
    assert read(CLEAN + "\nTotal,1,\n", max_rows=3)[0] == PEOPLE
    with pytest.raises(InputError, match=r"more than 2 rows. Raise `release.max_rows`"):
        read(CLEAN, max_rows=2)


def test_paths_headers_and_categories_stay_text(tmp_path):
    Path("a1'.csv").write_text("decoy\n1\n")
    column = Category("x'); --\" (", ("o'k", "$path"))
    assert read('"x\'); --"" ("\n$path\no\'k\n', [column], name="a[1]*'.csv")[0] == [(1,), (0,)]
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("seed", range(3))
def test_blocks_may_end_anywhere(monkeypatch, seed):
    monkeypatch.setattr(delimited, "HEAD_CHARS", 1)
    monkeypatch.setattr(blocks, "BLOCK_CHARS", 60)
    rng, file = Random(seed), io.StringIO()
    for number in range(40):
        remarks = ["x" + "".join(rng.choices('a ,"\n', k=rng.randrange(12))) for _ in range(2)]
        csv.writer(file).writerow([remarks[0], number, remarks[1][1:]])
        file.write(rng.choice(["", "\n", "5'11\",,\n"]))
    content = "a,salary,b\n" + file.getvalue()
    expected = [row[1] for row in csv.reader(io.StringIO(content)) if row][1:]
    assert read(content, [SALARY])[0] == [(int(n) * 100 if n else None,) for n in expected]
    last = len(list(csv.reader(io.StringIO(content)))) + 1
    with pytest.raises(InputError, match=f"row {last}, column"):
        read(content + "x,?,y\n", [SALARY])


def test_a_bare_count_notes_a_row_of_units():
    assert "If it holds units" in read(CLEAN.replace("Ana", ",EUR,\nAna"), [])[1].notes[0]


def test_a_party_has_its_own_headers_and_spellings():
    content = "Payroll\nOrt;Lohn\nZH;52000,50\nzurich;-7\nOslo;offen\n?;-\n"
    keys = {
        "headers": {"salary": "lohn", "city": "Ort"},
        "spellings": {"city": {"zürich": ["ZH", "Zurich"]}, "salary": {"0": ["-"]}},
        "missing": {"salary": ["offen"], "city": ["?"]},
    }
    assert read(content, **keys)[0] == [(5200050, 1), (-700, 1), (None, 0), (0, None)]
    with pytest.raises(InputError, match=r'row 7, column "lohn".*`missing.salary`'):
        read(content + "Oslo;geheim\n", **keys)


def test_a_spelling_outranks_the_label_that_it_looks_like():
    gender = Category("gender", ("F", "M"))
    spanish = {"gender": {"F": ["M"], "M": ["H"]}}
    assert read("gender,n\nM,1\nH,1\n", [gender], spellings=spanish)[0] == [(0,), (1,)]


def test_a_code_for_missing_is_matched_by_its_value_under_the_decimal_mark():
    content = "salary;n\n9;1\n9,00;1\n9.000;1\n"
    rows, _ = read(content, [SALARY], decimal=",", missing={"salary": ["9"]})
    assert rows == [(None,), (None,), (9000_00,)]


def test_labels_mean_the_same_in_every_block(monkeypatch):
    """The scan looks up the first labels that it meets, and the rest are read one by one."""
    monkeypatch.setattr(delimited, "HEAD_CHARS", 1)
    monkeypatch.setattr(blocks, "BLOCK_CHARS", 500)
    team = Category("team", tuple(f"t{n}" for n in range(100)))
    picks = Random(0).choices([*range(100), None], k=600)
    lines = [
        f"{row},{'' if n is None else 'tT'[row % 2] + str(n)}\n" for row, n in enumerate(picks)
    ]
    assert read("id,team\n" + "".join(lines), [team])[0] == [(n,) for n in picks]


def test_a_label_that_starts_with_a_digit_is_no_id():
    content = "2024,salary\n1,5\n2024,salary\n2,6\n"
    assert read(content, [SALARY])[0] == [(500,), (600,)]
    assert read("id,salary\n1,5\n2024 total,5\n", [SALARY])[0] == [(500,)]


def test_a_table_past_a_limit_is_refused(monkeypatch):
    with pytest.raises(InputError, match="20,001 columns, and the limit is 20,000"):
        read("salary,city" + ",x" * 19_999)
    with pytest.raises(InputError, match="a line of over 1,048,576 characters"):
        read(CLEAN + "x" * 2**21)
    monkeypatch.setattr(formats, "MAX_TABLE_BYTES", 2**20)
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        read(CLEAN + "\n" * 2**20)


@pytest.mark.parametrize("amount", ["$41,300", "£41,300", "US$ 41,300", "₹41,300"])
def test_a_comma_after_a_dollar_or_pound_sign_separates_thousands(amount):
    assert read(f"id;salary\na;{amount}\nb;70\n", [SALARY])[0] == [(41300_00,), (70_00,)]
    assert read(f"id;salary\na;{amount}\n", [SALARY], decimal=",")[0] == [(41_30,)]


@pytest.mark.parametrize("zero", [" $-   ", "$ -", " -   € ", "CHF –", "£—"])
def test_an_accountants_dash_is_zero_unless_it_is_declared_missing(zero):
    content = f"id;salary\na;{zero}\nb;8\n"
    assert read(content, [SALARY])[0] == [(0,), (800,)]
    assert read(content, [SALARY], missing={"salary": [zero]})[0] == [(None,), (800,)]


def test_a_cell_with_stray_quotes_keeps_its_text():
    jobs = Category("job", ('Cook "B" class', '"Night" porter', "a\nb"))
    content = 'job,n\n"Cook "B" class",1\n"a\nb",2\n"Night" porter,3\n'
    assert read(content, [jobs])[0] == [(0,), (2,), (1,)]


def test_a_byte_of_another_encoding_is_refused_with_its_row():
    above = (CLEAN + '"Di\nDi",1,Oslo\n\n' * 9000).encode()
    with pytest.raises(InputError, match="row 18005 is not in the encoding of the rows above"):
        read(above + b'"Ren\n\xe9",1,Oslo\nEd,1,Oslo\n')


@pytest.mark.parametrize("end", ["\r", "\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_encoding_is_found_wherever_its_sample_ends(monkeypatch, encoding, end):
    content = CLEAN.replace("Ana", "€€").replace("\n", end).encode(encoding)
    for size in range(8, 28):
        monkeypatch.setattr(text, "SAMPLE_BYTES", size)
        assert read(content)[0] == PEOPLE


def test_blank_lines_take_no_more_memory_the_more_there_are(monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_CHARS", 100)
    monkeypatch.setattr(blocks, "BLOCK_LINES", 2000)
    peaks = []
    for lines in (1, 10_000, 40_000):  # the first read pays for the imports
        tracemalloc.start()
        rows, _ = read(CLEAN.replace("Bo", "\n" * lines + "Bo"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert rows == PEOPLE
    assert peaks[2] < 1.5 * peaks[1]


def test_utf_8_amid_windows_text_is_noted():
    _, tally = read(CLEAN.encode("cp1252") + "René,1,Oslo\n".encode())
    assert tally.notes[0].startswith('seems to mix encodings: row 5 reads "Ã©"')


@pytest.mark.parametrize(
    ("name", "misread"), [("René", "Ã©"), ("Özil", "Ã–"), ("Paweł", "Å\u201a")]
)
def test_utf_8_far_down_windows_text_is_noted(name, misread, monkeypatch):
    monkeypatch.setattr("parties.table.blocks.BLOCK_CHARS", 2**16)
    _, tally = read(
        (CLEAN + "Åsa,1,Oslo\n" * 30_000).encode("cp1252") + f"{name},1,Oslo\n".encode()
    )
    assert tally.notes[0].startswith(f'seems to mix encodings: row 30005 reads "{misread}"')
