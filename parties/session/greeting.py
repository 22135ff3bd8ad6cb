"""Before a real run: who is there, whether their study is ours, and when to start.

Each role pings the others again and again, and answers each ping with how far it has come. An
answer echoes the ping's random number, so an old one cannot be replayed. A member is ready when all
that have not refused are there, when its patience ends with enough there, or when an honest member
is ready. It starts once enough are ready, so a cheater cannot make one member start alone (after
Bracha). Enough is a quorum with which the study can finish.

An answer under another label is from another run. It counts for nothing, and is kept as a hint.

Nothing secret rests on this: a run's messages are bound to its study whatever is said here. There
is no I/O, and the caller passes in the time.
"""

import json
import math
import secrets
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from pydantic import TypeAdapter

from parties.session.consent import Shortfall
from parties.transport.link import CHUNK_BYTES
from parties.transport.mailbox import printable
from protocol.core.messages import Malformed, as_strings, digest, pack, unpack
from protocol.core.parameters import Parameters

# Each setting of a study by its place in the file, as text.
Description = Mapping[str, str]

_PING, _ANSWER = b"ping 1", b"answer 1"
# A refusal counts once it echoes a challenge, and is then said to be heard.
_REFUSAL, _CHALLENGE, _HEARD = b"refusal 1", b"challenge 1", b"heard 1"
# An answer shows that its sender is there for one timeout, and at least for so many seconds.
FRESH = 10.0
_MOST_DIFFERENCES = 10
_DESCRIPTION = TypeAdapter(dict[str, str])


class Stage(IntEnum):
    WAITING, READY, STARTED = range(3)


@dataclass(frozen=True)
class _Answer:
    asked_at: float
    stage: int


