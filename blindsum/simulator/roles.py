"""One role in a simulated run, and what it tells the simulator afterwards."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from itertools import zip_longest
from typing import Any

from blindsum.simulator.recording_rng import Draw, Journal, Kind, RecordingRandomness
from blindsum.simulator.streams import RepeatedRandomness
from blindsum.simulator.tap import Record, Recorder
from blindsum.simulator.tracing import Task, Tracer
from parties.program.loading import ByValue, InFile
from parties.session.consent import Account
from parties.transport.identity import Session
from parties.transport.rounds import Rounds
from parties.transport.traffic import TraceEntry
from parties.workloads.runner import run_role
from parties.workloads.study import Study
from protocol.core.channel import Channel
from protocol.core.errors import Abort, InputError
from protocol.core.field import Elements
from protocol.core.messages import Message
from protocol.core.parameters import PartyContext
from protocol.core.signing import Signer

_FOR_EVER = 1e9


@dataclass
class Report:
    """How a role ended: with an outcome, an abort, a fault of its own, or none if it died."""

    outcome: Any = None
    abort: Abort | None = None
    fault: InputError | None = None
    finished_at: float = 0.0
    rounds: int = 0
    bytes_sent: int = 0
    silent: frozenset[int] = frozenset()
    sent: Sequence[Record] = ()
    received: Sequence[Record] = ()
    perturbed: Sequence[tuple[Elements, Elements]] = ()
    journal: Journal = field(default_factory=dict)
    # For a curious broker: each recipient and payload, as the broker got it.
    published: Sequence[tuple[int, bytes]] = ()
    # How a corrupt role really deviated, and what its strategy needs in order to.
    acts: Sequence[str] = ()
    needs: str = ""
    trace: Sequence[TraceEntry] | None = None
    draws: dict[tuple[Kind, int], Draw] = field(default_factory=dict)

    @property
    def died(self) -> bool:
        return self.outcome is None and self.abort is None and self.fault is None


class Crash(BaseException):
    """Raised by a strategy to kill its party on the spot, without a word to anyone."""

    def __init__(self, last_messages: Mapping[int, Message] | None = None) -> None:
        # From the `messages` hook: those of this round that still get out.
        self.last_messages = last_messages or {}


@dataclass(frozen=True)
class Adversary:
    """What the corrupt parties settle among themselves beforehand."""

    corrupt: tuple[int, ...]
    name: str
    # Plays a corrupt role. The simulator itself knows nothing of attacks.
    play: Callable[["Adversary", Study, PartyContext, Task, Report], Awaitable[object]]
    # A user's own strategy. Without one, `name` picks a built-in.
    source: InFile | ByValue | None = None
    when: str | int = "after-input"
    target: Decimal | None = None
    seed: int = 0
    # Whether the broker shows them all that it carries.
    broker: bool = False
    # Scales the time that the analysis of their view may take. 0 skips it.
    effort: float = 1

    @property
    def deviates(self) -> bool:
        return self.name != "observe"

    @property
    def lies(self) -> bool:
        return self.deviates and self.name != "crash"


@dataclass(frozen=True)
class RunRecord:
    session: Session
    seconds: float
    # asyncio formats a finished task's result, which for all of these would take longer than the run.
    reports: Mapping[int, Report] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Role:
    study: Study
    me: int
    # It carries this role's own input, and no other.
    task: Task
    seed: int | None = None
    record: bool = False
    # Given to corrupt roles only.
    adversary: Adversary | None = None
    overheard: bool = False
    # Given the role's channel, returns randomness that a replay controls.
    scripted: Callable[[Channel], RecordingRandomness] | None = None
    traced: bool = False
    # A replay may stop after this round.
    last_round: int | None = None

    @property
    def faults_matter(self) -> bool:
        """A built-in cheater may trip over its own lies, and that is no fault of the user's."""
        return self.adversary is None or self.adversary.source is not None

    async def perform(self, net: Rounds, keys: Signer) -> Report:
        if self.me in self.study.params.outsiders:
            # The members say when they stop, and the simulator stops waiting if they cannot.
            net.patience = _FOR_EVER
        rng = self._randomness(net)
        context, report = (
            PartyContext(self.study.params, net, keys, rng),
            Report(perturbed=rng.perturbed),
        )
        if self.record:
            recorder = Recorder(net, self.last_round, encrypts=self.study.scheme.encrypts)
            context = replace(context, net=recorder)
            report.sent, report.received = recorder.sent, recorder.received
            rng.journal, rng.draws = report.journal, report.draws
            rng.latest_round = lambda: recorder.latest_round
        task = self.task
        if self.traced:
            tracer = Tracer(net, lambda: report.acts)
            task, report.trace = tracer.following(task), tracer.entries
        try:
            if self.adversary is None:
                report.outcome = await task(self.study.scheme.engine(context))
            else:
                it = self.adversary
                report.outcome = await it.play(it, self.study, context, task, report)
            net.leave("It finished without us.", net.silent)
        except Abort as abort:
            report.abort = abort
            net.leave(str(abort))
        except InputError as fault:
            report.fault = fault
            net.leave("It met an error of its own.")
        except Crash:
            await net.flush()
        report.finished_at = time.time()
        report.rounds, report.bytes_sent = net.rounds_waited, net.bytes_sent
        report.silent = frozenset(net.silent)
        return report

    def _randomness(self, net: Channel) -> RecordingRandomness:
        if self.scripted is not None:
            return self.scripted(net)
        if self.seed is None:
            return RecordingRandomness()
        return RepeatedRandomness.repeatable(self.seed, self.me)


def roles_for(study: Study, inputs: Sequence[Any], accounts: Sequence[Account] = ()) -> list[Role]:
    """A curator has no input, and no account."""
    return [
        Role(study, me, partial(run_role, study=study, mine=mine, account=account))
        for me, mine, account in zip_longest(range(len(study.roles)), inputs, accounts)
    ]


def blank_roles(study: Study, inputs: Sequence[Any]) -> list[Role]:
    """Return roles with only the shapes of the data, for a replay to give inputs of its own."""
    return roles_for(study, list(map(study.workload.blank, inputs)))


def assign_roles(
    roles: Sequence[Role],
    adversary: Adversary | None,
    seed: int | None,
    record: bool = False,
    traced: bool = False,
) -> list[Role]:
    return [
        replace(
            role,
            seed=seed,
            record=record,
            traced=traced,
            adversary=adversary if adversary and role.me in adversary.corrupt else None,
            overheard=adversary is not None and adversary.broker,
        )
        for role in roles
    ]
