"""Brokers, and a relay in front of one, all on loopback."""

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
_PUBLISH = 3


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
    """Passes MQTT on to a broker. A test can hold the run still, or cut every connection."""

    def __init__(self, broker, holding=False):
        self.broker = broker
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
            threading.Thread(target=self._answer, args=(broker, client), daemon=True).start()
            hello = client.recv(1 << 16)
            # A short CONNECT without credentials: 14 bytes of headers, then the client id.
            self.ports[hello[14:].decode()] = port
            broker.sendall(hello)
            while data := client.recv(1 << 16):
                if data[0] >> 4 == _PUBLISH:
                    self.publishing.set()
                    self.flowing.wait()
                broker.sendall(data)
            broker.shutdown(socket.SHUT_RDWR)

    def _answer(self, broker, client):
        with suppress(OSError):
            while data := broker.recv(1 << 16):
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
