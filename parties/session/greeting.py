"""Before a real run: who is there, whether their study is ours, and when to start.

Each role pings the others again and again, and answers each ping with how far it has come. An
answer echoes the ping's random number, so an old one cannot be replayed. A member is ready when all
are there, when its patience ends with a quorum there, or when an honest member is ready. It starts
once a quorum is ready, so a cheater cannot make one member start alone (after Bracha).

Nothing secret rests on this: a run's messages are bound to its study whatever is said here. There
is no I/O, and the caller passes in the time.
"""

import json
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from pydantic import TypeAdapter

from parties.transport.link import CHUNK_BYTES
from parties.transport.mailbox import printable
from protocol.core.messages import Malformed, as_strings, digest, pack, unpack
from protocol.core.parameters import Parameters

# Each setting of a study by its place in the file, as text.
Description = Mapping[str, str]

_PING, _ANSWER = b"ping 1", b"answer 1"
# How long an answer shows that its sender is there.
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
    def __init__(self, params: Parameters, me: int, description: Description) -> None:
        self._params, self._me, self._description = params, me, description
        self._text = json.dumps(description, sort_keys=True).encode()
        self._fingerprint = digest(self._text)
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

    def ping(self, now: float) -> bytes:
        self._asked = {number: at for number, at in self._asked.items() if now - at < FRESH}
        number = secrets.token_bytes(16)
        self._asked[number] = now
        return pack(_PING, number, self._fingerprint, b"", b"")

    def hear(self, peer: int, message: bytes) -> bytes | None:
        """Take what a peer sealed for us, and return any answer to it."""
        with suppress(Malformed):
            kind, number, fingerprint, stage, text = as_strings(unpack(message), 5)
            agrees = fingerprint == self._fingerprint
            if kind == _PING:
                ours = b"" if agrees or len(self._text) > CHUNK_BYTES else self._text
                return pack(_ANSWER, number[:16], self._fingerprint, bytes([self.stage]), ours)
            if kind == _ANSWER and number in self._asked and peer in self.peers and stage:
                self._note(peer, _Answer(self._asked[number], stage[0]), agrees, text)
        return None

    def absent(self, now: float) -> set[int]:
        return self.peers - self._at(Stage.WAITING, now)

    def has_quorum(self, now: float) -> bool:
        there = self._at(Stage.WAITING, now)
        return len(there & self._members) >= self._quorum and self._curator <= there

    def outvoted(self, now: float) -> bool:
        """Whether most of the others are waiting for another study than ours."""
        against = [
            peer
            for peer, it in self._dissent.items()
            if now - it.asked_at < FRESH and (it.stage != Stage.STARTED or self._is_outsider)
        ]
        return 2 * len(self.absent(now).intersection(against)) > len(self.peers)

    def advance(self, now: float, *, impatient: bool) -> Stage:
        if self._is_outsider:
            if len(self._at(Stage.STARTED, now)) > self._liars:
                self.stage = Stage.STARTED
            return self.stage
        if self.stage == Stage.WAITING and (
            not self.absent(now)
            or (impatient and self.has_quorum(now))
            or len(self._at(Stage.READY, now) & self._members) > self._liars
        ):
            self.stage = Stage.READY
        if self.stage and len(self._at(Stage.READY, now) & self._members) >= self._quorum:
            self.stage = Stage.STARTED
        return self.stage

    @property
    def _is_outsider(self) -> bool:
        return self._me not in self._members

    def _at(self, stage: Stage, now: float) -> set[int]:
        """Return who has lately come this far with our study, ourselves included."""
        answers = {**self._answers, self._me: _Answer(now, self.stage)}
        return {
            who for who, it in answers.items() if now - it.asked_at < FRESH and it.stage >= stage
        }

    def _note(self, peer: int, answer: _Answer, agrees: bool, text: bytes) -> None:
        if agrees:
            self._answers[peer] = answer
            self._dissent.pop(peer, None)
            self.differences.pop(peer, None)
        elif peer not in self._at(Stage.WAITING, answer.asked_at):
            self._dissent[peer] = answer
            self.differences[peer] = _differences(self._description, text)


def _differences(ours: Description, text: bytes) -> list[str]:
    try:
        theirs = _DESCRIPTION.validate_json(text)
    except ValueError:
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
