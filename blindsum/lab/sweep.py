"""Attacks one scenario under every protocol, number of parties, coalition size and strategy."""

import gc
import math
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from blindsum.attacks.building import adversary_in, build_adversary
from blindsum.attacks.catalogue import STRATEGIES
from blindsum.lab.allowance import runs_in
from blindsum.lab.coalitions import Coalition, coalitions
from blindsum.lab.collusion import investigate
from blindsum.lab.harms import Run, worst_of
from blindsum.lab.quick_analysis import QuickAnalysis
from blindsum.lab.repeat_command import Invocation, repeat_command
from blindsum.lab.resizing import check_resizable, party_names, resized_inputs, resized_study
from blindsum.results.records import FORMAT
from blindsum.scenario.parameters import build_parameters, find_scheme
from blindsum.scenario.schema import AdversaryKeys
from blindsum.scenario.workloads import Scenario
from blindsum.simulator.execution import execute
from blindsum.simulator.in_memory import RunKeys
from blindsum.simulator.inputs import read_inputs
from blindsum.simulator.judge import verdict_on
from blindsum.simulator.pool import on_all_cores
from blindsum.simulator.roles import Adversary, assign_roles, blank_roles, roles_for
from parties.workloads.queries import SWEPT_ROWS
from parties.workloads.study import Study
from protocol.core.errors import InputError
from protocol.schemes import SCHEMES
from protocol.schemes.scheme import Scheme

_USUAL_STRATEGIES = ("observe", "crash", "tamper")
# For the coalitions of one strategy and number of parties, shared among the protocols.
_COALITION_SECONDS = 3
_MOST_SWEPT, _MOST_ENCRYPTING = 31, 5
_NO_VERDICT = {"outcome": None, "leak": None, "acted": False, "blamed": 0}

Cell = dict[str, Any]


@dataclass(frozen=True)
class _Campaign:
    """What is the same in every cell."""

    scenario: Scenario
    typed: Invocation
    inputs: Sequence[Any]
    # One for each strategy, with the coalition still to be chosen.
    adversaries: Sequence[Adversary]
    # The scenario's own.
    own: Adversary | None
    seed: int
    # Turned into a count of runs by an estimate from traffic, and never read from a clock.
    seconds: float


@dataclass(frozen=True)
class _Setting:
    """One study, and the sizes of coalition to set on it. They share a model of its honest run."""

    campaign: _Campaign
    study: Study
    sizes: Sequence[int]

    @property
    def inputs(self) -> list[Any]:
        return resized_inputs(self.campaign.inputs, self.study)

    @property
    def weight(self) -> float:
        n, cells = self.study.params.n, len(self.sizes) * len(self.campaign.adversaries)
        return float(n**2 * self.study.scheme.parties_per_fault**2 * (cells + n))


def party_counts(text: str) -> list[int]:
    match = re.fullmatch(r"([0-9]{1,4})(?:(?:\.\.|-)([0-9]{1,4}))?", text.strip())
    counts = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not counts or counts[0] < 2 or counts[-1] > _MOST_SWEPT:
        raise InputError(f"--parties {text}: write a range like 3..10, within 2..{_MOST_SWEPT}.")
    return list(counts)


def sweep(
    scenario: Scenario,
    typed: Invocation,
    counts: Sequence[int],
    protocols: Sequence[str] = (),
    strategies: Sequence[str] = (),
    seed: int | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    name, asked = scenario.study.scheme.name, {scenario.study.scheme.name, *protocols}
    protocols = protocols or (list(SCHEMES) if name in SCHEMES else [name])
    check_resizable(scenario)
    seed = secrets.randbelow(10**9) if seed is None else seed
    inputs, _ = read_inputs(scenario)
    adversaries, own = _adversaries(scenario, strategies, seed), adversary_in(scenario, seed)
    campaign = _Campaign(
        scenario, typed, inputs, adversaries, own, seed, _COALITION_SECONDS / len(protocols)
    )
    settings, skipped = [], []
    for protocol in protocols:
        scheme = find_scheme(protocol, scenario.path.parent)
        for n in counts:
            try:
                its = _settings(campaign, scheme, n)
                scheme.check_installed()
                if protocol not in asked:
                    _check_quick_enough(its[0].study)
                settings += its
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
        "left_out": _left_out(scenario.study, own),
        **({"rows": SWEPT_ROWS} if scenario.study.plan.row_owners else {}),
    }


def _check_quick_enough(study: Study) -> None:
    """Every replay encrypts afresh, so unasked, a sweep does that only for small sums."""
    is_sum = study.workload.publishes and not study.workload.needs.products
    if study.scheme.encrypts and not (is_sum and study.params.n <= _MOST_ENCRYPTING):
        raise InputError(f"That takes long. Ask for it with --protocols {study.scheme.name}.")


