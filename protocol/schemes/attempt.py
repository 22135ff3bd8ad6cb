"""Products at one round each, in the hope that no member stops or cheats.

Each dealer shares the product of its own two shares, and those are interpolated (Gennaro, Rabin and
Rabin). A member that misses a parcel deals no more, so whoever needs its next one is spoiled too. A
dealing shows t parties nothing whatever was dealt, so a spoiled attempt costs only time.
"""

from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from protocol.core import field
from protocol.core.binary import Packed, Planes, binary_field
from protocol.core.domain import PRIME, Domain, Shares
from protocol.core.engine import Dot, T
from protocol.core.field import Elements
from protocol.core.gates import Gates
from protocol.core.messages import Message, as_parts
from protocol.core.polynomials import SECRET
from protocol.schemes.majority import HonestMajority
from protocol.schemes.subset_keys import SubsetKeys

# How many bytes of shares a party may receive in one attempt at a circuit.
BYTES_AT_ONCE = 32_000_000


class Attempt:
    def __init__(self, engine: HonestMajority, dealers: Sequence[int]) -> None:
        self.engine, self.members, self.dealers = engine, engine.members, dealers
        self.spoiled = False
        self._keys: SubsetKeys | None = None

    async def keys(self) -> SubsetKeys:
        """Return the dealers' keys, which are made for this attempt when it first needs them."""
        if self._keys is None:
            self._keys = SubsetKeys(self.dealers, self.engine.t)
            if missing := await self._keys.make(self.engine):
                self.miss(missing)
        return self._keys

    async def deal(
        self, step: str, domain: Domain, secrets: Shares, dealers: Sequence[int], degree: int = 0
    ) -> dict[int, Shares]:
        """Return our shares from each dealer. Only the size of another member's `secrets` counts.

        Where they are checked, the dealers' secrets must lie on polynomials of this `degree`.
        """
        engine, size = self.engine, secrets.shape[-1]
        outgoing: dict[int, Message] = dict.fromkeys(self.members, ())
        if engine.me in dealers and not self.spoiled:
            parcels = engine.split(step, secrets, domain)
            outgoing = {j: (parcels[j],) for j in self.members}
        heard = await engine.hear_dealers(step, outgoing, dealers)
        held = engine.read(
            {i: message for i, message in heard.items() if message},
            lambda message: domain.unwrap(engine.rng, as_parts(message, 1)[0], size),
        )
        if len(held) < len(dealers):
            self.miss(set(dealers) - held.keys())
        return {i: held[i] if i in held else domain.zeros(size) for i in dealers}

    def miss(self, dealers: set[int]) -> None:
        self.spoiled = True

    async def reshare(
        self, step: str, domain: Domain, points: Shares, dealers: Sequence[int], degree: int
    ) -> Shares:
        """Turn the dealers' points on some polynomials into fresh shares of degree t."""
        dealt = await self.deal(step, domain, points, dealers, degree)
        enough = {i: dealt[i] for i in dealers[: degree + 1]}
        shares: Shares = domain.interpolate(enough, [SECRET])[0]
        return shares

    async def reshare_products(self, step: str, domain: Domain, products: Shares) -> Shares:
        return await self.reshare(step, domain, products, self.dealers, 2 * self.engine.t)

    async def dot(self, x: Elements, y: Elements) -> Elements:
        return await self.reshare_products("reshare", PRIME, self.engine.own_products(x, y))

    async def conclude(self) -> bool:
        """Return whether the attempt has succeeded, which all honest members see alike."""
        if await self.agree_if_sound("completion", b"sound") is None:
            self.fail()
            return False
        return True

    async def agree_if_sound(self, step: str, body: bytes) -> dict[int, bytes] | None:
        """Agree on what each member says. A spoiled one says nothing, and the attempt has failed."""
        said = await self.engine.pool(step, b"" if self.spoiled else body)
        return said if all(said.values()) else None

    def fail(self) -> None:
        self.engine.give_up_fast_path(self.members)


async def chained(
    begin: Callable[[], Attempt | None], work: Callable[[Dot], Awaitable[T]]
) -> T | None:
    """Make all the products of `work` in one attempt, if any can succeed."""
    while attempt := begin():
        result = await work(attempt.dot)
        if await attempt.conclude():
            return result
    return None


class AttemptedGates(Gates):
    """What the binary shares of both honest-majority protocols have in common."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.engine = attempt, attempt.engine
        self.binary = binary_field(attempt.engine.params.n)

    def room(self, gates: int, outputs: int) -> int:
        from_each = gates * self.binary.planes / 8 + 8 * outputs * self.addend_count
        return max(int(BYTES_AT_ONCE / (from_each * len(self.attempt.dealers))), 1)

    def constant(self, public: Packed) -> Planes:
        return self.binary.lifted(public)

    async def conjoin(self, x: Planes, y: Planes) -> Planes:
        products = self.engine.own_gates(self.binary.mul(x, y).reshape(len(x), -1))
        shares = await self.attempt.reshare_products("gates", self.binary, products)
        return shares.reshape(x.shape)

    async def parity(self, bits: Elements) -> Elements:
        """Return the XOR of rows of bits that are shared in the prime field: a + b - 2ab."""
        while pairs := len(bits) // 2:
            a, b = bits[:pairs], bits[pairs : 2 * pairs]
            both = (await self.attempt.dot(a.reshape(-1, 1), b.reshape(-1, 1))).reshape(a.shape)
            either = field.signed_sum(a, [(1, b), (-1, both), (-1, both)])
            bits = np.concatenate([either, bits[2 * pairs :]])
        result: Elements = bits[0]
        return result
