"""What a user's own protocol is handed: rounds of messages, and randomness, in plain integers."""

import math
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from numbers import Integral
from typing import Any

import numpy as np

from parties.program.integers import declared_shape
from parties.transport.mailbox import LEAVING, PROGRESS
from protocol.core.engine import Engine, Shape
from protocol.core.errors import InputError
from protocol.core.field import Elements, P
from protocol.core.messages import Malformed, Message
from protocol.core.parameters import listed

# What stands for each integer that a protocol is handed. The lab uses it to see what is done to them.
stand_in: ContextVar[Callable[[int], object] | None] = ContextVar("stand_in", default=None)


class Network:
    """Its arrays hold Python integers, so arithmetic on them is exact. Sending reduces mod `prime`."""

    prime = P

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.parties: tuple[str, ...] = engine.params.names
        self.name: str = self.parties[engine.me]
        self.threshold: int = engine.t

    def random(self, shape: int | Shape = ()) -> Any:
        """Draw uniform elements of the field."""
        return as_python(self._engine.rng.elements(declared_shape(shape)))

    def random_below(self, bound: int, shape: int | Shape = ()) -> Any:
        """Draw integers from 0 to `bound` - 1."""
        if not isinstance(bound, Integral) or not 1 <= int(bound) <= P:
            raise InputError("`bound` must be a whole number from 1 to net.prime.")
        sizes = declared_shape(shape)
        return as_python(self._engine.rng.below(int(bound), math.prod(sizes)).reshape(sizes))

    async def exchange(self, step: str, outgoing: Mapping[str, object]) -> dict[str, Any]:
        """Run one round, which every party must await. Return what was sent to us, by sender."""
        if not isinstance(step, str) or not isinstance(outgoing, Mapping):
            raise InputError('Write exchange("step", {"name": integers}), or {} to send nothing.')
        if step in (LEAVING, PROGRESS):
            raise InputError(f'The step "{step}" is kept for the channel. Choose another name.')
        if not set(outgoing) <= set(self.parties):
            raise InputError(f"A recipient is not a party. Send only to {listed(self.parties)}.")
        messages: dict[int, Message] = {
            j: (as_field(outgoing[name], "A message"),) if name in outgoing else ()
            for j, name in enumerate(self.parties)
        }
        received = await self._engine.net.exchange(step, messages)
        arrays = self._engine.read(received, _array)
        return {self.parties[j]: as_python(it) for j, it in arrays.items() if it is not None}


def as_python(array: np.ndarray) -> Any:
    integers = array.astype(object)[()]
    return np.frompyfunc(wrap, 1, 1)(integers) if (wrap := stand_in.get()) else integers


def as_field(value: object, what: str) -> Elements:
    array = np.asarray(value, dtype=object)
    if not all(isinstance(item, Integral) for item in array.flat):
        raise InputError(
            f"{what} must be integers. To divide by x, multiply by pow(x, -1, net.prime)."
        )
    reduced = [int(item.numerator) % P for item in array.flat]
    return np.array(reduced, dtype=np.uint64).reshape(array.shape)


def _array(message: Message) -> Elements | None:
    match message:
        case ():
            return None
        case (np.ndarray() as array,):
            return array
    raise Malformed