def _left_out(study: Study, own: Adversary | None) -> list[str]:
    """Return those of the scenario's coalition that are no parties, and so in none of a sweep's."""
    if own is None:
        return []
    others = [study.roles[me] for me in own.corrupt if me >= study.params.n]
    return [*others, "broker"] if own.broker else others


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


def _settings(campaign: _Campaign, scheme: Scheme, n: int) -> list[_Setting]:
    scenario = campaign.scenario
    # A threshold or a floor that was set for one number of parties means nothing for another.
    keys = scenario.keys.protocol.model_copy(
        update={"name": scheme.name, "threshold": None, "min_parties": None}
    )
    usual = build_parameters(scheme, keys, party_names(scenario, n)).threshold
    sizes: dict[int, list[int]] = {}
    for size in range(1, n):
        # With allow_unsafe, each run tries the obvious cure: a threshold as large as the coalition.
        raised = keys.allow_unsafe and scheme.parties_per_fault > 1
        sizes.setdefault(max(usual, size) if raised else usual, []).append(size)
    return [
        _Setting(
            campaign, resized_study(scenario, keys.model_copy(update={"threshold": t}), n), its
        )
        for t, its in sizes.items()
    ]


def _cells(setting: _Setting) -> list[Cell] | str:
    """Return why not, if the work cannot run under this protocol even with no adversary."""
    # This process is only a worker. At its usual pace, the collector keeps rescanning the views.
    gc.set_threshold(200_000)
    campaign, n = setting.campaign, setting.study.params.n
    try:
        analysis = QuickAnalysis(
            setting.study, setting.inputs, campaign.seed, campaign.adversaries[0].effort
        )
    except InputError as refusal:
        return str(refusal)
    runs = runs_in(campaign.seconds, analysis.honest)
    parties = range(campaign.scenario.study.params.n)
    own = [me for me in campaign.own.corrupt if me in parties] if campaign.own else []
    return [
        _cell(setting, analysis, adversary, coalitions(n, size, own, runs, campaign.seed))
        for adversary, size in product(campaign.adversaries, setting.sizes)
    ]


def _cell(
    setting: _Setting, analysis: QuickAnalysis, adversary: Adversary, tried: Sequence[Coalition]
) -> Cell:
    params, size = setting.study.params, len(tried[0])
    runs, errors = [], []
    for coalition in tried:
        attack = replace(adversary, corrupt=coalition)
        try:
            runs.append(_attack(setting, analysis, attack))
        except InputError as error:
            # The user's code may trip over one coalition's doings. That run has no verdict.
            errors.append(error)
            runs.append(_NO_VERDICT | _origin(setting, attack, quick=True))
    if len(errors) == len(tried):
        raise errors[0]
    worst, also = worst_of(runs)
    return {
        "protocol": params.protocol,
        "parties": params.n,
        "threshold": params.threshold,
        "corrupt": size,
        "strategy": adversary.name,
        **worst,
        "seed": setting.campaign.seed,
        "tried": len(tried),
        "possible": math.comb(params.n, size),
        "also": also,
    }


def _attack(setting: _Setting, analysis: QuickAnalysis, adversary: Adversary) -> Run:
    study, inputs = setting.study, setting.inputs
    roles = assign_roles(roles_for(study, inputs), adversary, setting.campaign.seed, record=True)
    own, full = _is_own(setting, adversary), None
    if own or adversary.deviates or adversary.source:
        run_record = execute(roles, "memory", run_keys=RunKeys(study, analysis.identities))
    else:
        # Under one seed, the run is the same whoever watches it.
        run_record = analysis.honest
    verdict = verdict_on(inputs, roles, run_record)
    if own:
        # So that a sweep misses nothing that a plain run of the scenario shows.
        full = investigate(blank_roles(study, inputs), run_record, adversary)
    return {
        "outcome": verdict.outcome,
        "leak": analysis.leak(run_record, adversary) if full is None else full.leak,
        "acted": verdict.attack is not None and verdict.attack.acted,
        "blamed": len(verdict.ending.blamed),
        **_origin(setting, adversary, quick=full is None),
    }


def _is_own(setting: _Setting, adversary: Adversary) -> bool:
    own, params = setting.campaign.own, setting.study.params
    given = setting.campaign.scenario.study.params
    return (
        own is not None
        and (own.name, own.corrupt) == (adversary.name, adversary.corrupt)
        and (given.protocol, given.n) == (params.protocol, params.n)
    )


def _origin(setting: _Setting, adversary: Adversary, *, quick: bool) -> dict[str, Any]:
    campaign, params = setting.campaign, setting.study.params
    return {
        "coalition": [params.names[me] for me in adversary.corrupt],
        "command": repeat_command(
            campaign.typed, campaign.scenario, params, adversary, campaign.seed, quick=quick
        ),
    }
