"""Builds a corrupt party: the honest engine, with a strategy let in at each point of deviation."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

import numpy as np

from blindsum.attacks.catalogue import strategy_class
from blindsum.attacks.strategy import Strategy
from blindsum.simulator.recording_rng import RecordingRandomness
from blindsum.simulator.roles import Adversary, Crash, Report
from blindsum.simulator.tap import Tap
from blindsum.simulator.tracing import Task
from parties.program.loading import described, located, source_file
from parties.workloads.own_protocol import OwnEngine
from parties.workloads.study import Study
from protocol.circuits.claims import is_within
from protocol.core import field
from protocol.core.binary import Planes
from protocol.core.channel import Channel, Shortcut
from protocol.core.domain import PRIME, Domain, Shares
from protocol.core.engine import Engine, Limits, LimitsOf, Shape
from protocol.core.errors import Abort, InputError
from protocol.core.field import Elements
from protocol.core.messages import Message, Part, digest
from protocol.core.parameters import PartyContext
from protocol.schemes.fhe.engine import ThresholdBfv
from protocol.schemes.majority import HonestMajority
from protocol.schemes.robust.engine import Robust
from protocol.schemes.robust.verifiable import Round
from protocol.schemes.shamir.engine import Shamir

T = TypeVar("T")


async def play_corrupt(
    adversary: Adversary, study: Study, context: PartyContext, task: Task, report: Report
) -> object:
    kind = strategy_class(adversary)
    try:
        strategy = kind(adversary, study, context.net.me)
        report.acts, report.needs = strategy.acts, strategy.needs
        meddled = replace(context, net=_Meddler(context.net, strategy))
        engine = _corrupted(study.scheme.engine)(meddled)
        engine.strategy, strategy.engine = strategy, engine
        if isinstance(context.rng, RecordingRandomness):
            context.rng.choose = engine.chosen_noise
        return await task(engine)
    except Exception as error:
        if isinstance(error, Abort) or adversary.source is None:
            raise
        cause = error.__cause__ or error
        if isinstance(cause, _NoMove):
            raise InputError(f"strategy {adversary.name}: {cause}") from None
        place = located(cause, source_file(kind))
        raise InputError(f"strategy {adversary.name}, {place}: {described(cause)}") from error


class _NoMove(Exception):
    pass


def _move(hook: str, chosen: T | None) -> T:
    if chosen is None:
        raise _NoMove(f"{hook}() returned nothing. End it with `return` and the move to make.")
    return chosen


class _Meddler(Tap):
    def __init__(self, inner: Channel, strategy: Strategy) -> None:
        super().__init__(inner)
        self._strategy = strategy

    async def exchange(
        self, step: str, outgoing: Mapping[int, Message], shortcut: Shortcut | None = None
    ) -> dict[int, Message]:
        await self._strategy.before(step)
        # Chosen before the round number moves on, so that a strategy can sign for this round.
        chosen = self._chosen(self.round + 1, step, outgoing)
        self.round += 1
        super().send(self.round, step, chosen)
        return await self.receive(self.round, step, outgoing.keys(), shortcut)

    def send(self, round: int, step: str, outgoing: Mapping[int, Message]) -> None:
        super().send(round, step, self._chosen(round, step, outgoing))

    def _chosen(
        self, round: int, step: str, outgoing: Mapping[int, Message]
    ) -> Mapping[int, Message]:
        try:
            chosen = _move("messages", self._strategy.messages(step, outgoing))
        except Crash as crash:
            super().send(round, step, crash.last_messages)
            self._strategy.note(
                f'died {"halfway through" if crash.last_messages else "before"} "{step}"'
            )
            raise
        for recipient, message in outgoing.items():
            if recipient not in chosen:
                self._strategy.note(f'withheld its message at "{step}"')
            elif chosen[recipient] is not message and digest(*chosen[recipient]) != digest(
                *message
            ):
                self._strategy.note(f'sent a false message at "{step}"')
        return chosen


class _Corrupt(Engine):
    strategy: Strategy

    def noting(self, act: str, honest: Elements, chosen: Elements) -> Elements:
        if not np.array_equal(honest, chosen):
            self.strategy.note(act)
        return chosen

    def chosen_input(self, value: Elements, limits: Limits | None) -> Elements:
        chosen = _move("input", self.strategy.input(value.flatten(), limits)).reshape(value.shape)
        if isinstance(self.rng, RecordingRandomness):
            valid = not limits or is_within(chosen.ravel(), limits)
            self.rng.note("dealt", chosen if valid else value)
        return self.noting("changed its input", value, chosen)

    def own_input(self, value: Elements, limits: Limits | None) -> Elements:
        return self.chosen_input(value, limits)

    def chosen_noise(self, exact: Elements, noisy: Elements) -> Elements:
        chosen = _move("noise", self.strategy.noise(exact.copy(), noisy.copy()))
        return self.noting(
            "added no noise" if np.array_equal(chosen, exact) else "added false noise",
            noisy,
            chosen,
        )

    def chosen_parcels(self, step: str, parcels: Mapping[int, Part]) -> dict[int, Part]:
        chosen = dict(_move("parcels", self.strategy.parcels(step, parcels)))
        if digest(*chosen.values()) != digest(*parcels.values()):
            self.strategy.note(f'dealt shares that do not fit together at "{step}"')
        return chosen

    async def chosen_shares(self, step: str, x: Elements) -> Elements:
        chosen = _move("shares", await self.strategy.shares(step, x.copy()))
        return self.noting(f'gave a false share at "{step}"', x, chosen)

    def chosen_randomness(self, honest: Elements) -> Elements:
        chosen = _move("randomness", self.strategy.randomness(honest.copy()))
        return self.noting("dealt values that are not random", honest, chosen)

    def chosen_products(self, products: Elements) -> Elements:
        chosen = _move("products", self.strategy.products(products.copy()))
        return self.noting("dealt a false product", products, chosen)

    async def share(
        self,
        value: Elements | None,
        senders: Sequence[int],
        shape: Shape | None = None,
        limits: LimitsOf | None = None,
    ) -> dict[int, Elements]:
        if value is not None:
            value = self.chosen_input(value, limits(self.me, value.size) if limits else None)
        return await super().share(value, senders, shape, limits)  # type: ignore[safe-super]

    async def hand_over(self, x: Elements) -> None:
        await super().hand_over(await self.chosen_shares("total", x))


class _CorruptSums(_Corrupt):
    async def total(self, value: Elements, limits: LimitsOf | None = None) -> Elements:
        chosen = self.chosen_input(value, limits(self.me, value.size) if limits else None)
        return await super().total(chosen, limits)  # type: ignore[safe-super]

    async def open(self, x: Elements, to: Collection[int] | None = None) -> Elements | None:
        return await super().open(await self.chosen_shares("open", x), to)  # type: ignore[safe-super]


class _CorruptBfv(_CorruptSums, ThresholdBfv):
    async def reveal(self, step: str, x: Elements) -> Elements:
        return await super().reveal(step, await self.chosen_shares(step, x))

    async def random(self, count: int) -> Elements:
        return self.chosen_randomness(await super().random(count))

    async def products(self, x: Elements, y: Elements) -> Elements:
        return self.chosen_products(await super().products(x, y))


class _CorruptOwn(_Corrupt, OwnEngine):  # type: ignore[misc]
    async def play(self, value: Elements | None) -> Elements | None:
        return await super().play(None if value is None else self.chosen_input(value, None))


class _CorruptMajority(_Corrupt, HonestMajority):
    def split(self, step: str, secrets: Shares, domain: Domain = PRIME) -> dict[int, Part]:
        return self.chosen_parcels(step, super().split(step, secrets, domain))

    def own_randomness(self, count: int) -> Elements:
        return self.chosen_randomness(super().own_randomness(count))

    def own_products(self, x: Elements, y: Elements) -> Elements:
        return self.chosen_products(super().own_products(x, y))

    def own_gates(self, products: Planes) -> Planes:
        honest = products.astype(np.uint64).reshape(-1)
        gates = _move("products", self.strategy._gates(honest.copy())) % 256
        chosen = self.noting("dealt a false gate", honest, gates)
        return chosen.astype(np.uint8).reshape(products.shape)

    async def own_shares(self, step: str, x: Elements) -> Elements:
        return await self.chosen_shares(step, x)

    def accused(self, step: str, sound: Collection[int]) -> set[int]:
        accused = set(_move("accuse", self.strategy.accuse(step))).intersection(sound)
        if accused:
            self.strategy.note(f'complained of sound shares at "{step}"')
        return accused


class _CorruptShamir(_CorruptMajority, Shamir):
    async def held_by_all(self, held: Collection[int]) -> list[int]:
        accused = self.accused("holdings", held)
        return await super().held_by_all([dealer for dealer in held if dealer not in accused])


class _CorruptRobust(_CorruptMajority, Robust):
    def own_triples(self, count: int) -> Elements:
        a, b, c = super().own_triples(count)
        return np.stack([a, b, self.chosen_products(c)])

    def lacking(self, step: str, state: Round, asked: Collection[int]) -> list[int]:
        accused = self.accused(step, state.shares.keys() & asked)
        return sorted({*super().lacking(step, state, asked), *accused})

    async def _settle_complaints(self, state: Round) -> set[int]:
        unanswered = await super()._settle_complaints(state)
        # A cheater that garbled its own complaint gets no answer, and must make its shares up.
        for dealer, (_, size) in state.headers.items():
            state.shares.setdefault(dealer, field.zeros(size))
        return unanswered


# An engine is wrapped at the points that its nearest ancestor here offers.
_WRAPPERS: dict[type, type] = {
    Engine: _CorruptSums,
    ThresholdBfv: _CorruptBfv,
    OwnEngine: _CorruptOwn,
    HonestMajority: _CorruptMajority,
    Shamir: _CorruptShamir,
    Robust: _CorruptRobust,
}


@cache
def _corrupted(engine: type[Engine]) -> type[_Corrupt]:
    wrapper = next(_WRAPPERS[it] for it in engine.__mro__ if it in _WRAPPERS)
    return type(f"Corrupt{engine.__name__}", (wrapper, engine), {})
