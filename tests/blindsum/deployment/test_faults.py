"""Whatever the broker does, a real study ends right or aborts, and is charged at most once."""

import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from blindsum.deployment.study_file import load_study
from commands import finished, started
from parties.transport.connection import Connection
from protocol.schemes.robust.engine import Robust
from real_brokers import nats_cluster
from servers import PATIENCE, Relay
from studies import RealStudy, Watcher

MEGABYTE = 2**20


def assert_right(study, reports):
    for name, report in reports.items():
        assert report["status"] == "released", report
        assert report["results"][0]["value"] == study.total
        assert (report["dropped"], report["blamed"]) == ([], [])
        assert (study.charges(name), study.labels(name)) == (1, 1)


def once_charged(monkeypatch, act):
    """Call `act` when the first party has paid, and is about to share its input."""
    first, real = threading.Lock(), Robust.total

    async def total(engine, *rest):
        if first.acquire(blocking=False):
            act()
        return await real(engine, *rest)

    monkeypatch.setattr(Robust, "total", total)


def test_lost_repeated_and_reordered_messages_change_nothing(tmp_path, broker, monkeypatch):
    fates, choosers, real = [], {}, Connection._receive

    def unreliable(connection, topic, payload):
        if not connection.is_up:
            real(connection, topic, payload)
            return
        choose = choosers.setdefault(connection, random.Random(connection._name))
        fates.append(delays := choose.choices([(), (0, 0.05), (0.1,), (0,)], [3, 10, 10, 77])[0])
        for delay in delays:
            connection.loop.call_later(delay, real, connection, topic, payload)

    monkeypatch.setattr(Connection, "_receive", unreliable)
    monkeypatch.setattr("parties.transport.link.FIRST_POLL", 0.3)
    # A party whose last acknowledgement is lost waits out the timeout before it leaves.
    study = RealStudy(tmp_path, "robust", members=4, keys="timeout = 8")
    assert_right(study, study.play_all([broker]))
    assert len(set(fates)) == 4


def test_every_connection_is_cut_in_the_middle(tmp_path, broker, monkeypatch):
    study = RealStudy(tmp_path, "robust", members=4, keys="timeout = 30")
    with Relay(broker) as relay:
        once_charged(monkeypatch, relay.cut)
        assert_right(study, study.play_all([relay.address]))


@pytest.mark.campaign
def test_a_broker_that_stays_away_aborts_the_run_and_blames_no_one(tmp_path, broker, monkeypatch):
    study = RealStudy(tmp_path, "robust", members=4, keys="timeout = 2")
    with Relay(broker) as relay:

        def vanish():
            relay.broker = None
            relay.cut()

        once_charged(monkeypatch, vanish)
        reports = study.play_all([relay.address])
    for name, report in reports.items():
        assert (report["status"], report["results"], report["blamed"]) == ("aborted", [], [])
        assert "The broker could not be reached" in report["reason"]
        assert study.charges(name) <= 1
    assert any(map(study.charges, reports))


@pytest.mark.campaign
def test_a_slow_party_is_dropped_and_never_blamed(tmp_path, broker):
    study, woken = RealStudy(tmp_path, "robust", members=4, keys="timeout = 3"), threading.Event()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(study.play, "west", [broker], Watcher(on_start=woken.wait))
        try:
            reports = study.play_all([broker], study.names[:3])
        finally:
            woken.set()
    for report in reports.values():
        assert report["results"][0]["value"] == study.total - 600
        assert (report["dropped"], report["blamed"]) == (["west"], [])
    assert (slow.result()["status"], slow.result()["blamed"]) == ("aborted", [])


@pytest.mark.campaign
def test_a_party_that_is_suspended_and_cut_off_comes_back_quietly(tmp_path, broker):
    study = RealStudy(tmp_path, keys=f"timeout = {PATIENCE}")
    with (
        Relay(broker) as relay,
        started(*study.arguments("north", relay.address), "--allow-exact", "--json") as north,
    ):
        for _ in range(5):
            relay.publishing.clear()
            assert relay.publishing.wait(PATIENCE)
            north.send_signal(signal.SIGSTOP)
            relay.cut()
            # Its next ping falls due meanwhile, and is published to a socket that is gone.
            time.sleep(0.5)
            north.send_signal(signal.SIGCONT)
        others, printed = study.play_all([broker], ["south", "east"]), finished(north)
    assert_right(study, others | {"north": printed.json})
    assert "Traceback" not in printed.err
    assert "never retrieved" not in printed.err


@pytest.mark.campaign
async def test_a_strangers_flood_neither_crashes_a_party_nor_fills_its_memory(tmp_path, broker):
    study, junk = RealStudy(tmp_path), random.Random(0).randbytes(4 * MEGABYTE)
    run = load_study(study.file(), None).session.run_id[:8].hex()
    topics = [
        f"blindsum/{level}/{study.tags['north']}/{sender}"
        for level in (run, "hello")
        for sender in (study.tags["south"], "crowd", "0" * 16)
    ]

    async def flood():
        async with broker.client("stranger", PATIENCE) as client:
            for size in [0, 1, 28, 45, 1000] * 20 + [400_000] * 60 + [len(junk)] * 8:
                for topic in topics:
                    await client.publish(topic, junk[:size], qos=1)

    with started(*study.arguments("north", broker), "--allow-exact", "--json") as north:
        while "Waiting for" not in (line := north.stderr.readline()):
            assert line
        process = psutil.Process(north.pid)
        before = process.memory_info().rss
        await flood()
        # It was sent some 330 MB.
        assert process.memory_info().rss < before + 60 * MEGABYTE
        others = study.play_all([broker], ["south", "east"])
        assert_right(study, others | {"north": finished(north).json})


@pytest.mark.campaign
@pytest.mark.parametrize("killed", range(3))
def test_a_study_outlasts_any_node_of_a_cluster(tmp_path, monkeypatch, killed):
    study = RealStudy(tmp_path, "robust", members=4, keys="timeout = 90")
    with nats_cluster(tmp_path) as nodes:
        once_charged(monkeypatch, list(nodes.values())[killed].stop)
        assert_right(study, study.play_all(list(nodes)))
