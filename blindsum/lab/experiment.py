"""Runs a scenario with its adversary, and judges both the result and the attack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from blindsum.attacks.building import adversary_in
from blindsum.lab.coalition_view import coalition_view
from blindsum.lab.facts import with_collusion
from blindsum.lab.quick_analysis import QuickAnalysis, check_quick
from blindsum.lab.resizing import resized_inputs, resizing_notes
from blindsum.results.budgets import balances, open_accounts
from blindsum.results.json_text import to_json
from blindsum.results.records import SimulatedOutcome
from blindsum.scenario.workloads import Scenario
from blindsum.simulator.comparing import compared
from blindsum.simulator.execution import execute
from blindsum.simulator.explain import explain, is_plain_sum
from blindsum.simulator.inputs import read_inputs
from blindsum.simulator.judge import judge
from blindsum.simulator.links import score_links
from blindsum.simulator.progress import QUIET, Progress
from blindsum.simulator.roles import Adversary, assign_roles, blank_roles, roles_for
from parties.session.consent import Account
from parties.workloads.study import Study
from protocol.core.errors import InputError
from protocol.core.field import Integers


def run_scenario(
    scenario: Scenario,
    broker: str,
    seed: int | None,
    explained: bool = False,
    ledger: Path | None = None,
    progress: Progress = QUIET,
    *,
    given: Scenario | None = None,
    quick: bool = False,
    keep_view: bool = False,
) -> SimulatedOutcome:
    """`given` is the scenario that this one was resized from. `quick` analyses as a sweep does."""
    study, adversary = scenario.study, adversary_in(scenario, seed)
    study.scheme.check_installed()
    if quick:
        check_quick(study, adversary)
    if ledger and given:
        raise InputError(
            "--ledger: --parties changes whose data is used, so no ledger can vouch for it. "
            "Run it without one."
        )
    is_unbounded = not study.workload.publishes and study.workload.spending().cost is None
    if ledger and (scenario.compared or is_unbounded):
        what = (
            "release.compare repeats the release"
            if scenario.compared
            else "A program with no release.epsilon may open anything"
        )
        raise InputError(f"--ledger: {what}, so no ledger can vouch for it. Run it without one.")
    if explained and adversary is None and not is_plain_sum(study):
        raise InputError(
            "--explain: it follows an adversary, or a built-in sum among parties that all compute."
            if study.plan.queries
            else "--explain: it follows the totals of queries or an adversary, and this scenario has neither."
        )
    truths: dict[int, Integers] = {}
    inputs, owner_warnings = read_inputs(given or scenario, progress, truths)
    accounts, notes = open_accounts(ledger, scenario, seed is not None) if ledger else ([], [])
    if given:
        inputs, notes = resized_inputs(inputs, study), resizing_notes(given, study.params.n)
    trial = Experiment(scenario.title, study, inputs, adversary, broker, seed, progress)
    result = trial.run(accounts, explained=explained, quick=quick, keep_view=keep_view)
    try:
        to_json(result.outputs)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{scenario.files[1]}: its output cannot be shown: {error}. "
            "Return numbers, text, arrays, lists or dicts."
        ) from None
    links = score_links(study, inputs, {} if given else truths, result.included)
    result = replace(
        result,
        simulation=replace(result.simulation, warnings=owner_warnings, links=links),
        warnings=result.warnings + notes,
        budget=balances(account.ledger for account in accounts) or None,
    )
    if not scenario.compared or result.status != "released":
        return result
    quiet = replace(
        trial,
        adversary=adversary and replace(adversary, effort=0),
        progress=Progress(progress.doing),
    )

    def again(other: Study) -> SimulatedOutcome:
        inputs, _ = read_inputs(replace(scenario, study=other), progress)
        return replace(quiet, study=other, inputs=inputs).run()

    runs = {
        it.mode.name: result if it.mode is study.mode else again(it) for it in scenario.compared
    }
    return compared(result, runs)


@dataclass(frozen=True)
class Experiment:
    title: str
    study: Study
    inputs: Sequence[Any]
    adversary: Adversary | None
    broker: str
    seed: int | None
    progress: Progress = QUIET

    def run(
        self,
        accounts: Sequence[Account] = (),
        *,
        explained: bool = False,
        rerun: bool = True,
        quick: bool = False,
        keep_view: bool = False,
    ) -> SimulatedOutcome:
        study, inputs, adversary, progress = self.study, self.inputs, self.adversary, self.progress
        record = explained or bool(adversary and (adversary.effort or keep_view))
        roles = assign_roles(
            roles_for(study, inputs, accounts), adversary, self.seed, record, progress.traced
        )
        running, reading = "Running the program", "Checking the outputs"
        if study.workload.publishes:
            running = f"Running {study.scheme.name}, in mode {study.mode.name}"
            reading = "Working out the estimates"
        progress.doing(running)
        run_record = execute(roles, self.broker)
        progress.doing("Judging the attack" if adversary else reading)
        result = judge(self.title, inputs, roles, run_record, rerun=rerun)
        simulation = result.simulation
        if adversary and keep_view:
            simulation = replace(simulation, view=coalition_view(study, run_record, adversary))
        if adversary and result.status != "refused" and quick:
            analysis = QuickAnalysis(study, inputs, self.seed, adversary.effort)
            simulation = analysis.added_to(simulation, run_record, adversary)
        elif adversary and result.status != "refused":
            simulation = with_collusion(
                simulation, blank_roles(study, inputs), run_record, adversary, explained
            )
        if explained and result.status == "released" and is_plain_sum(study):
            simulation = replace(simulation, explanation=explain(roles, inputs, run_record))
        return replace(result, simulation=simulation)
