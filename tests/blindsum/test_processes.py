"""Real processes over real brokers, and what is left of them when something dies."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

import blindsum
from blindsum.simulator import launching
from blindsum.simulator.brokers import private_broker
from blindsum.simulator.children import Children, Died
from commands import finished, started
from servers import PATIENCE, Relay, survivors

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
HOLD_A_BROKER = """
import sys
from blindsum.simulator.brokers import private_broker
from blindsum.simulator.children import Children
children = Children()
children.start("broker", private_broker(sys.argv[1]))
print(children.hear(60)[1], flush=True)
sys.stdin.read()
"""


@contextmanager
def held_run(broker, timeout=1000):
    """Start the salaries run, and hold it at its first message. Yield its processes by position."""
    options = "--json", "--set", f"protocol.timeout={timeout}"
    with (
        Relay(broker, holding=True) as relay,
        started("run", "salaries", "--broker", relay.address, *options) as parent,
    ):
        assert relay.publishing.wait(PATIENCE)
        children = psutil.Process(parent.pid).children(recursive=True)
        by_port = {link.laddr.port: child for child in children for link in child.net_connections()}
        roles = [by_port[port] for _, port in sorted(relay.ports.items())]
        assert len(set(roles)) == 4 == len(children) - launching.CAN_FORK
        yield parent, roles, relay
        assert survivors(children) == []


@pytest.mark.parametrize("name", ["embedded", "mosquitto"])
@pytest.mark.campaign
def test_the_command_runs_in_a_folder_with_the_users_own_modules(tmp_path, request, name):
    if name == "mosquitto":
        request.getfixturevalue("needs_mosquitto")
    for module in ("protocol", "parties", "release", "random"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit('the wrong module')")
    with started(
        "run", "salaries", "--json", "--seed", 7, "--broker", name, cwd=tmp_path
    ) as process:
        printed = finished(process)
    assert (printed.status, printed.json["simulation"]["outcome"]) == (0, "correct")
    assert all(line.startswith("warning: ") for line in printed.err.splitlines())
    [expected] = blindsum.run("salaries", broker="memory", seed=7).results
    assert [float(end) for end in printed.json["results"][0]["interval"]] == expected.interval


def test_a_script_beside_its_own_protocol_module_is_told_to_rename_it(tmp_path):
    (tmp_path / "protocol.py").touch()
    (tmp_path / "script.py").write_text("import blindsum\nblindsum.run('salaries')")
    ran = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert "Your own module `protocol` hides" in ran.stderr


def test_two_runs_of_one_study_at_once_on_one_broker(broker):
    def run(relay, salary):
        overrides = {"release.mode": "exact", "party.bo.values.salary": salary}
        return blindsum.run("salaries", broker=str(relay.address), overrides=overrides)

    with (
        ThreadPoolExecutor() as pool,
        Relay(broker, holding=True) as one,
        Relay(broker, holding=True) as two,
    ):
        runs = [pool.submit(run, one, 1_000), pool.submit(run, two, 100_000)]
        assert one.publishing.wait(PATIENCE)
        assert two.publishing.wait(PATIENCE)
        one.flowing.set()
        two.flowing.set()
        assert [each.result().results[0].value for each in runs] == [41_000, 74_000]


@pytest.mark.campaign
def test_a_run_outlasts_the_loss_of_every_connection(broker):
    with held_run(broker) as (parent, _, relay):
        relay.cut()
        relay.flowing.set()
        printed = finished(parent)
    assert (printed.status, printed.json["simulation"]["outcome"]) == (0, "correct")


@pytest.mark.parametrize(("position", "name", "dropped"), [(1, "bo", ["bo"]), (3, "curator", [])])
@pytest.mark.campaign
def test_a_killed_role_aborts_the_run_and_is_named(broker, position, name, dropped):
    with held_run(broker) as (parent, roles, _):
        roles[position].kill()
        printed = finished(parent)
    assert (printed.status, printed.json["results"], printed.json["dropped"]) == (3, [], dropped)
    assert f"{name} died" in printed.json["reason"]


@posix_only
@pytest.mark.campaign
def test_a_stopped_party_aborts_the_run_and_is_named(broker):
    with held_run(broker, timeout=3) as (parent, roles, relay):
        roles[1].suspend()
        relay.flowing.set()
        printed = finished(parent)
    assert (printed.status, printed.json["results"], printed.json["dropped"]) == (3, [], ["bo"])
    assert "bo went silent" in printed.json["reason"]


@posix_only
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
@pytest.mark.campaign
def test_no_party_outlives_the_command(broker, name, status):
    with held_run(broker) as (parent, _, _):
        parent.send_signal(getattr(signal, name))
        printed = finished(parent)
    assert (printed.status, printed.out, printed.err.strip()) == (status, "", "")


@pytest.mark.parametrize("name", ["embedded", "mosquitto"])
def test_a_private_broker_is_on_loopback_and_dies_with_a_killed_parent(request, name):
    if name == "mosquitto":
        request.getfixturevalue("needs_mosquitto")
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_A_BROKER, name], stdin=pipe, stdout=pipe
    ) as parent:
        port = int(parent.stdout.readline().rpartition(b":")[2])
        family = psutil.Process(parent.pid).children(recursive=True)
        listening = [link.laddr for link in psutil.net_connections() if link.status == "LISTEN"]
        parent.kill()
        assert survivors(family) == []
    assert [place.ip for place in listening if place.port == port] == ["127.0.0.1"]


@pytest.mark.usefixtures("needs_mosquitto")
def test_the_death_of_a_private_mosquitto_is_noticed():
    before = set(psutil.Process().children(recursive=True))
    with Children() as children:
        children.start("broker", private_broker("mosquitto"))
        children.hear(PATIENCE)
        ours = set(psutil.Process().children(recursive=True)) - before
        [mosquitto] = [process for process in ours if process.name() == "mosquitto"]
        mosquitto.kill()
        assert isinstance(children.hear(PATIENCE)[1], Died)


@pytest.mark.skipif(not launching.CAN_FORK, reason="needs the fork server")
@pytest.mark.campaign
def test_a_suspended_party_does_not_outlive_a_killed_command(broker):
    with held_run(broker) as (parent, roles, _):
        roles[1].suspend()
        parent.kill()
