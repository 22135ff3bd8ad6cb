"""What a command writes is whole or absent, and no output is lost to another's failure."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from blindsum.commands.options import deliver
from blindsum.render.export import files
from blindsum.render.export.files import write_text
from blindsum.render.text.terminal import Terminal
from commands import command, in_memory, installed
from disks import files_up_to, fill, small_disk
from protocol.core.errors import InputError
from release.accounting.ledger import Ledger
from studies import RealStudy

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and links")
BUDGET = "--set=release.budget=9"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def spent(folder):
    return {ledger["spent"] for ledger in command("budget", folder, "--json").json["ledgers"]}


def run_into(stream, *options):
    arguments = ["run", "salaries", "--broker=memory", *options]
    return subprocess.run([installed(), *arguments], stdout=stream, stderr=subprocess.PIPE)


@pytest.mark.parametrize("old", ["none", "plain", "linked"])
@pytest.mark.parametrize("mishap", ["full disk", "Ctrl-C"])
def test_a_failed_write_leaves_what_was_there(tmp_path, monkeypatch, old, mishap):
    def interrupt(_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    path = tmp_path / "rows.csv"
    if old != "none":
        path.write_text("good")
    if old == "linked":
        os.link(path, tmp_path / "twin.csv")
    before = contents(tmp_path)
    if mishap == "Ctrl-C":
        monkeypatch.setattr(files, "sync", interrupt)
        with pytest.raises(KeyboardInterrupt):
            write_text(path, "x" * 1000)
    else:
        with files_up_to(100), pytest.raises(InputError, match=r"rows\.csv: File too large"):
            write_text(path, "x" * 1000)
    assert contents(tmp_path) == before


@linux_only
def test_a_file_keeps_its_mode_and_its_links(tmp_path):
    path, soft, hard = (tmp_path / name for name in ("file", "soft", "hard"))
    soft.symlink_to(path)
    write_text(soft, "first")
    path.chmod(0o640)
    write_text(soft, "second")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("second", 0o640)
    os.link(path, hard)
    write_text(soft, "3rd")
    assert (hard.read_text(), soft.is_symlink()) == ("3rd", True)


@linux_only
def test_a_pipe_and_a_redirected_standard_output_are_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_text)
        write_text(pipe, "rows")
        assert read.result() == "rows"
    with (tmp_path / "out").open("wb") as out:
        run_into(out, "--csv=/dev/stdout", "--json")
    text = (tmp_path / "out").read_text("utf-8-sig")
    assert text.startswith("query,measure")
    assert '"released"' in text


def test_every_output_is_tried_and_the_first_failure_is_raised():
    done = []
    with pytest.raises(SystemExit):
        deliver(sys.exit, lambda: 1 / 0, lambda: done.append(True))
    assert done


@linux_only
@pytest.mark.parametrize("stream", ["closed pipe", "full disk"])
def test_a_charged_run_is_saved_though_it_cannot_be_printed(tmp_path, stream):
    if stream == "closed pipe":
        reader, writer = os.pipe()
        os.close(reader)
    else:
        writer = os.open("/dev/full", os.O_WRONLY)
    rows, page = tmp_path / "rows.csv", tmp_path / "page.html"
    ended = run_into(writer, BUDGET, "--ledger", tmp_path, "--csv", rows, "--report", page)
    os.close(writer)
    assert ended.returncode == (1 if stream == "closed pipe" else 2)
    assert b"Error" not in ended.stderr
    assert 0 not in spent(tmp_path)
    assert "average salary" in rows.read_text()
    assert "</html>" in page.read_text()


@linux_only
def test_a_file_that_fails_stops_neither_the_next_nor_the_printing(tmp_path):
    printed = in_memory("salaries", "--csv=/dev/full", "--report", tmp_path / "page.html")
    assert (printed.status, list(contents(tmp_path))) == (2, ["page.html"])
    assert "/dev/full: No space left" in printed.err
    assert "average salary" in printed.out


SWEEP = ["sweep", "salaries", "--parties=3..3", "--protocols=additive", "--strategies=observe"]


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(SWEEP, marks=pytest.mark.campaign),
        ["audit", "salaries", "--trials=200"],
        ["reconstruct", "--rows=10"],
    ],
    ids=lambda it: it[0],
)
def test_the_lab_saves_before_it_prints(tmp_path, monkeypatch, arguments):
    def interrupt(terminal, *_):
        if not terminal.console.stderr:
            raise KeyboardInterrupt

    monkeypatch.setattr(Terminal, "line", interrupt)
    assert command(*arguments, "--report", tmp_path / "page.html").status == 130
    assert list(contents(tmp_path)) == ["page.html"]


@pytest.mark.campaign
def test_a_picture_that_does_not_fit_leaves_the_old_one(tmp_path):
    assert command(*SWEEP, "--picture", tmp_path / "map.PNG").status == 0
    before = contents(tmp_path)
    assert before["map.PNG"].startswith(b"\x89PNG")
    with files_up_to(5000):
        printed = command(*SWEEP, "--picture", tmp_path / "map.PNG")
    assert (printed.status, contents(tmp_path)) == (2, before)
    assert "map.PNG: File too large" in printed.err
    assert "additive" in printed.out


@pytest.mark.parametrize(
    ("arguments", "room"),
    [
        (["keygen", "my.key"], 50),
        (["init", "staff.csv"], 200),
        (["scenarios", "payroll", "--copy", "."], 5000),
    ],
    ids=["keygen", "init", "copy"],
)
def test_half_a_new_file_does_not_block_the_next_try(tmp_path, monkeypatch, arguments, room):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "staff.csv").write_text("pay\n1\n")
    with files_up_to(room):
        printed = command(*arguments)
    assert (printed.status, list(contents(tmp_path))) == (2, ["staff.csv"])
    assert "File too large" in printed.err
    assert command(*arguments).status == 0


@pytest.mark.parametrize("full", ["ledger", "csv"])
def test_a_full_disk_is_found_before_the_run(tmp_path, full):
    with small_disk(tmp_path / "disk") as disk:
        ledgers, rows = (disk if full == it else tmp_path for it in ("ledger", "csv"))
        in_memory("salaries", BUDGET, "--ledger", ledgers)
        before = spent(ledgers)
        for journal in ledgers.glob("*-journal"):
            journal.unlink()
        fill(disk)
        printed = in_memory("salaries", "--ledger", ledgers, "--csv", rows / "rows.csv")
        assert (printed.status, printed.out, spent(ledgers)) == (2, "", before)
        assert "space" in printed.err


def test_a_real_party_finds_its_full_disk_before_it_connects(tmp_path):
    study = RealStudy(tmp_path, mode="distributed")
    with small_disk(tmp_path / "north" / "my-ledger") as disk:
        fill(disk)
        assert "No space left" in str(study.play("north", []))


def test_a_disk_that_fills_as_a_robust_study_starts_costs_no_one(tmp_path, broker, monkeypatch):
    study, hold = RealStudy(tmp_path, "robust", "joint", members=4), Ledger.hold

    def fill_then_hold(ledger, *arguments):
        if ledger.path.parent == disk:
            (disk / "west.sqlite-journal").unlink()
            fill(disk)
        return hold(ledger, *arguments)

    monkeypatch.setattr(Ledger, "hold", fill_then_hold)
    with small_disk(tmp_path / "west" / "my-ledger") as disk:
        reports = study.play_all([broker])
        assert [it["status"] for it in reports.values()] == ["refused"] * 4
        assert "disk is full" in reports["west"]["reason"]
        assert [study.charges(name) for name in study.names] == [0] * 4
