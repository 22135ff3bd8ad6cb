"""A sweep's analysis: probe the honest protocol once, and try its equations on every view."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from blindsum.lab.allowance import TooCostly, runs_in
from blindsum.lab.collusion import Laboratory, examine
from blindsum.lab.facts import UNREAD
from blindsum.results.records import Collusion, Simulation
from blindsum.simulator.execution import execute
from blindsum.simulator.in_memory import RunKeys
from blindsum.simulator.roles import Adversary, RunRecord, assign_roles, blank_roles, roles_for
from parties.workloads.study import Study
from protocol.core.errors import InputError

# For the optional stages, at effort 1. The full analysis gives them more.
_SPARE_SECONDS = 0.4
_VERDICT = (
    "That is the verdict of a sweep's quick analysis. Leave --quick out for the full one, which "
    "lists what they learn and may find more."
)


class QuickAnalysis:
    """Raises InputError if the work cannot run even with no adversary."""

    def __init__(
        self, study: Study, inputs: Sequence[Any], seed: int | None, effort: float
    ) -> None:
        roles = assign_roles(roles_for(study, inputs), None, seed, record=True)
        run_keys = RunKeys(study)
        self.honest = execute(roles, "memory", run_keys=run_keys)
        self.identities = run_keys.identities
        spare_runs = runs_in(_SPARE_SECONDS * effort, self.honest)
        everyone = range(len(roles))
        self._lab = Laboratory(
            blank_roles(study, inputs), everyone, spare_runs, honest=everyone[study.params.n :]
        )

    def leak(self, run_record: RunRecord, adversary: Adversary) -> str | None:
        try:
            return examine(self._lab, run_record, adversary).leak if adversary.effort else None
        except TooCostly:
            return None

    def added_to(
        self, simulation: Simulation, run_record: RunRecord, adversary: Adversary
    ) -> Simulation:
        names = [self._lab.roles[me].study.roles[me] for me in adversary.corrupt]
        leak = self.leak(run_record, adversary)
        verdict = _VERDICT if leak else "Their view was not analysed."
        if leak and self._lab.roles[0].study.scheme.encrypts:
            verdict += f" {UNREAD}"
        return replace(simulation, leak=leak, collusion=Collusion(names, [], verdict, None))


def check_quick(study: Study, adversary: Adversary | None) -> None:
    if adversary is None:
        raise InputError("--quick: it analyses a coalition's view. Set adversary.corrupt.")
    if adversary.broker or study.params.contributors or max(adversary.corrupt) >= study.params.n:
        raise InputError(
            "--quick: like a sweep, it takes no contributors, and no corrupt curator or broker. "
            "Leave it out."
        )
