"""What a party keeps, and what it is told of its ledger, when its run is cut short."""

import asyncio
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from commands import command
from parties.session.consent import ledger_of, paying
from parties.transport.rounds import Rounds
from servers import PATIENCE
from studies import RealStudy

STOPS = pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])


@pytest.fixture(autouse=True)
def _handlers():
    """A shell may have set Ctrl-C aside, and a SIGTERM that gets through must not end pytest."""
    handlers = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGTERM: lambda *_: pytest.fail("SIGTERM would have killed the party"),
    }
    before = {number: signal.signal(number, it) for number, it in handlers.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def study(tmp_path):
    return RealStudy(tmp_path, mode="distributed", keys=f"timeout = {PATIENCE}")


def north_plays(study, broker, *options):
    with ThreadPoolExecutor() as pool:
        others = pool.submit(study.play_all, [broker], study.names[1:])
        return command(*study.arguments("north", broker), *options), others.result()


def stop_north(monkeypatch, stop, at, heard=0):
    receive = Rounds.receive

    async def stopped(net, round, step, senders, *rest):
        if (net.me, step) == (0, at):
            while len(net.arrived(senders)) < heard:
                await asyncio.sleep(0.01)
            signal.raise_signal(stop)
            await asyncio.sleep(PATIENCE)
        return await receive(net, round, step, senders, *rest)

    monkeypatch.setattr(Rounds, "receive", stopped)


def kept(study):
    [file] = (study.root / "north" / "my-ledger").glob("*.json")
    return file


@STOPS
def test_a_stop_during_the_swap_keeps_every_output_and_the_signatures_so_far(
    study, broker, monkeypatch, stop
):
    stop_north(monkeypatch, stop, "sign", heard=2)
    printed, others = north_plays(study, broker, "--json", "--csv", rows := study.root / "rows.csv")
    assert (printed.status, printed.json["warnings"]) == (0, others["south"]["warnings"])
    assert kept(study).read_text() == printed.out
    assert command("verify", kept(study), "--study", study.file()).status == 0
    assert str(others["south"]["results"][0]["value"]) in rows.read_text()
    assert "north" in others["south"]["signed"]["signatures"]


def test_the_result_is_on_disk_before_the_swap_and_says_what_it_lacks(study, broker, monkeypatch):
    send, early = Rounds.send, []

    def watched(net, round, step, outgoing):
        if (net.me, step) == (0, "sign"):
            early.append(json.loads(kept(study).read_text()))
        send(net, round, step, outgoing)

    monkeypatch.setattr(Rounds, "send", watched)
    _, others = north_plays(study, broker)
    assert early[0]["results"] == others["south"]["results"]
    assert list(early[0]["signed"]["signatures"]) == ["north"]
    assert "Ask another party for its copy" in early[0]["warnings"][-1]
    assert json.loads(kept(study).read_text())["warnings"] == others["south"]["warnings"]


@STOPS
@pytest.mark.parametrize(
    ("at", "charges", "told"), [("budget", 0, "Nothing was spent"), ("input", 1, "not refunded")]
)
def test_an_earlier_stop_says_what_was_spent(
    tmp_path, broker, monkeypatch, caplog, stop, at, charges, told
):
    study = RealStudy(tmp_path, "additive", "distributed", keys=f"timeout = {PATIENCE}")
    stop_north(monkeypatch, stop, at)
    printed, others = north_plays(study, broker)
    assert (printed.status, study.charges("north")) == (128 + stop, charges)
    assert told in caplog.text
    assert not ledger_of(tmp_path / "north" / "my-ledger", "north").balance().holds
    assert "north stopped: Its owner stopped it" in others["south"]["reason"]


def test_a_peer_that_spent_nothing_does_not_speak_for_our_ledger(tmp_path, broker, monkeypatch):
    def north_gives_up(engine, account, spending, shortfall, **keys):
        def lacking(_):
            return "It lost its line." if engine.me == 0 else None

        return paying(engine, account, spending, lacking, **keys)

    monkeypatch.setattr("parties.workloads.runner.paying", north_gives_up)
    study = RealStudy(tmp_path, "additive", "distributed", keys=f"timeout = {PATIENCE}")
    for name, report in study.play_all([broker]).items():
        assert "It lost its line." in report["reason"]
        assert study.charges(name) == ("not refunded" in report["reason"]) == (name != "north")
        assert ("Nothing was spent" in report["reason"]) == (name == "north")
