"""The parties' signatures on what a run released, and over whom."""

from collections.abc import Mapping
from contextlib import suppress

from protocol.core import field
from protocol.core.engine import Ending, Engine
from protocol.core.errors import Abort
from protocol.core.field import Integers
from protocol.core.messages import Malformed, as_strings, digest, pack_numbers
from protocol.core.signing import Verifier


def statement(totals: Integers, ending: Ending) -> bytes:
    groups = ending.included, ending.dropped, ending.blamed
    return digest(field.encode(totals), *(pack_numbers(sorted(group)) for group in groups))


def has_signed(keys: Verifier, party: int, signature: bytes, said: bytes) -> bool:
    return keys.verify(party, signature, "result", said)


async def attest(engine: Engine, totals: Integers, ending: Ending) -> Mapping[int, bytes]:
    """Swap signatures, and return the good ones. The release has been made, so this never aborts."""
    said = statement(totals, ending)
    signatures = {engine.me: engine.keys.sign("result", said)}
    with suppress(Abort):
        outgoing = dict.fromkeys(engine.members, (signatures[engine.me],))
        for party, message in (await engine.net.exchange("sign", outgoing)).items():
            with suppress(Malformed):
                if has_signed(engine.keys, party, signature := as_strings(message, 1)[0], said):
                    signatures[party] = signature
    return dict(sorted(signatures.items()))
