"""Sums and products on Shamir shares: private against t < n/2 passive parties, and t may stop."""

import math
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence

from protocol.core.decoding import fit
from protocol.core.engine import Dot, Ending, LimitsOf, Opened, Shape, T, as_shape
from protocol.core.errors import Abort
from protocol.core.field import Elements
from protocol.core.gates import Gates
from protocol.core.messages import Message, Part, as_parts, pack_numbers, unpack_numbers
from protocol.core.parameters import Parameters
from protocol.core.polynomials import SECRET, as_parcel, extract, interpolate, unwrap
from protocol.schemes.attempt import Attempt, chained
from protocol.schemes.majority import HonestMajority
from protocol.schemes.shamir.gates import LastAttempt, ShamirGates, too_few_for_products
from protocol.schemes.shuffling import shuffle


class Shamir(HonestMajority):
    @classmethod
    def reconstruct(cls, params: Parameters, shares: Mapping[int, Elements]) -> Opened:
        t = params.threshold
        if len(shares) <= t:
            raise Abort(f"An opening needs {t + 1} shares, and only {len(shares)} came.")
        secrets, differing = fit(shares, t)
        if differing:
            raise Abort(
                "The shares of an opening lie on no one polynomial, so some party deviated. "
                "shamir cannot tell which; robust can."
            )
        return Opened(secrets, checked=len(shares) > 2 * t)

    async def deal_inputs(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None,
        limits: LimitsOf | None,
    ) -> dict[int, Elements]:
        held = await self._deal("input", value, senders, shape)
        return {dealer: held[dealer] for dealer in await self.held_by_all(held)}

    async def dot(self, x: Elements, y: Elements) -> Elements:
        """Degree reduction, after Gennaro, Rabin and Rabin.

        The local products are points on a polynomial of degree 2t. Each party shares its point
        with degree t, and the weights that interpolate 2t + 1 points do the same for their shares.
        """
        dealt = await self._deal_among_all("multiply", self.own_products(x, y))
        secrets: Elements = interpolate(dealt, [SECRET])[0]
        return secrets

    async def chain(self, work: Callable[[Dot], Awaitable[T]], products: int) -> T:
        fast = await chained(self._attempt, work)
        return await super().chain(work, products) if fast is None else fast

    def gates(self) -> Gates | None:
        return ShamirGates(attempt) if (attempt := self._attempt()) else None

    async def shuffle(self, table: Elements) -> Elements | None:
        return await shuffle(self._attempt, table)

    async def random(self, count: int) -> Elements:
        outputs = max(self._product_parties - self.t, 1)
        dealt = await self._deal_among_all("random", self.own_randomness(-(-count // outputs)))
        return extract(list(dealt.values()), outputs)[:count]

    async def masks(self, count: int) -> Elements:
        """Unlike `random`, this needs no more parties than a sum does."""
        held = await self._deal("random", self.own_randomness(count), self.members, (count,))
        dealers = await self.held_by_all(held)
        if len(dealers) <= self.t:
            raise Abort(f"Masks need {self.t + 1} dealers, and {len(dealers)} remain.")
        return extract([held[dealer] for dealer in dealers], 1)

    async def finish(self) -> Ending:
        await self.agreement.agree("finish", b"")
        return self.ending({})

    def _attempt(self) -> Attempt | None:
        dealers = self.members[: 2 * self.t + 1]
        if len(dealers) <= 2 * self.t or self.members == self.failed_among:
            return None
        return (LastAttempt if dealers == self.members else Attempt)(self, dealers)

    @property
    def _product_parties(self) -> int:
        # Past the threshold there are too few points, and the product is simply wrong.
        return min(2 * self.t + 1, self.params.n)

    async def _deal_among_all(self, step: str, secrets: Elements) -> dict[int, Elements]:
        """Return our shares from the same 2t + 1 dealers as everyone else's."""
        needed = self._product_parties
        held = await self._deal(step, secrets, self.members, secrets.shape)
        # With no party to spare, there is only one set of dealers, and nothing to agree on.
        dealers = list(held) if len(self.members) <= needed else await self.held_by_all(held)
        if len(dealers) < needed:
            gone = set(range(self.params.n)) - set(dealers)
            raise too_few_for_products(self.params, gone, needed)
        return {dealer: held[dealer] for dealer in dealers[:needed]}

    async def _deal(
        self, step: str, value: Elements | None, dealers: Collection[int], shape: Shape | None
    ) -> dict[int, Elements]:
        outgoing: dict[int, Message] = dict.fromkeys(self.members, ())
        if value is not None:
            parcels = self.split(step, value.reshape(-1))
            outgoing = {j: (pack_numbers(value.shape), parcels[j]) for j in self.members}
        dealt = self.read(await self.hear_dealers(step, outgoing, dealers), read_dealing)
        for dealer, (its_shape, _) in dealt.items():
            if shape not in (None, its_shape):
                raise Abort(f"{self.params.name(dealer)} dealt shape {its_shape}, not {shape}.")
        return {
            dealer: unwrap(self.rng, parcel, math.prod(its_shape)).reshape(its_shape)
            for dealer, (its_shape, parcel) in dealt.items()
        }

    async def held_by_all(self, held: Collection[int]) -> list[int]:
        """A dealer may die with its shares half sent. It counts if every member has one."""
        reports = await self.agreement.agree("holdings", pack_numbers(held))
        holdings = self.read(
            {i: (body,) for i, body in reports.items()}, lambda m: set(unpack_numbers(m[0]))
        )
        return [dealer for dealer in held if all(dealer in theirs for theirs in holdings.values())]


def read_dealing(message: Message) -> tuple[Shape, Part]:
    packed_shape, parcel = as_parts(message, 2)
    shape = as_shape(packed_shape)
    return shape, as_parcel(parcel, math.prod(shape))
