"""The functions that `import blindsum` offers."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from blindsum.attacks.strategy import Plot
from blindsum.comparing import compared
from blindsum.lab.facts import with_collusion
from blindsum.output.json_text import to_json
from blindsum.program.loading import ByValue
from blindsum.program.mpc import Mpc
from blindsum.program_run import judge_program, program_roles
from blindsum.result import Result
from blindsum.scenario.adversary import build_plot
from blindsum.scenario.complaints import validated
from blindsum.scenario.load import Scenario, load_scenario
from blindsum.scenario.schema import ScenarioKeys
from blindsum.scenario.terms import build_terms
from blindsum.simulator.roles import Role, cast
from blindsum.simulator.stage import stage
from blindsum.study_run import run_study
from blindsum.watching import UNWATCHED, Watch
from parties.study import Study
from protocol.errors import InputError


def run(
    scenario: str | PathLike[str],
    *,
    data: Mapping[str, object] | None = None,
    broker: str = "embedded",
    overrides: Mapping[str, object] | None = None,
    seed: int | None = None,
    explain: bool = False,
    ledger: str | PathLike[str] | None = None,
) -> Result:
    """Run a scenario file or a built-in scenario, as `blindsum run` does.

    `data` maps a party's name, or "split", to a pandas or polars frame that stands in for its file.
    `overrides` maps dotted keys to values, as --set does. Bad input raises InputError. An abort
    does not raise: the result has `status == "aborted"` and a `reason`.
    """
    return run_scenario(
        load_scenario(scenario, overrides, data),
        broker,
        seed,
        explain,
        None if ledger is None else Path(ledger),
    )


def simulate(
    program: Callable[[Mpc, Any], Awaitable[object]],
    inputs: Mapping[str, object],
    *,
    protocol: str = "shamir",
    broker: str = "embedded",
    threshold: int | None = None,
    min_parties: int | None = None,
    timeout: float = 10,
    allow_unsafe: bool = False,
    adversary: Mapping[str, object] | None = None,
    seed: int | None = None,
) -> Result:
    """Run `await program(mpc, mine)` at each party named in `inputs`, with its own input as `mine`.

    The keywords are those of a scenario's [protocol], and `adversary` holds those of [adversary].
    `outputs` in the result has what each honest party returned. A program that raises, or whose
    parties disagree, raises InputError. An abort does not raise.
    """
    if not isinstance(inputs, Mapping) or not all(isinstance(name, str) for name in inputs):
        raise InputError('inputs: map each party\'s name to its input, as in {"ana": 1, "bo": 2}.')
    if not callable(program):
        raise InputError("program: pass the `async def` function itself, without calling it.")
    settings = {"name": protocol, "threshold": threshold, "min_parties": min_parties}
    keys = validated(
        ScenarioKeys,
        {
            "party": [{"name": name} for name in inputs],
            "protocol": {**settings, "timeout": timeout, "allow_unsafe": allow_unsafe},
            "adversary": dict(adversary) if isinstance(adversary, Mapping) else adversary,
        },
    )
    if ":" in protocol:
        raise InputError("protocol: a program needs a built-in one. Run your own from a scenario.")
    study = Study(build_terms(list(inputs), keys.protocol), "exact", None)
    plot = build_plot(keys.adversary, study, Path(), seed)
    roles = program_roles(study, ByValue(program, "The program"), list(inputs.values()))
    title = getattr(program, "__name__", "program")
    return _run_program(title, roles, plot, broker, seed, against_ideal=plot is not None)


def run_scenario(
    scenario: Scenario,
    broker: str,
    seed: int | None,
    explain: bool,
    ledger: Path | None = None,
    watch: Watch = UNWATCHED,
) -> Result:
    plot = build_plot(scenario.adversary, scenario.study, scenario.path.parent, seed)
    is_program = scenario.study.plan is None
    if ledger and (is_program or scenario.compared):
        what = (
            "A program may open anything" if is_program else "release.compare repeats the release"
        )
        raise InputError(f"--ledger: {what}, so no ledger can vouch for it. Run it without one.")
    if not is_program:
        result = run_study(scenario, plot, broker, seed, explain, ledger, watch)
        if not scenario.compared or result.status != "released":
            return result
        runs: dict[str, Result] = {
            mode: result
            if mode == scenario.study.mode
            else run_study(
                replace(scenario, study=study),
                plot and replace(plot, effort=0),
                broker,
                seed,
                watch=Watch(watch.doing),
            )
            for mode, study in scenario.compared.items()
        }
        return compared(result, runs)
    if explain and plot is None:
        raise InputError(
            "--explain: it follows the totals of queries or an adversary, and this scenario has neither."
        )
    roles = program_roles(scenario.study, scenario.program, scenario.inputs)
    result = _run_program(scenario.title, roles, plot, broker, seed, explained=explain, watch=watch)
    try:
        to_json(result.outputs)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{scenario.files[1]}: its output cannot be shown: {error}. "
            "Return numbers, text, arrays, lists or dicts."
        ) from None
    return result


def _run_program(
    title: str,
    plain: Sequence[Role],
    plot: Plot | None,
    broker: str,
    seed: int | None,
    *,
    against_ideal: bool = True,
    explained: bool = False,
    watch: Watch = UNWATCHED,
) -> Result:
    roles = cast(plain, plot, seed, record=bool(plot and plot.effort), traced=watch.traced)
    watch.doing("Running the program")
    performance = stage(roles, broker)
    watch.doing("Judging the attack" if plot else "Checking the outputs")
    result = judge_program(title, roles, performance, against_ideal=against_ideal)
    return with_collusion(result, plain, performance, plot, explained)
