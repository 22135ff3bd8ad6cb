"""A result that was paid for outlasts whatever goes wrong with the outputs."""

import errno
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from blindsum.render.export import files
from commands import command, installed
from markers import slow
from parties.transport.rounds import Rounds
from servers import PATIENCE
from studies import RealStudy


@pytest.fixture
def study(tmp_path):
    return RealStudy(tmp_path, mode="distributed", keys=f"timeout = {PATIENCE}")


@contextmanager
def others_playing(study, broker, names=("south", "east")):
    with ThreadPoolExecutor() as pool:
        others = pool.submit(study.play_all, [broker], names)
        yield
    assert {it["status"] for it in others.result().values()} == {"released"}


def kept(study, name="north"):
    [file] = (study.root / name / "my-ledger").glob("*.json")
    assert command("verify", file, "--study", study.file()).status == 0
    return file


def test_a_result_is_kept_unasked(study, broker):
    with others_playing(study, broker):
        printed = command(*study.arguments("north", broker), "--json")
    assert f"The signed result is kept in {kept(study)}." in printed.err
    assert kept(study).read_text() == printed.out


def test_a_receipt_is_kept_unasked(tmp_path, broker):
    study = RealStudy(tmp_path, mode="distributed", contributors=1, keys="deadline = 600")
    with others_playing(study, broker, study.names[:3]):
        printed = command(*study.arguments("west", broker))
    assert f"The signed receipt is kept in {kept(study, 'west')}." in printed.err


@pytest.mark.parametrize("full", ["my-ledger", "save", *slow("csv", "report")])
def test_one_full_disk_costs_no_other_output(study, broker, monkeypatch, full):
    own, real = study.root / "north", files._write
    outputs = {"save": "result.json", "csv": "rows.csv", "report": "page.html"}
    for option in outputs:
        (own / option).mkdir()

    def write(path, content):
        if path.parent.name == full:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, content)

    monkeypatch.setattr(files, "_write", write)
    options = [it for key, name in outputs.items() for it in (f"--{key}", own / key / name)]
    with others_playing(study, broker):
        printed = command(*study.arguments("north", broker), *options, "--json")
    assert (printed.status, printed.json["status"]) == (2, "released")
    assert "No space left" in printed.err
    assert ("is kept in" in printed.err) == (full != "my-ledger")
    written = {it.parent.name for it in own.glob("*/*") if it.suffix in (".json", ".csv", ".html")}
    assert written == {"my-ledger", *outputs} - {full}


def test_a_result_is_kept_before_the_party_waits_to_leave(study, broker, monkeypatch):
    real = Rounds.flush

    async def interrupted(net):
        await real(net)
        if net.me == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Rounds, "flush", interrupted)
    with others_playing(study, broker):
        assert command(*study.arguments("north", broker)).status == 0
    kept(study)


@pytest.mark.campaign
@pytest.mark.parametrize("closed", ["stdout", "stderr"])
def test_one_closed_pipe_costs_no_other_output(study, broker, closed):
    saved, (reader, writer) = study.root / "result.json", os.pipe()
    os.close(reader)
    words = [installed(), *study.arguments("north", broker), "--json", "--save", saved]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}
    with others_playing(study, broker):
        ran = subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL, text=True, **pipes)
    os.close(writer)
    assert saved.read_text() == kept(study).read_text()
    if closed == "stderr":
        assert json.loads(ran.stdout) == json.loads(saved.read_text())
    else:
        assert "is kept in" in ran.stderr
        assert "Traceback" not in ran.stderr
