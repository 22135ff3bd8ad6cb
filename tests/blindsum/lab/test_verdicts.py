"""The lab's verdicts are true: no `none` of a flawed protocol, and no `protocol` of a sound one."""

import re
from pathlib import Path

import numpy as np
import pytest

import blindsum
import specimens
from blindsum.attacks.corruption import play_corrupt
from blindsum.lab.collusion import Laboratory, examine
from blindsum.scenario.load import load_scenario
from blindsum.simulator.execution import execute
from blindsum.simulator.roles import Adversary, assign_roles, blank_roles, roles_for

SALARIES = {"ana": 52_000, "bo": 61_000, "cy": 70_001, "dee": 48_000, "eli": 95_000}
SALARIES |= {"fay": 33_000, "gus": 41_000}

# What sets these off is too rare to meet.
NOT_FOUND = {"one_salary_in_the_clear", "step_named_for_a_bonus", "rare_debugging"}
# And no test of the lab's looks for these.
NOT_FOUND |= {"blinded_by_a_square", "pair_ordered_by_parity", "equal_tags_for_equal_bands"}
NOT_FOUND |= {"pad_with_a_modulo_bias", "mask_told_much_later"}


def judged(scheme, mode="exact", people=5, corrupt=("bo",), **keys):
    overrides = {
        "party": [{"name": it, "values": {"salary": x}} for it, x in SALARIES.items()][:people],
        "protocol.name": scheme,
        "release.mode": mode,
        "adversary.corrupt": list(corrupt),
        **({} if mode == "exact" else {"release.epsilon": 1}),
        **keys,
    }
    return blindsum.run("past-half", broker="memory", overrides=overrides, seed=1).simulation


def salaries(*names):
    return {name: {"salary": SALARIES[name]} for name in names}


def towns(count, **homes):
    return {
        "columns": {"town": {"categories": [f"t{k}" for k in range(count)]}},
        "party": [{"name": it, "values": {"town": f"t{k}"}} for it, k in homes.items()],
        "query": [{"name": "people", "statistic": "count", "by": ["town"]}],
    }


@pytest.fixture
def specimen(tmp_path):
    def run(name, outcome="correct", **keys):
        # A protocol's file is compiled afresh for each party in each replay, so keep it short.
        (path := Path(tmp_path, "one.py")).write_text(f"from specimens import {name}\n")
        simulation = judged(f"{path}:{name}", **keys)
        assert simulation.outcome == outcome
        return simulation

    return run


def test_a_mask_that_is_narrow_for_some_inputs_is_found(specimen):
    simulation = specimen("narrow_when_poor")
    assert simulation.leak == "protocol"
    fact = next(it for it in simulation.collusion.facts if "ana's salary" in it)
    low, high = (int(end.replace(",", "")) for end in fact.split(": ")[1].split(" to "))
    assert low <= SALARIES["ana"] <= high == low + 15


def test_masks_that_anyone_can_derive_hide_nothing(specimen):
    simulation = specimen("masks_from_a_nonce")
    assert simulation.leak == "protocol"
    assert simulation.recovered == salaries("ana", "cy", "dee", "eli")


@pytest.mark.campaign
def test_a_pad_under_another_modulus_is_no_leak(specimen):
    simulation = specimen("pad_of_36_bits", **{"adversary.effort": 0.3})
    assert simulation.leak == "none-found"
    assert not any("ana's" in fact for fact in simulation.collusion.facts)


@pytest.mark.parametrize("name", ["one_salary_in_the_clear", "looks_through_the_numerator"])
def test_code_that_looks_at_a_value_never_gets_none(specimen, name):
    simulation = specimen(name, **{"adversary.effort": 0.15})
    assert simulation.leak == "none-found"
    assert "a rare input or draw could set off a leak" in simulation.collusion.verdict


@pytest.mark.campaign
def test_a_leak_of_one_cell_among_many_is_found(specimen):
    assert specimen("tells_one_cell", **towns(900, bo=321, cy=321, ana=5)).leak == "protocol"


@pytest.mark.campaign
def test_a_difference_of_cells_that_no_random_input_fills_never_gets_none(specimen):
    keys = towns(900, ana=5, bo=1, cy=2)
    assert specimen("tells_a_difference_of_cells", **keys).leak == "none-found"


@pytest.mark.parametrize(
    ("scheme", "cells", "leak"),
    [
        ("additive", 300, "none"),
        pytest.param("robust", 60, "none-found", marks=pytest.mark.campaign),
    ],
)
def test_a_total_of_rare_cells_is_not_put_down_to_one_party(scheme, cells, leak):
    simulation = judged(scheme, **towns(cells, ana=5, bo=1, cy=2, dee=7))
    assert (simulation.leak, simulation.recovered) == (leak, {})


