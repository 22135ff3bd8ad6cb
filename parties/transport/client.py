"""aiomqtt's client, made to say why it could not connect, and to leave no socket behind.

The methods that are overridden here are private to aiomqtt 2.
"""

import asyncio
import logging
import ssl
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType
from typing import Any, Self

import aiomqtt

# paho's own limit on each step of a TCP or TLS handshake.
_LEAST_HANDSHAKE = 5.0
_MISSING = "it wants a client certificate: give yours with --cert and --cert-key"


class Denied(aiomqtt.MqttError):
    """Waiting mends neither a certificate nor a password."""


class Client(aiomqtt.Client):
    def __init__(self, host: str, port: int, *, has_certificate: bool, **options: Any) -> None:
        # paho tells only its log why a socket failed.
        log = logging.Logger(__name__, logging.ERROR)
        log.addFilter(self._note_alert)
        super().__init__(host, port, logger=log, **options)
        self._anonymous = options["tls_context"] is not None and not has_certificate
        self._alert: BaseException | None = None
        self._client.connect_timeout = max(self.timeout, _LEAST_HANDSHAKE)

    async def __aenter__(self) -> Self:
        try:
            return await super().__aenter__()
        except aiomqtt.MqttError as error:
            self._client._sock_close()
            raise self._explained(error) from None

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        """A broker that has stopped reading would never take a goodbye, so none is waited for."""
        with suppress(OSError):
            self._client.disconnect()
            self._client.loop_write()
        self._client._sock_close()
        if self._disconnected.done():
            # asyncio would print an error that no one had asked for.
            self._disconnected.exception()

    def _note_alert(self, record: logging.LogRecord) -> bool:
        for cause in record.args or ():
            if isinstance(cause, ssl.SSLError):
                self._alert = cause
        return False

    def _explained(self, error: aiomqtt.MqttError) -> aiomqtt.MqttError:
        cause = self._alert or error.__context__
        if isinstance(error, aiomqtt.MqttCodeError):
            return error if error.rc == "Server unavailable" else Denied(str(error))
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Denied(str(cause))
        alert = str(getattr(cause, "reason", ""))
        if self._anonymous and alert.endswith(("CERTIFICATE_REQUIRED", "HANDSHAKE_FAILURE")):
            return Denied(_MISSING)
        if "ALERT" in alert and ("CERTIFICATE" in alert or "UNKNOWN_CA" in alert):
            return Denied(f"it does not accept the certificate in --cert: {alert}")
        return error

    def _on_disconnect(self, *details: Any) -> None:
        """aiomqtt would wait out its timeout for a broker that has already hung up."""
        if not self._connected.done():
            hint = f". Perhaps {_MISSING}" if self._anonymous else ""
            self._connected.set_exception(aiomqtt.MqttError(f"it hung up{hint}"))
        elif not self._connected.cancelled():
            super()._on_disconnect(*details)

    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        """aiomqtt would watch the socket's number even if the socket had closed meanwhile."""

        def write() -> None:
            client.loop_write()

        def watch() -> None:
            if sock.fileno() >= 0:
                self._loop.add_writer(sock.fileno(), write)

        self._loop.call_soon_threadsafe(watch)


def unqueued(receive: Callable[[str, bytes], None]) -> type[asyncio.Queue[aiomqtt.Message]]:
    class Unqueued(asyncio.Queue[aiomqtt.Message]):
        """A flood would fill a queue faster than a reader empties it. This holds the socket back."""

        def put_nowait(self, item: aiomqtt.Message) -> None:
            receive(item.topic.value, item.payload)

    return Unqueued
