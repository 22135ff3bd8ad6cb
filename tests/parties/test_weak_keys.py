import pytest

from parties.session.keyfile import parse_public, public_line
from parties.session.weak_keys import is_weak
from parties.transport.identity import Identity, PublicKeys
from protocol.core.errors import InputError
from protocol.core.signing import Verifier

P = 2**255 - 19
ORDER_8 = 0x05FC536D880238B13933C6D305ACDFD5F098EFF289F4C345B027B2C28F95E826
# Every spelling of the eight points of small order.
SMALL = [
    (y + sign).to_bytes(32, "little")
    for y in (1, P - 1, 0, ORDER_8, P - ORDER_8, P, P + 1)
    for sign in (0, 2**255)
]
NEUTRAL = SMALL[0]
# R is the neutral point and s is 0. It takes no secret to write.
FORGERY = NEUTRAL + bytes(32)


def forged(key):
    verifier = Verifier(b"run", [key])
    return [verifier.verify(0, FORGERY, "result", b"%d" % total) for total in range(100)]


def test_under_the_neutral_point_one_signature_verifies_for_anything():
    assert all(forged(NEUTRAL))
    assert not any(forged(Identity().public.signing))


@pytest.mark.parametrize("key", SMALL, ids=bytes.hex)
def test_a_study_refuses_each_key_that_anyone_could_sign_for(key):
    assert any(forged(key))
    with pytest.raises(InputError, match="north: anyone could sign"):
        parse_public("north", public_line(PublicKeys(key, Identity().public.sealing)))


def test_second_spellings_are_weak_and_real_keys_are_not():
    assert all(is_weak(y.to_bytes(32, "little")) for y in range(P, 2**255))
    assert not any(is_weak(Identity(bytes([n]) * 64).public.signing) for n in range(256))