@pytest.mark.campaign
def test_padded_bits_that_fit_a_few_runs_by_luck_are_no_leak(specimen):
    simulation = specimen("pads_each_bit_and_goes_on", **towns(20, ana=5, bo=1, cy=2, dee=7, eli=8))
    assert (simulation.leak, simulation.recovered) == ("none-found", {})


@pytest.mark.parametrize(
    ("name", "recovered"), [("returns_one_salary", ["ana"]), ("returns_a_subtotal", [])]
)
def test_a_study_owes_the_sum_whatever_the_protocol_returns(specimen, name, recovered):
    simulation = specimen(name, "wrong")
    assert (simulation.leak, simulation.recovered) == ("protocol", salaries(*recovered))


def test_the_name_of_a_step_is_part_of_the_view(specimen):
    simulation = specimen("step_named_for_the_pay", "aborted", people=3)
    assert simulation.leak == "protocol"
    assert "labels of the messages" in simulation.collusion.facts[-1]


@pytest.mark.parametrize(
    ("name", "leak"),
    [("top_earners_skip_the_mask", "none-found"), ("ring_of_uniform_masks", "none")],
)
def test_a_hurried_laboratory_that_coalitions_share_gives_no_false_none(tmp_path, name, leak):
    (path := tmp_path / "one.py").write_text(f"from specimens import {name}\n")
    study = load_scenario("two-collude", {"protocol.name": f"{path}:{name}"}).study
    inputs, adversary = [np.array([5])] * 3, Adversary((1,), "observe", play_corrupt)
    run_record = execute(
        assign_roles(roles_for(study, inputs), adversary, 1, record=True), "memory"
    )
    lab = Laboratory(blank_roles(study, inputs), range(3), spare_runs=5)
    assert examine(lab, run_record, adversary).leak == leak


def test_none_says_what_it_rests_on(specimen):
    for simulation in (judged("additive"), specimen("ring_of_uniform_masks", people=3)):
        found = re.search(r"(\d+) random runs.* 1 run in (\d+)", simulation.collusion.verdict)
        assert simulation.leak == "none"
        assert int(found[1]) >= 3 * int(found[2]) > 0


@pytest.mark.campaign
def test_three_of_five_read_every_input_whatever_noise_comes_later():
    simulation = judged("shamir", "joint", corrupt=("ana", "bo", "cy"))
    assert (simulation.leak, simulation.recovered) == ("protocol", salaries("dee", "eli"))


@pytest.mark.campaign
def test_a_mask_that_sometimes_vanishes_is_found(specimen):
    assert specimen("mask_that_vanishes").leak == "protocol"


@pytest.mark.campaign
def test_a_narrow_mask_tells_something_even_in_a_run_where_it_is_wide(specimen):
    party = [{"name": it, "values": {"salary": x + 20_000}} for it, x in SALARIES.items()]
    assert specimen("narrow_when_poor", party=party[:5]).leak == "protocol"


@pytest.mark.parametrize(
    ("name", "leak"),
    [
        ("leaks_and_goes_on", "protocol"),
        ("hints_and_goes_on", "protocol"),
        ("only_goes_on", "none-found"),
    ],
)
@pytest.mark.campaign
def test_the_start_of_a_long_run_is_analysed_and_the_verdict_says_so(specimen, name, leak):
    simulation = specimen(name)
    assert simulation.leak == leak
    assert re.search(r"covers only rounds 1 to \d+ of 253", simulation.collusion.verdict)


@pytest.mark.parametrize(
    ("scheme", "mode", "threshold"),
    [
        *(("additive", mode, 6) for mode in ("exact", "curator", "distributed", "local")),
        *(("shamir", mode, 3) for mode in ("exact", "curator", "distributed", "local", "joint")),
        *(("robust", mode, 2) for mode in ("exact", "curator", "local", "joint")),
    ],
)
@pytest.mark.campaign
def test_seven_people_get_a_verdict_on_both_sides_of_the_threshold(scheme, mode, threshold):
    names = list(SALARIES)
    within = judged(scheme, mode, 7, names[: min(threshold, 5)])
    assert within.leak in ("none", "none-found")
    assert within.leak != "none" or "covers only" not in within.collusion.verdict
    if threshold < 6:
        assert judged(scheme, mode, 7, names[: threshold + 1]).leak == "protocol"


@pytest.mark.parametrize("name", specimens.FLAWED)
@pytest.mark.campaign
def test_a_flawed_protocol_never_gets_none(specimen, name):
    assert specimen(name).leak == ("none-found" if name in NOT_FOUND else "protocol")


@pytest.mark.parametrize("name", specimens.SOUND)
@pytest.mark.campaign
def test_a_sound_protocol_is_never_said_to_leak(specimen, name):
    assert specimen(name).leak == ("none" if name == "shares_at_odd_points" else "none-found")
