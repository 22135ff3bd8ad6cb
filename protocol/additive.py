"""Sums by additive masking: private against any passive coalition, and trusting of everyone."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce

from protocol import field
from protocol.engine import Ending, Engine, Limits, Opened, Shape, as_shape
from protocol.field import Elements
from protocol.messages import Message, as_bytes, as_elements, as_parts, pack_numbers
from protocol.randomness import SEED_BYTES
from protocol.terms import Terms


class Additive(Engine):
    """A secret is the sum of all n shares, so every party is needed to the end."""

    parties_per_fault = 1

    @classmethod
    def quorum(cls, terms: Terms) -> int:
        return terms.n

    @classmethod
    def reconstruct(cls, terms: Terms, shares: Mapping[int, Elements]) -> Opened:
        return Opened(reduce(field.add, shares.values()), checked=False)

    def constant(self, public: Elements) -> Elements:
        return public if self.me == 0 else field.zeros(public.shape)

    async def total(self, value: Elements, limits: Limits | None = None) -> Elements:
        """Return X_i = S_i - sum_j R_ij + sum_j R_ji. The X_i of all parties add up to the total."""
        sent, received = await self._swap_seeds(value, self.members)
        masked = self._minus_masks(value, sent.values())
        for _, seed in received.values():
            masked = field.add(masked, self.rng.expand(seed, value.shape))
        return masked

    async def share(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None = None,
        limits: Callable[[int], Limits] | None = None,
    ) -> dict[int, Elements]:
        """Party j's share of S_i is R_ij, and party i keeps S_i - sum_j R_ij."""
        sent, received = await self._swap_seeds(value, senders)
        shares = {i: self.rng.expand(seed, its_shape) for i, (its_shape, seed) in received.items()}
        if value is not None:
            shares[self.me] = self._minus_masks(value, sent.values())
        return shares

    async def open(self, x: Elements, to: Collection[int] | None = None) -> Elements | None:
        to = self.members if to is None else to
        received = await self.net.exchange("open", {j: (x,) * (j in to) for j in self.members})
        self.checked = False
        if self.me not in to:
            return None
        shares = self.read(received, lambda message: as_elements(as_parts(message, 1)[0], x.shape))
        return self.reconstruct(self.terms, shares).value

    async def finish(self) -> Ending:
        absent = (party for party in self.terms.outsiders if party not in self.included)
        return Ending(tuple(sorted(self.included)), tuple(absent))

    async def _swap_seeds(
        self, value: Elements | None, senders: Sequence[int]
    ) -> tuple[dict[int, bytes], dict[int, tuple[Shape, bytes]]]:
        """Send each peer j the seed of R_ij. Return the seeds sent, and the senders' to us."""
        peers = [j for j in self.members if j != self.me]
        sent = {} if value is None else {j: self.rng.seed() for j in peers}
        shape = b"" if value is None else pack_numbers(value.shape)
        outgoing = {j: (shape, sent[j]) if j in sent else () for j in self.members}
        received = await self.net.exchange("input", outgoing)
        self.included.update(senders)
        return sent, self.read({i: received[i] for i in senders if i != self.me}, read_mask)

    def _minus_masks(self, value: Elements, seeds: Iterable[bytes]) -> Elements:
        for seed in seeds:
            value = field.sub(value, self.rng.expand(seed, value.shape))
        return value


def read_mask(message: Message) -> tuple[Shape, bytes]:
    shape, seed = as_parts(message, 2)
    return as_shape(shape), as_bytes(seed, SEED_BYTES)
