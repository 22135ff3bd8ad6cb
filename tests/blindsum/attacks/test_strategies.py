import random
import re
from decimal import Decimal
from pathlib import Path

import pytest

import blindsum
from blindsum.attacks.catalogue import STRATEGIES
from blindsum.attacks.mixture import Mixture
from markers import slow
from schemes import EVERY_SCHEME, MULTIPLYING
from trials import PROGRAMS, WORKLOADS, Trial, adversary_of, params_of, random_trial

# What one cheater of four does to additive, shamir, robust and fhe. docs/attacks.md has this table.
EFFECTS = {
    "observe": ("idle", "idle", "idle", "idle"),
    "crash": ("aborted", "dropped", "dropped", "aborted"),
    "tamper": ("wrong", "aborted", "blamed", "wrong"),
    "steer": ("wrong", "aborted", "blamed", "wrong"),
    "equivocate": ("wrong", "honest party lost", "blamed", "wrong"),
    "bad-deal": ("wrong", "aborted", "blamed", "aborted"),
    "bad-multiply": ("idle", "wrong", "blamed", "wrong"),
    "bad-gate": ("idle", "wrong", "unharmed", "idle"),
    "bad-reshare": ("idle", "wrong", "unharmed", "idle"),
    "bad-shuffle": ("idle", "wrong", "unharmed", "idle"),
    "split-key": ("idle", "idle", "unharmed", "idle"),
    "false-alarm": ("idle", "unharmed", "unharmed", "idle"),
    "withhold": ("aborted", "dropped", "unharmed", "aborted"),
    "garbage": ("aborted", "aborted", "dropped", "aborted"),
    "nonsense": ("idle", "aborted", "blamed", "idle"),
    "replay": ("aborted", "dropped", "dropped", "aborted"),
    "false-accuse": ("idle", "honest party lost", "blamed", "idle"),
    "out-of-range": ("wrong", "wrong", "blamed", "wrong"),
    "random": ("wrong", "aborted", "blamed", "wrong"),
}
COLUMNS = ("additive", "shamir", "robust", "fhe")
ACTIVE = [name for name in EFFECTS if name != "observe"]
# For a strategy that a sum gives nothing to attack, the workloads that do.
NEEDS = {
    **dict.fromkeys(["bad-multiply", "bad-reshare", "false-alarm"], PROGRAMS),
    **dict.fromkeys(["bad-gate", "split-key"], PROGRAMS[1:]),
    "bad-shuffle": PROGRAMS[-1:],
}
SLOW = pytest.mark.campaign


def effect(trial):
    if not trial.held:
        return "aborted"
    if not trial.is_right():
        return "wrong"
    if set(trial.ending.dropped) - trial.corrupt:
        return "honest party lost"
    if trial.ending.blamed or trial.ending.dropped:
        return "blamed" if trial.ending.blamed else "dropped"
    return "unharmed" if trial.acted else "idle"


def assert_effect(strategy, protocol, broker="memory"):
    params, workload = params_of(protocol, 4, timeout=3), "exact"
    # Under fhe, a run with products takes seconds, and only one of these finds a step to attack.
    has_steps = protocol != "fhe" or strategy == "bad-multiply"
    if strategy in NEEDS and protocol in MULTIPLYING and has_steps:
        workload = {"bad-multiply": "products", "bad-shuffle": "sorting"}.get(strategy, "noise")
    trial = Trial(params, workload, adversary_of(strategy, [0]), broker=broker)
    assert effect(trial) == EFFECTS[strategy][COLUMNS.index(protocol)]
    if protocol == "robust":
        trial.assert_finished()


@pytest.mark.parametrize("protocol", [*(it for it in EVERY_SCHEME if it != "fhe"), *slow("fhe")])
@pytest.mark.parametrize("strategy", EFFECTS)
def test_what_each_strategy_does_to_each_protocol(strategy, protocol):
    assert_effect(strategy, protocol)


@SLOW
@pytest.mark.parametrize("protocol", EVERY_SCHEME)
@pytest.mark.parametrize("strategy", EFFECTS)
def test_each_strategy_does_the_same_over_a_broker(strategy, protocol, broker):
    assert_effect(strategy, protocol, str(broker))


def test_every_strategy_is_listed_here():
    assert set(STRATEGIES) - {"skip-noise"} == set(EFFECTS)


def test_the_manual_has_the_same_table():
    manual = (Path(__file__).parents[3] / "docs" / "attacks.md").read_text("utf-8")
    rows = re.findall(
        r"^\| `([a-z-]+)` \| .+" + r" \| (.+)" * len(COLUMNS) + r" \|$", manual, re.MULTILINE
    )
    assert {strategy: tuple(effects) for strategy, *effects in rows} == EFFECTS


