"""A network inside one process, on virtual time: waiting out a deadline costs nothing."""

import asyncio
import selectors
from collections.abc import Callable, Collection
from typing import TypeVar

from parties.transport.wire import Listener, Wire

T = TypeVar("T")

# Given sender, recipient and message, returns the seconds in transit, or None to lose it.
Delay = Callable[[int, int, bytes], float | None]


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    """An event loop that, rather than sleep, moves its clock to the next timer."""

    def __init__(self) -> None:
        self._jumping = _JumpingSelector()
        super().__init__(self._jumping)

    def time(self) -> float:
        return self._jumping.now

    def run_in_executor(
        self, executor: object, func: Callable[..., T], *args: object
    ) -> asyncio.Future[T]:
        """Do the work here and now. While a thread did it, the clock would pass every deadline."""
        done: asyncio.Future[T] = self.create_future()
        try:
            done.set_result(func(*args))
        except Exception as error:
            done.set_exception(error)
        return done


class _JumpingSelector(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is None:
            return super().select(None)
        self.now += timeout
        return []


class MemoryNetwork:
    def __init__(self, delay: Delay | None = None) -> None:
        self._delay = delay
        self._last_arrival: dict[tuple[int, int], float] = {}
        self.listeners: dict[int, Listener] = {}

    def carry(self, sender: int, recipient: int, message: bytes) -> None:
        loop = asyncio.get_running_loop()
        listener = self.listeners[recipient]
        if self._delay is None:
            loop.call_soon(listener, sender, [message])
        elif (delay := self._delay(sender, recipient, message)) is not None:
            # A link keeps its order, as it does over a broker.
            arrival = max(
                loop.time() + delay, self._last_arrival.get((sender, recipient), 0) + 1e-6
            )
            self._last_arrival[sender, recipient] = arrival
            loop.call_at(arrival, listener, sender, [message])


class MemoryWire(Wire):
    def __init__(self, network: MemoryNetwork, me: int) -> None:
        self._network, self._me = network, me

    async def connect(self, listener: Listener) -> None:
        self._network.listeners[self._me] = listener

    def send(self, peer: int, message: bytes) -> None:
        self._network.carry(self._me, peer, message)

    async def flush(self, peers: Collection[int], patience: float) -> None:
        """Nothing is held back here: `send` hands each message to the network at once."""

    def repeat(self, seconds: float, action: Callable[[], None]) -> Callable[[], None]:
        """No virtual time passes while a party computes."""
        return lambda: None
