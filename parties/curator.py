"""The curator, who alone sees the exact totals and adds the noise, and a party's dealings with it."""

from collections import Counter
from functools import partial

from protocol import field
from protocol.channel import OUTSIDE_ROUNDS
from protocol.engine import Engine
from protocol.errors import Abort
from protocol.evidence import Finding, finding_evidence, sign_finding
from protocol.field import Elements
from protocol.messages import (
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
from protocol.robust import Robust
from release.columns import Integers
from release.mechanism import with_laplace
from release.plan import Plan
from release.selection import with_picks


async def curate(engine: Engine, plan: Plan) -> Integers:
    """Open the totals, add noise once, and send the signed result. Return the exact totals."""
    terms, net, keys = engine.terms, engine.net, engine.keys
    liars, everyone = engine.liars(terms), range(terms.n)

    def form(message: Message) -> tuple[tuple[int, ...], Elements]:
        members, share = as_parts(message, 2)
        named = unpack_numbers(members)
        return tuple(party for party in everyone if party in named), as_elements(
            share, (plan.size,)
        )

    # The first to arrive say who else is still there, so that the dead are not waited for again.
    early = engine.read(await net.first("total", everyone, min(2 * liars + 1, terms.n)), form)
    members = max(
        tally := Counter(members for members, _ in early.values()),
        key=tally.__getitem__,
        default=everyone,
    )
    received = engine.read(await net.receive(OUTSIDE_ROUNDS, "total", members), form)
    opened = engine.reconstruct(terms, {party: share for party, (_, share) in received.items()})

    noisy = with_picks(
        plan, engine.rng, engine.rng.perturb(opened.value, partial(with_laplace, plan))
    )
    checked = bytes([opened.checked])
    # The shares would give the exact totals away, so the curator's word stands in for them.
    accusations = (sign_finding(keys, liar, Finding.WRONG_TOTAL) for liar in opened.wrong)
    blame = pack(pack_numbers(opened.wrong), *accusations)
    release = (noisy, checked, keys.sign("release", digest(noisy, checked)), blame)
    net.send(OUTSIDE_ROUNDS, "release", dict.fromkeys(members, release))
    return field.decode(opened.value)


async def ask_curator(engine: Engine, share: Elements, size: int) -> Elements:
    """Send our share of the totals to the curator alone, and return the noisy totals."""
    net, keys, curator = engine.net, engine.keys, engine.terms.curator
    await engine.hand_over(share)
    answer = (await net.first("release", [curator], 1))[curator]
    try:
        totals, checked, signature, blame = as_parts(answer, 4)
        noisy, ours = as_elements(totals, (size,)), digest(totals, checked)
        if not keys.verify(curator, as_bytes(signature), "release", ours):
            raise Malformed
        engine.checked &= as_bytes(checked) == b"\1"
        if isinstance(engine, Robust):
            _keep_accusations(engine, as_strings(unpack(blame) or (b"",)))
    except Malformed:
        raise Abort("The curator sent a malformed result.") from None

    shown = await net.exchange("cross-check", dict.fromkeys(engine.members, (ours, signature)))
    for theirs, its_signature in engine.read(shown, lambda m: as_strings(m, 2)).values():
        if theirs != ours and keys.verify(curator, its_signature, "release", theirs):
            raise Abort("The curator signed different results for different parties.")
    return noisy


def _keep_accusations(engine: Robust, blame: tuple[bytes, ...]) -> None:
    liars, *signatures = blame
    for liar, signature in zip(unpack_numbers(liars, len(signatures)), signatures, strict=True):
        if words := engine.assembly.first_words.get(liar):
            proof = finding_evidence(Finding.WRONG_TOTAL, words, {engine.terms.curator: signature})
            engine.evidence.setdefault(liar, proof)
