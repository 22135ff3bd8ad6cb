import os
import signal

import pytest
from hypothesis import settings

from blindsum.simulator.brokers import find_mosquitto
from protocol.core.errors import InputError
from servers import running_broker

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def needs_mosquitto():
    try:
        find_mosquitto()
    except InputError:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip("Mosquitto is not installed")


@pytest.fixture(scope="session")
def broker():
    """The address of one amqtt, shared by the tests that bring their own broker."""
    with running_broker("embedded") as address:
        yield address
