import asyncio
import random
from contextlib import asynccontextmanager

import pytest

from parties.transport.address import Address
from parties.transport.link import CHUNK_BYTES, WINDOW
from parties.transport.mqtt import MqttTransport, MqttWire, tick_length
from protocol.core.errors import InputError
from servers import PATIENCE, Relay, running_broker
from sessions import new_session, people

PAIR = people(2)


@asynccontextmanager
async def connected(address, me, label):
    """Yield one end of a link, and the queue of the messages that reach it."""
    transport = MqttTransport([address], {me: PAIR[me]}, new_session(PAIR, label))
    wire, inbox = MqttWire(transport, me), asyncio.Queue()
    await wire.connect(lambda _, messages: [inbox.put_nowait(message) for message in messages])
    try:
        async with asyncio.timeout(PATIENCE):
            yield wire, inbox
    finally:
        await transport.close()


async def carry_a_long_message(address):
    message = random.Random(0).randbytes((WINDOW + 3) * CHUNK_BYTES + 1)
    async with (
        connected(address, 0, "long") as (sender, _),
        connected(address, 1, "long") as (_, inbox),
    ):
        sender.send(1, message)
        sender.send(1, b"after")
        await sender.flush([1], PATIENCE)
        assert [await inbox.get(), await inbox.get()] == [message, b"after"]


async def test_a_long_message_crosses_amqtt(broker):
    await carry_a_long_message(broker)


@pytest.mark.usefixtures("needs_mosquitto")
async def test_a_long_message_crosses_mosquitto():
    with running_broker("mosquitto") as address:
        await carry_a_long_message(address)


async def test_a_message_reaches_a_peer_that_subscribes_late(broker):
    async with connected(broker, 0, "late") as (sender, _):
        sender.send(1, b"early")
        await sender.flush([], PATIENCE)
        async with connected(broker, 1, "late") as (_, inbox):
            assert await inbox.get() == b"early"


async def test_two_runs_of_the_same_parties_on_one_broker_do_not_cross(broker):
    async def run(label, all_connected):
        async with (
            connected(broker, 0, label) as (sender, _),
            connected(broker, 1, label) as (_, inbox),
        ):
            await all_connected.wait()
            for number in range(20):
                sender.send(1, f"{label} {number}".encode())
            for number in range(20):
                assert await inbox.get() == f"{label} {number}".encode()

    barrier = asyncio.Barrier(2)
    await asyncio.gather(run("one", barrier), run("two", barrier))


async def test_nothing_is_lost_or_repeated_when_the_broker_is_replaced(broker, monkeypatch, caplog):
    # A client that waited this out after the relay hung up would never come back in time.
    monkeypatch.setattr("parties.transport.connection._LEAST_PATIENCE", 10 * PATIENCE)
    monkeypatch.setattr("parties.transport.connection._WARN_AFTER", 0)

    async def scene(relay):
        async with (
            connected(relay.address, 0, "restart") as (sender, _),
            connected(relay.address, 1, "restart") as (_, inbox),
        ):
            sender.send(1, b"before")
            assert await inbox.get() == b"before"
            relay.publishing.clear()
            relay.flowing.clear()
            sender.send(1, b"in flight")
            assert await asyncio.to_thread(relay.publishing.wait, PATIENCE)
            relay.broker = None
            relay.cut()
            assert await asyncio.to_thread(relay.hung_up.acquire, timeout=PATIENCE)
            relay.broker = broker
            relay.flowing.set()
            sender.send(1, b"after")
            assert [await inbox.get(), await inbox.get()] == [b"in flight", b"after"]

    with running_broker("embedded") as first, Relay(first) as relay:
        await scene(relay)
    assert "p0 lost the broker" in caplog.text


async def test_a_broker_that_confirms_nothing_is_left_for_the_next(broker, monkeypatch):
    # Only the missing confirmation can end this connection.
    monkeypatch.setattr("parties.transport.address._LONGEST_KEEPALIVE", 0)
    monkeypatch.setattr("parties.transport.connection._LEAST_PATIENCE", 1)

    async def scene(relay):
        transport = MqttTransport([relay.address, broker], {0: PAIR[0]}, new_session(PAIR, "mute"))
        sender = MqttWire(transport, 0)
        async with connected(broker, 1, "mute") as (_, inbox):
            await sender.connect(lambda *_: None)
            sender.send(1, b"held")
            assert await inbox.get() == b"held"
            await transport.close()

    with Relay(broker, holding=True) as relay:
        await scene(relay)


def test_resending_slows_only_among_many_peers_and_while_frames_keep_coming():
    usual = tick_length(0, quiet_for=0)
    assert tick_length(2, quiet_for=0) == tick_length(30, quiet_for=1) == usual
    assert tick_length(30, quiet_for=0) == tick_length(10_000, quiet_for=0) == 10 * usual


def test_a_url_gives_its_parts_and_never_shows_its_password():
    address = Address.parse("mqtts://ana:p%40ss@[::1]")
    assert address == Address("::1", 8883, True, "ana", "p@ss")
    assert str(address) == "mqtts://[::1]:8883"
    assert "p@ss" not in repr(address)


@pytest.mark.parametrize(
    "url",
    ["http://a:hunter2@b", "mqtt://a:hunter2@", "mqtt://a:hunter2@b:0", "mqtt://a:hunter2", "b:1"],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="mqtt://host:1883") as refusal:
        Address.parse(url)
    assert "hunter2" not in str(refusal.value)
