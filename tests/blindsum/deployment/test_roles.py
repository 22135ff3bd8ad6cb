"""Real roles, each with its own folder, key and copy of the study."""

import errno
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from commands import command, finished, started
from parties.session.keyfile import create_key, public_line
from protocol.core.errors import Abort
from servers import PATIENCE
from studies import RealStudy, Watcher


def value_of(report):
    return report["results"][0]["value"]


def test_a_study_runs_from_the_commands_alone(tmp_path):
    study = RealStudy(tmp_path, "additive", "curator", members=2)
    with started("broker", "--port", 0) as broker:
        url = broker.stdout.readline().split()[-1]
        assert url.startswith("mqtt://127.0.0.1:")
        saved, rows = tmp_path / "result.json", tmp_path / "rows.csv"
        with started(*study.arguments("north", url), "--save", saved, "--csv", rows) as north:
            shown = []
            while "Waiting for" not in (line := north.stderr.readline()):
                assert line, shown
                shown += line.split()
            assert line == "Waiting for south and curator.\n"
            with (
                started(*study.arguments("curator", url), "--json") as curator,
                started(*study.arguments("south", url), "--json") as south,
            ):
                north, curator, south = map(finished, (north, curator, south))
    assert (north.status, curator.status, south.status) == (0, 0, 0)
    for words in ("released to north and south", "the sum of pay", "costs ε = 50", "100 of 100"):
        assert words in " ".join(shown)
    assert "results" not in curator.json
    assert "simulation" not in south.json
    assert value_of(json.loads(saved.read_text())) == value_of(south.json)
    assert str(value_of(south.json)) in rows.read_text()
    assert "Verified: north and south" in command("verify", saved, "--study", study.file()).out


def test_a_label_is_good_once_and_the_budget_runs_out(tmp_path, broker):
    study = RealStudy(tmp_path, "shamir", "distributed")
    assert study.play_all([broker])["north"]["status"] == "released"
    assert 'already begun a run as "first"' in str(study.play("north", [broker]))
    assert study.play_all([broker], label="second")["north"]["status"] == "released"
    refused = command(*study.arguments("north", broker), "--label", "third")
    assert refused.status == 4
    assert (study.charges("north"), study.labels("north")) == (2, 2)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("[0, 1000]", "[0, 999]", "columns.pay.bounds is [0, 1000] there and [0, 999] here"),
        ("max_rows = 100", "max_rows = 90", "release.max_rows is 100 there and 90 here"),
    ],
)
@pytest.mark.campaign
def test_a_party_is_told_how_its_study_differs_and_can_come_back(tmp_path, broker, old, new, told):
    study, watcher = RealStudy(tmp_path), Watcher()
    study.edit("east", old, new)
    with ThreadPoolExecutor() as pool:
        others = pool.submit(study.play_all, [broker], ["north", "south"], {"north": watcher})
        assert f"north's study differs: {told}" in str(study.play("east", [broker]))
        assert (study.charges("east"), study.labels("east"), study.labels("north")) == (0, 0, 0)
        assert any(2 in state.differences for state in watcher.states)
        study.edit("east", old, old)
        assert value_of(study.play("east", [broker])) == study.total
        assert value_of(others.result()["north"]) == study.total


def test_a_party_reads_its_own_file_its_own_way(tmp_path, broker):
    study = RealStudy(tmp_path)
    study.edit("south", 'name = "south"', 'name = "south"\nheaders = { pay = "Lohn" }')
    (tmp_path / "south" / "pay.csv").write_text("Lohn\n300\n")
    assert {value_of(it) for it in study.play_all([broker]).values()} == {study.total}


def test_people_give_their_own_values(tmp_path, broker):
    study = RealStudy(tmp_path)
    for number, name in enumerate(study.names):
        study.edit(name, "[[party]]", "[[party]]\nperson = true")
        (tmp_path / name / "pay.csv").write_text(f"pay = {10**number}")
    assert value_of(study.play_all([broker])["east"]) == 111


@pytest.mark.campaign
def test_a_run_starts_without_a_party_only_where_the_protocol_can(tmp_path, broker):
    names = ["north", "south", "east"]
    sturdy = RealStudy(tmp_path / "robust", "robust", members=4, keys="timeout = 3")
    for report in sturdy.play_all([broker], names, wait=3).values():
        assert value_of(report) == sturdy.total - 600
        assert (report["dropped"], report["blamed"]) == (["west"], [])
    brittle = RealStudy(tmp_path / "additive", "additive", members=4)
    report = brittle.play("north", [broker], wait=0.1)
    assert report["reason"].startswith("south, east and west did not come in time")
    assert (brittle.charges("north"), brittle.labels("north")) == (0, 0)


