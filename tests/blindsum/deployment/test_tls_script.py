"""docs/broker/tls.sh. test_tls.py has the certificates that a broker must refuse."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from real_brokers import DOCS, Mosquitto, program
from studies import RealStudy

TAG = "0123456789abcdef"


def script(folder, *arguments):
    program("openssl")
    shell = [program("sh"), DOCS / "broker" / "tls.sh", *arguments]
    return subprocess.run(shell, cwd=folder, capture_output=True, text=True)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_a_study_runs_over_its_certificates(tmp_path, host):
    study = RealStudy(tmp_path, keys="timeout = 60")
    with Mosquitto(tmp_path / "hub", host=host) as hub, ThreadPoolExecutor() as pool:
        addresses = [[hub.admit(tmp_path / name, tag)] for name, tag in study.tags.items()]
        results = list(pool.map(study.play, study.names, addresses))
    assert [it["results"][0]["value"] for it in results] == [study.total] * 3
    assert not (hub.folder / "tls.key").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="It reads Unix permissions")
def test_keys_are_private_and_never_overwritten(tmp_path):
    steps = [("hub", "hub.example"), ("request",), ("issue", "request.pem", TAG)]
    assert [script(tmp_path, *step).returncode for step in steps] == [0, 0, 0]
    assert [key.stat().st_mode & 0o077 for key in tmp_path.glob("*.key")] == [0, 0, 0]
    before = contents(tmp_path)
    assert all("exists. Move it away" in script(tmp_path, *step).stderr for step in steps)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ((), "usage"),
        (("hub",), "usage"),
        (("hub", ""), "name or address alone"),
        (("hub", "mqtts://hub.example"), "name or address alone"),
        (("hub", "hub.example:8883"), "name or address alone"),
        (("hub", "a.example,DNS:b.example"), "name or address alone"),
        (("hub", "1.2.3"), "1.2.3"),
        (("issue", "request.pem", "north"), "16-digit tag"),
        (("issue", "request.pem", TAG), "no ca.key here"),
    ],
)
def test_a_slip_is_explained_and_leaves_nothing(tmp_path, arguments, told):
    done = script(tmp_path, *arguments)
    assert done.returncode
    assert told in done.stderr
    assert contents(tmp_path) == {}
