"""Party 3 of four is corrupt, and tries to convict party 0 with whatever the run gave it."""

import random

import pytest

from protocol.broadcast.evidence import (
    Finding,
    contradiction_evidence,
    finding_evidence,
    sign_finding,
    sign_shares,
    verdict,
    wrong_share_evidence,
)
from protocol.broadcast.statements import Statement
from protocol.core import field
from protocol.core.messages import digest, pack, pack_numbers, unpack
from sessions import new_session, people

IDENTITIES = people(5)
KEYS = [it.signer(new_session(IDENTITIES), me) for me, it in enumerate(IDENTITIES)]
CURATOR = 4


def judged(evidence, keys=KEYS[1]):
    convicted = verdict(keys, 4, 1, evidence)
    return convicted and convicted[0]


def said(party, body, round_id=b"now", signer=None):
    signature = KEYS[party if signer is None else signer].sign("statement", round_id, digest(body))
    return Statement(party, body, digest(body), signature)


def attested(culprit, witnesses, finding=Finding.BAD_DEALING):
    signatures = {by: sign_finding(KEYS[by], culprit, finding) for by in witnesses}
    return finding_evidence(finding, (b"now", said(culprit, b"header")), signatures)


def shares_against(culprit, liar=3):
    """Forty secrets on the lines k + 5x. The liar is wrong in the second block."""
    signed = {}
    for party in range(4):
        shares = field.encode(
            [k + 5 * (party + 1) + (party == liar and k == 20) for k in range(40)]
        )
        signed[party] = shares, sign_shares(KEYS[party], b"now", shares)
    theirs = signed.pop(culprit)
    return wrong_share_evidence(KEYS[1], 1, b"now", 20, culprit, theirs, signed)


def replaced(evidence, place, part):
    parts = list(unpack(evidence))
    parts[place] = part
    return pack(*parts)


SOUND = {
    "contradiction": contradiction_evidence(b"now", said(3, b"yes"), said(3, b"no")),
    "finding": attested(3, [0, 1]),
    "curator's word": attested(3, [CURATOR], Finding.WRONG_TOTAL),
    "wrong share": shares_against(3),
}
FORGED = {
    "one statement twice": contradiction_evidence(b"now", said(0, b"yes"), said(0, b"yes")),
    "two occasions": contradiction_evidence(b"now", said(0, b"yes"), said(0, b"no", b"later")),
    "another's signature": contradiction_evidence(b"now", said(0, b"a"), said(0, b"b", signer=3)),
    "t witnesses": attested(0, [3]),
    "one witness twice": replaced(attested(0, [3]), 6, pack_numbers([3, 3]))
    + pack(sign_finding(KEYS[3], 0, Finding.BAD_DEALING)),
    "the curator as a witness": attested(0, [3, CURATOR]),
    "a party as the curator": attested(0, [3], Finding.WRONG_TOTAL),
    "another offence": replaced(SOUND["finding"], 2, b"OUT_OF_RANGE"),
    "a true share beside a false one": shares_against(0),
    "a true share among true ones": shares_against(0, liar=None),
    "too few shares": pack(*(lambda it: it[:5] + it[6:])(unpack(shares_against(0)))),
    "a place where it is right": replaced(SOUND["wrong share"], 3, pack_numbers([1, 5])),
    "a place past the block": replaced(SOUND["wrong share"], 3, pack_numbers([1, 16])),
}


@pytest.mark.parametrize("kind", FORGED)
def test_forged_evidence_convicts_no_one(kind):
    assert judged(FORGED[kind]) is None


@pytest.mark.parametrize("kind", SOUND)
def test_evidence_convicts_its_culprit_in_its_own_run_only(kind):
    assert judged(SOUND[kind]) == 3
    assert judged(SOUND[kind], IDENTITIES[1].signer(new_session(IDENTITIES, "other"), 1)) is None
    for other in (0, CURATOR, 2**32 - 1):
        assert judged(replaced(SOUND[kind], 1, pack_numbers([other]))) is None


@pytest.mark.parametrize("kind", SOUND)
def test_evidence_with_a_bit_changed_or_its_end_cut_off_convicts_no_one(kind):
    evidence, choose = SOUND[kind], random.Random(0)
    for at in range(len(evidence)):
        flipped = bytearray(evidence)
        flipped[at] ^= 1 << choose.randrange(8)
        assert judged(bytes(flipped)) is None
        assert judged(evidence[:at]) is None
