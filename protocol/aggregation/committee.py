"""The members' side of contributor.py: take contributions in, agree on them, and add them up."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.aggregation.contributor import ROUND_ID
from protocol.broadcast.statements import ABSENT, DIGEST_BYTES
from protocol.circuits.claims import proof_size, range_claims
from protocol.core import field
from protocol.core.channel import ASK, OUTSIDE_ROUNDS
from protocol.core.engine import Engine, Limits, LimitsOf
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
VALUES_AT_ONCE = 500_000
_COIN = 3


class _Contribution(NamedTuple):
    masked: Elements
    digest: bytes
    signature: bytes


Held = dict[int, _Contribution]


async def contributed_total(engine: Engine, size: int, width: int, limits: LimitsOf) -> Elements:
    """Return our share of the sum of the contributions that count."""
    params = engine.params
    step, count = max(VALUES_AT_ONCE // width, 1), len(params.contributors)
    masks: list[Elements] = []
    while (wanted := min(step, count - len(masks))) > 0:
        masks += list((await engine.masks(wanted * width)).reshape(wanted, width))

    held = await _settled(engine, await _collected(engine, masks), width)
    total, parties = field.zeros(size), sorted(held)
    # Drawn only now that the contributors have spoken.
    coin = await engine.reveal("coin", await engine.random(_COIN)) if engine.checks_inputs else None
    for batch in (parties[at : at + step] for at in range(0, len(parties), step)):
        public = engine.constant(np.stack([held[party].masked for party in batch]))
        shares = field.add(public, np.stack([masks[party - params.n] for party in batch]))
        sound = np.ones(len(batch), dtype=np.bool_)
        if coin is not None:
            sound = await _in_range(engine, coin, size, [limits(it, size) for it in batch], shares)
        for party, passed in zip(batch, sound, strict=True):
            if passed:
                engine.included.add(party)
            else:
                engine.reject_contribution(
                    party, ROUND_ID, held[party].digest, held[party].signature
                )
        total = field.add(total, field.total(shares[sound, :size], axis=0))
    return total


def check_enough_inputs(engine: Engine) -> None:
    params = engine.params
    if len(engine.included) < params.min_parties:
        missing = params.name(*set(range(params.curator)) - engine.included)
        raise Abort(
            f"Without {missing}, there are {len(engine.included):,} of {params.curator:,} inputs, and "
            f"this run needs {params.min_parties:,} (protocol.min_parties)."
        )


async def _collected(engine: Engine, masks: list[Elements]) -> Held:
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


async def _settled(engine: Engine, held: Held, width: int) -> Held:
    """Agree on each contribution by its digest. Its mask hides it, so it can be passed on."""
    params, settled, scarce = engine.params, Held(), set[int]()
    ours = b"".join(held[party].digest if party in held else ABSENT for party in params.outsiders)
    tables = sorted((await engine.pool("contributions", ours)).items())
    faults, wanted, any_lack = params.n - params.quorum, dict[int, bytes](), False
    owed: dict[int, list[int]] = {member: [] for member in engine.members}
    for at, party in enumerate(params.outsiders):
        said = {j: table[at * DIGEST_BYTES : (at + 1) * DIGEST_BYTES] for j, table in tables}
        counts = Counter(it for it in said.values() if it != ABSENT and len(it) == DIGEST_BYTES)
        # Of two that a contributor signed, all members take the same.
        [(chosen, holders)] = counts.most_common(1) or [(ABSENT, 0)]
        if holders <= faults:
            scarce.update([party] if holders else [])
            continue
        # One of these is honest, and stays.
        senders = [member for member, it in said.items() if it == chosen][: faults + 1]
        lacking = [member for member, it in said.items() if it != chosen]
        any_lack |= bool(lacking)
        for member in lacking if engine.me in senders else ():
            owed[member].append(party)
        if engine.me in lacking:
            wanted[party] = chosen
        else:
            settled[party] = held[party]
    if any_lack:
        outgoing = {member: _bundle(held, parties) for member, parties in owed.items()}
        for message in (await engine.net.exchange("missing", outgoing)).values():
            offers = _offers(engine, message, wanted, width)
            settled |= {party: it for party, it in offers if it.digest == wanted[party]}
        if lost := wanted.keys() - settled.keys():
            raise Abort(f"The contributions of {params.name(*lost)} were not passed on in time.")
    if scarce:
        # Their few holders might all stop or lie, so these count only if all agree on having them.
        bodies = await engine.pool("passed on", pack(*_bundle(held, sorted(scarce & held.keys()))))
        for _, body in sorted(bodies.items()):
            with suppress(Malformed):
                settled = dict(_offers(engine, unpack(body), scarce, width)) | settled
    return settled


def _bundle(held: Held, parties: Sequence[int]) -> Message:
    return pack_numbers(parties), *(pack(held[it].masked, held[it].signature) for it in parties)


def _offers(
    engine: Engine, bundle: Message, wanted: Collection[int], width: int
) -> Iterator[tuple[int, _Contribution]]:
    """Yield the wanted contributions in a bundle, up to the first that is not sound."""
    with suppress(Malformed):
        parties, *entries = as_strings(bundle or (b"",))
        offered = dict(zip(unpack_numbers(parties, len(entries)), entries, strict=True))
        for party in filter(wanted.__contains__, offered):
            yield party, _checked(engine, party, unpack(offered[party]), width)


async def _in_range(
    engine: Engine, coin: Elements, size: int, limits: Sequence[Limits], shares: Elements
) -> NDArray[np.bool_]:
    """Check the claims of many contributors at once. Those with the same limits go together."""
    alike: dict[int, list[int]] = {}
    for row, it in enumerate(limits):
        alike.setdefault(id(it), []).append(row)
    checks, masked = [], []
    for rows in alike.values():
        more, products = proof_size(limits[rows[0]])
        dealt, hiding, cross = np.split(shares[rows], [size + more, size + more + products], axis=1)
        claims = range_claims(dealt, limits[rows[0]])
        weights = engine.rng.challenge(
            digest(b"contributions", coin), products + claims.zeros.shape[1]
        )
        masked.append(field.add(field.mul(weights[:products], claims.x), hiding))
        checks.append(partial(claims.verdict, weights, cross[:, 0]))
    opened = await engine.reveal("masked", np.concatenate([it.ravel() for it in masked]))
    pieces = np.split(opened, np.cumsum([it.size for it in masked]))
    verdicts = field.zeros(len(limits))
    for rows, verdict, ours, u in zip(alike.values(), checks, masked, pieces, strict=False):
        verdicts[rows] = verdict(u.reshape(ours.shape))
    return np.asarray(await engine.reveal("verdicts", verdicts) == 0)
