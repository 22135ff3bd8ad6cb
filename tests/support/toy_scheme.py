"""A scheme that claims nothing: additive shares, and products made by opening an operand."""

from protocol.core import field
from protocol.schemes.additive import Additive
from protocol.schemes.scheme import Scheme


class Careless(Additive):
    multiplies = True

    async def reveal(self, step, x):
        received = await self.net.exchange(step, dict.fromkeys(self.members, (x,)))
        return self.reconstruct(self.params, self._arrays(received, x.shape)).value

    async def random(self, count):
        return self.rng.elements(count)

    async def dot(self, x, y):
        opened = await self.reveal("operand", x.reshape(-1))
        return field.inner(opened.reshape(x.shape), y)


class ToyScheme(Scheme):
    name, engine = "toy", Careless
