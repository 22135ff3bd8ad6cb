"""What every protocol offers, so that one program runs under any of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from protocol.core.channel import OUTSIDE_ROUNDS
from protocol.core.errors import Abort
from protocol.core.field import Elements
from protocol.core.gates import Gates
from protocol.core.messages import (
    MAX_DIMENSIONS,
    Malformed,
    Message,
    Part,
    as_strings,
    pack_numbers,
    unpack_numbers,
)
from protocol.core.parameters import Parameters, PartyContext

T = TypeVar("T")
Shape = tuple[int, ...]
Dot = Callable[[Elements, Elements], Awaitable[Elements]]

MAX_ELEMENTS = 100_000_000


@dataclass(frozen=True)
class Limits:
    """What a valid input looks like: every slack lies between 0 and its `most`, and products hold.

    Both are about the flat input followed by any hints, which its owner works out from it.
    `slacks` is an affine map along the last axis, so it applies to shares as it does to values.
    """

    slacks: Callable[[Elements], Elements]
    most: NDArray[np.int64]
    # Three rows of positions x, y and z, for x * y = z.
    products: NDArray[np.int64] = field(default_factory=lambda: np.zeros((3, 0), np.int64))
    hints: Callable[[Elements], Elements] | None = None
    hint_count: int = 0


# Given a party and the size of its input.
LimitsOf = Callable[[int, int], Limits]


@dataclass(frozen=True)
class Opened:
    value: Elements
    # Whether enough spare shares agreed to rule out a lie in the opening itself.
    checked: bool
    # For each party whose shares were false, a place where they were.
    wrong: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Ending:
    """Who took part in a finished run. Every honest party that finishes holds the same one."""

    included: tuple[int, ...]
    dropped: tuple[int, ...] = ()
    # The packed evidence against each blamed party.
    blamed: Mapping[int, bytes] = field(default_factory=dict)
    # For each party whose inputs stopped counting, the first input step without it, from 0.
    left_out: Mapping[int, int] = field(default_factory=dict)
    # Whether an attempt on a fast path failed.
    slowed: bool = False


class Engine(ABC):
    """One party's side of a protocol.

    Shares are linear: adding them adds the secrets. A public value enters by `constant`.
    """

    # Whether it has `random`, `dot` and `reveal`, on which circuits are built.
    multiplies: ClassVar[bool] = False
    # Whether it leaves out an input that breaks its limits.
    checks_inputs: ClassVar[bool] = False

    def __init__(self, context: PartyContext) -> None:
        self.context = context
        self.params, self.net, self.keys, self.rng = (
            context.params,
            context.net,
            context.keys,
            context.rng,
        )
        self.me, self.t = context.net.me, context.params.threshold
        self.included: set[int] = set()
        # Whether spare shares have confirmed every opening.
        self.checked = False
        # How often it has started over. Shares from before must not be used again.
        self.restarts = 0
        # What the work on it wants the user told.
        self.warnings: list[str] = []

    @classmethod
    @abstractmethod
    def reconstruct(cls, params: Parameters, shares: Mapping[int, Elements]) -> Opened:
        """Return the secret behind the parties' flat shares, or raise Abort."""

    @classmethod
    def combine(cls, params: Parameters, shares: Mapping[int, Elements]) -> Elements | None:
        """Return the secret behind shares that are known to be true, or None if they are too few."""
        return cls.reconstruct(params, shares).value if len(shares) >= params.quorum else None

    @property
    def round_id(self) -> bytes | None:
        """What the coming round's statements are signed for, where the members sign any."""
        return None

    @property
    def caught(self) -> set[int]:
        """The parties that we have seen cheat."""
        return set()

    @property
    def members(self) -> Sequence[int]:
        """The parties that still compute."""
        return range(self.params.n)

    @abstractmethod
    def constant(self, public: Elements) -> Elements:
        """Return our share of a value that everyone knows."""

    @abstractmethod
    async def total(self, value: Elements, limits: LimitsOf | None = None) -> Elements:
        """Share every party's flat `value`, and return our share of the included ones' sum."""

    @abstractmethod
    async def share(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None = None,
        limits: LimitsOf | None = None,
    ) -> dict[int, Elements]:
        """Return our share of each included sender's array."""

    @abstractmethod
    async def open(self, x: Elements, to: Collection[int] | None = None) -> Elements | None:
        """Reveal flat shares to the parties in `to`, or to all. The others get None."""

    async def reveal(self, step: str, x: Elements) -> Elements:
        """Open flat shares to every member, in the course of a circuit."""
        raise NotImplementedError

    async def random(self, count: int) -> Elements:
        """Return shares of uniform elements that no t parties know."""
        raise NotImplementedError

    async def dot(self, x: Elements, y: Elements) -> Elements:
        """Return shares of the inner product of each row of `x` with that row of `y`."""
        raise NotImplementedError

    async def multiply(self, x: Elements, y: Elements) -> Elements:
        """Multiply two arrays of one shape, element by element."""
        return (await self.dot(x.reshape(-1, 1), y.reshape(-1, 1))).reshape(x.shape)

    async def chain(self, work: Callable[[Dot], Awaitable[T]], products: int) -> T:
        """Run `work`, whose only messages are those of the `dot` that it is given.

        A protocol may check them all at the end, and run it again if that fails. Otherwise it
        prepares so many `products`.
        """
        await self.prepare(products)
        return await work(self.dot)

    def gates(self) -> Gates | None:
        """Begin an attempt on binary shares. Without one, a circuit runs on `multiply`."""
        return None

    async def shuffle(self, table: Elements) -> Elements | None:
        """Return its columns in an order that no t parties know, if there is a fast way to."""
        return None

    def give_up_fast_path(self, among: Sequence[int]) -> None:
        """Make no further attempt while these are the members."""

    async def prepare(self, products: int) -> None:
        """Announce coming products, for a protocol that gains by preparing them together."""

    async def masks(self, count: int) -> Elements:
        """Return shares of uniform elements that no coalition within the threshold knows."""
        return self.rng.elements(count)

    async def pool(self, step: str, body: bytes) -> dict[int, bytes]:
        """Every member says something to all. Return what each said."""
        heard = await self.net.exchange(step, dict.fromkeys(self.members, (body,)))
        return self.read(heard, lambda message: as_strings(message, 1)[0])

    def own_input(self, value: Elements, limits: Limits | None) -> Elements:
        """Return the input to contribute."""
        return value

    async def hand_over(self, x: Elements) -> None:
        """Send flat shares to the curator alone, with word of who else will."""
        message = (pack_numbers(self.members), x)
        self.net.send(OUTSIDE_ROUNDS, "total", {self.params.curator: message})

    def hear_accusations(self, accusations: Part) -> None:
        """Take the curator's signed word on who sent it false shares, if we keep evidence."""

    def reject_contribution(
        self, party: int, round_id: bytes, said: bytes, signature: bytes
    ) -> None:
        """Note that a contributor signed an input that failed its check, if we keep evidence."""

    def start_over(self, without: Collection[int]) -> None:
        """Forget all inputs, and take none again from these parties or from any that missed one."""
        raise NotImplementedError

    async def confirm_end(self) -> None:
        """Show the others that we have ended, unless `finish` will."""
        await self.net.exchange("finish", dict.fromkeys(self.members, ()))

    @abstractmethod
    async def finish(self) -> Ending:
        """End the run."""

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def read(self, received: Mapping[int, Message], form: Callable[[Message], T]) -> dict[int, T]:
        """Parse a round's messages. Where liars are expected, a malformed one counts as silence."""
        parsed = {}
        for sender, message in received.items():
            try:
                parsed[sender] = form(message)
            except Malformed:
                if not self.params.liars:
                    raise Abort(f"{self.params.name(sender)} sent a malformed message.") from None
        return parsed


def can_be_dealt(shape: Shape) -> bool:
    return len(shape) <= MAX_DIMENSIONS and math.prod(size or 1 for size in shape) <= MAX_ELEMENTS


def as_shape(part: Part) -> Shape:
    if not can_be_dealt(shape := unpack_numbers(part)):
        raise Malformed
    return shape
