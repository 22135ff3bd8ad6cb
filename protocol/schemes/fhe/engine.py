"""Sums and products under a joint BFV key: private against n - 1 passive parties.

Every evaluation ends in additive shares, which the next one encrypts afresh. So depth one serves any
program, and each ciphertext gets one decryption share from each party, once.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import accumulate, pairwise, starmap

import numpy as np

from protocol.circuits.sorting import permuted_by_each
from protocol.core import field
from protocol.core.engine import LimitsOf, Shape, as_shape
from protocol.core.errors import Abort
from protocol.core.field import Elements
from protocol.core.messages import Message, as_parts, pack_numbers
from protocol.core.parameters import PartyContext, listed
from protocol.core.randomness import Randomness
from protocol.schemes.additive import Additive
from protocol.schemes.fhe import ring
from protocol.schemes.fhe.blocks import EncryptedBlock, ProductBlock, sums
from protocol.schemes.fhe.bounds import N, most_products
from protocol.schemes.fhe.keys import KeyShare
from protocol.schemes.fhe.ring import Garbled, Polynomials

# Bounds the memory that a party needs. A block of products is 8 MB from each party.
PRODUCT_BLOCKS_AT_ONCE, SUM_BLOCKS_AT_ONCE = 2, 16

# By recipient or by sender: one entry for each block that passes between it and us.
_Parcels = Mapping[int, Sequence[Polynomials]]


class ThresholdBfv(Additive):
    multiplies = True

    def __init__(self, context: PartyContext) -> None:
        super().__init__(context)
        # Rows a, b and a * b, from the slots that products had to spare.
        self._triples = field.zeros((3, 0))
        self._products = self._evaluations = 0

    async def total(self, value: Elements, limits: LimitsOf | None = None) -> Elements:
        self.included.update(self.members)
        return await self.encrypted_sum(value, [range(value.size)] * self.params.n)

    async def share(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None = None,
        limits: LimitsOf | None = None,
    ) -> dict[int, Elements]:
        """The senders' arrays lie end to end in one sum, to which each adds only its own."""
        ours = () if value is None else (pack_numbers(value.shape),)
        heard = await self.net.exchange("shapes", dict.fromkeys(self.members, ours))
        shapes = self.read({i: heard[i] for i in senders}, lambda it: as_shape(*as_parts(it, 1)))
        for sender, its in shapes.items():
            if shape not in (None, its):
                raise Abort(f"{self.params.name(sender)} dealt shape {its}, not {shape}.")
        sizes = [math.prod(shapes[i]) if i in shapes else 0 for i in self.members]
        spans = list(starmap(range, pairwise(accumulate(sizes, initial=0))))
        laid_out = field.zeros(sum(sizes))
        if value is not None:
            laid_out[spans[self.me].start : spans[self.me].stop] = value.reshape(-1)
        self.included.update(senders)
        shares = await self.encrypted_sum(laid_out, spans)
        return {i: shares[spans[i].start : spans[i].stop].reshape(its) for i, its in shapes.items()}

    async def reveal(self, step: str, x: Elements) -> Elements:
        received = await self.net.exchange(step, dict.fromkeys(self.members, (x,)))
        return self.reconstruct(self.params, self._arrays(received, x.shape)).value

    async def random(self, count: int) -> Elements:
        return self.rng.elements(count)

    async def dot(self, x: Elements, y: Elements) -> Elements:
        products = await self.products(x.reshape(-1), y.reshape(-1))
        return products if x.shape[1] == 1 else field.total(products.reshape(x.shape), axis=1)

    async def shuffle(self, table: Elements) -> Elements | None:
        return await permuted_by_each(self, table)

    async def encrypted_sum(self, ours: Elements, spans: Sequence[range]) -> Elements:
        return await self._in_batches(sums(ours, spans), SUM_BLOCKS_AT_ONCE)

    async def products(self, x: Elements, y: Elements) -> Elements:
        in_stock = x.size <= self._triples.shape[1]
        return await (self._by_triples if in_stock else self._encrypted_products)(x, y)

    async def _encrypted_products(self, x: Elements, y: Elements) -> Elements:
        """A block costs the same however few its products, so its spare slots make triples."""
        n, spare = self.params.n, self.rng.elements((2, -x.size % N))
        self._products += x.size + spare.shape[1]
        if self._products > most_products(n):
            raise Abort(
                f"Among {n} parties, the smudging covers {most_products(n):,} products in one run, "
                "and this one needs more. Let fewer parties compute."
            )
        await self._make_relinearisation_key()
        rows = np.hstack([np.stack([x, y]), spare]).reshape(2, -1, N)
        blocks = [ProductBlock(its_x, its_y, n) for its_x, its_y in rows.swapaxes(0, 1)]
        products = await self._in_batches(blocks, PRODUCT_BLOCKS_AT_ONCE)
        self._triples = np.hstack([self._triples, np.vstack([spare, products[x.size :]])])
        return products[: x.size]

    async def _by_triples(self, x: Elements, y: Elements) -> Elements:
        """Beaver's product: with d = x - a and e = y - b opened, xy = ab + d b + e a + d e."""
        (a, b, ab), self._triples = np.hsplit(self._triples, [x.size])
        masked = field.sub(np.concatenate([x, y]), np.concatenate([a, b]))
        d, e = (await self.reveal("masked", masked)).reshape(2, -1)
        return field.add(
            field.add(ab, field.mul(e, a)), field.mul(d, field.add(b, self.constant(e)))
        )

    @cached_property
    def _key(self) -> KeyShare:
        return KeyShare(self.keys.run_id, Randomness(self.rng.seed()))

    async def _make_public_key(self) -> None:
        if self._key.public is None:
            self._key.public = await self._joint("key shares", self._key.public_share())

    async def _make_relinearisation_key(self) -> None:
        if (key := self._key).relinearising is None:
            first = await self._joint("product key shares", key.first_relinearising_share())
            second = await self._joint("product key shares", key.second_relinearising_share(first))
            key.relinearising = np.stack([second, first[:, 1]], axis=1)

    async def _joint(self, step: str, share: Polynomials) -> Polynomials:
        """The first party adds up all shares and passes the sum on, which takes 2/n of the bytes."""
        from_all = dict.fromkeys(self.members, (share.shape,)) if self.me == 0 else {}
        shares = await self._pass(step, {0: [share]}, from_all)
        total = [ring.added(its for [its] in shares.values())] if shares else []
        heard = await self._pass(
            "joint key", dict.fromkeys(self.members, total), {0: [share.shape]}
        )
        return heard[0][0]

    async def _in_batches(self, blocks: Sequence[EncryptedBlock], at_once: int) -> Elements:
        shares = [field.zeros(0)]
        for at in range(0, len(blocks), at_once):
            await self._make_public_key()
            shares += await self._evaluated(blocks[at : at + at_once])
        return np.concatenate(shares)

    async def _evaluated(self, blocks: Sequence[EncryptedBlock]) -> list[Elements]:
        """Return our share of each block's result. The parties take turns as its evaluator."""
        key, n, (sending, evaluating) = self._key, self.params.n, blocks[0].steps
        by = {j: blocks[(j - self._evaluations) % n :: n] for j in self.members}
        self._evaluations += len(blocks)
        ours = by[self.me]

        # 1. Encrypt under the joint key.
        received = await self._pass(
            sending,
            {j: [it.encrypt(key) for it in its if self.me in it.senders] for j, its in by.items()},
            {i: [it.sent for it in ours if i in it.senders] for i in self.members},
        )
        # 2. Evaluate, with no secret key. Only c1 is needed for a decryption share.
        sent = {i: iter(its) for i, its in received.items()}
        totals = (ring.added(next(sent[i]) for i in it.senders) for it in ours)
        with self._refusing_garbage():
            results = [it.evaluate(key, total) for it, total in zip(ours, totals, strict=True)]
        received = await self._pass(
            evaluating,
            dict.fromkeys(self.members, tuple(c1 for _, c1 in results)),
            {j: [it.evaluated for it in its] for j, its in by.items()},
        )
        # 3. Give the evaluator a smudged decryption share, under a mask.
        answers = {
            it: it.decrypt(key, self.rng, c1)
            for j, its in by.items()
            for it, c1 in zip(its, received[j], strict=True)
        }
        received = await self._pass(
            "decryption shares",
            {j: [answers[it][0] for it in its] for j, its in by.items()},
            {i: [it.share for it in ours] for i in self.members},
        )
        # 4. It decrypts the masked result, and everyone takes its own mask off.
        shares = {it: field.negated(mask) for it, (_, mask) in answers.items()}
        for it, (c0, _), *parts in zip(ours, results, *received.values(), strict=True):
            with self._refusing_garbage():
                shares[it] = field.add(shares[it], it.decode(ring.added([c0, *parts])))
        return [shares[it] for it in blocks]

    async def _pass(
        self, step: str, outgoing: _Parcels, expected: Mapping[int, Sequence[Shape]]
    ) -> _Parcels:
        """Run a round, and return the polynomials that were `expected` of each party."""
        distinct = {id(its): its for its in outgoing.values()}
        messages = {name: tuple(map(ring.packed, its)) for name, its in distinct.items()}
        received = await self.net.exchange(
            step, {j: messages[id(outgoing[j])] if j in outgoing else () for j in self.members}
        )
        return {
            i: self.read({i: received[i]}, partial(_polynomials, shapes))[i]
            for i, shapes in expected.items()
        }

    @contextmanager
    def _refusing_garbage(self) -> Iterator[None]:
        """Only the sum of what all sent can be checked, so any of the others may be at fault."""
        try:
            yield
        except Garbled:
            others = [self.params.names[i] for i in self.members if i != self.me]
            raise Abort(
                f"A decryption failed its check at {self.params.name(self.me)}. If its own messages "
                f"were sound, {listed(others, 'or')} sent a false key, ciphertext or decryption share."
            ) from None


def _polynomials(shapes: Sequence[Shape], message: Message) -> list[Polynomials]:
    return list(map(ring.unpacked, as_parts(message, len(shapes)), shapes))
