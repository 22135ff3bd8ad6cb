"""A ledger on a disk that is full, odd or far away."""

import errno
import os
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import pytest

from disks import files_up_to, fill, small_disk
from protocol.core.errors import InputError
from release.accounting.cost import PrivacyCost
from release.accounting.ledger import Entry, Ledger, Unwritten
from release.accounting.storage import create_file


def entry(run):
    return Entry(f"{run:064x}", "ü" * 200, PrivacyCost(Fraction(1, 10)), "add-remove")


def new_ledger(folder):
    ledger = Ledger(folder / "ana.sqlite")
    ledger.create("ana", Fraction(100))
    return ledger


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as folder:
        yield folder


def test_a_hold_is_charged_though_the_disk_fills_in_between(disk):
    ledger = new_ledger(disk)
    first_size = ledger.path.stat().st_size
    for run in range(0, 80, 2):
        assert [ledger.hold(entry(it), 60) for it in (run, run + 1)] == [None, None]
        for it in (run, run + 1):
            filler = fill(disk)
            assert ledger.charge(entry(it)) is None
        filler.unlink()
    assert ledger.balance().spent.epsilon == 8
    assert ledger.path.stat().st_size >= first_size + 10 * 4096


def test_without_the_room_that_a_hold_takes_its_charge_would_fail(disk):
    ledger = new_ledger(disk)
    ledger.hold(entry(1), 60)
    Path(f"{ledger.path}-journal").unlink()
    fill(disk)
    with pytest.raises(InputError, match="disk is full"):
        ledger.charge(entry(1))


def test_whatever_room_is_left_a_hold_refuses_or_its_charge_is_written(disk):
    refusals = []
    for pages in range(20):
        ledger = new_ledger(disk / str(pages))
        fill(disk, leaving=4096 * pages)
        refusals.append(refusal := ledger.hold(entry(1), 60))
        filler = fill(disk)
        if refusal is None:
            assert ledger.charge(entry(1)) is None
        else:
            assert str(disk) not in refusal
            assert "damaged" not in refusal
        ledger.let_go(entry(1))
        balance = ledger.balance()
        assert (len(balance.charges), balance.holds) == (refusal is None, [])
        for file in (filler, *ledger.path.parent.iterdir()):
            file.unlink()
    assert "disk is full" in refusals[0]
    assert refusals[-1] is None


@pytest.mark.parametrize("size", [0, 600, 5000, 13_000])
def test_a_failed_write_is_not_damage(tmp_path, size):
    ledger = new_ledger(tmp_path)
    ledger.charge(entry(1))
    with files_up_to(size):
        refusal = ledger.hold(entry(2), 60)
        with pytest.raises(InputError, match="Do not replace the ledger"):
            ledger.charge(entry(2))
    assert isinstance(refusal, Unwritten)
    assert refusal.startswith("could not set the cost aside: cannot use this ledger")
    assert ledger.balance().spent.epsilon == Fraction(1, 10)
    assert ledger.charge(entry(2)) is None


def test_a_ledger_that_cannot_be_made_leaves_nothing(tmp_path):
    with files_up_to(5000), pytest.raises(InputError, match="cannot use"):
        new_ledger(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_writer_with_the_default_journal_may_come_between_hold_and_charge(tmp_path):
    ledger = new_ledger(tmp_path)
    ledger.hold(entry(1), 60)
    with closing(sqlite3.connect(ledger.path)) as db:
        assert db.execute("PRAGMA journal_mode").fetchall() == [("delete",)]
        db.executescript("PRAGMA user_version = 1")
    assert ledger.charge(entry(1)) is None


def test_a_charge_asks_for_a_full_sync(tmp_path, monkeypatch):
    ledger, connect, settings = new_ledger(tmp_path), sqlite3.connect, []

    class Watched(sqlite3.Connection):
        def close(self):
            settings.extend(self.execute("SELECT * FROM pragma_synchronous").fetchone())
            settings.extend(self.execute("PRAGMA fullfsync").fetchone())
            super().close()

    monkeypatch.setattr(sqlite3, "connect", lambda *it, **by: connect(*it, **by, factory=Watched))
    ledger.charge(entry(1))
    assert settings == [3, 1]


def test_a_path_may_start_like_a_network_path_and_hold_what_a_uri_reserves(tmp_path):
    start = "\\\\?\\" if sys.platform == "win32" else "/"
    ledger = new_ledger(Path(f"{start}{tmp_path}", "100%25 #ü&mode=ro"))
    assert ledger.hold(entry(1), 60) is ledger.charge(entry(1)) is None
    assert len(ledger.balance().charges) == 1


@pytest.mark.parametrize("links", [True, False], ids=["hard links", "as on exFAT"])
def test_of_many_who_create_a_file_at_once_one_succeeds(tmp_path, monkeypatch, links):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    def create(number):
        try:
            create_file(tmp_path / "file", bytes([number]))
        except FileExistsError:
            return b""
        return bytes([number])

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    with ThreadPoolExecutor(8) as pool:
        assert b"".join(pool.map(create, range(16))) == (tmp_path / "file").read_bytes()
    assert [file.name for file in tmp_path.iterdir()] == ["file"]
    new_ledger(tmp_path).charge(entry(1))
    assert len(new_ledger(tmp_path).balance().charges) == 1
