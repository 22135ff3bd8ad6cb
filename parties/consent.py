"""Every party's ledger must allow a run before any is charged, and before any data moves."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from parties.rounds import PATIENCE
from parties.study import Study
from parties.table import fold
from protocol.engine import Engine
from protocol.errors import Abort, PeersLeft
from protocol.majority import HonestMajority
from protocol.messages import as_strings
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


def ledger_of(folder: Path, party: str) -> Ledger:
    name = fold(party)
    if not re.fullmatch(r"[a-z0-9_-]{1,40}", name):
        digest = hashlib.sha256(name.encode()).hexdigest()[:12]
        name = f"{re.sub(r'[^a-z0-9]+', '-', name)[:40].strip('-') or 'party'}.{digest}"
    return Ledger(folder / f"{name}.sqlite")


async def pay(engine: Engine, study: Study, account: Account) -> None:
    """Return once our charge is on disk. If any party refuses, raise Refused with nothing spent."""
    name, ledger, (epsilon, delta) = engine.terms.name, account.ledger, study.cost
    entry = Entry(engine.keys.run_id.hex(), account.title, epsilon, delta, account.seeded)
    lifetime = 2 * PATIENCE * engine.terms.timeout
    try:
        # The first party decides first. Of two runs at once, with budget for only one, the same
        # run then wins everywhere, where otherwise each could block the other.
        refusal = ledger.hold(entry, lifetime) if engine.me == 0 else None
        ours = (_NO if refusal else _YES,)
        lead = await engine.net.exchange("budget first", dict.fromkeys(engine.members, ours))
        blocked = engine.read(lead, as_strings).get(0) == (_NO,)
        if engine.me != 0 and not blocked:
            refusal = ledger.hold(entry, lifetime)
        votes = await _vote(engine, _NO if refusal or blocked else _YES)
        if against := [party for party, vote in votes.items() if vote == _NO]:
            if refusal is None:
                raise PeerRefused(f"Over budget: {name(min(against))} refused. Nothing was spent.")
            raise Refused(f"Over budget: {name(engine.me)} {refusal}. Nothing was spent.")
        if refusal := ledger.charge(entry):
            raise Refused(f"Over budget: {name(engine.me)} {refusal}.")
    except Abort:
        ledger.let_go(entry)
        raise


async def _vote(engine: Engine, vote: bytes) -> dict[int, bytes]:
    if isinstance(engine, HonestMajority):
        return await engine.assembly.agree("budget", vote)
    votes = await engine.net.exchange("budget", dict.fromkeys(engine.members, (vote,)))
    return engine.read(votes, lambda message: as_strings(message, 1)[0])
