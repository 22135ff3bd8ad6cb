"""A real party or curator, from its owner's files to what it reports."""

import asyncio
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from blindsum.deployment.documents import failed_outcome, receipt_record, released_outcome
from blindsum.deployment.opting_in import check_allowed
from blindsum.deployment.own_data import check_given, own_input
from blindsum.deployment.study_file import SharedStudy
from blindsum.results.budgets import accounts_of, balances
from blindsum.results.records import FORMAT, Cost
from parties.session.attestation import Signatures, attest, output_statement
from parties.session.consent import Account, Refused
from parties.session.hosting import Host, Observer, Played
from parties.session.keyfile import load_key
from parties.session.labels import RunLabel
from parties.session.matching import attest_privately
from parties.session.stopping import until_terminated
from parties.table import Tally
from parties.transport.address import Address
from parties.transport.rounds import Rounds
from parties.workloads.output import canonical
from parties.workloads.runner import run_role
from parties.workloads.workload import Finished
from protocol.aggregation.contributor import Receipt
from protocol.core.errors import Abort, InputError
from protocol.core.parameters import PartyContext
from release.modes.readout import estimator_for

Report = Mapping[str, Any]

_UNSPENT = "Nothing was spent"
_SPENT = "This party's ledger was charged, and that is not refunded. Another's may not have been."
_UNSWAPPED = "This party stopped before the other signatures came. Ask another party for its copy."

_log = logging.getLogger(__name__)


class Unfit(InputError):
    """A party's table or ledger keeps it out. That is a refusal, as a slip in its command is not."""


def host_of(
    shared: SharedStudy,
    me: int,
    key: Path,
    ledger: Path | None,
    addresses: Sequence[Address],
    patience: float,
) -> Host:
    if me < shared.study.params.n:
        shared.study.scheme.check_installed()
    identity = load_key(key)
    shared.check_key(me, identity, key)
    # Beside the key, so that starting from another folder does not start a fresh budget.
    folder = ledger or key.resolve().with_name(f"{key.resolve().stem}-ledger")
    label = RunLabel(folder, shared.session.names[me], shared.session.label)
    label.check()
    # Another release might lay the same study's totals out otherwise.
    description = shared.description | {"the version of blindsum": version("blindsum")}
    params = shared.study.params
    study = params, shared.study.largest_messages, description, shared.study.shortfall
    return Host(*study, shared.session, me, identity, label, addresses, patience)


