"""Sums by additive masking: private against any passive coalition, and trusting of everyone."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise, starmap
from typing import ClassVar

import numpy as np

from protocol.core import field
from protocol.core.engine import Ending, Engine, LimitsOf, Opened, Shape, as_shape
from protocol.core.errors import Abort
from protocol.core.field import Elements
from protocol.core.messages import Message, as_bytes, as_elements, as_parts, pack_numbers
from protocol.core.parameters import Parameters
from protocol.core.randomness import SEED_BYTES
from protocol.schemes.scheme import LEARNS_NOTHING, Needs, Scheme, Security

# From this length on, an opening takes a second round, and sends 2/n as much.
SLICED_FROM = 2**15


class Additive(Engine):
    """A secret is the sum of all n shares, so every party is needed to the end."""

    @classmethod
    def reconstruct(cls, params: Parameters, shares: Mapping[int, Elements]) -> Opened:
        if missing := set(range(params.n)) - shares.keys():
            raise Abort(f"A sum needs every share, and this one lacks {params.name(*missing)}.")
        first, *rest = shares.values()
        return Opened(field.signed_sum(first, [(1, it) for it in rest]), checked=False)

    def constant(self, public: Elements) -> Elements:
        return public if self.me == 0 else field.zeros(public.shape)

    async def total(self, value: Elements, limits: LimitsOf | None = None) -> Elements:
        """Return X_i = S_i - sum_j R_ij + sum_j R_ji. The X_i of all parties add up to the total."""
        sent, received = await self._swap_seeds(value, self.members)
        return self._masked(value, sent.values(), [seed for _, seed in received.values()])

    async def share(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None = None,
        limits: LimitsOf | None = None,
    ) -> dict[int, Elements]:
        """Party j's share of S_i is R_ij, and party i keeps S_i - sum_j R_ij."""
        sent, received = await self._swap_seeds(value, senders)
        shares = {i: self.rng.expand(seed, its_shape) for i, (its_shape, seed) in received.items()}
        if value is not None:
            shares[self.me] = self._masked(value, sent.values())
        return shares

    async def open(self, x: Elements, to: Collection[int] | None = None) -> Elements | None:
        """Each recipient adds up the shares of a short array, or of its own slice of a long one."""
        slices = slices_of(x.size, self.members if to is None else to)
        total = await self._add_up({j: x[its] for j, its in slices.items()})
        if x.size < SLICED_FROM:
            return total
        outgoing = {j: (total,) if total is not None and j in slices else () for j in self.members}
        received = await self.net.exchange("slices", outgoing)
        if total is None:
            return None
        sums = [self._arrays({j: received[j]}, x[its].shape)[j] for j, its in slices.items()]
        return np.concatenate(sums)

    async def finish(self) -> Ending:
        absent = (party for party in self.params.outsiders if party not in self.included)
        return Ending(tuple(sorted(self.included)), tuple(absent))

    async def _add_up(self, shares: Mapping[int, Elements]) -> Elements | None:
        """Send each recipient its shares. As one of them, return the sum of all that we were sent."""
        outgoing = {j: (shares[j],) if j in shares else () for j in self.members}
        received = await self.net.exchange("open", outgoing)
        if self.me not in shares:
            return None
        return self.reconstruct(self.params, self._arrays(received, shares[self.me].shape)).value

    def _arrays(self, received: Mapping[int, Message], shape: Shape) -> dict[int, Elements]:
        return self.read(received, lambda message: as_elements(as_parts(message, 1)[0], shape))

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

    def _masked(
        self, value: Elements, minus: Iterable[bytes], plus: Iterable[bytes] = ()
    ) -> Elements:
        seeds = [(-1, seed) for seed in minus] + [(1, seed) for seed in plus]
        masks = ((sign, self.rng.expand(seed, value.shape)) for sign, seed in seeds)
        return field.signed_sum(value, masks)


class AdditiveScheme(Scheme):
    name, engine = "additive", Additive
    security = Security.SEMI_HONEST
    hides_from_liars = True
    sharing = "additive"
    steps: ClassVar = {
        "input": "Each party with an input sends every other the seed of a random mask.",
        "open": "Each party gives its share of a value to those who may learn that value.",
        "slices": "Each party that added up a slice of a long total passes that slice on.",
        "finish": "Each party tells the others that it has reached the end.",
    }

    def guarantee(self, params: Parameters, needs: Needs) -> str:
        coalition = "coalition that lacks a member" if params.contributors else "coalition"
        return (
            f"If all follow the protocol, no {coalition} {LEARNS_NOTHING}. A party that stops aborts "
            "the run. A party that lies changes the result unnoticed."
        )

    def party_sees(self, params: Parameters) -> str:
        return "random masks" if params.has_curator else "random masks, the others' masked inputs"

    def curator_sees(self) -> str:
        return "each party's masked input, and so the exact totals; no single input beyond what those imply"


def slices_of(size: int, recipients: Collection[int]) -> dict[int, slice]:
    """Return which elements of an opening each recipient adds up."""
    if size < SLICED_FROM:
        return dict.fromkeys(recipients, slice(size))
    edges = [size * k // len(recipients) for k in range(len(recipients) + 1)]
    return dict(zip(sorted(recipients), starmap(slice, pairwise(edges)), strict=True))


def read_mask(message: Message) -> tuple[Shape, bytes]:
    shape, seed = as_parts(message, 2)
    return as_shape(shape), as_bytes(seed, SEED_BYTES)
