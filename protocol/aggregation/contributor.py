"""A contributor's side: give one input to the parties that compute, get a receipt, and leave.

1. Ask the members for their shares of a random mask r, which is for this contributor alone.
2. Work out r, correcting any false shares, and send every member the signed x - r.
3. Each member's share of x is then x - r plus its share of r, so the shares cannot fail to fit.
4. Collect signed receipts from a quorum. One of them is honest, and will vouch for the input.

Where members may lie, so may contributors, and x comes with a proof of its range.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from protocol.circuits.claims import proof_size, range_claims, with_digits
from protocol.core import field
from protocol.core.channel import ASK, INPUT, OUTSIDE_ROUNDS
from protocol.core.engine import Engine, Limits
from protocol.core.errors import Abort
from protocol.core.field import Elements
from protocol.core.messages import (
    Message,
    as_elements,
    as_parts,
    as_strings,
    digest,
    pack,
    pack_numbers,
)
from protocol.core.signing import Verifier

T = TypeVar("T")

# What a contributor's statement is signed for. It makes only one in a run.
ROUND_ID = b"contribution"


@dataclass(frozen=True)
class Receipt:
    # Of the masked input, so it says nothing about the input.
    digest: bytes
    signatures: Mapping[int, bytes]


def width_of(size: int, limits: Iterable[Limits]) -> int:
    """Return how many values every contribution has, given the limits that any are checked against.

    They are the input, its hints and digits, a mask for each product, one more product, and zeros.
    """
    return size + max((sum(proof_size(it)) + 1 for it in limits), default=0)


def signed_receipt(keys: Verifier, member: int, signature: bytes, party: int, of: bytes) -> bool:
    return keys.verify(member, signature, "receipt", pack_numbers([party]), of)


async def fetch_mask(engine: Engine, width: int) -> Elements:
    engine.net.send(OUTSIDE_ROUNDS, ASK, dict.fromkeys(engine.members, ()))

    def mask(heard: Mapping[int, Message]) -> Elements:
        shares = engine.read(heard, lambda message: as_elements(as_parts(message, 1)[0], (width,)))
        return engine.reconstruct(engine.params, shares).value

    return await _from_enough(engine, "mask", mask)


async def contribute(engine: Engine, value: Elements, limits: Limits, mask: Elements) -> Receipt:
    keys, value = engine.keys, engine.own_input(value, limits)
    if engine.checks_inputs:
        value = with_digits(value, limits)
        claims = range_claims(value, limits)
        hiding = engine.rng.elements(claims.x.size)
        # With false claims the verdict would depend on the values. A random term leaves only "fail".
        cross = (
            field.inner(hiding, claims.y).reshape(1) if claims.hold() else engine.rng.elements(1)
        )
        padding = field.zeros(mask.size - value.size - hiding.size - 1)
        value = np.concatenate([value, hiding, cross, padding])
    masked = field.sub(value, mask)
    said = digest(pack(masked))
    message = (masked, keys.sign("statement", ROUND_ID, said))
    engine.net.send(OUTSIDE_ROUNDS, INPUT, dict.fromkeys(engine.members, message))

    def receipt(heard: Mapping[int, Message]) -> Receipt:
        signatures = engine.read(heard, lambda message: as_strings(message, 1)[0])
        good = {
            j: it for j, it in signatures.items() if signed_receipt(keys, j, it, engine.me, said)
        }
        if len(good) < engine.params.quorum:
            raise Abort("Too few members signed a receipt. The input may count all the same.")
        return Receipt(said, good)

    return await _from_enough(engine, "receipt", receipt)


async def _from_enough(engine: Engine, step: str, make: Callable[[Mapping[int, Message]], T]) -> T:
    """Try with a quorum's messages, and if some of them were false, wait for more."""
    count = engine.params.quorum
    while len(heard := await engine.net.first(step, engine.members, count)) < engine.params.n:
        with suppress(Abort):
            return make(heard)
        count = len(heard) + 1
    return make(heard)
