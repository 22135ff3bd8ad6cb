"""Every member makes a statement, and all honest ones that go on hold the same list of them.

An MQTT topic is not a broadcast channel, so this is built from signatures:

1. Each member signs its statement and sends it to all.
2. Each signs its view of what it received. If every member signed the same view, that settles it.
3. Otherwise the views are broadcast, and each statement is settled by the most views.
4. Each member signs that outcome, and goes on only with n - t signatures on it.

Timing affects only whether this finishes. Two sets of n - t signers share an honest one, who signs
once. And if step 2 settled it for anyone, then most of any n - t views are that same view, so step
3 can settle on nothing else.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress

from protocol.broadcast.dolev_strong import broadcast_views
from protocol.broadcast.statements import ABSENT, Statement, Statements, View
from protocol.core.channel import Shortcut, ShortcutTaken
from protocol.core.errors import Abort
from protocol.core.messages import Malformed, Message, as_strings, digest, pack_numbers
from protocol.core.parameters import PartyContext


class Agreement:
    """The members that still compute, and a hash of all that they have agreed so far."""

    def __init__(self, context: PartyContext) -> None:
        self._context, self._params, self._net, self._keys = (
            context,
            context.params,
            context.net,
            context.keys,
        )
        self._quorum = context.params.n - context.params.threshold
        self._history = b""
        self.members = tuple(range(context.params.n))
        # By party, each with its occasion: its first statement, and two that contradict each other.
        self.first_words: dict[int, tuple[bytes, Statement]] = {}
        self.contradictions: dict[int, tuple[bytes, Statement, Statement]] = {}

    @property
    def round_id(self) -> bytes:
        """Name the coming round, so that what is signed for it is good nowhere else."""
        numbers = pack_numbers([self._net.round, *self.members])
        return digest(self._history, numbers, self._net.context.encode())

    async def agree(self, step: str, body: bytes) -> dict[int, bytes]:
        """Return each member's statement. A member without one is a member no longer."""
        statements = Statements(self._keys, self.round_id, self.members)
        view = await self._hear_statements(step, body, statements)
        relays = len(self.members) - self._quorum + 1
        # The echo, the relays and the vote, then a round that holds only the shortcut.
        last = self._net.round + relays + 3
        shortcut = Shortcut(last, lambda message: self._is_unanimous(statements, view, message))
        try:
            await self._echo(statements, view, shortcut)
            views = await broadcast_views(self._context, statements, view, relays, shortcut)
            view = await self._vote(statements, views, shortcut)
        except ShortcutTaken as taken:
            # A cheater may have kept its signature from some; this spares them the long way.
            self._net.send(last, "settled", dict.fromkeys(self.members, taken.message))
        self._net.round = last
        return self._adopt(statements, view)

    def remove(self, parties: Collection[int]) -> None:
        name = self._params.name
        if self._net.me in parties:
            raise Abort(f"The others left {name(self._net.me)} out of the run.")
        self.members = tuple(member for member in self.members if member not in parties)
        if len(self.members) < self._quorum:
            gone = set(range(self._params.n)) - set(self.members)
            raise Abort(f"Without {name(*gone)}, fewer than {self._quorum} parties remain.")

    async def _hear_statements(self, step: str, body: bytes, statements: Statements) -> View:
        signature = self._keys.sign("statement", statements.round_id, digest(body))
        received = await self._net.exchange(step, dict.fromkeys(self.members, (body, signature)))
        view = dict.fromkeys(self.members, ABSENT)
        for sender, message in received.items():
            with suppress(Malformed):
                view[sender] = statements.add(sender, *as_strings(message, 2))
        return tuple(view.values())

    async def _echo(self, statements: Statements, view: View, shortcut: Shortcut) -> None:
        signatures = await self._collect("echo", statements, view, shortcut)
        if len(signatures) == len(self.members):
            raise ShortcutTaken(tuple(signatures[member] for member in self.members))

    async def _vote(self, statements: Statements, views: list[View], shortcut: Shortcut) -> View:
        if len(views) >= self._quorum:
            outcome = tuple(_commonest(Counter(column)) for column in zip(*views, strict=True))
            if len(await self._collect("vote", statements, outcome, shortcut)) >= self._quorum:
                return outcome
        raise Abort("The parties could not agree on who said what: too many were slow or false.")

    async def _collect(
        self, purpose: str, statements: Statements, view: View, shortcut: Shortcut
    ) -> dict[int, bytes]:
        """Sign a view, and return the members' good signatures on that same view."""
        text = (statements.round_id, b"".join(view))
        ours = (self._keys.sign(purpose, *text),)
        received = await self._net.exchange(purpose, dict.fromkeys(self.members, ours), shortcut)
        signatures = {}
        for sender, message in received.items():
            with suppress(Malformed):
                [signature] = as_strings(message, 1)
                if self._keys.verify(sender, signature, purpose, *text):
                    signatures[sender] = signature
        return signatures

    def _is_unanimous(self, statements: Statements, view: View, message: Message) -> bool:
        text = (statements.round_id, b"".join(view))
        return len(message) == len(self.members) and all(
            isinstance(signature, bytes) and self._keys.verify(member, signature, "echo", *text)
            for member, signature in zip(self.members, message, strict=True)
        )

    def _adopt(self, statements: Statements, view: View) -> dict[int, bytes]:
        agreed = {statement.sender: statement for statement in statements.behind(view) or ()}
        for sender, statement in agreed.items():
            self.first_words.setdefault(sender, (statements.round_id, statement))
        for one, other in statements.contradictions():
            self.contradictions.setdefault(one.sender, (statements.round_id, one, other))
        self._history = digest(statements.round_id, *view)
        self.remove(set(self.members) - agreed.keys())
        return {sender: statement.body for sender, statement in agreed.items()}


def _commonest(counts: Mapping[bytes, int]) -> bytes:
    return max(counts, key=lambda entry: (counts[entry], entry))
