"""Runs the real protocol code again, in memory, on inputs and draws of our choosing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from blindsum.lab.allowance import Allowance
from blindsum.lab.first_rounds import first_rounds
from blindsum.lab.views import Place, Sights, Source, Values, sights_of
from blindsum.simulator.in_memory import RunKeys, run_in_memory
from blindsum.simulator.recording_rng import Kind, RecordingRandomness, Sampler
from blindsum.simulator.roles import Role
from blindsum.simulator.silence import silenced
from parties.program.network import stand_in
from protocol.core import field
from protocol.core.channel import Channel
from protocol.core.field import Elements
from protocol.core.randomness import SEED_BYTES, Randomness


@dataclass(frozen=True)
class Stream:
    values: Elements
    sample: Sampler
    # For a mask, how many values it can take.
    bound: int = 0


@dataclass(frozen=True)
class Trace:
    streams: dict[Source, Stream]
    # With each seed replaced by its stream.
    sights: Sights
    seeds: set[Place]

    @property
    def values(self) -> dict[Source, Elements]:
        return {source: stream.values for source, stream in self.streams.items()}


@dataclass
class Replay:
    """The inputs in `roles` only give shapes: each is replaced before the protocol sees it."""

    roles: Sequence[Role]
    # Whose sights to keep.
    watched: Collection[int]
    # Inputs that stay the same in every run: the coalition's own.
    fixed: Values
    allowance: Allowance
    # The round to stop after, and what such a run costs of the allowance.
    last_round: int | None = None
    cost: float = 1
    stand_in: Callable[[int], object] | None = None

    def __post_init__(self) -> None:
        self._run_keys = RunKeys(self.roles[0].study)

    def run(self, given: Values, salt: object) -> Trace:
        """All that is not given is drawn afresh, as a function of `salt`."""
        self.allowance.spend(self.cost)
        script = _Script(self, {**given, **self.fixed}, salt, {}, {})
        scripted, last = partial(_Scripted, script), self.last_round
        roles = [
            replace(role, record=True, overheard=False, scripted=scripted, last_round=last)
            for role in self.roles
        ]
        with silenced():
            run_record = run_in_memory(roles, run_keys=self._run_keys)
        corrupt = [role.me for role in roles if role.adversary]
        trace = Trace(script.streams, {}, set())
        for place, part in sights_of(first_rounds(run_record, last), corrupt, self.watched).items():
            if isinstance(part, bytes) and part in script.seeds:
                trace.seeds.add(place)
                part = script.streams[script.seeds[part]].values
            trace.sights[place] = part
        return trace


@dataclass(frozen=True)
class _Script:
    replay: Replay
    given: Values
    salt: object
    streams: dict[Source, Stream]
    seeds: dict[bytes, Source]


class _Scripted(RecordingRandomness):
    def __init__(self, script: _Script, net: Channel) -> None:
        super().__init__(Randomness.repeatable(script.salt, net.me).seed())
        self._script, self._net = script, net
        # Each role runs as a task, so this lasts only as long as the role.
        stand_in.set(script.replay.stand_in)

    def enter(self, value: Elements, bounds: tuple[int, int] | None = None) -> Elements:
        workload = self._script.replay.roles[0].study.workload
        return self.draw("input", partial(workload.made_up, self._net.me, value.shape, bounds))

    def draw(self, kind: Kind, sample: Sampler, bound: int = 0) -> Elements:
        script, source = self._script, self._next(kind)
        drawn = sample(Randomness.repeatable(script.salt, source))
        if source in script.given and script.given[source].size == drawn.size:
            drawn = script.given[source].reshape(drawn.shape)
        script.streams[source] = Stream(drawn.flatten(), sample, bound)
        self.note(kind, drawn, bound)
        return drawn.copy()

    def seed(self) -> bytes:
        script, source = self._script, self._next("seed")
        script.seeds[seed := Randomness.repeatable(script.salt, source).seed()] = source
        script.streams[source] = Stream(field.zeros(0), _uniform(0))
        self.note("seed", seed)
        return seed

    def expand(self, seed: bytes, shape: int | tuple[int, ...]) -> Elements:
        script, count = self._script, int(np.prod(shape))
        if (source := script.seeds.get(seed)) is None:
            return super().expand(seed, shape)
        if count > (stream := script.streams[source]).values.size:
            given = script.given.get(source, stream.values)
            values = given if given.size >= count else super().expand(seed, count)
            stream = replace(stream, values=values, sample=_uniform(values.size))
            script.streams[source] = stream
        return stream.values[:count].reshape(shape).copy()

    def challenge(self, public_seed: bytes, shape: int | tuple[int, ...]) -> Elements:
        """Public weights are held fixed, or nothing that they touch would be linear."""
        return super().challenge(bytes(SEED_BYTES), shape)

    def _next(self, kind: Kind) -> Source:
        return Source(self._net.me, kind, self.counts[kind])


def _uniform(size: int) -> Sampler:
    return lambda rng: rng.elements(size)