@dataclass(frozen=True)
class Party:
    """Its data is read and its ledger is open. Nothing has left the machine yet."""

    shared: SharedStudy
    host: Host
    mine: Any
    account: Account
    warnings: list[str]
    tally: Tally

    @classmethod
    def prepared(
        cls,
        shared: SharedStudy,
        host: Host,
        data: Path | None,
        allow_exact: bool,
        allow_program: str | None = None,
    ) -> "Party":
        check_allowed(shared, allow_exact, allow_program)
        check_given(shared, host.me, data)
        shared.study.workload.vet(may_run=True)
        try:
            mine, warnings = own_input(shared, host.me, data, tally := Tally())
        except InputError as error:
            if data is None or not Path(data).exists():
                raise
            raise Unfit(str(error)) from None
        try:
            [account], notes = accounts_of([host.label.role], host.label.folder, shared.scenario)
        except InputError as error:
            raise Unfit(str(error)) from None
        return cls(shared, host, mine, account, warnings + notes + _risks(shared, host.me), tally)

    @property
    def result_file(self) -> Path:
        """Where this run's signed result or receipt is kept, whatever else is asked for."""
        ledger = self.account.ledger.path
        return ledger.with_name(f"{ledger.stem}-{self.shared.session.run_id[:8].hex()}.json")

    def refusal(self) -> Report | None:
        """Return the report of a run that our own ledger cannot afford."""
        spending = self.shared.study.workload.spending(self.host.me)
        entry = self.account.entry(self.shared.session.run_id, spending)
        if (why := self.account.ledger.would_refuse(entry)) is None:
            return None
        refused = Refused(f"Over budget: {self.host.label.role} {why}. Nothing was spent.")
        return self._failed(refused, Cost(0, 0, 0))

    def play(self, observer: Observer, keep: Callable[[Report], None] = lambda _: None) -> Report:
        """`keep` gets each report as soon as there is one. After that, a stop only ends the waiting."""
        reports = []

        def conclude(played: Played[Any]) -> Report:
            reports.append(report := self._report(played))
            keep(report)
            return report

        try:
            return _play(self.shared, self.host, observer, conclude, self.mine, self.account)
        except (KeyboardInterrupt, SystemExit):
            if reports:
                return reports[-1]
            _log.warning("Stopped. %s", _SPENT if self._is_charged() else f"{_UNSPENT}.")
            raise
        except InputError as error:
            if not self._is_charged():
                raise
            raise InputError(f"{error}\n{_SPENT}") from None

    def _report(self, played: Played[Any]) -> Report:
        if isinstance(played.outcome, Abort):
            return self._failed(played.outcome, _cost(played))
        if isinstance(played.outcome, Receipt):
            return receipt_record(self.shared, self.host.me, played.outcome)
        outcome = released_outcome(self.shared, played.outcome, _cost(played))
        if played.is_early and len(played.outcome.signatures) < self.shared.study.params.quorum:
            outcome.warnings.append(_UNSWAPPED)
        return outcome

    def _is_charged(self) -> bool:
        run = self.shared.session.run_id.hex()
        return any(charge.run == run for charge in self.account.ledger.balance().charges)

    def _failed(self, abort: Abort, cost: Cost) -> Report:
        if self._is_charged() and not isinstance(abort, Refused):
            # A peer's reason for leaving speaks of its own ledger, and may be a lie.
            abort.args = (f"{re.sub(f' ?{_UNSPENT}[^.]*[.]?', '', str(abort))} {_SPENT}",)
        elif _UNSPENT not in str(abort):
            abort.args = (f"{abort} {_UNSPENT} from this party's ledger.",)
        outcome = failed_outcome(self.shared, abort, cost)
        return replace(outcome, budget=balances([self.account.ledger]))


def _risks(shared: SharedStudy, me: int) -> list[str]:
    params = shared.study.params
    needed = params.min_parties - params.n
    if me not in params.outsiders or needed <= 1:
        return []
    return [
        f"This study needs {needed:,} of its contributors (protocol.min_parties), and you are charged "
        "before that many are known to come. If fewer do, there is no result and no refund."
    ]


def play_curator(shared: SharedStudy, host: Host, observer: Observer) -> Report:
    """The exact totals stay in this process: the report holds no figure."""

    def conclude(played: Played[Any]) -> Report:
        if isinstance(played.outcome, Abort):
            return failed_outcome(shared, played.outcome, _cost(played))
        return {"format": FORMAT, "title": shared.scenario.title, "status": "released"}

    return _play(shared, host, observer, conclude)


def _play(
    shared: SharedStudy,
    host: Host,
    observer: Observer,
    conclude: Callable[[Played[Any]], Report],
    mine: Any = None,
    account: Account | None = None,
) -> Report:
    study = shared.study

    async def task(context: PartyContext, net: Rounds, early: Callable[[Any], object]) -> Any:
        engine = study.scheme.engine(context)
        finished = await run_role(engine, study, mine, account, real=True)
        if not isinstance(finished, Finished):
            return finished

        def keep(signatures: Signatures) -> None:
            early(replace(finished, signatures=signatures))

        if finished.release is None:
            said = output_statement(canonical(finished.value), finished.ending)
            signatures = await attest_privately(engine, net, said, keep)
        else:
            version = estimator_for(study.plan)
            signatures = await attest(engine, net, finished.release, finished.ending, version, keep)
        return replace(finished, signatures=signatures)

    return asyncio.run(until_terminated(host.play(task, observer, conclude)))


def _cost(played: Played[Any]) -> Cost:
    return Cost(round(played.seconds, 4), played.rounds, played.bytes_sent)
