"""A real party or curator, from its owner's files to what it reports."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from blindsum.budgets import accounts_of, balances
from blindsum.deployment.documents import failed_outcome, receipt_record, released_outcome
from blindsum.deployment.own_data import own_vector
from blindsum.deployment.study_file import SharedStudy
from blindsum.result import FORMAT, Cost
from parties.address import Address
from parties.attestation import attest
from parties.consent import Account, Refused
from parties.curator import curate
from parties.hosting import Host, Onlooker, Played
from parties.keyfile import load_key
from parties.labels import Label
from parties.party import Released, give_input, take_part
from protocol.engine import Engine
from protocol.errors import Abort, InputError
from release.columns import Integers


def host_of(
    shared: SharedStudy,
    me: int,
    key: Path,
    ledger: Path | None,
    addresses: Sequence[Address],
    patience: float,
) -> Host:
    identity = load_key(key)
    shared.check_key(me, identity, key)
    # Beside the key, so that starting from another folder does not start a fresh budget.
    folder = ledger or key.resolve().with_name(f"{key.resolve().stem}-ledger")
    label = Label(folder, shared.session.names[me], shared.session.label)
    label.check()
    # Another release might lay the same study's totals out otherwise.
    description = shared.description | {"the version of blindsum": version("blindsum")}
    return Host(shared.study, description, shared.session, me, identity, label, addresses, patience)


@dataclass(frozen=True)
class Party:
    """Its data is read and its ledger is open. Nothing has left the machine yet."""

    shared: SharedStudy
    host: Host
    vector: Integers
    account: Account
    warnings: list[str]

    @classmethod
    def prepared(
        cls, shared: SharedStudy, host: Host, data: Path | None, allow_exact: bool
    ) -> "Party":
        if shared.study.mode == "exact" and not allow_exact:
            raise InputError(
                f"{shared.scenario.path}, release.mode: exact answers have no differential privacy, "
                "and can give single people away. To take part all the same, add --allow-exact."
            )
        vector, warnings = own_vector(shared, host.me, data)
        [account], notes = accounts_of([host.label.role], host.label.folder, shared.scenario)
        return cls(shared, host, vector, account, warnings + notes)

    def refusal(self) -> Mapping[str, Any] | None:
        """Return the report of a run that our own ledger cannot afford."""
        entry = self.account.entry(self.shared.study, self.host.me, self.shared.session.run_id)
        if (why := self.account.ledger.would_refuse(entry)) is None:
            return None
        refused = Refused(f"Over budget: {self.host.label.role} {why}. Nothing was spent.")
        return self._failed(refused, Cost(0, 0, 0))

    def play(self, onlooker: Onlooker) -> Mapping[str, Any]:
        shared, me = self.shared, self.host.me
        if me in shared.study.terms.outsiders:
            task = partial(give_input, study=shared.study, vector=self.vector, account=self.account)
            given = asyncio.run(self.host.play(task, onlooker))
            if isinstance(given.outcome, Abort):
                return self._failed(given.outcome, _cost(given))
            return receipt_record(shared, me, given.outcome)
        played = asyncio.run(self.host.play(self._compute, onlooker))
        if isinstance(played.outcome, Abort):
            return self._failed(played.outcome, _cost(played))
        it, signatures = played.outcome
        return released_outcome(shared, it.totals, it.ending, signatures, it.checked, _cost(played))

    async def _compute(self, engine: Engine) -> tuple[Released, Mapping[int, bytes]]:
        released = await take_part(engine, self.shared.study, self.vector, self.account)
        return released, await attest(engine, released.totals, released.ending)

    def _failed(self, abort: Abort, cost: Cost) -> Mapping[str, Any]:
        outcome = failed_outcome(self.shared, abort, cost)
        return replace(outcome, budget=balances([self.account.ledger]))


def play_curator(shared: SharedStudy, host: Host, onlooker: Onlooker) -> Mapping[str, Any]:
    """The exact totals stay in this process: the report holds no figure."""
    played = asyncio.run(host.play(partial(curate, plan=shared.plan), onlooker))
    if isinstance(played.outcome, Abort):
        return failed_outcome(shared, played.outcome, _cost(played))
    return {"format": FORMAT, "title": shared.scenario.title, "status": "released"}


def _cost(played: Played[Any]) -> Cost:
    return Cost(round(played.seconds, 4), played.rounds, played.bytes_sent)
