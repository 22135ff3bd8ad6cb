"""Brokers with limits and rules of their own, and a slow line to one."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import blindsum
from parties.transport.address import Address
from parties.transport.link import CHUNK_BYTES, Link
from real_brokers import Mosquitto
from servers import PATIENCE, Relay
from studies import RealStudy, Watcher

MEGABIT_LINE = 125_000, 0.1


def bulky(root, bins, keys):
    """The whole histogram is opened, so each party sends each other 8 bytes or more for each bin."""
    study = RealStudy(root, mode="distributed", keys=keys)
    study.edit_all("[0, 1000] }", f"[0, {bins}], bins = {list(range(bins + 1))} }}")
    study.edit_all('statistic = "sum"', 'statistic = "quantile"\nq = 0.5')
    return study


def played(study, hub):
    addresses = {name: hub.admit(study.root / name, tag) for name, tag in study.tags.items()}
    with ThreadPoolExecutor(len(addresses)) as pool:
        return list(pool.map(lambda name: study.play(name, [addresses[name]]), addresses))


def assert_median(reports):
    # At this ε, a bin has noise less than once in a billion times.
    assert [300 <= it["results"][0]["value"] <= 301 for it in reports] == [True] * 3


def configured(folder, lines):
    return Mosquitto(folder / "hub", lambda it: it.replace("max_packet_size", "#") + lines + "\n")


@pytest.mark.campaign
def test_a_study_fits_small_packets_and_one_connection_for_each_user(tmp_path, caplog):
    study = bulky(tmp_path, 20_000, f"timeout = {PATIENCE}")
    with configured(tmp_path, "max_packet_size 131072\nuse_username_as_clientid true") as hub:
        reports = played(study, hub)
    assert_median(reports)
    assert reports[0]["cost"]["bytes"] > 2 * CHUNK_BYTES
    assert hub.log.read_text().count("New client connected") == 3
    assert not caplog.text


@pytest.mark.parametrize("limit", ["max_packet_size 65536", "message_size_limit 65536"])
def test_a_smaller_limit_is_found_before_anything_is_spent(tmp_path, limit):
    study = RealStudy(tmp_path)
    with configured(tmp_path, limit) as hub:
        for refusal in played(study, hub):
            assert "must allow packets of 131072" in str(refusal)
    assert {(study.charges(name), study.labels(name)) for name in study.names} == {(0, 0)}


@pytest.mark.campaign
def test_a_certificate_in_anothers_name_is_found_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr("parties.transport.connection._LEAST_PATIENCE", 2)
    study = RealStudy(tmp_path, keys="timeout = 1")
    with Mosquitto(tmp_path / "hub") as hub:
        address = hub.admit(tmp_path / "north", study.tags["south"])
        assert "see its access rules" in str(study.play("north", [address]))


@pytest.mark.parametrize("version", ["tlsv1.2", "tlsv1.3"])
def test_a_missing_client_certificate_says_so(tmp_path, monkeypatch, version):
    real = Address.tls_context

    def capped(address):
        context = real(address)
        context.maximum_version = {"tlsv1.2": 0x303, "tlsv1.3": 0x304}[version]
        return context

    monkeypatch.setattr(Address, "tls_context", capped)
    study = RealStudy(tmp_path, keys="timeout = 3600")
    with Mosquitto(tmp_path / "hub") as hub:
        assert "it wants a client certificate" in str(study.play("north", [hub.address]))


def test_two_runs_of_the_same_keys_do_not_meet(tmp_path, broker):
    """North's run is at first outnumbered by the other."""
    study, hinted = RealStudy(tmp_path), {"one": threading.Event(), "two": threading.Event()}
    watchers = {
        label: Watcher(on_waiting=lambda state, seen=seen: state.other_labels and seen.set())
        for label, seen in hinted.items()
    }
    with ThreadPoolExecutor(6) as pool:

        def play(name, label, watcher=None):
            return pool.submit(study.play, name, [broker], watcher, label=label)

        plays = [play("north", "one", watchers["one"]), play("south", "two", watchers["two"])]
        plays += [play("east", "two")]
        assert all(seen.wait(PATIENCE) for seen in hinted.values())
        plays += [play("south", "one"), play("east", "one"), play("north", "two")]
    assert [it.result()["results"][0]["value"] for it in plays] == [study.total] * 6
    assert not any(state.differences for it in watchers.values() for state in it.states)
    assert {label for it in watchers["one"].states for label in it.other_labels.values()} == {
        '"two"'
    }


@pytest.mark.campaign
def test_a_mistyped_label_gets_a_hint(tmp_path, broker):
    study, hinted = RealStudy(tmp_path), threading.Event()
    watcher = Watcher(on_waiting=lambda state: hinted.set())
    with ThreadPoolExecutor() as pool:
        others = pool.submit(study.play_all, [broker], ["north", "south"], {"north": watcher})
        assert hinted.wait(PATIENCE)
        reason = study.play("east", [broker], wait=4, label="frist")["reason"]
        assert study.play("east", [broker])["status"] == "released"
    assert 'A run labelled "first" has north' in reason
    assert "mistyped" in reason
    assert others.result()["north"]["status"] == "released"


@pytest.mark.campaign
def test_a_slow_line_carries_a_study_with_no_reconnects_and_nothing_resent(
    tmp_path, broker, monkeypatch, caplog
):
    restarts = []
    monkeypatch.setattr(Link, "start_over", lambda link: restarts.append(link))
    study = bulky(tmp_path, 60_000, "timeout = 90")
    with Relay(broker, line=MEGABIT_LINE) as relay:
        reports = study.play_all([relay.address])
    assert_median(reports.values())
    assert (relay.connections, restarts, caplog.text) == (3, [], "")
    sent = sum(it["cost"]["bytes"] for it in reports.values())
    assert 3_000_000 < sent < sum(relay.published) < 1.1 * sent


@pytest.mark.campaign
def test_a_crowds_bundles_fit_small_packets(tmp_path, broker):
    (tmp_path / "pay.csv").write_text("pay\n" + "1\n" * 300)
    (scenario := tmp_path / "crowd.toml").write_text(
        f"""
        columns.pay = {{ bounds = [0, 100], bins = {list(range(101))} }}
        split = {{ data = "pay.csv", parties = 300, committee = 3 }}
        protocol = {{ name = "shamir", timeout = {PATIENCE} }}
        release.mode = "exact"
        query = [{{ name = "people", statistic = "count", by = ["pay"] }}]
        """
    )
    with Relay(broker) as relay:
        result = blindsum.run(scenario, broker=str(relay.address))
    assert result.simulation.outcome == "correct"
    assert 10_000 < max(relay.published) <= 131072
