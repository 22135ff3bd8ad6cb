"""Where a broker is, and how to connect to it."""

import asyncio
import math
import os
import re
import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from protocol.core.errors import InputError

if TYPE_CHECKING:
    import aiomqtt

PASSWORD_VARIABLE = "BLINDSUM_BROKER_PASSWORD"
# In seconds. AWS IoT takes no more.
_LONGEST_KEEPALIVE = 1200
_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    # A private authority to trust instead of the system's, and our own certificate and its key.
    ca: Path | None = None
    certificate: Path | None = None
    certificate_key: Path | None = None
    # A simulation's own broker is known to take packets of any size.
    unlimited: bool = False

    @classmethod
    def parse_all(cls, urls: str) -> list["Address"]:
        """Read the nodes of a cluster, with commas between."""
        return [cls.parse(url.strip()) for url in re.split(r",\s*(?=\w+://)", urls)]

    @classmethod
    def parse(cls, url: str) -> "Address":
        # The URL may hold a password, so no message quotes it.
        try:
            parts = urlsplit(url)
            # A "/", "?" or "#" in a password would make a host and port of what comes before it.
            if parts.scheme not in _PORTS or not parts.hostname or "@" in "".join(parts[2:]):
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

    @property
    def exposed(self) -> bool:
        """Whether the password would cross the network in the clear."""
        return bool(self.password) and not self.tls

    def tls_context(self) -> ssl.SSLContext | None:
        """The broker's certificate and name are always checked."""
        if not self.tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca)
        except OSError:
            raise InputError(f"--ca {self.ca}: not a readable PEM file of certificates.") from None
        try:
            if self.certificate is not None:
                context.load_cert_chain(self.certificate, self.certificate_key, password="")
        except OSError:
            raise InputError(
                f"--cert {self.certificate}: give a PEM certificate, and in it or in --cert-key its "
                "key, without a passphrase."
            ) from None
        return context

    def client(
        self,
        identifier: str,
        timeout: float,
        queue_type: "type[asyncio.Queue[Any]] | None" = None,
        patience: float = 10.0,
    ) -> "aiomqtt.Client":
        """`timeout` is for connecting, and `patience` is how long a message may take."""
        import aiomqtt

        from parties.transport.client import Client

        password = self.password or os.environ.get(PASSWORD_VARIABLE)
        if self.username is not None and not all(
            map(_is_sendable, (self.username, password or ""))
        ):
            raise InputError(
                "broker: a user name and a password must each be UTF-8 text of under 64 KB. Check both."
            )
        client = Client(
            self.host,
            self.port,
            username=self.username,
            password=password,
            identifier=identifier,
            has_certificate=self.certificate is not None,
            protocol=aiomqtt.ProtocolVersion.V311,
            timeout=timeout,
            tls_context=self.tls_context(),
            queue_type=queue_type,
            # paho hangs up if a ping's answer takes this long, however much else is arriving.
            keepalive=min(math.ceil(6 * patience), _LONGEST_KEEPALIVE),
            # Nagle's algorithm would hold each small message back for some 40 ms.
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        client.pending_calls_threshold = 1000
        return client


def _is_sendable(text: str) -> bool:
    return not re.search(r"[\ud800-\udfff]", text) and len(text.encode()) < 2**16
