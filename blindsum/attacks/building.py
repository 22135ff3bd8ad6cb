"""Builds the adversary from a scenario's [adversary]."""

import secrets
from pathlib import Path

from blindsum.attacks.catalogue import STRATEGIES
from blindsum.attacks.corruption import play_corrupt
from blindsum.scenario.errors import suggestion
from blindsum.scenario.schema import AdversaryKeys
from blindsum.scenario.workloads import Scenario
from blindsum.simulator.roles import Adversary
from parties.program.loading import ByValue, InFile
from parties.table import fold
from parties.workloads.study import Study
from protocol.core.errors import InputError
from release.statistics.columns import refuse_repeats


def adversary_in(scenario: Scenario, seed: int | None) -> Adversary | None:
    try:
        return build_adversary(scenario.keys.adversary, scenario.study, scenario.path.parent, seed)
    except InputError as error:
        raise InputError(f"{scenario.path}, {error}") from None


def build_adversary(
    keys: AdversaryKeys | None, study: Study, folder: Path, run_seed: int | None
) -> Adversary | None:
    if keys is None:
        return None
    refuse_repeats("adversary.corrupt", keys.corrupt)
    positions = {fold(name): position for position, name in enumerate(study.roles)}
    # A party that is itself called so comes first.
    named = [name for name in keys.corrupt if fold(name) in positions or fold(name) != "broker"]
    for name in named:
        if fold(name) not in positions:
            remedy = suggestion(name, study.roles)
            if "," in name:
                remedy = """Give several as a list: --set 'adversary.corrupt=["one", "other"]'."""
            raise InputError(f'adversary.corrupt: "{name}" takes no part in this run. {remedy}')
    corrupt = tuple(sorted(positions[fold(name)] for name in named))
    if set(corrupt) >= set(range(len(study.params.everyone))):
        raise InputError("adversary.corrupt: no honest party is left to attack. Leave one out.")
    if set(corrupt) >= set(range(study.params.n)) and keys.strategy != "observe":
        raise InputError(
            'adversary.strategy: a whole committee can only "observe", as no member is left to deceive. '
            "Leave one out."
        )

    source: InFile | ByValue | None = None
    if isinstance(keys.strategy, type):
        name, source = keys.strategy.__name__, ByValue(keys.strategy, "The strategy")
    elif ":" in (name := keys.strategy):
        source = InFile.parse("adversary.strategy", name, folder)
    elif name not in STRATEGIES:
        raise InputError(
            f'adversary.strategy: there is no "{name}". {suggestion(name, STRATEGIES)}'
        )
    if not corrupt and name != "observe":
        raise InputError('adversary.strategy: a broker by itself can only "observe". Add a party.')
    if name == "steer" and keys.target is None:
        raise InputError(
            "adversary.target: steer needs the result to aim for. Add target = 100_000."
        )
    seed = next(
        seed for seed in (keys.seed, run_seed, secrets.randbelow(10**9)) if seed is not None
    )
    broker = len(named) < len(keys.corrupt)
    return Adversary(
        corrupt,
        name,
        play_corrupt,
        source,
        keys.when,
        keys.target,
        seed,
        broker,
        float(keys.effort),
    )
