"""Where a broker is, and how to connect to it."""

import logging
import socket
import ssl
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from protocol.errors import InputError

if TYPE_CHECKING:
    import aiomqtt

_PORTS = {"mqtt": 1883, "mqtts": 8883}
# The client logs each socket error. Without a handler, Python would print them all.
_CLIENT_LOG = logging.getLogger("parties.mqtt.client")
_CLIENT_LOG.addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        # The URL may hold a password, so no message quotes it.
        try:
            parts = urlsplit(url)
            if parts.scheme not in _PORTS or not parts.hostname:
                raise ValueError
            parts.hostname.encode("idna")
            port = _PORTS[parts.scheme] if parts.port is None else parts.port
            if not port:
                raise ValueError
        except ValueError:
            raise InputError(
                "broker: give embedded, memory, mosquitto, or a URL like mqtt://host:1883."
            ) from None
        username, password = (part and unquote(part) for part in (parts.username, parts.password))
        return cls(parts.hostname, port, parts.scheme == "mqtts", username, password)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    def client(self, identifier: str, timeout: float) -> "aiomqtt.Client":
        import aiomqtt

        client = aiomqtt.Client(
            self.host,
            self.port,
            username=self.username,
            password=self.password,
            identifier=identifier,
            logger=_CLIENT_LOG,
            protocol=aiomqtt.ProtocolVersion.V311,
            timeout=timeout,
            tls_context=ssl.create_default_context() if self.tls else None,
            # Nagle's algorithm would hold each small message back for some 40 ms.
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        client.pending_calls_threshold = 1000
        return client