def assert_survived(strategy, n, workload, corrupt):
    trial = Trial(params_of("robust", n), workload, adversary_of(strategy, corrupt), seed=n)
    trial.assert_finished()
    has_no_step = (strategy, workload) == ("steer", "curator")
    # Ten parties would need too many keys for binary shares.
    has_no_step |= n == 10 and strategy in ("bad-gate", "bad-shuffle", "split-key")
    assert trial.acted != has_no_step
    if EFFECTS[strategy][2] == "blamed" and trial.acted and strategy not in ("random", "nonsense"):
        assert set(trial.ending.blamed) == trial.corrupt


@pytest.mark.parametrize(("n", "workload"), [(4, "comparison"), *slow((7, "curator"))])
@pytest.mark.parametrize("strategy", ACTIVE)
def test_robust_survives_t_cheaters(strategy, n, workload):
    if strategy in NEEDS or (strategy, workload) == ("steer", "curator"):
        attackable = NEEDS.get(strategy, PROGRAMS)
        workload = workload if workload in attackable else attackable[0]
    corrupt = random.Random(f"{strategy} {n}").sample(range(n), (n - 1) // 3)
    assert_survived(strategy, n, workload, corrupt)


@SLOW
@pytest.mark.parametrize("n", [4, 7, 10])
@pytest.mark.parametrize("strategy", ACTIVE)
def test_robust_survives_t_cheaters_first_last_or_spread(strategy, n):
    """The workloads take turns, so that a strategy meets each one that it can attack."""
    t, workloads = (n - 1) // 3, NEEDS.get(strategy, WORKLOADS)
    placings = range(t), range(n - t, n), range(1, n - 1, 3)
    for turn, corrupt in enumerate(placings, ACTIVE.index(strategy) + n):
        assert_survived(strategy, n, workloads[turn % len(workloads)], corrupt)


@pytest.mark.parametrize("seed", [*range(8), *slow(*range(8, 300))])
def test_robust_survives_a_random_mix(seed):
    random_trial(seed).assert_finished()


def test_the_random_mix_leaves_the_range_though_its_target_lies_inside():
    class OnlyRange(Mixture):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self._kinds, self._rate = ["range"], 1

    trial = Trial(
        params_of("robust", 4), "exact", adversary_of(OnlyRange, [1], target=Decimal(777))
    )
    assert trial.offences == {1: "entered an input outside the agreed range"}


def cheater(protocol, corrupt, **adversary):
    keys = {
        f"adversary.{key}": value
        for key, value in {"corrupt": corrupt, "effort": 0, **adversary}.items()
    }
    return blindsum.run("cheater", broker="memory", overrides={"protocol.name": protocol, **keys})


def noisy_cheater(protocol, mode, strategy):
    release = {"release.mode": mode, "release.epsilon": 1, "adversary.effort": 0}
    keys = {"protocol.name": protocol, "adversary.strategy": strategy, "adversary.target": 500}
    return blindsum.run("cheater", broker="memory", overrides=release | keys, seed=1)


@SLOW
@pytest.mark.parametrize("mode", ["joint", "local"])
@pytest.mark.parametrize("strategy", ACTIVE)
def test_robust_survives_where_the_parties_make_the_noise(strategy, mode):
    result = noisy_cheater("robust", mode, strategy)
    assert result.simulation.outcome == "correct"
    assert {*result.blamed, *result.dropped} <= {"dee"}
    assert set(result.included) >= {"ana", "bo", "cy"}


@pytest.mark.parametrize(
    ("protocol", "mode", "acted"),
    [("additive", "distributed", True), ("robust", "joint", True), ("shamir", "exact", False)],
)
def test_skip_noise_goes_unnoticed_and_acts_only_where_there_is_noise(protocol, mode, acted):
    result = noisy_cheater(protocol, mode, "skip-noise")
    assert (result.status, result.blamed, result.dropped) == ("released", [], [])
    assert result.simulation.attack.acted == acted


@pytest.mark.parametrize(
    ("protocol", "corrupt"),
    [("additive", ["bo"]), ("additive", ["bo", "cy"]), ("robust", ["bo", "cy"])],
)
def test_steer_hits_its_target_where_it_is_not_outnumbered(protocol, corrupt):
    result = cheater(protocol, corrupt, strategy="steer", target=55)
    assert (result.results[0].value, result.simulation.outcome) == (55, "wrong")


def test_out_of_range_enters_its_target_in_the_units_of_the_column():
    overrides = {
        "protocol.name": "additive",
        "columns.number.decimals": 2,
        "adversary.strategy": "out-of-range",
        "adversary.target": 500,
        "adversary.effort": 0,
    }
    assert blindsum.run("cheater", broker="memory", overrides=overrides).results[0].value == 506


@pytest.mark.parametrize(
    "adversary", [{"strategy": "bad-multiply"}, {"strategy": "out-of-range", "target": 50}]
)
def test_a_strategy_with_nothing_to_attack_says_so(adversary):
    attack = cheater("robust", ["dee"], **adversary).simulation.attack
    assert not attack.acted
    assert "Nothing was attacked" in attack.note
