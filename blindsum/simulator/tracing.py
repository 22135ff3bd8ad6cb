"""Follows one simulated role for a report: what it sent, how it cheated, and whom it found out."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from parties.transport.rounds import Rounds
from parties.transport.traffic import Discovery, Sending, TraceEntry
from protocol.core.engine import Engine
from protocol.core.errors import Abort
from protocol.core.messages import Message, Part

Task = Callable[[Engine], Awaitable[object]]

# Contents are kept only where someone might read them all.
_MOST_PARTIES, _MOST_STEPS = 7, 100
_VALUES, _BYTES, _PARTS = 2, 6, 3


class Tracer:
    def __init__(self, net: Rounds, acts: Callable[[], Sequence[str]]) -> None:
        self.entries: list[TraceEntry] = []
        self._net, self._acts, self._acts_noted = net, acts, 0
        self._known: set[Discovery] = set()
        self._stopped: str | None = None
        self._engine: Engine

    def following(self, task: Task) -> Task:
        async def followed(engine: Engine) -> object:
            self._engine, self._net.watcher = engine, self._note
            try:
                return await task(engine)
            except Abort as abort:
                self._stopped = str(abort)
                raise
            finally:
                # A crash is noted after its last messages.
                self._note_acts()

        return followed

    def _note(self, sending: Sending, outgoing: Mapping[int, Message]) -> None:
        news = sorted(self._discoveries() - self._known)
        self._known.update(news)
        entry = TraceEntry(sending, discoveries=news, stopped=self._stopped)
        few = len(self._engine.params.everyone) <= _MOST_PARTIES
        if few and len(self.entries) < _MOST_STEPS:
            entry.glimpses = {to: _glimpse(outgoing[to]) for to in sending.sizes}
        self.entries.append(entry)
        self._note_acts()

    def _note_acts(self) -> None:
        if self.entries:
            self.entries[-1].acts += self._acts()[self._acts_noted :]
            self._acts_noted = len(self._acts())

    def _discoveries(self) -> set[Discovery]:
        engine, caught = self._engine, self._engine.caught
        absent = set(range(engine.params.n)).difference(engine.members)
        return {
            *(("caught", party) for party in caught),
            *(("silent", party) for party in self._net.silent - caught),
            *(("absent", party) for party in absent - caught),
        }


def _glimpse(message: Message) -> str:
    parts = [part for part in message if (part if isinstance(part, bytes) else part.size)]
    return " · ".join([*map(_start, parts[:_PARTS]), *["…"] * (len(parts) > _PARTS)])


def _start(part: Part) -> str:
    if isinstance(part, bytes) and part.isalpha() and len(part) <= _BYTES:
        return f'"{part.decode()}"'
    if isinstance(part, bytes):
        return f"0x{part[:_BYTES].hex()}" + "…" * (len(part) > _BYTES)
    more = f", … {part.size:,} values" * (part.size > _VALUES)
    return f"[{', '.join(map(str, part.flat[:_VALUES]))}{more}]"
