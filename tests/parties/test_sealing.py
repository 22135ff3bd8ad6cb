from dataclasses import replace

import pytest

from parties.transport.identity import Identity
from sessions import new_session, people, seal

EVERYONE = people(3)
SECRET = b"salary 52000"


def test_the_recipient_reads_what_the_broker_cannot():
    sender = seal(EVERYONE, 0, 1)
    sealed = sender.close(SECRET)
    assert seal(EVERYONE, 1, 0).open(sealed) == SECRET
    assert SECRET not in sealed
    assert sender.close(SECRET)[12:] != sealed[12:]


def test_every_flipped_bit_and_every_cut_is_rejected():
    sealed, recipient = seal(EVERYONE, 0, 1).close(SECRET), seal(EVERYONE, 1, 0)
    for bit in range(8 * len(sealed)):
        assert recipient.open((int.from_bytes(sealed) ^ 1 << bit).to_bytes(len(sealed))) is None
    for length in range(len(sealed)):
        assert recipient.open(sealed[:length]) is None


@pytest.mark.parametrize(
    "reader",
    [
        pytest.param(seal(EVERYONE, 2, 0), id="another recipient"),
        pytest.param(seal(EVERYONE, 1, 2), id="as from another sender"),
        pytest.param(seal(EVERYONE, 0, 1), id="reflected to its sender"),
        pytest.param(seal(EVERYONE, 1, 0, "later"), id="another run with the same keys"),
    ],
)
def test_a_frame_opens_nowhere_else(reader):
    assert reader.open(seal(EVERYONE, 0, 1).close(SECRET)) is None


@pytest.mark.parametrize(
    "change",
    [
        {"study_digest": b"other"},
        {"label": "other"},
        {"threshold": 2},
        {"names": ("p1", "p0", "p2")},
        {"keys": [EVERYONE[0].public, EVERYONE[1].public, Identity().public]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_the_run_id_covers_every_public_fact(change):
    session = new_session(EVERYONE)
    assert replace(session, **change).run_id != session.run_id


def test_a_signature_holds_for_one_signer_purpose_text_and_run():
    session = new_session(EVERYONE)
    signature = EVERYONE[0].signer(session, 0).sign("release", b"text")
    checker = EVERYONE[1].signer(session, 1)
    assert checker.verify(0, signature, "release", b"text")
    assert not checker.verify(2, signature, "release", b"text")
    assert not checker.verify(9, signature, "release", b"text")
    assert not checker.verify(0, signature, "other", b"text")
    assert not checker.verify(0, signature, "release", b"other")
    later = EVERYONE[1].signer(new_session(EVERYONE, "later"), 1)
    assert not later.verify(0, signature, "release", b"text")
