"""Attacks one scenario under every protocol, number of parties, coalition size and strategy."""

import gc
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, cycle, islice
from typing import Any

from blindsum.attacks.catalogue import STRATEGIES
from blindsum.attacks.strategy import Plot
from blindsum.lab.allowance import runs_in
from blindsum.lab.collusion import Laboratory, examine
from blindsum.program.loading import InFile
from blindsum.program_run import judge_program, program_roles
from blindsum.result import FORMAT, Result
from blindsum.scenario.adversary import build_plot
from blindsum.scenario.load import Scenario
from blindsum.scenario.schema import AdversaryKeys
from blindsum.scenario.terms import build_study, build_terms
from blindsum.simulator.pool import on_all_cores
from blindsum.simulator.roles import Performance, Role, cast
from blindsum.simulator.stage import stage
from blindsum.study_run import blank_roles, judge_study, read_vectors, study_roles
from parties.study import ENGINES, Study
from parties.table import fold
from protocol.errors import InputError

_USUAL_STRATEGIES = ("observe", "crash", "tamper")
# For the optional stages of each analysis. `run` gives them more.
_SPARE_SECONDS = 0.4
_MOST_SWEPT = 31

Cell = dict[str, Any]


@dataclass(frozen=True)
class _Setting:
    """One study, and the attacks to run on it. They share a model of its honest run."""

    study: Study
    program: InFile | None
    inputs: Sequence[Any]
    plots: Sequence[Plot]
    seed: int | None

    @property
    def weight(self) -> float:
        terms = self.study.terms
        return float(
            (terms.n**2 * self.study.engine.parties_per_fault**2) * (len(self.plots) + terms.n)
        )


def party_counts(text: str) -> list[int]:
    match = re.fullmatch(r"([0-9]{1,4})(?:(?:\.\.|-)([0-9]{1,4}))?", text.strip())
    counts = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not counts or counts[0] < 2 or counts[-1] > _MOST_SWEPT:
        raise InputError(f"--parties {text}: write a range like 3..10, within 2..{_MOST_SWEPT}.")
    return list(counts)


