"""Mosquitto with the documented config, certificates and access rules."""

import asyncio
import json
import shlex
import subprocess
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest

from commands import command, finished, installed
from parties.transport.address import PASSWORD_VARIABLE
from real_brokers import HUB, Mosquitto, Server, program
from servers import PATIENCE
from studies import RealStudy

CERTIFICATES = ["--ca", "ca.pem", "--cert", "me.pem", "--cert-key", "tls.key"]


@pytest.fixture
def study(tmp_path):
    return RealStudy(tmp_path, keys="timeout = 1")


def test_the_wrong_certificate_on_either_side_is_refused(tmp_path, study, monkeypatch):
    monkeypatch.setattr("parties.transport.connection._LEAST_PATIENCE", 2)
    other = Mosquitto(tmp_path / "other")
    with Mosquitto(tmp_path / "hub") as hub:
        good = hub.admit(tmp_path / "north", study.tags["north"])
        assert "did not come" in study.play("north", [good], wait=0.1)["reason"]
        foreign = other.admit(tmp_path / "south", study.tags["north"])
        for address, cause in [
            (replace(good, ca=None), "certificate verify failed"),
            (replace(good, ca=foreign.ca), "certificate verify failed"),
            (replace(good, host="127.0.0.1"), "mismatch"),
            (hub.address, "check --ca, --cert"),
            (replace(foreign, port=good.port, ca=good.ca), "check --ca, --cert"),
        ]:
            assert cause in str(study.play("north", [address], wait=0.1))


@pytest.mark.parametrize("rules", [True, False])
async def test_the_access_rules_keep_each_role_to_its_own_topics(tmp_path, study, rules):
    north, south, east = study.tags.values()

    async def scene(addresses):
        async with (
            asyncio.timeout(PATIENCE),
            addresses["north"].client("north", PATIENCE) as recipient,
            addresses["east"].client("east", PATIENCE) as meddler,
        ):
            await recipient.subscribe(f"blindsum/run/{north}/+", qos=1)
            await meddler.subscribe("#", qos=1)
            await meddler.publish(f"blindsum/run/{north}/{south}", b"as south", qos=1)
            await meddler.publish(f"blindsum/run/{north}/{east}", b"as east", qos=1)
            await recipient.publish(f"blindsum/run/{east}/{north}", b"for east", qos=1)
            return [(await anext(it.messages)).payload for it in (recipient, meddler)]

    change = (lambda it: it) if rules else (lambda it: it.replace("acl_file", "# acl_file"))
    with Mosquitto(tmp_path / "hub", change) as hub:
        addresses = {name: hub.admit(tmp_path / name, tag) for name, tag in study.tags.items()}
        first_heard = await scene(addresses)
    assert first_heard == ([b"as east", b"for east"] if rules else [b"as south"] * 2)


def test_a_password_comes_from_a_file_or_the_environment(tmp_path, study, monkeypatch):
    passwords, mine = tmp_path / "passwords", tmp_path / "mine"
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", passwords, "ana", "hunter2"], check=True
    )

    def with_passwords(config):
        kept = (line for line in config.splitlines() if not line.startswith(("req", "use_", "acl")))
        return "\n".join([*kept, f"password_file {passwords}\n"])

    def status(*more):
        options = ["--ca", hub.address.ca, "--user", "ana", "--wait", 0.1, "--allow-exact"]
        printed = command(*study.arguments("north", hub.address), *options, *more)
        assert "hunter" not in printed.out + printed.err
        return printed.status

    # Status 3 is for a party that got in, and waited in vain for the others.
    with Mosquitto(tmp_path / "hub", with_passwords) as hub:
        for password, expected in [("hunter2", 3), ("hunter3", 2)]:
            mine.write_text(password + "\n")
            assert status("--password-file", mine) == expected
        monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2")
        assert status() == 3


def until(condition):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.005)


@pytest.mark.campaign
def test_four_hosts_finish_over_tls_while_the_broker_restarts(tmp_path, monkeypatch):
    if subprocess.run([program("unshare"), "--net", "true"]).returncode:
        pytest.skip("This user may not make network namespaces")
    study = RealStudy(tmp_path, "robust", "joint", members=4, keys="timeout = 60")
    hub, socat, cable = Mosquitto(tmp_path / "hub"), program("socat"), "../cable"
    # A namespace has only its own loopback. Its one way out is this socket file.
    plug = f"{socat} TCP-LISTEN:8883,bind=127.0.0.1,fork,nodelay UNIX-CONNECT:{cable}"
    host = f'{program("ip")} link set lo up; {plug} 2>/dev/null >&2 & "$@"; s=$?; kill $!; exit $s'
    monkeypatch.chdir(hub.folder)
    uplink = f"UNIX-LISTEN:{cable},fork", f"TCP:127.0.0.1:{hub.port},nodelay"
    with hub, Server(socat, *uplink, log=tmp_path / "log"), ExitStack() as stack:
        parties = []
        for name, tag in study.tags.items():
            hub.admit(tmp_path / name, tag)
            words = f"party study.toml --name {name} --key my.key --data pay.csv --save result.json"
            words += f" --broker mqtts://{HUB} --wait {PATIENCE}"
            party = [installed(), *shlex.split(words), *CERTIFICATES]
            process = subprocess.Popen(
                ["unshare", "--net", "sh", "-c", host, "sh", *party],
                cwd=tmp_path / name,
                **dict.fromkeys(["stdout", "stderr"], subprocess.PIPE),
                stdin=subprocess.DEVNULL,
                encoding="utf-8",
            )
            parties.append(stack.enter_context(process))
        while "The run has started" not in (line := parties[0].stderr.readline()):
            assert line
        until(lambda: study.charges("north"))
        hub.stop()
        time.sleep(3)
        assert not list(tmp_path.glob("*/result.json"))
        hub.start()
        printed = list(map(finished, parties))
    assert [it.status for it in printed] == [0] * 4
    assert all("lost the broker" in it.err for it in printed)
    results = [json.loads((tmp_path / name / "result.json").read_text()) for name in study.names]
    assert all(it["signed"] == results[0]["signed"] for it in results)
    assert results[0]["included"] == list(results[0]["signed"]["signatures"]) == study.names
    # The noise has a scale of 20, and passes 400 twice in a billion runs.
    assert abs(results[0]["results"][0]["value"] - study.total) < 400
    assert list(map(study.charges, study.names)) == [1] * 4
    assert command("verify", tmp_path / "west" / "result.json", "--study", study.file()).status == 0
