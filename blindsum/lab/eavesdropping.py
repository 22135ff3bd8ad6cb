"""The broker's attack: try to read each payload that it carried."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from blindsum.simulator.tap import Record
from parties.transport.mailbox import Envelope
from protocol.core.messages import Malformed

_LONGEST_FRAMING = 64


def readable(sender: int, published: Iterable[tuple[int, bytes]]) -> Iterator[Record]:
    """Yield each message that stands in the clear in a payload, behind any framing."""
    for recipient, payload in dict.fromkeys(published):
        for start in range(_LONGEST_FRAMING):
            with suppress(Malformed):
                envelope = Envelope.unpacked(payload[start:])
                yield Record(envelope.round, envelope.step, sender, recipient, envelope.message)
                break
