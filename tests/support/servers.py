"""Brokers, and a relay in front of one, all on loopback."""

import queue
import socket
import threading
import time
from contextlib import contextmanager, suppress

import psutil

from blindsum.simulator.brokers import LOOPBACK, private_broker
from blindsum.simulator.children import Children
from parties.transport.address import Address

# Only a test that is about to fail waits this long.
PATIENCE = 60
_CONNECT, _PUBLISH = 1, 3
_SEGMENT = 8192


@contextmanager
def running_broker(name):
    with Children() as children:
        children.start(name, private_broker(name))
        yield children.hear(PATIENCE)[1]


def survivors(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + PATIENCE
    while (left := list(filter(alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in left:
        process.kill()
    return left


class Relay:
    """Passes MQTT on to a broker. A test can hold the run still, or cut every connection.

    With `line`, each client has so many bytes a second each way, and so many seconds of delay.
    """

    def __init__(self, broker, holding=False, line=None):
        self.broker, self._line = broker, line
        self.connections = 0
        # The size of each packet that one role published to another.
        self.published = []
        self._server = socket.create_server((LOOPBACK, 0))
        self.address = Address(LOOPBACK, self._server.getsockname()[1])
        self.publishing = threading.Event()
        self.flowing = threading.Event()
        if not holding:
            self.flowing.set()
        # The port that each client connects from, by its MQTT client id.
        self.ports = {}
        # While there is no broker, the relay hangs up on each client, as a proxy does.
        self.hung_up = threading.Semaphore(0)
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sockets.append(self._server)
        self.flowing.set()
        self.cut()

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for one in sockets:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, (_, port) = self._server.accept()
                threading.Thread(target=self._serve, args=(client, port), daemon=True).start()

    def _serve(self, client, port):
        with client, suppress(OSError), socket.socket() as broker:
            if (address := self.broker) is None:
                self.hung_up.release()
                return
            self._sockets += [client, broker]
            broker.connect((address.host, address.port))
            for end in client, broker:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.connections += 1
            threading.Thread(target=self._answer, args=(broker, client), daemon=True).start()
            with client.makefile("rb") as stream, self._towards(broker) as send:
                for head, body in _packets(stream):
                    if head[0] >> 4 == _CONNECT:
                        # Without credentials: 12 bytes of headers, then the client id.
                        self.ports[body[12:].decode()] = port
                    elif head[0] >> 4 == _PUBLISH and not _is_to_itself(body):
                        self.published.append(len(head + body))
                        self.publishing.set()
                        self.flowing.wait()
                    send(head + body)

    def _answer(self, broker, client):
        with suppress(OSError), self._towards(client) as send:
            while data := broker.recv(1 << 16):
                send(data)

    @contextmanager
    def _towards(self, end):
        """Yield a way to send, and hang up once all that was sent has arrived."""
        if self._line is None:
            yield end.sendall
        else:
            waiting = queue.SimpleQueue()
            carrier = threading.Thread(target=_carry, args=(waiting, end, *self._line), daemon=True)
            carrier.start()
            try:
                yield lambda data: waiting.put((time.monotonic(), data))
            finally:
                waiting.put(None)
            carrier.join()
        end.shutdown(socket.SHUT_RDWR)


def _carry(waiting, end, rate, delay):
    free_at = 0
    with suppress(OSError):
        for sent_at, data in iter(waiting.get, None):
            for start in range(0, len(data), _SEGMENT):
                segment = data[start : start + _SEGMENT]
                free_at = max(free_at, sent_at) + len(segment) / rate
                time.sleep(max(free_at + delay - time.monotonic(), 0))
                end.sendall(segment)


def _packets(stream):
    while head := stream.read(1):
        while byte := stream.read(1):
            head += byte
            if byte[0] < 128:
                break
        size = sum((byte & 127) << 7 * place for place, byte in enumerate(head[1:]))
        yield head, stream.read(size)


def _is_to_itself(publish):
    """Such are a role's probes of the broker."""
    *_, recipient, sender = publish[2 : 2 + int.from_bytes(publish[:2])].split(b"/")
    return recipient == sender
