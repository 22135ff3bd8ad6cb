"""Attacks one scenario under every protocol, number of parties, coalition size and strategy."""

import gc
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, cycle, islice
from typing import Any

from blindsum.attacks.building import build_adversary
from blindsum.attacks.catalogue import STRATEGIES
from blindsum.lab.allowance import runs_in
from blindsum.lab.collusion import Laboratory, examine
from blindsum.results.records import FORMAT
from blindsum.scenario.parameters import build_parameters, build_study, find_scheme
from blindsum.scenario.schema import AdversaryKeys
from blindsum.scenario.workloads import Scenario
from blindsum.simulator.execution import execute
from blindsum.simulator.inputs import read_inputs
from blindsum.simulator.judge import judge
from blindsum.simulator.pool import on_all_cores
from blindsum.simulator.roles import (
    Adversary,
    assign_roles,
    blank_roles,
    roles_for,
)
from parties.table import fold
from parties.workloads.study import Study
from protocol.core.errors import InputError
from protocol.schemes import SCHEMES
from protocol.schemes.scheme import Scheme

_USUAL_STRATEGIES = ("observe", "crash", "tamper")
# For the optional stages of each analysis. `run` gives them more.
_SPARE_SECONDS = 0.4
_MOST_SWEPT = 31

Cell = dict[str, Any]


@dataclass(frozen=True)
class _Setting:
    """One study, and the attacks to run on it. They share a model of its honest run."""

    study: Study
    inputs: Sequence[Any]
    adversaries: Sequence[Adversary]
    seed: int | None

    @property
    def weight(self) -> float:
        params = self.study.params
        return float(
            (params.n**2 * self.study.scheme.parties_per_fault**2)
            * (len(self.adversaries) + params.n)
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
    name = scenario.study.scheme.name
    protocols = protocols or (list(SCHEMES) if name in SCHEMES else [name])
    if scenario.study.workload.needs.every_holder:
        raise InputError(
            f"{scenario.path}: a sweep varies the parties, and here each holds its own columns. Use "
            "`run` with an [adversary]."
        )
    if scenario.study.params.contributors:
        raise InputError(
            f"{scenario.path}: a sweep varies the parties that compute, and here some only contribute. "
            "Remove split.committee and `computes`, or use `run` with an [adversary]."
        )
    inputs, _ = read_inputs(scenario)
    adversaries = _adversaries(scenario, strategies, seed)
    settings, skipped = [], []
    for protocol in protocols:
        scheme = find_scheme(protocol, scenario.path.parent)
        for n in counts:
            try:
                settings += _settings(scenario, scheme, n, inputs, adversaries, seed)
            except InputError as refusal:
                skipped.append({"protocol": protocol, "parties": n, "reason": str(refusal)})

    order = sorted(range(len(settings)), key=lambda at: -settings[at].weight)
    done: dict[int, list[Cell] | str] = {}
    for number, cells in on_all_cores([partial(_cells, settings[at]) for at in order]):
        done[order[number]] = cells
        advance(settings[order[number]].weight / sum(setting.weight for setting in settings))
    for at, setting in enumerate(settings):
        if isinstance(reason := done[at], str):
            params = setting.study.params
            skipped.append({"protocol": params.protocol, "parties": params.n, "reason": reason})
    cells = [cell for _, its in sorted(done.items()) if not isinstance(its, str) for cell in its]
    if not cells:
        raise InputError(f"{scenario.path}: nothing could be run. {skipped[0]['reason']}")
    return {
        "format": FORMAT,
        "title": scenario.title,
        "mode": scenario.study.mode.name,
        "cells": cells,
        "skipped": skipped,
    }


def _adversaries(
    scenario: Scenario, strategies: Sequence[str], seed: int | None
) -> list[Adversary]:
    keys = scenario.keys.adversary or AdversaryKeys(corrupt=["someone"])
    if list(strategies) == ["all"]:
        strategies = [name for name in STRATEGIES if name != "steer" or keys.target is not None]
    elif not strategies:
        products = ["bad-multiply"] if scenario.keys.program else []
        strategies = [*_USUAL_STRATEGIES, *products, str(keys.strategy)]
    someone = [scenario.study.params.names[0]]
    adversaries = (
        build_adversary(
            keys.model_copy(update={"corrupt": someone, "strategy": name}),
            *(scenario.study, scenario.path.parent, seed),
        )
        for name in dict.fromkeys(strategies)
    )
    return [adversary for adversary in adversaries if adversary]


def _settings(
    scenario: Scenario,
    scheme: Scheme,
    n: int,
    inputs: Sequence[Any],
    adversaries: Sequence[Adversary],
    seed: int | None,
) -> list[_Setting]:
    """Further parties repeat the scenario's inputs. The first parties are the corrupt ones."""
    given = scenario.study.params.names
    spare = (f"p{k}" for k in count(len(given) + 1) if f"p{k}" not in map(fold, given))
    names = [*given[:n], *islice(spare, max(n - len(given), 0))]
    workload = scenario.study.workload.resized(len(given), n)
    # A threshold or a floor that was set for one number of parties means nothing for another.
    keys = scenario.keys.protocol.model_copy(
        update={"name": scheme.name, "threshold": None, "min_parties": None}
    )
    usual = build_parameters(scheme, keys, names).threshold
    sizes: dict[int, list[int]] = {}
    for size in range(1, n):
        # With allow_unsafe, each run tries the obvious cure: a threshold as large as the coalition.
        raised = keys.allow_unsafe and scheme.parties_per_fault > 1
        sizes.setdefault(max(usual, size) if raised else usual, []).append(size)
    return [
        _Setting(
            build_study(
                keys.model_copy(update={"threshold": threshold}),
                scenario.path.parent,
                workload,
                names,
            ),
            list(islice(cycle(inputs), n)),
            [
                replace(adversary, corrupt=tuple(range(size)))
                for adversary in adversaries
                for size in its_sizes
            ],
            seed,
        )
        for threshold, its_sizes in sizes.items()
    ]


def _cells(setting: _Setting) -> list[Cell] | str:
    """Return why not, if the work cannot run under this protocol even with no adversary."""
    # This process is only a worker. At its usual pace, the collector keeps rescanning the views.
    gc.set_threshold(200_000)
    study, params = setting.study, setting.study.params
    plain, blank = roles_for(study, setting.inputs), blank_roles(study, setting.inputs)
    try:
        honest = execute(assign_roles(plain, None, setting.seed, record=True), "memory")
    except InputError as refusal:
        return str(refusal)
    lab, cells = Laboratory(blank, range(len(blank)), runs_in(_SPARE_SECONDS, honest)), []
    for adversary in setting.adversaries:
        roles = assign_roles(plain, adversary, setting.seed, record=True)
        run_record = execute(roles, "memory")
        result = judge("", setting.inputs, roles, run_record)
        attack = result.simulation.attack
        cells.append(
            {
                "protocol": params.protocol,
                "parties": params.n,
                "threshold": params.threshold,
                "corrupt": len(adversary.corrupt),
                "strategy": adversary.name,
                "outcome": result.simulation.outcome,
                "leak": examine(lab, run_record, adversary).leak,
                "acted": attack is not None and attack.acted,
                "blamed": len(result.blamed),
            }
        )
    return cells
