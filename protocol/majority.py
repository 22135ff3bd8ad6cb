"""What the two honest-majority protocols have in common: degree-t shares, and products."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce

from protocol import field
from protocol.agreement import Assembly
from protocol.engine import Ending, Engine, Limits, Shape
from protocol.errors import Abort
from protocol.field import Elements
from protocol.messages import Part, as_elements, as_parts
from protocol.polynomials import split
from protocol.terms import Seat


class HonestMajority(Engine):
    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        self.assembly = Assembly(seat)
        self.input_steps = 0
        self.left_out: dict[int, int] = {}

    @property
    def members(self) -> Sequence[int]:
        return self.assembly.members

    async def total(self, value: Elements, limits: Limits | None = None) -> Elements:
        limits_for = None if limits is None else lambda _: limits
        shares = await self.share(value, range(self.terms.n), value.shape, limits_for)
        return reduce(field.add, shares.values())

    async def share(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None = None,
        limits: Callable[[int], Limits] | None = None,
    ) -> dict[int, Elements]:
        dealt = await self.deal_inputs(value, senders, shape, limits)
        return {sender: dealt[sender] for sender in self.admit(senders, dealt.keys())}

    async def open(self, x: Elements, to: Collection[int] | None = None) -> Elements | None:
        if to is None:
            return await self.reveal("open", x)
        return await self.reveal_to("open", x, to)

    async def masks(self, count: int) -> Elements:
        return await self.random(count)

    async def pool(self, step: str, body: bytes) -> dict[int, bytes]:
        return await self.assembly.agree(step, body)

    async def reveal(self, step: str, x: Elements) -> Elements:
        """Open flat shares to every member."""
        opened = await self.reveal_to(step, x, self.members)
        assert opened is not None
        return opened

    async def reveal_to(self, step: str, x: Elements, to: Collection[int]) -> Elements | None:
        message = (x,)
        received = await self.net.exchange(
            step, {j: message if j in to else () for j in self.members}
        )
        if self.me not in to:
            return None
        shares = self.read(received, lambda message: as_elements(as_parts(message, 1)[0], x.shape))
        opened = self.reconstruct(self.terms, shares)
        self.checked &= opened.checked
        return opened.value

    def split(self, step: str, secrets: Elements) -> dict[int, Part]:
        """Return each party's parcel of a fresh degree-t sharing."""
        return split(self.rng, secrets, self.me, self.terms.n, self.t)

    def admit(self, senders: Sequence[int], dealers: Iterable[int]) -> list[int]:
        """Settle whose inputs count. Totals over two different sets would reveal their difference."""
        name = self.terms.name
        self.left_out = dict.fromkeys(set(senders) - set(dealers), self.input_steps) | self.left_out
        self.input_steps += 1
        admitted = [sender for sender in senders if sender not in self.left_out]
        missing = self.left_out.keys() & senders
        if lost := missing & self.included - self.proven_cheaters():
            raise Abort(
                f"{name(*lost)} gave one input but not a later one. Going on over a smaller set "
                "could reveal the difference."
            )
        # Contributors come later, and may make up the number.
        floor = max(self.terms.min_parties - len(self.terms.contributors), 1)
        if len(admitted) < (needed := min(floor, len(senders))):
            rule = " (protocol.min_parties)" * (needed == self.terms.min_parties)
            raise Abort(
                f"Without {name(*missing)}, there are {len(admitted)} of {len(senders)} inputs, and "
                f"this run needs {needed}{rule}."
            )
        self.included.update(admitted)
        return admitted

    def proven_cheaters(self) -> set[int]:
        return set()

    def ending(self, blamed: dict[int, bytes]) -> Ending:
        absent = set(range(self.terms.n)) - set(self.members) | self.left_out.keys()
        absent |= set(self.terms.outsiders) - self.included
        dropped = tuple(sorted(absent - blamed.keys()))
        return Ending(tuple(sorted(self.included)), dropped, blamed, self.left_out)

    @abstractmethod
    async def deal_inputs(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None,
        limits: Callable[[int], Limits] | None,
    ) -> dict[int, Elements]:
        """Return our share of each array that every member agrees was dealt."""

    @abstractmethod
    async def random(self, count: int) -> Elements:
        """Return shares of uniform elements that no t parties know."""

    @abstractmethod
    async def dot(self, x: Elements, y: Elements) -> Elements:
        """Return shares of the inner product of each row of `x` with that row of `y`."""

    async def multiply(self, x: Elements, y: Elements) -> Elements:
        """Multiply two arrays of one shape, element by element."""
        return (await self.dot(x.reshape(-1, 1), y.reshape(-1, 1))).reshape(x.shape)

    async def prepare(self, products: int) -> None:
        """Announce coming products, for a protocol that gains by preparing them together."""
