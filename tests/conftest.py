# ruff: noqa: E402
import gc
import os
import signal
import sys

# The tests already use every core. NumPy reads this when it is imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# uv installs no bytecode. Unless some is kept, each process that a test starts compiles NumPy anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

import pytest
from hypothesis import settings

from blindsum.simulator.brokers import find_mosquitto
from protocol.core.errors import InputError
from servers import running_broker

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """The modules and tests stay to the end, so the garbage collector need not walk them again."""
    gc.freeze()


@pytest.fixture
def needs_mosquitto():
    try:
        find_mosquitto()
    except InputError:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip("Mosquitto is not installed")


@pytest.fixture
def release_only(monkeypatch):
    """An audit leaves out the messages, whose analysis takes seconds however few the trials."""
    monkeypatch.setattr("blindsum.lab.audit.laboratory_for", lambda *_: None)


@pytest.fixture(scope="session")
def broker():
    """The address of one amqtt, shared by the tests that bring their own broker."""
    with running_broker("embedded") as address:
        yield address
