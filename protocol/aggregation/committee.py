"""The members' side of contributor.py: take contributions in, agree on them, and add them up."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from protocol.aggregation.contributor import ROUND_ID, width_of
from protocol.broadcast.statements import ABSENT, DIGEST_BYTES
from protocol.circuits.claims import folded_ranges
from protocol.core import field
from protocol.core.channel import ASK, OUTSIDE_ROUNDS
from protocol.core.engine import Engine, Limits
from protocol.core.errors import Abort
from protocol.core.field import Elements
from protocol.core.messages import (
    Malformed,
    Message,
    as_bytes,
    as_elements,
    as_parts,
    as_strings,
    digest,
    pack,
    pack_numbers,
    unpack,
    unpack_numbers,
)

# Contributors times the values of each: a member keeps its masks, and the contributions.
MAX_VALUES = 50_000_000
# Keeps each round short beside the timeout.
_VALUES_AT_ONCE = 500_000
_COIN = 3


class _Contribution(NamedTuple):
    masked: Elements
    digest: bytes
    signature: bytes


async def contributed_total(engine: Engine, size: int, limits: Limits) -> Elements:
    """Return our share of the sum of the contributions that count."""
    params, width = engine.params, width_of(engine.checks_inputs, size, limits)
    step, count = max(_VALUES_AT_ONCE // width, 1), len(params.contributors)
    masks: list[Elements] = []
    while (wanted := min(step, count - len(masks))) > 0:
        masks += list((await engine.masks(wanted * width)).reshape(wanted, width))

    held = await _settled(engine, await _collected(engine, masks), width)
    total, parties = field.zeros(size), sorted(held)
    check = await _RangeCheck.drawn(engine, size, limits) if engine.checks_inputs else None
    for batch in (parties[at : at + step] for at in range(0, len(parties), step)):
        public = engine.constant(np.stack([held[party].masked for party in batch]))
        shares = field.add(public, np.stack([masks[party - params.n] for party in batch]))
        sound = [True] * len(batch) if check is None else await check.passed(batch, held, shares)
        engine.included.update(party for party, passed in zip(batch, sound, strict=True) if passed)
        total = field.add(total, field.total(shares[sound, :size], axis=0))

    if len(engine.included) < params.min_parties:
        missing = params.name(*set(range(params.curator)) - engine.included)
        raise Abort(
            f"Without {missing}, there are {len(engine.included):,} of {params.curator:,} inputs, and "
            f"this run needs {params.min_parties:,} (protocol.min_parties)."
        )
    return total


async def _collected(engine: Engine, masks: list[Elements]) -> dict[int, _Contribution]:
    net, held = engine.net, {}
    async for party, step, message in net.visits():
        mask = masks[party - engine.params.n]
        if step == ASK:
            net.send(OUTSIDE_ROUNDS, "mask", {party: (mask,)})
            continue
        receipt = b""
        with suppress(Malformed):
            held[party] = _checked(engine, party, message, mask.size)
            receipt = engine.keys.sign("receipt", pack_numbers([party]), held[party].digest)
        net.send(OUTSIDE_ROUNDS, "receipt", {party: (receipt,)})
    return held


def _checked(engine: Engine, party: int, message: Message, width: int) -> _Contribution:
    part, signature = as_parts(message, 2)
    masked = as_elements(part, (width,))
    it = _Contribution(masked, digest(pack(masked)), as_bytes(signature))
    if not engine.keys.verify(party, it.signature, "statement", ROUND_ID, it.digest):
        raise Malformed
    return it


async def _settled(
    engine: Engine, held: Mapping[int, _Contribution], width: int
) -> dict[int, _Contribution]:
    """Agree on the contributions. One that some member lacks is passed on: its mask hides it."""
    outsiders = engine.params.outsiders
    ours = b"".join(held[party].digest if party in held else ABSENT for party in outsiders)
    tables = (await engine.pool("contributions", ours)).values()
    places = (slice(at * DIGEST_BYTES, (at + 1) * DIGEST_BYTES) for at in range(len(outsiders)))
    disputed = {
        party
        for party, place in zip(outsiders, places, strict=True)
        if any(table[place] != ours[place] for table in tables)
    }
    settled = {party: it for party, it in held.items() if party not in disputed}
    if not disputed:
        return settled
    offers = {
        party: pack(held[party].masked, held[party].signature) for party in disputed & held.keys()
    }
    bodies = await engine.pool("passed on", pack(pack_numbers(offers), *offers.values()))
    for _, body in sorted(bodies.items()):
        with suppress(Malformed):
            parties, *entries = as_strings(unpack(body) or (b"",))
            for party, entry in zip(unpack_numbers(parties, len(entries)), entries, strict=True):
                # A contributor that signed two gets the first, which all members see alike.
                if party in disputed and party not in settled:
                    settled[party] = _checked(engine, party, unpack(entry), width)
    return settled


class _RangeCheck(NamedTuple):
    """Checks many contributors' claims at once, with weights drawn after they have spoken."""

    engine: Engine
    size: int
    on_digits: Elements
    on_dealt: Elements
    constant: Elements

    @classmethod
    async def drawn(cls, engine: Engine, size: int, limits: Limits) -> "_RangeCheck":
        coin = await engine.reveal("coin", await engine.random(_COIN))
        digits = (width_of(True, size, limits) - size) // 2
        weights = engine.rng.challenge(digest(b"contributions", coin), digits + limits.most.size)
        return cls(engine, size, weights[:digits], *folded_ranges(limits, size, weights[digits:]))

    async def passed(
        self, parties: list[int], held: Mapping[int, _Contribution], shares: Elements
    ) -> list[bool]:
        engine, r = self.engine, self.on_digits
        dealt, hiding, cross = np.split(shares, [self.size + r.size, -1], axis=1)
        digits = dealt[:, self.size :]
        u = await engine.reveal("masked", field.add(field.mul(r, digits), hiding).reshape(-1))
        squares = field.inner(field.sub(r, u.reshape(digits.shape)), digits)
        sums = field.add(field.inner(self.on_dealt, dealt), engine.constant(self.constant))
        failed = await engine.reveal("verdicts", field.add(field.add(squares, cross[:, 0]), sums))
        for party in (parties[at] for at in np.flatnonzero(failed)):
            engine.reject_contribution(party, ROUND_ID, held[party].digest, held[party].signature)
        return list((failed == 0).tolist())
