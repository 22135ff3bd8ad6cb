"""Runs one party's side of a protocol with no peers and no data, to see what it sends."""

from collections.abc import AsyncIterator, Collection, Mapping

import numpy as np

from parties.transport.mailbox import Envelope
from protocol.core import field
from protocol.core.channel import Channel, Shortcut
from protocol.core.engine import Engine, Opened
from protocol.core.field import Elements
from protocol.core.messages import Message, Part, pack_numbers
from protocol.core.parameters import Parameters, PartyContext
from protocol.core.randomness import Randomness
from protocol.core.signing import Signer

SIGNATURE = bytes(64)


class Mirror(Channel):
    """Every peer seems to send us what we sent."""

    def __init__(self) -> None:
        super().__init__(0)
        self.sizes: list[int] = []
        # For the steps at which not every party sends as much as we do, how many do.
        self.speakers: dict[int, int] = {}
        self.waits = 0
        # The size of each sum, and of each batch of products, that would have been encrypted.
        self.summed: list[int] = []
        self.multiplied: list[int] = []

    def send(self, round: int, step: str, outgoing: Mapping[int, Message]) -> None:
        sent = [message for peer, message in outgoing.items() if peer != self.me]
        kinds = [tuple(map(id, message)) for message in sent]
        distinct = dict(zip(kinds, sent, strict=True))
        sizes = {key: len(Envelope(round, step, "", it).packed()) for key, it in distinct.items()}
        self.sizes.append(sum(map(sizes.__getitem__, kinds)))
        self._outgoing = outgoing

    async def receive(
        self, round: int, step: str, senders: Collection[int], shortcut: Shortcut | None = None
    ) -> dict[int, Message]:
        self.waits += 1
        own = self._outgoing[self.me]
        if step == "squares":
            # A square of zero would be drawn again for ever.
            own = tuple(it if isinstance(it, bytes) else np.ones_like(it) for it in own)
        return {peer: own or self._outgoing[peer] for peer in senders}

    async def first(self, step: str, senders: Collection[int], count: int) -> dict[int, Message]:
        self.waits += 1
        return {}

    def visits(self) -> AsyncIterator[tuple[int, str, Message]]:
        raise NotImplementedError


class _Zeros(Randomness):
    """With these, every party's share of everything is the same, as a mirror needs."""

    def elements(self, shape: int | tuple[int, ...]) -> Elements:
        return field.zeros(shape)

    def expand(self, seed: bytes, shape: int | tuple[int, ...]) -> Elements:
        return field.zeros(shape)


class _Blank(Signer):
    def __init__(self) -> None:
        self.run_id = b""

    def sign(self, purpose: str, *parts: Part) -> bytes:
        return SIGNATURE

    def verify(self, signer: int, signature: bytes, purpose: str, *parts: Part) -> bool:
        return True


def engine_before(mirror: Mirror, engine: type[Engine], params: Parameters) -> Engine:
    dealt: dict[str, Mapping[int, Message]] = {}

    async def hear_dealers(
        _: Engine, step: str, outgoing: Mapping[int, Message], dealers: Collection[int]
    ) -> dict[int, Message]:
        # Where we have no turn, the dealers send what we did when we last had one.
        outgoing = dealt[step] = outgoing if mirror.me in dealers else dealt[step]
        mirror.speakers[len(mirror.sizes)] = len(dealers)
        heard = await mirror.exchange(step, outgoing)
        return {dealer: heard[dealer] for dealer in dealers}

    async def encrypted_sum(_: Engine, ours: Elements, __: object) -> Elements:
        mirror.summed.append(ours.size)
        return ours

    async def products(_: Engine, x: Elements, __: Elements) -> Elements:
        mirror.multiplied.append(x.size)
        return x

    # Comparing what all have sent would be most of the work among many, and here it is all the same.
    shortcuts = {
        "reconstruct": _any_share,
        "held_by_all": _held_by_us,
        "hear_dealers": hear_dealers,
        "encrypted_sum": encrypted_sum,
        "products": products,
    }
    rehearsing: type[Engine] = type("Rehearsing", (engine,), shortcuts)
    return rehearsing(PartyContext(params, mirror, _Blank(), _Zeros()))


def _any_share(_: Engine, __: Parameters, shares: Mapping[int, Elements]) -> Opened:
    return Opened(next(iter(shares.values())), checked=True)


async def _held_by_us(engine: Engine, held: Collection[int]) -> list[int]:
    await engine.pool("holdings", pack_numbers(held))
    return list(held)