def test_contributors_come_one_after_another_and_leave_with_a_receipt(tmp_path, broker):
    study = RealStudy(tmp_path, members=3, contributors=2, keys="deadline = 600")
    (tmp_path / "east" / "pay.csv").write_text("pay\n")
    running = threading.Event()
    with ThreadPoolExecutor() as pool:
        watchers = {"north": Watcher(on_start=running.set)}
        members = pool.submit(study.play_all, [broker], study.names[:3], watchers)
        assert running.wait(PATIENCE)
        receipt = study.play("west", [broker])
        assert not members.done()
        assert study.play("isle", [broker])["status"] == "contributed"
        result = members.result()["south"]
    assert value_of(result) == study.total - 900
    assert result["included"] == study.names
    (saved := tmp_path / "receipt.json").write_text(json.dumps(receipt))
    assert "signed this receipt" in command("verify", saved, "--study", study.file()).prose
    saved.write_text(json.dumps(receipt | {"party": "isle"}))
    assert command("verify", saved, "--study", study.file()).status == 1


def test_no_more_is_collected_once_the_curator_has_left(tmp_path, broker, monkeypatch):
    async def gives_up(engine):
        raise Abort("Its owner stopped it.")

    monkeypatch.setattr("parties.workloads.runner.answer_roll_call", gives_up)
    study = RealStudy(
        tmp_path, mode="curator", contributors=1, keys="deadline = 20\nmin_parties = 4"
    )
    reports = study.play_all([broker], ["north", "south", "east", "curator"])
    assert "curator stopped" in reports["north"]["reason"]


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("[[query]]", '[adversary]\ncorrupt = "east"\n[[query]]', "adversary: that is for simul"),
        ("[protocol]", "[protocol]\nallow_unsafe = true", "allow_unsafe: that is for simulations"),
        ('name = "shamir"', 'name = "mine.py:Mine"', "a real party runs only additive"),
        ('name = "east"', 'name = "east"\ndata = "east.csv"', "a shared study holds no paths"),
        ('name = "east"', 'name = "east"\nvalues = { pay = 1 }', "Write person = true"),
        ('name = "east"', 'name = "east"\ncomputes = false', "protocol.deadline: say for how"),
        ('label = "first"', "", "label: each run needs its own"),
        ('"distributed"', '"curator"', "Add [curator] with its key"),
        ('"distributed"', '"exact"', "add --allow-exact"),
        ("budget = 100", "", "a new ledger needs its total ε"),
        ("bs1-", "bs1-a", "not a whole public key"),
    ],
)
def test_a_study_that_is_not_for_real_use_is_refused(tmp_path, broker, old, new, remedy):
    study = RealStudy(tmp_path, mode="distributed")
    study.edit("north", old, new)
    refused = command(*study.arguments("north", broker))
    assert refused.status == 2
    assert remedy in " ".join(refused.err.split())


def test_bad_arguments_are_refused_before_anything_is_spent(tmp_path, broker):
    study = RealStudy(tmp_path, mode="distributed")
    for more, remedy in {
        ("--seed", 1): "for simulations only",
        ("--name", "nort"): 'Did you mean "north"',
        ("--key", tmp_path / "east" / "my.key"): "It is east's.",
        ("--save", tmp_path / "north" / "my.key"): "this run reads that file",
        ("--data", tmp_path / "none.csv"): "none.csv",
        ("--broker", f"mqtt://ana:hunter2@{broker.host}:{broker.port}"): "--password-file",
        ("--ca", study.file()): "Write mqtts://",
        ("--broker", f"mqtt://{broker.host}:{broker.port}/hunter2@"): "--broker: give a URL",
        ("--user", "a\udcff"): "must each be UTF-8 text",
        ("--user", "a" * 2**16): "must each be UTF-8 text",
        ("--user", "a", "--password-file", tmp_path / "north" / "my.key"): "the password alone",
        ("--user", "a", "--password-file", study.file()): "the password alone",
    }.items():
        refused = command(*study.arguments("north", broker), *more)
        assert refused.status == 2
        assert remedy in " ".join(refused.err.split())
        assert "hunter2" not in refused.err
    assert study.labels("north") == 0


def test_a_result_is_saved_though_no_one_is_at_either_end(tmp_path, broker, monkeypatch):
    def closed(*_):
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")

    study, saved = RealStudy(tmp_path), tmp_path / "result.json"
    monkeypatch.setattr("sys.stdin", None)
    monkeypatch.setattr("blindsum.render.text.role.show_report", closed)
    with ThreadPoolExecutor() as pool:
        pool.submit(study.play_all, [broker], ["south", "east"])
        printed = command(*study.arguments("north", broker), "--allow-exact", "--save", saved)
    assert printed.status == 1
    assert value_of(json.loads(saved.read_text())) == study.total


def test_one_key_cannot_stand_for_two_parties(tmp_path, broker):
    study, twice = RealStudy(tmp_path), public_line(create_key(tmp_path / "twice.key").public)
    more = "".join(f'[[party]]\nname = "{name}"\nkey = "{twice}"\n' for name in "ab")
    study.file().write_text(study.text + more)
    assert "one owner counts twice" in str(study.play("north", [broker]))
