"""Before any is charged or any data moves: every ledger allows the run, and it can still finish."""

import asyncio
import hashlib
import re
import sys
import time
from collections.abc import AsyncIterator, Callable, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from parties.transport.rounds import PATIENCE
from protocol.core.channel import OUTSIDE_ROUNDS
from protocol.core.engine import Engine
from protocol.core.errors import Abort, PeersLeft
from release.accounting.cost import NO_PRIVACY, PrivacyCost, Spending
from release.accounting.ledger import Entry, Ledger, Unwritten
from release.statistics.columns import fold

# Says why a run cannot finish without these roles, if it cannot.
Shortfall = Callable[[Set[int]], str | None]

_YES, _NO, _UNABLE = b"yes", b"no", b"unable"
_ONLY_CONTRIBUTORS = "Nothing was spent, except by any contributors that came."


class Refused(Abort):
    """A ledger does not allow the run."""


class PeerRefused(Refused, PeersLeft):
    """Another party's ledger does not, so its reason is the one to report."""


@dataclass(frozen=True)
class Account:
    ledger: Ledger
    title: str
    seeded: bool = False

    def entry(self, run_id: bytes, spending: Spending) -> Entry:
        cost, neighbours = spending.cost or PrivacyCost(), spending.neighbours or NO_PRIVACY
        return Entry(run_id.hex(), self.title, cost, neighbours, self.seeded)


def ledger_of(folder: Path, party: str) -> Ledger:
    name = fold(party)
    if sys.platform == "win32" and re.fullmatch(r"aux|con|nul|prn|(com|lpt)[0-9]", name):
        # Windows takes these for devices, whatever follows the dot.
        name = f"party {name}"
    if not re.fullmatch(r"[a-z0-9_-]{1,40}", name):
        digest = hashlib.sha256(name.encode()).hexdigest()[:12]
        name = f"{re.sub(r'[^a-z0-9]+', '-', name)[:40].strip('-') or 'party'}.{digest}"
    return Ledger(folder / f"{name}.sqlite")


@asynccontextmanager
async def paying(
    engine: Engine,
    account: Account,
    spending: Spending,
    shortfall: Shortfall,
    *,
    calls_curator: bool = False,
) -> AsyncIterator[None]:
    """Hold the cost while the block takes contributions, and charge it after. An Abort costs us nothing."""
    ledger, entry = account.ledger, account.entry(engine.keys.run_id, spending)
    params, renewals = engine.params, list[asyncio.Task[None]]()
    lifetime = 2 * PATIENCE * params.timeout

    async def renew() -> None:
        """Busy parties can make us wait longer than a dead run's hold should last."""
        renewed = time.time()
        while True:
            await asyncio.sleep(lifetime / 2)
            # A hold lapses by the wall clock, while a simulation in memory waits a day in no time.
            if time.time() > renewed + lifetime / 4:
                renewed = time.time()
                ledger.hold(entry, lifetime)

    def hold() -> str | None:
        if (refusal := ledger.hold(entry, lifetime)) is None and not renewals:
            renewals.append(asyncio.create_task(renew()))
        return refusal

    def check(gone: set[int], spent: str = "Nothing was spent.") -> None:
        if why := shortfall(gone):
            raise Abort(f"Without {params.name(*gone)}, no result can be had. {why} {spent}")

    async def call_curator() -> None:
        if calls_curator:
            engine.net.send(OUTSIDE_ROUNDS, "roll call", {params.curator: ()})
            await engine.net.first("present", [params.curator], 1)

    try:
        # The first party decides first. Of two runs at once, with budget for only one, the same
        # run then wins everywhere, where otherwise each could block the other.
        first = engine.me == 0
        await _consent(engine, "budget first", hold() if first else None)
        if not params.contributors:
            await call_curator()
        members = set(range(params.n))
        check(members - await _consent(engine, "budget", None if first else hold()))
        yield
        if params.contributors:
            await call_curator()
            # Contributors have paid, so no one has a veto now. A member that lost its hold leaves.
            if refusal := hold():
                raise _refused(engine, refusal, _ONLY_CONTRIBUTORS)
            gone = members - (await engine.pool("budget", _YES)).keys()
            check(gone | (set(params.outsiders) - engine.included), _ONLY_CONTRIBUTORS)
        if refusal := ledger.charge(entry):
            raise Refused(f"Over budget: {params.name(engine.me)} {refusal}.")
    except (Abort, asyncio.CancelledError):
        ledger.let_go(entry)
        raise
    finally:
        for renewal in renewals:
            renewal.cancel()


async def answer_roll_call(engine: Engine) -> None:
    """As the curator, answer once an honest party has asked, so that the answer is fresh."""
    members = range(engine.params.n)
    await engine.net.first("roll call", members, engine.params.liars + 1)
    engine.net.send(OUTSIDE_ROUNDS, "present", dict.fromkeys(members, ()))


def pay_alone(engine: Engine, account: Account, spending: Spending) -> None:
    """A contributor that refuses is only absent, so it asks no one."""
    if refusal := account.ledger.charge(account.entry(engine.keys.run_id, spending)):
        raise Refused(f"Over budget: {engine.params.name(engine.me)} {refusal}. Nothing was spent.")


async def _consent(engine: Engine, step: str, refusal: str | None) -> set[int]:
    """Return who voted, or raise Refused at every party. Each speaks for its own ledger alone."""
    name, unable = engine.params.name, isinstance(refusal, Unwritten)
    votes = await engine.pool(step, _UNABLE if unable else _NO if refusal else _YES)
    if refusal:
        raise _refused(engine, refusal, "Nothing was spent.")
    if stuck := [party for party, theirs in votes.items() if theirs == _UNABLE]:
        raise PeerRefused(f"{name(*stuck)} could not write to a ledger. Nothing was spent.")
    if against := [party for party, theirs in votes.items() if theirs == _NO]:
        raise PeerRefused(f"Over budget: {name(*against)} refused. Nothing was spent.")
    return set(votes)


def _refused(engine: Engine, refusal: str, spent: str) -> Refused:
    heading = "" if isinstance(refusal, Unwritten) else "Over budget: "
    return Refused(f"{heading}{engine.params.name(engine.me)} {refusal}. {spent}")