class Greeting:
    def __init__(
        self,
        params: Parameters,
        me: int,
        description: Description,
        shortfall: Shortfall = lambda _: None,
    ) -> None:
        self._params, self._me, self._description = params, me, description
        self._shortfall, self._fresh = shortfall, max(params.timeout, FRESH)
        self._text = json.dumps(description, sort_keys=True).encode()
        self._fingerprint = digest(self._text)
        if len(self._text) > CHUNK_BYTES:
            self._text = json.dumps({"label": description.get("label", "")}).encode()
        self._quorum, self._liars = params.quorum, params.liars
        self._members = set(range(params.n))
        self._curator = {params.curator} if params.has_curator and me < params.n else set()
        # Those whom we ping. Contributors come and go as they please, so no one pings them.
        self.peers = (self._members | self._curator) - {me}
        self.stage = Stage.WAITING
        self._asked: dict[bytes, float] = {}
        self._answers: dict[int, _Answer] = {}
        self._dissent: dict[int, _Answer] = {}
        # For each peer whose latest study is not ours, how it is not.
        self.differences: dict[int, list[str]] = {}
        self._other_runs: dict[int, tuple[float, str]] = {}
        # When we sent the ping that last found someone new.
        self._last_arrival = -math.inf
        self._challenges: dict[int, bytes] = {}
        self.refusers: set[int] = set()
        # Whether we refuse, and who has yet to hear that.
        self.refusing = False
        self.untold = set(self.peers)

    def ping(self, now: float) -> bytes:
        if self.refusing:
            return self._message(_REFUSAL)
        self._asked = {number: at for number, at in self._asked.items() if now - at < self._fresh}
        number = secrets.token_bytes(16)
        self._asked[number] = now
        return self._message(_PING, number)

    def hear(self, peer: int, message: bytes) -> bytes | None:
        """Take what a peer sealed for us, and return any answer to it."""
        try:
            kind, number, fingerprint, stage, text = as_strings(unpack(message), 5)
        except Malformed:
            return None
        agrees = fingerprint == self._fingerprint
        if self.refusing:
            if agrees and kind == _HEARD:
                self.untold.discard(peer)
            return self._message(_REFUSAL, number) if agrees and kind == _CHALLENGE else None
        if kind == _REFUSAL and agrees:
            return self._hear_refusal(peer, number)
        if kind == _PING:
            if agrees:
                # It has thought better of any refusal.
                self.refusers.discard(peer)
                self._challenges.pop(peer, None)
            return self._message(
                _ANSWER, number, bytes([self.stage]), b"" if agrees else self._text
            )
        if kind == _ANSWER and number in self._asked and peer in self.peers and stage:
            self._note(peer, _Answer(self._asked[number], stage[0]), agrees, text)
        return None

    def absent(self, now: float) -> set[int]:
        """Return whom we still wait for."""
        return self.peers - self._at(Stage.WAITING, now) - self.refusers

    def shortfall(self, gone: Set[int]) -> str | None:
        """Say why the run cannot finish without these, and without those who refused."""
        gone = gone | self.refusers
        if why := self._shortfall(gone):
            return why
        if len(self._members - gone) < self._quorum or self._curator & gone:
            return "Too few are left."
        return None

    def other_labels(self, now: float) -> dict[int, str]:
        """Return the label of each absent peer that is at another run."""
        absent = self.absent(now)
        return {
            peer: label
            for peer, (asked_at, label) in sorted(self._other_runs.items())
            if peer in absent and now - asked_at < self._fresh
        }

    def outvoted(self, now: float) -> bool:
        """Whether most of the others are waiting for another study than ours."""
        against = [
            peer
            for peer, it in self._dissent.items()
            if now - it.asked_at < self._fresh and (it.stage != Stage.STARTED or self._is_outsider)
        ]
        return 2 * len(self.absent(now).intersection(against)) > len(self.peers)

    def advance(self, now: float, *, impatient: bool) -> Stage:
        absent = self.absent(now)
        if self._is_outsider:
            # A contributor pays by itself, so it too must see that the run can finish.
            if len(self._at(Stage.STARTED, now)) > self._liars and (
                self._me == self._params.curator or not self.shortfall(absent)
            ):
                self.stage = Stage.STARTED
            return self.stage
        ready = self._at(Stage.READY, now) & self._members
        if self.stage == Stage.WAITING and (
            ((impatient or self._all_are_there(now)) and not self.shortfall(absent))
            or len(ready) > self._liars
        ):
            self.stage = Stage.READY
        if self.stage and not self.shortfall(absent | (self._members - ready - {self._me})):
            self.stage = Stage.STARTED
        return self.stage

    def _all_are_there(self, now: float) -> bool:
        """All at once: one that has left since would still look fresh for a whole timeout."""
        return not self.absent(now) and all(
            self._answers[peer].asked_at >= self._last_arrival
            for peer in self.peers - self.refusers
        )

    @property
    def _is_outsider(self) -> bool:
        return self._me not in self._members

    def _at(self, stage: Stage, now: float) -> set[int]:
        """Return who has lately come this far with our study, ourselves included."""
        answers = {**self._answers, self._me: _Answer(now, self.stage)}
        return {
            who
            for who, it in answers.items()
            if now - it.asked_at < self._fresh and it.stage >= stage and who not in self.refusers
        }

    def _message(
        self, kind: bytes, number: bytes = b"", stage: bytes = b"", text: bytes = b""
    ) -> bytes:
        return pack(kind, number[:16], self._fingerprint, stage, text)

    def _hear_refusal(self, peer: int, number: bytes) -> bytes:
        if number != (challenge := self._challenges.setdefault(peer, secrets.token_bytes(16))):
            return self._message(_CHALLENGE, challenge)
        if peer not in self.refusers:
            self.refusers.add(peer)
            self._last_arrival = max(self._asked.values(), default=self._last_arrival)
            self._answers.pop(peer, None)
        return self._message(_HEARD)

    def _note(self, peer: int, answer: _Answer, agrees: bool, text: bytes) -> None:
        was_there = peer in self._at(Stage.WAITING, answer.asked_at)
        if agrees:
            if not was_there:
                self._last_arrival = max(self._last_arrival, answer.asked_at)
            self._answers[peer] = answer
            self._dissent.pop(peer, None)
            self.differences.pop(peer, None)
            return
        theirs: Description = {}
        with suppress(ValueError):
            theirs = _DESCRIPTION.validate_json(text)
        if (label := theirs.get("label")) not in (None, self._description.get("label")):
            self._other_runs[peer] = answer.asked_at, printable(label or "")
        elif not was_there:
            self._dissent[peer] = answer
            self.differences[peer] = _differences(self._description, theirs)


def _differences(ours: Description, theirs: Description) -> list[str]:
    if theirs.keys() <= {"label"}:
        return ["it could not be sent, so compare the two files"]
    found = [
        printable(
            f"{key} is {theirs.get(key, 'not set')} there and {ours.get(key, 'not set')} here"
        )
        for key in {**ours, **theirs}
        if ours.get(key) != theirs.get(key)
    ]
    more = len(found) - _MOST_DIFFERENCES
    return found[:_MOST_DIFFERENCES] + [f"and {more:,} more"] * (more > 0)
