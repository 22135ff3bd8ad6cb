"""The curator, who alone sees the exact totals and adds the noise, and a party's dealings with it."""

from collections import Counter

from protocol import field
from protocol.channel import OUTSIDE_ROUNDS
from protocol.engine import Engine, read_messages
from protocol.errors import Abort
from protocol.field import Elements
from protocol.messages import (
    Malformed,
    Message,
    as_bytes,
    as_elements,
    as_parts,
    as_strings,
    digest,
    pack_numbers,
    unpack_numbers,
)
from release.columns import Integers
from release.mechanism import draw_noise
from release.plan import Plan


async def curate(engine: Engine, plan: Plan) -> Integers:
    """Open the totals, add noise once, and send the signed result. Return the exact totals."""
    terms, net = engine.terms, engine.net
    liars, everyone = engine.liars(terms), range(terms.n)

    def form(message: Message) -> tuple[tuple[int, ...], Elements]:
        members, share = as_parts(message, 2)
        return unpack_numbers(members), as_elements(share, (plan.size,))

    # The first to arrive say who else is still there, so that the dead are not waited for again.
    early = read_messages(terms, liars, await net.first("total", everyone, 2 * liars + 1), form)
    [(members, _)] = Counter(members for members, _ in early.values()).most_common(1)
    received = read_messages(
        terms, liars, await net.receive(OUTSIDE_ROUNDS, "total", members), form
    )
    opened = engine.reconstruct(terms, {party: share for party, (_, share) in received.items()})

    noisy = field.add(opened.value, draw_noise(plan, engine.rng))
    checked = bytes([opened.checked])
    release = (noisy, checked, engine.keys.sign("release", digest(noisy, checked)))
    net.send(OUTSIDE_ROUNDS, "release", dict.fromkeys(members, release))
    return field.decode(opened.value)


async def ask_curator(engine: Engine, share: Elements) -> Elements:
    """Send our share of the totals to the curator alone, and return the noisy totals."""
    net, keys, curator = engine.net, engine.keys, engine.terms.curator
    net.send(OUTSIDE_ROUNDS, "total", {curator: (pack_numbers(engine.members), share)})
    try:
        totals, checked, signature = as_parts(
            (await net.first("release", [curator], 1))[curator], 3
        )
        noisy, ours = as_elements(totals, share.shape), digest(totals, checked)
        if not keys.verify(curator, as_bytes(signature), "release", ours):
            raise Malformed
        engine.checked &= as_bytes(checked) == b"\1"
    except Malformed:
        raise Abort("The curator sent a malformed result.") from None

    shown = await net.exchange("cross-check", dict.fromkeys(engine.members, (ours, signature)))
    for theirs, its_signature in engine.read(shown, lambda m: as_strings(m, 2)).values():
        if theirs != ours and keys.verify(curator, its_signature, "release", theirs):
            raise Abort("The curator signed different results for different parties.")
    return noisy
