import csv

import pytest

from commands import command


def cells_of(*arguments):
    return command("sweep", *arguments, "--json", "--seed", 1).json["cells"]


def assert_lines_emerge(cells):
    for cell in cells:
        protocol, n, size = cell["protocol"], cell["parties"], cell["corrupt"]
        needs_all = protocol in ("additive", "fhe")
        passive = cell["strategy"] in ("observe", "crash")
        inside = size * {"shamir": 2, "robust": 3}.get(protocol, 1) < n
        if inside and (passive or protocol == "robust"):
            assert cell["leak"] != "protocol", cell
            stops = needs_all and cell["strategy"] == "crash"
            assert cell["outcome"] == ("aborted" if stops else "correct"), cell
        elif inside:
            assert cell["outcome"] == ("wrong" if needs_all else "aborted"), cell
        else:
            assert cell["leak"] == "protocol", cell


@pytest.mark.campaign
def test_a_small_sweep_with_every_output(tmp_path):
    table, picture = tmp_path / "cells.csv", tmp_path / "map.png"
    printed = command(
        "sweep", "salaries", "--parties", "3..4", "--csv", table, "--picture", picture
    )
    assert "Not run: robust with 3 parties" in printed.prose
    assert picture.read_bytes().startswith(b"\x89PNG")
    rows = list(csv.DictReader(table.open(encoding="utf-8-sig")))
    assert len(rows) == 3 * (5 + 5 + 3 + 5)
    assert_lines_emerge(
        row | {key: int(row[key]) for key in ("parties", "corrupt")} for row in rows
    )


@pytest.mark.campaign
def test_the_lines_at_one_half_and_one_third_emerge():
    assert_lines_emerge(
        cells_of("salaries", "--parties", "5..7", "--protocols", "additive,shamir,robust")
    )


@pytest.mark.campaign
def test_raising_the_threshold_trades_the_leak_for_a_wrong_product_or_an_abort():
    cells = cells_of("product", "--parties", 4, "--strategies", "observe,tamper")
    by = {(it["protocol"], it["corrupt"], it["strategy"]): it for it in cells}
    assert (
        by["shamir", 1, "observe"]["outcome"] == by["robust", 1, "tamper"]["outcome"] == "correct"
    )
    unsafe = by["shamir", 2, "observe"]
    assert (unsafe["threshold"], unsafe["outcome"]) == (2, "wrong")
    assert unsafe["leak"] != "protocol"
    assert by["robust", 2, "tamper"]["outcome"] in ("wrong", "aborted")


@pytest.mark.campaign
def test_a_users_protocol_is_swept_by_itself():
    cells = cells_of("low-degree", "--parties", 5, "--strategies", "observe")
    assert [cell["leak"] for cell in cells] == ["none", "protocol", "protocol", "output"]


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--parties", "10..3"], "range like 3..10"),
        (["--parties", "3..500"], "range like 3..10"),
        (["--protocols", "shamr"], 'Did you mean "shamir"'),
        (["--strategies", "tampr"], 'Did you mean "tamper"'),
        (["--picture", "map.bmp"], ".png"),
        (["--parties", "3", "--protocols", "robust"], "at least 4 parties"),
    ],
)
def test_bad_options_are_refused(arguments, remedy):
    printed = command("sweep", "salaries", *arguments)
    assert printed.status == 2
    assert remedy in printed.err
