"""Mosquitto and NATS, set up as docs/deployment.md says, but on loopback."""

import asyncio
import getpass
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import aiomqtt
import pytest

from blindsum.simulator.brokers import LOOPBACK
from blindsum.simulator.embedded_broker import free_port
from parties.transport.address import Address
from servers import PATIENCE

DOCS = Path(__file__).parents[2] / "docs"
HUB = "localhost"


def program(name):
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if found is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return found


def documented(first_line):
    text = (DOCS / "deployment.md").read_text(encoding="utf-8")
    return re.search(f"```\\w*\n({first_line}\n.*?)```", text, re.DOTALL)[1]


def follow(step, folder, **variables):
    program("openssl")
    shutil.copy(DOCS / "broker" / "tls.sh", folder)
    shell = ["sh", "-ec", documented(step)]
    subprocess.run(shell, cwd=folder, env=os.environ | variables, check=True, capture_output=True)


class Server:
    def __init__(self, *command, log):
        self._command, self.log = command, log

    def start(self):
        with self.log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Mosquitto(Server):
    """`change` edits the documented config."""

    def __init__(self, folder, change=lambda config: config, host=HUB):
        self.folder, self.port = folder, free_port(LOOPBACK)
        folder.mkdir()
        follow("# The operator, once", folder, HUB=host)
        shutil.copy(DOCS / "broker" / "access.acl", folder)
        config = change((DOCS / "broker" / "mosquitto.conf").read_text())
        config = config.replace("listener 8883", f"listener {self.port} {LOOPBACK}")
        config = config.replace("/etc/mosquitto/blindsum", str(folder))
        (file := folder / "mosquitto.conf").write_text(f"user {getpass.getuser()}\n{config}")
        super().__init__(program("mosquitto"), "-c", file, log=folder / "log")
        self.address = Address(host, self.port, tls=True, ca=folder / "ca.pem")

    def start(self):
        super().start()
        while self._process.poll() is None:
            with suppress(OSError), socket.create_connection((LOOPBACK, self.port)):
                return
            time.sleep(0.01)
        pytest.fail(self.log.read_text())

    def admit(self, folder, tag):
        """Issue a certificate into a role's folder, and return how that role connects."""
        follow("# Each role", folder)
        shutil.copy(folder / "request.pem", self.folder)
        follow("# The operator, for each request", self.folder, TAG=tag)
        shutil.move(self.folder / f"{tag}.pem", folder / "me.pem")
        shutil.copy(self.folder / "ca.pem", folder)
        return replace(
            self.address, certificate=folder / "me.pem", certificate_key=folder / "tls.key"
        )


@contextmanager
def nats_cluster(folder):
    """Yield the three nodes by their MQTT addresses, once each takes a subscription."""
    ports = set()
    while len(ports) < 9:
        ports.add(free_port(LOOPBACK))
    own, mqtt, routes = (list(ports)[kind::3] for kind in range(3))
    nodes = {}
    for node in range(3):
        peers = routes[node:] + routes[:node]
        places = {"10.0.0.1:4222": own[node], "10.0.0.1:1883": mqtt[node]}
        places |= {f"10.0.0.{number}:6222": port for number, port in enumerate(peers, 1)}
        config = documented("server_name: one").replace(": one", f": node{node}")
        config = re.sub(r"10\.[\d.:]+", lambda it, to=places: f"{LOOPBACK}:{to[it[0]]}", config)
        file = folder / f"node{node}.conf"
        file.write_text(config.replace("/var/lib/nats", f'"{folder}/store{node}"'))
        server = Server(program("nats-server"), "-c", file, log=file.with_suffix(".log"))
        nodes[Address(LOOPBACK, mqtt[node])] = server
    first, second, third = nodes.values()
    with first, second, third:
        for address in nodes:
            asyncio.run(_ready(address))
        yield nodes


async def _ready(address):
    async with asyncio.timeout(2 * PATIENCE):
        while True:
            with suppress(aiomqtt.MqttError):
                async with address.client(f"probe{address.port}", 5) as client:
                    if list(await client.subscribe("probe", qos=1)) == [1]:
                        return
            await asyncio.sleep(0.2)
