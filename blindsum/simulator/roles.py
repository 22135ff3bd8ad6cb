"""One role in a simulated run, and what it tells the simulator afterwards."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from blindsum.attacks.catalogue import strategy_class
from blindsum.attacks.corruption import corrupt_engine
from blindsum.attacks.strategy import Crash, Plot
from blindsum.program.loading import described, located, source_file
from blindsum.simulator.noting import Journal, NotingRandomness
from blindsum.simulator.tap import Record, Recorder
from blindsum.simulator.tracing import Entry, Task, Tracer
from parties.identity import Session
from parties.rounds import Rounds
from parties.study import Study
from protocol.channel import Channel
from protocol.errors import Abort, InputError
from protocol.field import Elements
from protocol.signing import Signer
from protocol.terms import Seat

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
    trace: Sequence[Entry] | None = None

    @property
    def died(self) -> bool:
        return self.outcome is None and self.abort is None and self.fault is None


@dataclass(frozen=True)
class Performance:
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
    plot: Plot | None = None
    overheard: bool = False
    # Given the role's channel, returns randomness that a replay controls.
    scripted: Callable[[Channel], NotingRandomness] | None = None
    traced: bool = False

    @property
    def faults_matter(self) -> bool:
        """A built-in cheater may trip over its own lies, and that is no fault of the user's."""
        return self.plot is None or self.plot.source is not None

    async def perform(self, net: Rounds, keys: Signer) -> Report:
        if self.me in self.study.terms.outsiders:
            # The members say when they stop, and the simulator stops waiting if they cannot.
            net.patience = _FOR_EVER
        rng = self._randomness(net)
        seat, report = Seat(self.study.terms, net, keys, rng), Report(perturbed=rng.perturbed)
        if self.record:
            recorder = Recorder(net)
            seat = replace(seat, net=recorder)
            report.sent, report.received = recorder.sent, recorder.received
            rng.journal = report.journal
        task = self.task
        if self.traced:
            tracer = Tracer(net, lambda: report.acts)
            task, report.trace = tracer.following(task), tracer.entries
        try:
            report.outcome = await self._play(task, seat, report)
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

    def _randomness(self, net: Channel) -> NotingRandomness:
        if self.scripted is not None:
            return self.scripted(net)
        if self.seed is None:
            return NotingRandomness()
        return NotingRandomness.repeatable(self.seed, self.me)

    async def _play(self, task: Task, seat: Seat, report: Report) -> object:
        if self.plot is None:
            return await task(self.study.engine(seat))
        kind = strategy_class(self.plot)
        try:
            strategy = kind(self.plot, self.study, self.me)
            report.acts, report.needs = strategy.acts, strategy.needs
            return await task(corrupt_engine(seat, strategy))
        except Abort:
            raise
        except Exception as error:
            if self.plot.source is None:
                raise
            cause = error.__cause__ or error
            place = located(cause, source_file(kind))
            raise InputError(f"strategy {self.plot.name}, {place}: {described(cause)}") from error


def cast(
    roles: Sequence[Role],
    plot: Plot | None,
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
            plot=plot if plot and role.me in plot.corrupt else None,
            overheard=plot is not None and plot.broker,
        )
        for role in roles
    ]
