"""A party that refuses says so, and the others do not wait for it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction

import pytest

from commands import command
from parties.session.consent import ledger_of
from parties.transport.mailbox import LEAVING
from parties.transport.rounds import Rounds
from release.accounting.cost import ADD_REMOVE, PrivacyCost
from release.accounting.ledger import Entry
from servers import PATIENCE
from studies import RealStudy, Watcher

# A test that waited for a party, or for a round's clock, would not end.
NEVER = 3600
TOLD = "The others were told that you refuse"


@pytest.fixture(autouse=True)
def _patient_refusers(monkeypatch):
    monkeypatch.setattr("parties.session.hosting._TELLING", (PATIENCE, PATIENCE))


def bad_table(study, name, monkeypatch):
    (study.root / name / "pay.csv").write_text("pay\nhush52k\n")
    return 2


def over_budget(study, name, monkeypatch):
    ledger_of(study.root / name / "my-ledger", name).create(name, Fraction(1))
    return 4


def answers_no(study, name, monkeypatch):
    class Keyboard:
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Keyboard())
    monkeypatch.setattr("typer.confirm", lambda *_, **__: False)
    return 3


@contextmanager
def waiting(study, broker, names, watcher=None):
    with ThreadPoolExecutor() as pool:
        watchers = {"north": watcher or Watcher()}
        yield pool.submit(study.play_all, [broker], names, watchers, wait=PATIENCE)


@pytest.mark.parametrize("cause", [bad_table, over_budget, answers_no])
@pytest.mark.campaign
def test_those_who_need_a_refuser_stop_at_once(tmp_path, broker, monkeypatch, cause):
    study = RealStudy(tmp_path, "additive", "curator")
    status = cause(study, "east", monkeypatch)
    with waiting(study, broker, ["north", "south", "curator"]) as others:
        refused = command(*study.arguments("east", broker))
    assert (refused.status, TOLD in refused.err) == (status, True)
    assert {(it["status"], it["reason"]) for it in others.result().values()} == {
        (
            "aborted",
            "east refused to take part. This run needs 3 of its 3 parties. Nothing was spent, and "
            "the label is unused.",
        )
    }
    assert [study.labels(name) for name in study.roles] == [0] * 4
    assert (study.charges("north"), study.charges("south")) == (0, 0)


def test_those_who_can_go_on_at_once(tmp_path, broker, monkeypatch):
    study, watcher = RealStudy(tmp_path, "robust", members=4, keys=f"timeout = {NEVER}"), Watcher()
    bad_table(study, "west", monkeypatch)
    with waiting(study, broker, study.names[:3], watcher) as others:
        refused = command(*study.arguments("west", broker), "--allow-exact")
    assert "hush52k" in refused.err
    assert watcher.refusers == [3]
    for report in others.result().values():
        assert report["results"][0]["value"] == study.total - 600
        assert (report["dropped"], report["blamed"]) == (["west"], [])


def test_a_slip_in_the_command_is_no_refusal(tmp_path, broker):
    study, watcher = RealStudy(tmp_path), Watcher()
    with waiting(study, broker, ["north", "south"], watcher) as others:
        for slip in [(), ("--allow-exact", "--data", tmp_path / "none.csv")]:
            assert command(*study.arguments("east", broker), *slip).status == 2
        assert study.play("east", [broker])["status"] == "released"
    assert (others.result()["north"]["status"], watcher.refusers) == ("released", [])


def test_a_refuser_hears_whom_it_could_not_tell(tmp_path, broker):
    study = RealStudy(tmp_path)
    (tmp_path / "east" / "pay.csv").write_text("Lohn\n1\n")
    refused = command(*study.arguments("east", broker), "--allow-exact", "--wait", 0.1)
    assert "did not reach north and south" in refused.err
    assert "under this table's [[party]]" in refused.err


@pytest.mark.parametrize("needed", [False, True])
def test_a_study_stays_open_for_a_refusing_contributor_only_if_it_is_needed(
    tmp_path, broker, monkeypatch, needed
):
    keys = f"deadline = {NEVER}\nmin_parties = {3 + needed}"
    study, running = RealStudy(tmp_path, contributors=1, keys=keys), threading.Semaphore(0)
    bad_table(study, "west", monkeypatch)
    # A member that has yet to start would take the refusal as final.
    watchers = {name: Watcher(on_start=running.release) for name in study.names[:3]}
    with ThreadPoolExecutor() as pool:
        members = pool.submit(study.play_all, [broker], list(watchers), watchers)
        assert all(running.acquire(timeout=PATIENCE) for _ in watchers)
        assert TOLD in command(*study.arguments("west", broker), "--allow-exact").err
        if needed:
            (tmp_path / "west" / "pay.csv").write_text("pay\n600\n")
            report = study.play("west", [broker])
            assert report["status"] == "contributed", report.get("reason")
    assert members.result()["north"]["results"][0]["value"] == study.total - 600 * (not needed)


@pytest.mark.parametrize("poor", ["north", "west"])
def test_a_ledger_that_refuses_late_tells_no_one_else_an_amount(
    tmp_path, broker, monkeypatch, poor
):
    def spend_elsewhere():
        other = Entry("another run", "", PrivacyCost(Fraction("62.75")), ADD_REMOVE)
        assert ledger_of(tmp_path / poor / "my-ledger", poor).charge(other) is None

    def watched(net, round, step, outgoing):
        sent.extend(it[0] for it in outgoing.values() if step == LEAVING)
        send(net, round, step, outgoing)

    send, sent = Rounds.send, []
    monkeypatch.setattr(Rounds, "send", watched)
    study = RealStudy(tmp_path, mode="curator", contributors=1, keys=f"deadline = {NEVER}")
    roles = study.roles if poor == "west" else [*study.names[:3], "curator"]
    reports = study.play_all([broker], roles, {poor: Watcher(on_start=spend_elsewhere)})
    assert "has ε = 37.25 left" in reports[poor]["reason"]
    assert b"It refused to take part." in sent
    assert not any(b"37.25" in it for it in sent)
    if poor == "north":
        # It may all be over before the curator has left the lobby.
        assert "north stopped: It refused to take part." in reports["curator"]["reason"]
