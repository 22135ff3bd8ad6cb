"""The broker that comes with blindsum: amqtt, open to anyone who can reach it."""

import asyncio
import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from parties.transport.address import Address
from protocol.core.errors import InputError

# Another program may take a free port before the broker does.
ATTEMPTS = 5


def free_port(host: str) -> int:
    with socket.create_server((host, 0)) as probe:
        return int(probe.getsockname()[1])


def serve(host: str, port: int, listening: Callable[[Address], None]) -> NoReturn:
    """Port 0 picks a free one."""
    logging.disable()
    for _ in range(1 if port else ATTEMPTS):
        with suppress(OSError, ValueError):
            asyncio.run(_serve(Address(host, port or free_port(host)), listening))
    raise InputError(
        f"broker: cannot listen on {host}, port {port}. Choose a free port, and an IPv4 address of "
        "this machine."
    )


async def _serve(address: Address, listening: Callable[[Address], None]) -> None:
    from amqtt.errors import BrokerError

    from blindsum.simulator.quiet_broker import QuietBroker

    listener = {"type": "tcp", "bind": f"{address.host}:{address.port}"}
    anyone = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    with suppress(BrokerError):
        await QuietBroker({"listeners": {"default": listener}, "plugins": anyone}).start()
        listening(address)
        await asyncio.Event().wait()
