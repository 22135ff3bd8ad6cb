"""Every party's ledger must allow a run before any is charged, and before any data moves."""

import asyncio
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from parties.rounds import PATIENCE
from parties.study import Study
from parties.table import fold
from protocol.engine import Engine
from protocol.errors import Abort, PeersLeft
from release.ledger import Entry, Ledger

_YES, _NO = b"yes", b"no"


class Refused(Abort):
    """A ledger does not allow the run."""


class PeerRefused(Refused, PeersLeft):
    """Another party's ledger does not, so its reason is the one to report."""


@dataclass(frozen=True)
class Account:
    ledger: Ledger
    title: str
    seeded: bool = False

    def entry(self, study: Study, party: int, run_id: bytes) -> Entry:
        return Entry(run_id.hex(), self.title, *study.cost_to(party), self.seeded)


def ledger_of(folder: Path, party: str) -> Ledger:
    name = fold(party)
    if not re.fullmatch(r"[a-z0-9_-]{1,40}", name):
        digest = hashlib.sha256(name.encode()).hexdigest()[:12]
        name = f"{re.sub(r'[^a-z0-9]+', '-', name)[:40].strip('-') or 'party'}.{digest}"
    return Ledger(folder / f"{name}.sqlite")


async def pay(engine: Engine, study: Study, account: Account) -> None:
    """Return once our charge is on disk. If any party refuses, raise Refused with nothing spent."""
    ledger, entry = account.ledger, account.entry(study, engine.me, engine.keys.run_id)
    lifetime = 2 * PATIENCE * engine.terms.timeout
    try:
        # The first party decides first. Of two runs at once, with budget for only one, the same
        # run then wins everywhere, where otherwise each could block the other.
        for step, ours in (("budget first", engine.me == 0), ("budget", engine.me != 0)):
            await _consent(engine, step, ledger.hold(entry, lifetime) if ours else None)
        if refusal := ledger.charge(entry):
            raise Refused(f"Over budget: {engine.terms.name(engine.me)} {refusal}.")
    except (Abort, asyncio.CancelledError):
        ledger.let_go(entry)
        raise


def pay_alone(engine: Engine, study: Study, account: Account) -> None:
    """A contributor that refuses is only absent, so it asks no one."""
    if refusal := account.ledger.charge(account.entry(study, engine.me, engine.keys.run_id)):
        raise Refused(f"Over budget: {engine.terms.name(engine.me)} {refusal}. Nothing was spent.")


async def _consent(engine: Engine, step: str, refusal: str | None) -> None:
    """Raise Refused at every party if any has a refusal. Each speaks for its own ledger alone."""
    name, vote = engine.terms.name, _NO if refusal else _YES
    votes = await engine.pool(step, vote)
    if refusal:
        raise Refused(f"Over budget: {name(engine.me)} {refusal}. Nothing was spent.")
    if against := [party for party, theirs in votes.items() if theirs == _NO]:
        raise PeerRefused(f"Over budget: {name(*against)} refused. Nothing was spent.")
