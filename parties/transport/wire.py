"""What carries a party's messages, as bytes, in order, to each peer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence

# Called with a peer and its newly completed messages: none, while a long one is still arriving.
Listener = Callable[[int, Sequence[bytes]], None]


class Wire(ABC):
    @abstractmethod
    async def connect(self, listener: Listener) -> None:
        """Return once messages sent to us will reach `listener`."""

    @abstractmethod
    def send(self, peer: int, message: bytes) -> None: ...

    def send_all(self, messages: Mapping[int, bytes]) -> None:
        for peer, message in messages.items():
            self.send(peer, message)

    @abstractmethod
    async def flush(self, peers: Collection[int], patience: float) -> None:
        """Wait, for `patience` seconds at most, until `peers` have all that we sent them."""