def sweep(
    scenario: Scenario,
    counts: Sequence[int],
    protocols: Sequence[str] = (),
    strategies: Sequence[str] = (),
    seed: int | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    own = scenario.protocol.name not in ENGINES
    protocols = protocols or ([scenario.protocol.name] if own else list(ENGINES))
    plan = scenario.study.plan
    if plan is not None and plan.holders:
        raise InputError(
            f"{scenario.path}: a sweep varies the parties, and here each holds its own columns. Use "
            "`run` with an [adversary]."
        )
    if scenario.study.terms.contributors:
        raise InputError(
            f"{scenario.path}: a sweep varies the parties that compute, and here some only contribute. "
            "Remove split.committee and `computes`, or use `run` with an [adversary]."
        )
    inputs = scenario.inputs if plan is None else read_vectors(scenario, plan)[0]
    plots = _plots(scenario, strategies, seed)
    settings, skipped = [], []
    for protocol in protocols:
        build_terms(["a", "b", "c", "d"], type(scenario.protocol)(name=protocol))
        for n in counts:
            try:
                settings += _settings(scenario, protocol, n, inputs, plots, seed)
            except InputError as refusal:
                skipped.append({"protocol": protocol, "parties": n, "reason": str(refusal)})

    order = sorted(range(len(settings)), key=lambda at: -settings[at].weight)
    done: dict[int, list[Cell] | str] = {}
    for number, cells in on_all_cores([partial(_cells, settings[at]) for at in order]):
        done[order[number]] = cells
        advance(settings[order[number]].weight / sum(setting.weight for setting in settings))
    for at, setting in enumerate(settings):
        if isinstance(reason := done[at], str):
            terms = setting.study.terms
            skipped.append({"protocol": terms.protocol, "parties": terms.n, "reason": reason})
    cells = [cell for _, its in sorted(done.items()) if not isinstance(its, str) for cell in its]
    if not cells:
        raise InputError(f"{scenario.path}: nothing could be run. {skipped[0]['reason']}")
    return {
        "format": FORMAT,
        "title": scenario.title,
        "mode": scenario.study.mode,
        "cells": cells,
        "skipped": skipped,
    }


def _plots(scenario: Scenario, strategies: Sequence[str], seed: int | None) -> list[Plot]:
    keys = scenario.adversary or AdversaryKeys(corrupt=["someone"])
    if list(strategies) == ["all"]:
        strategies = [name for name in STRATEGIES if name != "steer" or keys.target is not None]
    elif not strategies:
        products = ["bad-multiply"] * (scenario.program is not None)
        strategies = [*_USUAL_STRATEGIES, *products, str(keys.strategy)]
    someone = [scenario.study.terms.names[0]]
    plots = (
        build_plot(
            keys.model_copy(update={"corrupt": someone, "strategy": name}),
            *(scenario.study, scenario.path.parent, seed),
        )
        for name in dict.fromkeys(strategies)
    )
    return [plot for plot in plots if plot]


def _settings(
    scenario: Scenario,
    protocol: str,
    n: int,
    inputs: Sequence[Any],
    plots: Sequence[Plot],
    seed: int | None,
) -> list[_Setting]:
    """Further parties repeat the scenario's inputs. The first parties are the corrupt ones."""
    given = scenario.study.terms.names
    spare = (f"p{k}" for k in count(len(given) + 1) if f"p{k}" not in map(fold, given))
    names = [*given[:n], *islice(spare, max(n - len(given), 0))]
    plan = scenario.plan_as_given
    if plan is not None:
        people = tuple(me for me in range(n) if me % len(given) in plan.neighbours.people)
        plan = replace(plan, neighbours=replace(plan.neighbours, people=people))
    # A threshold or a floor that was set for one number of parties means nothing for another.
    keys = scenario.protocol.model_copy(
        update={"name": protocol, "threshold": None, "min_parties": None}
    )
    usual = build_terms(names, keys).threshold
    sizes: dict[int, list[int]] = {}
    for size in range(1, n):
        # With allow_unsafe, each run tries the obvious cure: a threshold as large as the coalition.
        raised = keys.allow_unsafe and protocol in ("shamir", "robust")
        sizes.setdefault(max(usual, size) if raised else usual, []).append(size)
    return [
        _Setting(
            build_study(
                build_terms(names, keys.model_copy(update={"threshold": threshold})),
                *(scenario.study.mode, plan, scenario.path.parent),
            ),
            scenario.program,
            list(islice(cycle(inputs), n)),
            [replace(plot, corrupt=tuple(range(size))) for plot in plots for size in its_sizes],
            seed,
        )
        for threshold, its_sizes in sizes.items()
    ]


def _cells(setting: _Setting) -> list[Cell] | str:
    """Return why not, if the work cannot run under this protocol even with no adversary."""
    # This process is only a worker. At its usual pace, the collector keeps rescanning the views.
    gc.set_threshold(200_000)
    study, terms = setting.study, setting.study.terms
    if study.plan is None:
        plain = blank = program_roles(study, setting.program, setting.inputs)
    else:
        plain, blank = study_roles(study, setting.inputs), blank_roles(study, setting.inputs)
    try:
        honest = stage(cast(plain, None, setting.seed, record=True), "memory")
    except InputError as refusal:
        return str(refusal)
    lab, cells = Laboratory(blank, range(len(blank)), runs_in(_SPARE_SECONDS, honest)), []
    for plot in setting.plots:
        roles = cast(plain, plot, setting.seed, record=True)
        performance = stage(roles, "memory")
        result = _judged(setting, roles, performance)
        attack = result.simulation.attack
        cells.append(
            {
                "protocol": terms.protocol,
                "parties": terms.n,
                "threshold": terms.threshold,
                "corrupt": len(plot.corrupt),
                "strategy": plot.name,
                "outcome": result.simulation.outcome,
                "leak": examine(lab, performance, plot).leak,
                "acted": attack is not None and attack.acted,
                "blamed": len(result.blamed),
            }
        )
    return cells


def _judged(setting: _Setting, roles: Sequence[Role], performance: Performance) -> Result:
    if (plan := setting.study.plan) is None:
        return judge_program("", roles, performance, against_ideal=True)
    return judge_study("", plan, setting.inputs, roles, performance)
