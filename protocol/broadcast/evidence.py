"""Signed proof that a party cheated, which anyone can check from the public keys.

While at most t parties are corrupt, none can be made against an honest party. Each kind holds a
signature by the accused for this very run, so it cannot be built under other terms either.
"""

import math
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from protocol.broadcast.statements import DIGEST_BYTES, Statement
from protocol.core.decoding import fit
from protocol.core.field import Elements
from protocol.core.messages import (
    Malformed,
    Message,
    as_bytes,
    as_parts,
    as_strings,
    digest,
    pack,
    pack_numbers,
    unpack,
    unpack_numbers,
)
from protocol.core.signing import Signer, Verifier


class Finding(Enum):
    """Cheating that is attested by t + 1 parties, or, for the last one, by the curator."""

    BAD_DEALING = "dealt shares that do not fit together"
    FALSE_ACCUSATION = "accused a dealer whose shares were sound"
    OUT_OF_RANGE = "entered an input outside the agreed range"
    BAD_PRODUCT = "dealt a false product"
    WRONG_TOTAL = "sent the curator a false share"


def sign_finding(keys: Signer, culprit: int, finding: Finding) -> bytes:
    return keys.sign("finding", pack_numbers([culprit]), finding.name.encode())


def signed_finding(
    keys: Verifier, signer: int, signature: bytes, culprit: int, finding: Finding
) -> bool:
    return keys.verify(signer, signature, "finding", pack_numbers([culprit]), finding.name.encode())


def finding_evidence(
    finding: Finding, first_words: tuple[bytes, Statement], signatures: Mapping[int, bytes]
) -> bytes:
    round_id, said = first_words
    return pack(
        *(b"finding", pack_numbers([said.sender]), finding.name.encode()),
        *(round_id, said.digest, said.signature, pack_numbers(signatures), *signatures.values()),
    )


def contradiction_evidence(round_id: bytes, one: Statement, other: Statement) -> bytes:
    said = (one.digest, one.signature, other.digest, other.signature)
    return pack(b"contradiction", pack_numbers([one.sender]), round_id, *said)


def sign_shares(keys: Signer, round_id: bytes, shares: Elements) -> bytes:
    """Sign the hashes of blocks of shares, so that evidence need quote only one block."""
    return keys.sign("shares", round_id, _block_hashes(shares))


def wrong_share_evidence(
    keys: Verifier,
    t: int,
    round_id: bytes,
    place: int,
    culprit: int,
    theirs: tuple[Elements, bytes],
    right: Mapping[int, tuple[Elements, bytes]],
) -> bytes | None:
    """Set a signed share beside 2t + 1 that agree. Return None if too few signatures are good."""
    size = _block_size(theirs[0].size)
    block, offset = divmod(place, size)
    quotes = {}
    for party, (shares, signature) in {culprit: theirs, **right}.items():
        hashes = _block_hashes(shares)
        if keys.verify(party, signature, "shares", round_id, hashes):
            quoted = shares[block * size : (block + 1) * size]
            quotes[party] = pack(pack_numbers([party]), signature, hashes, quoted)
        if culprit not in quotes:
            break
        if len(quotes) == 2 * t + 2:
            where = pack_numbers([block, offset])
            return pack(b"wrong share", pack_numbers([culprit]), round_id, where, *quotes.values())
    return None


class _Roster(NamedTuple):
    """Only the first n parties may bear witness. Contributors follow them, and then the curator."""

    n: int
    t: int
    curator: int


def verdict(
    keys: Verifier, n: int, t: int, evidence: bytes, contributors: int = 0
) -> tuple[int, str] | None:
    """Return the party that the evidence convicts and what it did, or None if it proves nothing."""
    try:
        parts = unpack(evidence)
        kind, accused = as_strings(parts[:2], 2)
        [culprit] = unpack_numbers(accused, 1)
        judge = _JUDGES.get(kind)
        roster = _Roster(n, t, n + contributors)
        offence = (
            judge(keys, roster, culprit, parts[2:]) if judge and culprit < roster.curator else None
        )
    except Malformed:
        return None
    return None if offence is None else (culprit, offence)


def _judge_contradiction(
    keys: Verifier, roster: _Roster, culprit: int, parts: Message
) -> str | None:
    round_id, one, one_signature, other, other_signature = as_strings(parts, 5)
    proven = (
        one != other
        and keys.verify(culprit, one_signature, "statement", round_id, one)
        and keys.verify(culprit, other_signature, "statement", round_id, other)
    )
    return "signed two different statements for one broadcast" if proven else None


def _judge_finding(keys: Verifier, roster: _Roster, culprit: int, parts: Message) -> str | None:
    name, round_id, said, signature, signers = as_strings(parts[:5], 5)
    finding = Finding.__members__.get(name.decode(errors="replace"))
    if finding is None or not keys.verify(culprit, signature, "statement", round_id, said):
        return None
    signed = zip(unpack_numbers(signers, len(parts) - 5), as_strings(parts[5:]), strict=True)
    witnesses = {by for by, its in signed if signed_finding(keys, by, its, culprit, finding)}
    proven = sum(witness < roster.n for witness in witnesses) > roster.t
    if finding is Finding.WRONG_TOTAL:
        proven = roster.curator in witnesses
    return finding.value if proven else None


def _judge_wrong_share(keys: Verifier, roster: _Roster, culprit: int, parts: Message) -> str | None:
    n, t, _ = roster
    round_id, where, *quotes = as_strings(parts, 2 * t + 4)
    block, offset = unpack_numbers(where, 2)
    shares = {}
    for quote in quotes:
        signer, signature, hashes, quoted = as_parts(unpack(quote), 4)
        [party] = unpack_numbers(signer, 1)
        if (
            party >= n
            or isinstance(quoted, bytes)
            or not keys.verify(party, as_bytes(signature), "shares", round_id, hashes)
            or as_bytes(hashes)[block * DIGEST_BYTES : (block + 1) * DIGEST_BYTES] != digest(quoted)
            or offset >= quoted.size
        ):
            return None
        shares[party] = quoted.reshape(-1)[offset : offset + 1]
    if len(shares) != 2 * t + 2 or culprit not in shares:
        return None
    # Put last, the accused's share is judged by the others and plays no part in the fit.
    shares[culprit] = shares.pop(culprit)
    return "opened a false share" if list(fit(shares, t)[1]) == [culprit] else None


_JUDGES = {
    b"contradiction": _judge_contradiction,
    b"finding": _judge_finding,
    b"wrong share": _judge_wrong_share,
}


def _block_size(count: int) -> int:
    return max(16, 2 * math.isqrt(count))


def _block_hashes(shares: Elements) -> bytes:
    size = _block_size(shares.size)
    return b"".join(digest(shares[at : at + size]) for at in range(0, shares.size, size))
