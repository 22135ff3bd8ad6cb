"""One connection, against brokers that are busy, gone or in a temper."""

import asyncio
import gc
import logging
import socket
from contextlib import asynccontextmanager

import pytest

from parties.transport.address import Address
from parties.transport.connection import Connection, Service
from parties.transport.link import PAYLOAD_BYTES
from protocol.core.errors import InputError
from servers import LOOPBACK, PATIENCE, Relay

UNAVAILABLE, NOT_AUTHORISED = 3, 5


@asynccontextmanager
async def opened(addresses, timeout=0, grace=PATIENCE, jobs=lambda _: ()):
    connection = Connection(addresses, "ana", "ana", "test/ana/ana", timeout)
    connection.services.append(Service("test/ana/", lambda *_: None, jobs))
    try:
        async with asyncio.timeout(PATIENCE):
            await connection.open(grace)
            yield connection
    finally:
        await connection.close()


@asynccontextmanager
async def doorman(broker, codes):
    """Turn the first clients away with these codes, and let the rest through to the broker."""

    async def copy(reader, writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        if codes:
            await reader.read(1 << 16)
            writer.write(bytes([0x20, 2, 0, codes.pop()]))
            writer.close()
        else:
            back, onward = await asyncio.open_connection(broker.host, broker.port)
            await asyncio.gather(copy(reader, onward), copy(back, writer), return_exceptions=True)

    async with await asyncio.start_server(serve, LOOPBACK, 0) as server:
        yield Address(LOOPBACK, server.sockets[0].getsockname()[1])


async def test_server_unavailable_is_retried(broker):
    async with doorman(broker, codes := [UNAVAILABLE] * 2) as address, opened([address]):
        assert not codes


async def test_a_denial_is_not(broker):
    async with doorman(broker, codes := [NOT_AUTHORISED] * 2) as address:
        with pytest.raises(InputError, match="Not authorized"):
            async with opened([address]):
                pass
    assert len(codes) == 1


@pytest.mark.campaign
async def test_the_time_for_a_confirmation_follows_the_timeout(broker, monkeypatch):
    monkeypatch.setattr("parties.transport.connection._LEAST_PATIENCE", 0.05)
    with Relay(broker, line=(1e9, 0.15)) as relay:
        async with opened([relay.address], timeout=PATIENCE) as connection:
            attempts = relay.connections
            await asyncio.sleep(1)
            assert (connection.is_up, relay.connections) == (True, attempts)


def test_what_arrives_buys_a_confirmation_time_by_its_size():
    connection = Connection([], "ana", "ana", "test/ana/ana", timeout=90)
    connection.loop.close()
    connection._unconfirmed_for = 29
    connection._receive("test/ana/bo", bytes(100))
    assert connection._unconfirmed_for > 28
    connection._receive("test/ana/bo", bytes(PAYLOAD_BYTES))
    assert connection._unconfirmed_for == 0


async def test_a_socket_that_closes_with_a_write_pending_prints_nothing(broker, caplog):
    """So it goes when a process wakes from SIGSTOP: it publishes, then finds the broker gone."""
    with Relay(broker) as relay:
        async with relay.address.client("ana", PATIENCE) as client:
            paho = client._client
            paho.socket().shutdown(socket.SHUT_RDWR)
            paho.publish("test/ana/bo", b"")
            paho.loop_read()
            assert paho.socket() is None
            await asyncio.sleep(0)
    del client, paho
    gc.collect()
    assert not caplog.text


async def test_being_thrown_off_again_and_again_is_told_with_no_traceback(broker, caplog):
    loop, up, warned = asyncio.get_running_loop(), asyncio.Semaphore(0), []

    async def chatter(client):
        loop.call_soon_threadsafe(up.release)
        while True:
            await client.publish("test/bo/ana", bytes(1000), qos=1)

    with Relay(broker) as relay:
        async with opened([relay.address], jobs=lambda client: [chatter(client)]):
            while not warned:
                await up.acquire()
                warned = [it for it in caplog.messages if "ana keeps being thrown off" in it]
                relay.cut()
    gc.collect()
    assert [it for it in caplog.records if it.levelno > logging.WARNING] == []
