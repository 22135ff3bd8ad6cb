"""The round clock: decides when a missing message counts as silence.

A round's clock starts once a quorum's messages are in, and runs for `timeout`. A cheater can hold
one honest party back by withholding from it alone, and the others must not then time that party
out. So a party that sees an honest one a round ahead waits only a third of `timeout` more. That
leaves a third for the news to reach it, and a third for its own message to come back.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping

from parties.transport.mailbox import LEAVING, PROGRESS, Envelope, Mailbox, printable
from parties.transport.traffic import Sending
from parties.transport.wire import Wire
from protocol.core.channel import ASK, INPUT, OUTSIDE_ROUNDS, Channel, Shortcut, ShortcutTaken
from protocol.core.errors import Abort, Disagreement, PeersLeft
from protocol.core.messages import Message
from protocol.core.parameters import Parameters

# How many timeouts to wait for a quorum before giving up on the run.
PATIENCE = 3
_INSTANT = 1e-6
_CLOSING = "closing"
# A peer that floods us must not fill our memory with notes.
_MOST_NOTED, _LONGEST_STEP = 500_000, 40


class Rounds(Channel):
    def __init__(self, params: Parameters, me: int, wire: Wire) -> None:
        super().__init__(me)
        self._params, self._wire = params, wire
        self._timeout = params.timeout
        self._quorum = params.quorum
        self._needs_everyone = self._quorum == params.n
        self._liars = params.liars
        members, outsiders = set(range(params.n)), params.outsiders
        curator = {params.curator} if params.has_curator else set()
        self._onlookers = curator if me in members else set()
        self._peers = (members | self._onlookers) - {me}
        # Contributors that may still be waiting for us.
        self._unserved = set(outsiders) if me in members else set()
        self._mailbox = Mailbox(outsiders)
        # How long to wait for those who owe us something outside the rounds.
        self.patience = PATIENCE * self._timeout
        if me in curator:
            # The members sit out an outage until the deadline, and all is lost if we do not.
            self.patience += (params.deadline or 0) * bool(outsiders)
        self.silent: set[int] = set()
        self._last_progress_notice = 0.0
        self.rounds_waited = 0
        self.bytes_sent = 0
        self.watcher: Callable[[Sending, Mapping[int, Message]], None] | None = None

    async def connect(self) -> None:
        await self._wire.connect(self._mailbox.deliver)
        self._last_progress_notice = _now()

    def note_traffic(self, traffic: list[Sending]) -> None:
        """Add to `traffic` the label and size of what we send and get, but never its content."""

        def got(peer: int, envelope: Envelope, size: int) -> None:
            if len(traffic) < _MOST_NOTED:
                step = printable(envelope.step[:_LONGEST_STEP])
                at = time.perf_counter()
                traffic.append(Sending(peer, envelope.round, step, "", {self.me: size}, at))

        self._mailbox.watcher = got
        self.watcher = lambda sending, _: traffic.append(sending)

    def leave(self, reason: str, peers: Collection[int] | None = None) -> None:
        """Tell `peers`, or all, not to wait for us. `reason` must hold nothing private."""
        told = self._peers | self._unserved if peers is None else peers
        self.send(OUTSIDE_ROUNDS, LEAVING, dict.fromkeys(told, (reason.encode(),)))

    async def flush(self) -> None:
        owed_receipts = self._mailbox.visited[INPUT] - self._mailbox.visited[LEAVING]
        listening = (self._peers | owed_receipts) - self.silent - self._mailbox.left.keys()
        await self._wire.flush(listening, self._timeout)

    def send(self, round: int, step: str, outgoing: Mapping[int, Message]) -> None:
        began = time.perf_counter()
        # Peers that are sent the very same parts share one packing.
        packings: dict[tuple[int, ...], bytes] = {}
        packed = {}
        # The list keeps every part alive, or a later one could take its id.
        for peer, message in list(outgoing.items()):
            if peer == self.me:
                self._mailbox.file(peer, Envelope(round, step, self.context, message))
                continue
            if (parts := tuple(map(id, message))) not in packings:
                packings[parts] = Envelope(round, step, self.context, message).packed()
            packed[peer] = packings[parts]
        self._wire.send_all(packed)
        sizes = {peer: len(data) for peer, data in packed.items()}
        self.bytes_sent += sum(sizes.values())
        if self.watcher:
            self.watcher(Sending(self.me, round, step, self.context, sizes, began), outgoing)
        if round:
            self._tell_progress()

    async def receive(
        self, round: int, step: str, senders: Collection[int], shortcut: Shortcut | None = None
    ) -> dict[int, Message]:
        self._mailbox.forget_before(round)
        self.rounds_waited += 1
        quorum = min(self._quorum, len(senders))
        began = _now()
        # Where everyone is needed there is no quorum to wait for, and no one to fall behind.
        clock_started = began if self._needs_everyone else None
        overtaken = None
        judged: set[int] = set()
        while True:
            if shortcut is not None:
                self._try(shortcut, judged)
            heard = self._heard(round, step, senders)
            coming = self._coming(round, step, senders)
            awaited = coming - self.silent
            if len(heard) >= quorum and not awaited:
                return heard
            if len(heard) + len(coming) < quorum:
                raise self._too_few(set(senders) - heard.keys() - coming, quorum)
            if clock_started is None and len(heard) >= quorum:
                clock_started = _now()
            if overtaken is None and len(heard) >= quorum and self._front_round() > round > 0:
                overtaken = _now()

            if clock_started is None:
                deadline = self._renewed(began, coming) + PATIENCE * self._timeout
            else:
                deadline = self._renewed(clock_started, awaited) + self._timeout
            if overtaken is not None:
                deadline = min(deadline, self._renewed(overtaken, awaited) + self._timeout / 3)
            if _now() + _INSTANT >= deadline:
                self.silent |= coming
                if len(heard) < quorum:
                    raise self._too_few(set(senders) - heard.keys(), quorum)
                return heard
            await self._mailbox.wait(deadline)

    async def first(self, step: str, senders: Collection[int], count: int) -> dict[int, Message]:
        front, since = self._front_round(), _now()
        self.rounds_waited += 1
        while len(heard := self._heard(OUTSIDE_ROUNDS, step, senders)) < count:
            coming = self._coming(OUTSIDE_ROUNDS, step, senders)
            if len(heard) + len(coming) < count:
                raise self._too_few(set(senders) - heard.keys() - coming, count)
            if self._front_round() > front:
                front, since = self._front_round(), _now()
            # The latest word of progress that must have come from an honest party.
            notices = sorted(self._mailbox.last_progress.values())[
                -1 - self._liars : -self._liars or None
            ]
            deadline = self._renewed(max([since, *notices]), coming) + self.patience
            if _now() + _INSTANT >= deadline:
                self.silent |= coming
                raise self._too_few(set(senders) - heard.keys(), count)
            await self._mailbox.wait(deadline)
        return heard

    async def visits(self) -> AsyncIterator[tuple[int, str, Message]]:
        """A member is ready to close when all have sent, at the deadline, or when an honest one is.

        It closes once a quorum is ready, so a cheater cannot make one member close alone.
        """
        box, members, deadline = self._mailbox, range(self._params.n), self._params.deadline
        give_up = closing = math.inf
        due = _now() + (deadline or self.patience)
        while True:
            while box.visits:
                party, step, _ = visit = box.visits.popleft()
                due = due if deadline else _now() + self.patience
                if step != ASK:
                    self._unserved.discard(party)
                if step != LEAVING:
                    yield visit
            if gone := self._onlookers & box.left.keys():
                # Further contributors would be charged for a run that cannot release.
                raise self._too_few(gone, 1)
            ready = box.envelopes(OUTSIDE_ROUNDS, _CLOSING).keys() & members
            over = not self._unserved or _now() + _INSTANT >= due or len(ready) > self._liars
            if over and self.me not in ready:
                # Others may lack a contribution that we have, and wait for it until the deadline.
                give_up = max(_now(), due) + self.patience
                self.send(OUTSIDE_ROUNDS, _CLOSING, dict.fromkeys(members, ()))
                continue
            if len(ready) >= self._quorum:
                # What another member already has may still be on its way to us.
                closing = min(closing, _now() + self._timeout / 3)
                if not self._unserved or _now() + _INSTANT >= closing:
                    break
            elif (
                _now() + _INSTANT >= give_up
                or len(set(members) - box.left.keys() | ready) < self._quorum
            ):
                raise self._too_few(set(members) - ready, self._quorum)
            self._tell_progress()
            alarm = due if self.me not in ready else min(closing, give_up)
            await box.wait(min(alarm, _now() + self._timeout))
        self.leave("The study has closed.", self._unserved)
        self._unserved = set()

    @property
    def contributions_awaited(self) -> int:
        return len(self._unserved)

    def _tell_progress(self) -> None:
        if self._onlookers and _now() > self._last_progress_notice + self._timeout / 2:
            self._last_progress_notice = _now()
            self.send(OUTSIDE_ROUNDS, PROGRESS, dict.fromkeys(self._onlookers, ()))

    def _heard(self, round: int, step: str, senders: Collection[int]) -> dict[int, Message]:
        envelopes = self._mailbox.envelopes(round, step)
        heard, astray = {}, {}
        for sender in sorted(envelopes.keys() & senders):
            envelope = envelopes[sender]
            if envelope.step == step and (envelope.context == self.context or not round):
                heard[sender] = envelope.message
            else:
                astray[sender] = envelope
        if len(astray) > self._liars:
            sender, envelope = next(iter(astray.items()))
            theirs, ours = envelope.context, self.context
            if theirs == ours:
                theirs, ours = envelope.step, step
            disagreement = Disagreement(
                f'{self._params.name(sender)} is at "{printable(theirs)}" while '
                f'{self._params.name(self.me)} is at "{ours}".'
            )
            disagreement.other = sender, printable(envelope.context)
            raise disagreement
        return heard

    def _coming(self, round: int, step: str, senders: Collection[int]) -> set[int]:
        """Return who may still send this round's message. Links keep their order."""
        box = self._mailbox
        missing = set(senders) - box.envelopes(round, step).keys() - box.left.keys()
        return {peer for peer in missing if not box.latest_round[peer] > round > 0}

    def _try(self, shortcut: Shortcut, judged: set[int]) -> None:
        for sender, envelope in self._mailbox.envelopes(shortcut.round, "").items():
            if sender not in judged and shortcut.accepts(envelope.message):
                raise ShortcutTaken(envelope.message)
            judged.add(sender)

    def _front_round(self) -> int:
        """Return the latest round that at least one honest party has reached."""
        rounds = sorted(self._mailbox.latest_round[party] for party in range(self._params.n))
        return rounds[-1 - self._liars]

    def _renewed(self, start: float, peers: Collection[int]) -> float:
        """A long message still arriving is not silence, unless a liar could be dragging it out."""
        if self._liars:
            return start
        return max([start, *(self._mailbox.last_heard.get(peer, start) for peer in peers)])

    def _too_few(self, missing: set[int], needed: int) -> Abort:
        name, left = self._params.name, self._mailbox.left
        if gave_reasons := sorted(missing & left.keys()):
            reason = left[gave_reasons[0]]
            return PeersLeft(f"{name(gave_reasons[0])} stopped: {reason}")
        if needed == 1 or self._needs_everyone:
            return Abort(f"{name(*missing)} went silent, and this run needs everyone.")
        return Abort(
            f"{name(*missing)} went silent, and this run needs {needed} of {self._params.n} parties."
        )


def _now() -> float:
    return asyncio.get_running_loop().time()
