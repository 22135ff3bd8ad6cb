import asyncio
import logging
from itertools import product

import pytest
from amqtt.broker import Broker

from blindsum.simulator.brokers import LOOPBACK
from blindsum.simulator.embedded_broker import free_port
from blindsum.simulator.quiet_broker import QuietBroker
from parties.transport.address import Address
from servers import PATIENCE

PAYLOAD = b"spelt out"


async def echo(kind):
    address = Address(LOOPBACK, free_port(LOOPBACK))
    listener = {"type": "tcp", "bind": f"{address.host}:{address.port}"}
    anyone = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    broker = kind({"listeners": {"default": listener}, "plugins": anyone})
    await broker.start()
    try:
        async with asyncio.timeout(PATIENCE), address.client("echo", PATIENCE) as client:
            await client.subscribe("topic", qos=1)
            await client.publish("topic", PAYLOAD, qos=1)
            return (await anext(client.messages)).payload
    finally:
        await broker.shutdown()


@pytest.mark.parametrize(("kind", "formatted"), [(Broker, True), (QuietBroker, False)])
async def test_only_plain_amqtt_formats_a_payload(caplog, kind, formatted):
    """The cure overrides a private method, which a new amqtt may no longer call."""
    with caplog.at_level(logging.DEBUG, "amqtt"):
        assert await echo(kind) == PAYLOAD
    assert (PAYLOAD.decode() in caplog.text) == formatted


@pytest.mark.parametrize("method", ["_broadcast_message", "_broadcast_loop", "_matches"])
async def test_amqtt_still_calls_each_method_that_is_overridden(monkeypatch, method):
    calls, ours = [], getattr(QuietBroker, method)
    monkeypatch.setattr(QuietBroker, method, lambda *given: calls.append(1) or ours(*given))
    assert await echo(QuietBroker) == PAYLOAD
    assert calls


async def test_a_message_that_fails_does_not_stop_the_next():
    class Failing(QuietBroker):
        async def start(self):
            await super().start()
            await self._broadcast_message(None, "topic", b"doomed")

        async def _run_broadcast(self, tasks):
            if not failed:
                failed.append(await self._broadcast_queue.get())
                raise RuntimeError
            await super()._run_broadcast(tasks)

    failed = []
    assert await echo(Failing) == PAYLOAD
    assert failed[0]["data"] == b"doomed"


async def test_topics_match_filters_as_in_plain_amqtt():
    def paths(levels):
        return ["/".join(it) for depth in (1, 2, 3) for it in product(levels, repeat=depth)]

    def matches(kind):
        # A broker can only be made inside a running loop.
        broker = kind({"listeners": {"default": {"type": "tcp"}}, "plugins": {}})
        pairs = product(paths(["a", "ab", "", "$a"]), paths(["a", "ab", "", "+", "#"]))
        return [broker._matches(topic, a_filter) for topic, a_filter in pairs]

    assert matches(QuietBroker) == matches(Broker)
