"""Sums and products that come out right whatever t < n/3 parties do, and name those who cheat."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

import numpy as np

from protocol.broadcast.evidence import Finding, finding_evidence, sign_shares, wrong_share_evidence
from protocol.broadcast.statements import Statement
from protocol.circuits.claims import no_claims, proof_size, range_claims, triple_claims, with_digits
from protocol.core import field
from protocol.core.decoding import decode
from protocol.core.engine import Dot, Ending, LimitsOf, Opened, Shape, T
from protocol.core.errors import Abort
from protocol.core.field import Elements
from protocol.core.gates import Gates
from protocol.core.messages import (
    Malformed,
    Message,
    Part,
    as_bytes,
    as_elements,
    as_parts,
    as_strings,
    unpack,
    unpack_numbers,
)
from protocol.core.parameters import Parameters, PartyContext
from protocol.core.polynomials import SECRET, extract, interpolate
from protocol.schemes.attempt import chained
from protocol.schemes.robust.checking import CheckedAttempt
from protocol.schemes.robust.closing import agree_on_blame
from protocol.schemes.robust.gates import RobustGates
from protocol.schemes.robust.proofs import Duty, deal_and_prove
from protocol.schemes.robust.verifiable import VerifiableSharing
from protocol.schemes.shuffling import shuffle
from protocol.schemes.subset_keys import few_keys


class Robust(VerifiableSharing):
    checks_inputs = True

    def __init__(self, context: PartyContext) -> None:
        super().__init__(context)
        # Cheating that we saw, and can prove to those who did not.
        self.evidence: dict[int, bytes] = {}
        self._gave_false_shares: set[int] = set()
        self._triples = field.zeros((3, 0))

    @classmethod
    def reconstruct(cls, params: Parameters, shares: Mapping[int, Elements]) -> Opened:
        decoded = decode(shares, params.threshold)
        if decoded is None:
            raise Abort(
                f"No {2 * params.threshold + 1} shares of an opening agree: too many parties were "
                "slow or false."
            )
        return Opened(decoded[0], checked=True, wrong=decoded[1])

    @property
    def caught(self) -> set[int]:
        return {*self.findings, *self.evidence, *self.agreement.contradictions}

    async def reveal(self, step: str, x: Elements) -> Elements:
        """Open signed shares, correct the false ones, and keep the proof that they were false."""
        x, round_id = await self.own_shares(step, x), self.agreement.round_id
        message = (x, sign_shares(self.keys, round_id, x))
        received = await self.net.exchange(step, dict.fromkeys(self.members, message))

        def form(message: Message) -> tuple[Elements, bytes]:
            shares, signature = as_parts(message, 2)
            return as_elements(shares, x.shape), as_bytes(signature)

        signed = {
            i: it for i, it in self.read(received, form).items() if i not in self._gave_false_shares
        }
        opened = self.reconstruct(self.params, {i: shares for i, (shares, _) in signed.items()})
        right = {i: it for i, it in signed.items() if i not in opened.wrong}
        for liar, place in opened.wrong.items():
            self._gave_false_shares.add(liar)
            proof = wrong_share_evidence(
                self.keys, self.t, round_id, place, liar, signed[liar], right
            )
            if proof is not None:
                self.evidence.setdefault(liar, proof)
        return opened.value

    async def deal_inputs(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None,
        limits: LimitsOf | None,
    ) -> dict[int, Elements]:
        def size_of(dealer: int, its_shape: Shape) -> int:
            if dealer in senders and shape not in (None, its_shape):
                raise Malformed
            return math.prod(its_shape) if dealer in senders else 0

        def duty_of(dealer: int, its_shape: Shape) -> Duty:
            size = size_of(dealer, its_shape)
            if limits is None or dealer not in senders:
                return Duty(size, 0, lambda _: no_claims())
            more, products = proof_size(its_limits := limits(dealer, size))
            return Duty(size + more, products, partial(range_claims, limits=its_limits))

        flat, our_shape = (
            (field.zeros(0), ()) if value is None else (value.reshape(-1), value.shape)
        )
        if limits is None:
            dealt = await self.deal_verifiably("input", flat, our_shape, size_of)
        else:
            flat = flat if value is None else with_digits(flat, limits(self.me, flat.size))
            dealt = await deal_and_prove(
                self, "input", flat, our_shape, duty_of, Finding.OUT_OF_RANGE
            )
        return {
            dealer: shares[: math.prod(its_shape)].reshape(its_shape)
            for dealer, (its_shape, shares) in dealt.items()
            if dealer in senders
        }

    async def random(self, count: int) -> Elements:
        outputs = max(self.params.n - 2 * self.t, 1)
        size = -(-count // outputs)
        dealt = await self.deal_verifiably("random", self.own_randomness(size), (), lambda *_: size)
        return extract([shares for _, shares in dealt.values()], outputs)[:count]

    async def dot(self, x: Elements, y: Elements) -> Elements:
        if x.size > self._triples.shape[1] and (fast := await self._fast_dot(x, y)) is not None:
            return fast
        await self.prepare(x.size)
        triples, self._triples = np.split(self._triples, [x.size], axis=1)
        products = await self._beaver(x.reshape(-1), y.reshape(-1), triples)
        return field.total(products.reshape(x.shape), axis=1)

    async def prepare(self, products: int) -> None:
        if products > (stock := self._triples.shape[1]):
            self._triples = np.hstack([self._triples, await self._make_triples(products - stock)])

    async def chain(self, work: Callable[[Dot], Awaitable[T]], products: int) -> T:
        fast = await chained(self._attempt, work)
        return await super().chain(work, products) if fast is None else fast

    def gates(self) -> Gates | None:
        attempt = self._attempt() if few_keys(self.members, self.t) else None
        return RobustGates(attempt) if attempt else None

    async def shuffle(self, table: Elements) -> Elements | None:
        return await shuffle(self._attempt, table)

    async def hand_over(self, x: Elements) -> None:
        """Tell the members too, so that one whom a cheater holds back sees that it is behind.

        It would otherwise wait out its whole deadline, and its share would miss the curator's.
        """
        await super().hand_over(x)
        self.net.round += 1
        self.net.send(self.net.round, "handed over", dict.fromkeys(self.members, ()))

    def hear_accusations(self, accusations: Part) -> None:
        liars, *signatures = as_strings(unpack(accusations) or (b"",))
        for liar, signature in zip(unpack_numbers(liars, len(signatures)), signatures, strict=True):
            if words := self.agreement.first_words.get(liar):
                witness = {self.params.curator: signature}
                self.evidence.setdefault(
                    liar, finding_evidence(Finding.WRONG_TOTAL, words, witness)
                )

    def reject_contribution(
        self, party: int, round_id: bytes, said: bytes, signature: bytes
    ) -> None:
        self.agreement.first_words[party] = round_id, Statement(party, b"", said, signature)
        self.findings[party] = Finding.OUT_OF_RANGE

    async def finish(self) -> Ending:
        return self.ending(await agree_on_blame(self, self.evidence))

    def own_triples(self, count: int) -> Elements:
        a, b = self.rng.elements((2, count))
        return np.stack([a, b, field.mul(a, b)])

    def _may_attempt(self) -> bool:
        """It takes 2t + 1 honest members. One that fell silent may be honest, so it frees no place."""
        expelled = sum(party < self.params.n for party in self.findings)
        honest = len(self.members) - max(self.t - expelled, 0)
        return honest > 2 * self.t and self.members != self.failed_among

    def _attempt(self) -> CheckedAttempt | None:
        return CheckedAttempt(self) if self._may_attempt() else None

    async def _fast_dot(self, x: Elements, y: Elements) -> Elements | None:
        return await chained(self._attempt, lambda dot: dot(x, y))

    async def _make_triples(self, count: int) -> Elements:
        if self._may_attempt():
            a, b = (await self.random(2 * count)).reshape(2, count)
            if (c := await self._fast_dot(a[:, None], b[:, None])) is not None:
                return np.stack([a, b, c])
        return await self._extract_triples(count)

    async def _extract_triples(self, count: int) -> Elements:
        """Make triples a * b = c that no t parties know, from checked ones (Choudhury and Patra).

        The first t + 1 dealers' a and b fix polynomials A and B. The next t dealers' triples pay
        for A * B at t more points, and 2t + 1 points fix it. Corrupt dealers know at most t points,
        which say nothing about A(0) and B(0).
        """
        t, duty = self.t, Duty(3 * count, count, triple_claims)
        ours = self.own_triples(count).reshape(-1)
        dealt = await deal_and_prove(
            self, "multiply", ours, (), lambda *_: duty, Finding.BAD_PRODUCT
        )
        if len(dealt) <= 2 * t:
            raise Abort(f"Products need {2 * t + 1} sound dealers, and {len(dealt)} remain.")
        triples = [shares.reshape(3, count) for _, shares in dealt.values()][: 2 * t + 1]

        fixing = {point: triple[:2].reshape(-1) for point, triple in enumerate(triples[: t + 1])}
        points = interpolate(fixing, [SECRET, *range(t + 1, 2 * t + 1)]).reshape(t + 1, 2, count)
        paid = await self._beaver(
            points[1:, 0].ravel(), points[1:, 1].ravel(), np.hstack(triples[t + 1 :])
        )
        products = [*(triple[2] for triple in triples[: t + 1]), *paid.reshape(t, count)]
        return np.vstack([points[0], interpolate(dict(enumerate(products)), [SECRET])])

    async def _beaver(self, x: Elements, y: Elements, triples: Elements) -> Elements:
        """Open d = x - a and e = y - b, which a and b hide. Then x * y = d * y + e * a + c."""
        a, b, c = triples
        masked = np.concatenate([field.sub(x, a), field.sub(y, b)])
        d, e = (await self.reveal("masked", masked)).reshape(2, x.size)
        return field.add(field.add(field.mul(d, y), field.mul(e, a)), c)
