"""The round clock: decides when a missing message counts as silence.

A round's clock starts once a quorum's messages are in, and runs for `timeout`. A cheater can hold
one honest party back by withholding from it alone, and the others must not then time that party
out. So a party that sees an honest one a round ahead waits only a third of `timeout` more. That
leaves a third for the news to reach it, and a third for its own message to come back.

A party that computes for long says that it is busy, at each third of `timeout`. That starts a wait
for it afresh, until the wait has run STRETCH times its length. A cheater can say so to one honest
party alone, so whoever waits for a busy party says that it is busy too: its notice leaves no later
than its message would have. Honest parties thus reach only each other's stretched limits, and all
of those grow alike, so the argument above holds for them with STRETCH times `timeout`.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping

from parties.transport.intake import CLOSING, Intake
from parties.transport.mailbox import BUSY, LEAVING, PROGRESS, Envelope, Mailbox, head_of, printable
from parties.transport.traffic import Sending
from parties.transport.wire import Wire
from protocol.core.channel import ASK, INPUT, OUTSIDE_ROUNDS, Channel, Shortcut, ShortcutTaken
from protocol.core.errors import Abort, Disagreement, PeersLeft
from protocol.core.messages import Message, pack
from protocol.core.parameters import Parameters

# How many timeouts to wait for a quorum before giving up on the run.
PATIENCE = 3
# How many times its length a wait may last, for a peer that says that it is busy.
STRETCH = 10
# How often in a timeout we look whether we are computing. It takes two looks to be sure.
_LOOKS = 24
_INSTANT = 1e-6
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
        self._mailbox = Mailbox(outsiders, wire.unpack)
        # How long to wait for those who owe us something outside the rounds.
        self.patience = PATIENCE * self._timeout
        if me in curator:
            # The members sit out an outage until the deadline, and all is lost if we do not.
            self.patience += (params.deadline or 0) * bool(outsiders)
        self.silent: set[int] = set()
        self._last_progress_notice = 0.0
        # When we last sent a round's messages or said that we are busy, and last stopped waiting.
        self._last_word, self._computing_since = -math.inf, math.inf
        self._stop_looking: Callable[[], None] | None = None
        # Called, perhaps on another thread, each time that we say that we are busy.
        self.on_busy: Callable[[], None] = lambda: None
        self.rounds_waited = 0
        self.bytes_sent = 0
        self.watcher: Callable[[Sending, Mapping[int, Message]], None] | None = None

    async def connect(self) -> None:
        await self._wire.connect(self._mailbox.deliver)
        self._last_progress_notice = _now()

    def begin(self) -> None:
        """Until we leave, tell the others when we compute for long. A first wait or send begins too."""
        if self._stop_looking is not None or self.me in self._params.outsiders:
            return
        clock = asyncio.get_running_loop().time
        self._last_word = self._computing_since = clock()
        interval = self._timeout / _LOOKS

        def look() -> None:
            now = clock()
            # Past the longest wait of any peer, we are stuck, and no one is listening.
            if interval <= now - self._computing_since < STRETCH * PATIENCE * self._timeout:
                self._say_busy(now)

        self._stop_looking = self._wire.repeat(interval, look)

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
        self._send_away(told, reason)
        self._end()

    async def flush(self) -> None:
        self._end()
        owed_receipts = self._mailbox.visited[INPUT] - self._mailbox.visited[LEAVING]
        listening = (self._peers | owed_receipts) - self.silent - self._mailbox.left.keys()
        await self._wire.flush(listening, self._timeout)

    def send(self, round: int, step: str, outgoing: Mapping[int, Message]) -> None:
        self.begin()
        began = time.perf_counter()
        # Peers that are sent the very same parts share one packing.
        packings: dict[tuple[int, ...], bytes] = {}
        packed, head = {}, head_of(round, step, self.context)
        previous, data = None, b""
        # The list keeps every part alive, or a later one could take its id.
        for peer, message in list(outgoing.items()):
            if peer == self.me:
                self._mailbox.file(peer, Envelope(round, step, self.context, message))
                continue
            if message is not previous:
                if (parts := tuple(map(id, message))) not in packings:
                    packings[parts] = pack(*head, *message)
                previous, data = message, packings[parts]
            packed[peer] = data
        self._wire.send_all(packed)
        self.bytes_sent += sum(map(len, packed.values()))
        if self.watcher:
            sizes = {peer: len(data) for peer, data in packed.items()}
            self.watcher(Sending(self.me, round, step, self.context, sizes, began), outgoing)
        if round:
            self._last_word = _now()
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
                awaited = coming
                deadline = self._deadline(began, PATIENCE * self._timeout, awaited)
            else:
                deadline = self._deadline(clock_started, self._timeout, awaited)
            if overtaken is not None:
                deadline = min(deadline, self._deadline(overtaken, self._timeout / 3, awaited))
            if _now() + _INSTANT >= deadline:
                self.silent |= coming
                if len(heard) < quorum:
                    raise self._too_few(set(senders) - heard.keys(), quorum)
                return heard
            await self._wait_for(awaited, deadline)

    def arrived(self, senders: Collection[int]) -> dict[int, Message]:
        """Return what `senders` have sent for the present round so far, whatever its step."""
        envelopes = self._mailbox.envelopes(self.round, "")
        return {sender: it.message for sender, it in envelopes.items() if sender in senders}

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
            deadline = self._deadline(max([since, *notices]), self.patience, coming)
            if _now() + _INSTANT >= deadline:
                self.silent |= coming
                raise self._too_few(set(senders) - heard.keys(), count)
            await self._wait_for(coming, deadline)
        return heard

    async def visits(self) -> AsyncIterator[tuple[int, str, Message]]:
        box, members = self._mailbox, range(self._params.n)
        intake = Intake(self._params, box, self.patience, STRETCH, _now())
        while True:
            while box.visits:
                party, step, _ = visit = box.visits.popleft()
                intake.last_visit = _now()
                if step != ASK:
                    self._unserved.discard(party)
                if step != LEAVING:
                    yield visit
            if gone := self._onlookers & box.left.keys():
                # Further contributors would be charged for a run that cannot release.
                raise self._too_few(gone, 1)
            if intake.put_off(self._last_busy(members)):
                # The others must know that we may be ready later than they are.
                self._say_busy(_now(), at_once=True)
            now, all_sent = _now() + _INSTANT, not self._unserved
            if intake.becomes_ready(now, all_sent=all_sent):
                self.send(OUTSIDE_ROUNDS, CLOSING, dict.fromkeys(members, ()))
            if intake.closes(now, all_sent=all_sent):
                break
            if intake.is_hopeless(now):
                raise self._too_few(set(members) - intake.ready, self._quorum)
            self._tell_progress()
            await self._wait_for((), min(intake.alarm, now + self._timeout))
        self._send_away(self._unserved, "The study has closed.")
        self._unserved = set()

    @property
    def left(self) -> Mapping[int, str]:
        """Each peer that has left, with its reason. It stays up to date."""
        return self._mailbox.left

    @property
    def contributions_awaited(self) -> int:
        return len(self._unserved)

    def _send_away(self, peers: Collection[int], reason: str) -> None:
        self.send(OUTSIDE_ROUNDS, LEAVING, dict.fromkeys(peers, (reason.encode(),)))

    def _end(self) -> None:
        if self._stop_looking is not None:
            self._stop_looking()

    async def _wait_for(self, peers: Collection[int], deadline: float) -> None:
        """Return when something arrives, or by the deadline. If `peers` are busy, then so are we."""
        self.begin()
        if _now() < self._last_busy(peers) + self._timeout:
            self._say_busy(_now())
            deadline = min(deadline, self._last_word + self._timeout / 3)
        self._computing_since = math.inf
        await self._mailbox.wait(deadline)
        self._computing_since = _now()

    def _say_busy(self, now: float, *, at_once: bool = False) -> None:
        """These notices depend on the machine's speed, so they are no part of a run's cost or trace."""
        if at_once or now + _INSTANT >= self._last_word + self._timeout / 3:
            self._last_word, left = now, self._mailbox.left
            self._wire.send_all({peer: BUSY for peer in self._peers if peer not in left})
            self.on_busy()

    def _last_busy(self, peers: Collection[int]) -> float:
        said = self._mailbox.last_busy
        return max((said[peer] for peer in peers if peer in said), default=-math.inf)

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

    def _deadline(self, start: float, length: float, peers: Collection[int]) -> float:
        """Return when a wait for `peers` ends, unless more is heard from them."""
        if not self._liars:
            # No one is dragging a long message out, so it may take as long as it needs.
            start = max([start, *(self._mailbox.last_heard.get(peer, start) for peer in peers)])
        excused = self._last_busy(peers) + max(length, self._timeout)
        return min(max(start + length, excused), start + STRETCH * length)

    def _too_few(self, missing: set[int], needed: int) -> Abort:
        name, left = self._params.name, self._mailbox.left
        if gave_reasons := sorted(missing & left.keys()):
            reason = left[gave_reasons[0]]
            return PeersLeft(f"{name(gave_reasons[0])} stopped: {reason}")
        busy = {peer for peer in missing if _now() < self._last_busy([peer]) + self._timeout}
        kinds = ((missing - busy, "went silent"), (busy, "stayed busy for too long"))
        what = ", ".join(f"{name(*peers)} {did}" for peers, did in kinds if peers)
        everyone = needed == 1 or self._needs_everyone
        whom = "everyone" if everyone else f"{needed} of {self._params.n} parties"
        return Abort(
            f"{what}, and this run needs {whom}. If a machine or a line is just slow, raise "
            f"protocol.timeout (now {self._timeout:g} s)."
        )


def _now() -> float:
    return asyncio.get_running_loop().time()
