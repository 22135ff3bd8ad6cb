"""The analysis of a coalition's view: what it finds, and that it finds it in the view."""

from dataclasses import replace
from textwrap import dedent

import numpy as np
import pytest

import blindsum
from blindsum.attacks.corruption import play_corrupt
from blindsum.lab import collusion
from blindsum.lab.allowance import Allowance
from blindsum.lab.collusion import Laboratory, examine
from blindsum.lab.deduction import Algebra
from blindsum.lab.views import holders, pooled_view
from blindsum.scenario.load import load_scenario
from blindsum.simulator.execution import execute
from blindsum.simulator.roles import Adversary, assign_roles, blank_roles, roles_for
from commands import command, in_memory
from markers import slow
from parties.transport.sealing import Seal

SALARIES = {"ana": 52_000, "bo": 61_000, "cy": 70_000, "dee": 48_000, "eli": 95_000}


def judged(scenario, broker="memory", **keys):
    overrides = {key.replace("__", "."): value for key, value in keys.items()}
    return blindsum.run(scenario, broker=broker, overrides=overrides, seed=1).simulation


def salaries(*names):
    return {name: {"salary": SALARIES[name]} for name in names}


@pytest.mark.parametrize(
    ("scenario", "keys", "leak", "recovered"),
    [
        ("two-collude", {}, "output", salaries("cy")),
        ("three-collude", {}, "none", {}),
        ("past-half", {}, "protocol", salaries("dee", "eli")),
        ("past-third", {}, "protocol", salaries("ana", "bo")),
        ("curious-curator", {}, "output", salaries("cy")),
        ("curious-broker", {}, "none-found", {}),
        ("reused-mask", {}, "protocol", salaries("bo", "cy", "dee")),
        ("ring", {}, "protocol", salaries("cy")),
        ("low-degree", {}, "protocol", salaries("cy", "dee", "eli")),
        ("differencing", {}, "output", {"eli": {"input": 95_000}}),
        *slow(
            ("two-collude", {"release__mode": "curator", "release__epsilon": 1}, "none", {}),
            ("two-collude", {"protocol__name": "shamir"}, "output", salaries("cy")),
            ("past-half", {"adversary__corrupt": ["ana", "eli"]}, "none", {}),
            ("curious-curator", {"adversary__corrupt": ["curator"]}, "none", {}),
            ("curious-curator", {"adversary__corrupt": ["curator", "bo"]}, "none", {}),
            ("skipped-noise", {}, "none", {}),
            ("small-masks", {}, "protocol", {}),
            ("ring", {"adversary__corrupt": ["bo"]}, "none", {}),
            ("low-degree", {"adversary__corrupt": ["bo"]}, "none", {}),
            ("bare-product", {}, "protocol", {}),
            ("differencing", {"program": "differencing.py:noisy"}, "none", {}),
        ),
    ],
)
def test_each_lesson_shows_what_its_title_says(scenario, keys, leak, recovered):
    simulation = judged(scenario, **keys)
    assert (simulation.leak, simulation.recovered) == (leak, recovered)


@pytest.mark.campaign
def test_colluders_past_the_threshold_read_through_joint_noise(monkeypatch):
    monkeypatch.setattr(collusion, "_CLOCK_SLACK", float("inf"))
    simulation = judged(
        "two-collude", protocol__name="shamir", release__mode="joint", release__epsilon=1
    )
    assert (simulation.leak, simulation.recovered) == ("protocol", salaries("cy"))


def test_noise_shares_are_no_inputs_but_show_more_than_the_total():
    simulation = judged(
        "past-half", release__mode="distributed", release__epsilon=1, protocol__min_parties=5
    )
    assert (simulation.leak, simulation.recovered) == ("protocol", {})


def test_facts_and_steps_are_printed_and_the_steps_add_up():
    assert "learn only dee + eli (salary): 143,000" in in_memory("three-collude").prose
    printed = in_memory("past-half", "--explain", "--json").json["simulation"]["collusion"]
    assert "ana, bo and cy learn dee's salary: 48,000" in printed["facts"]
    step = printed["steps"][0]
    total = sum(row["weight"] * row["value"] for row in step["rows"]) + step["constant"]
    assert (total % (2**61 - 1), len(step["rows"])) == (48_000, 3)
    assert "How they get dee's salary: 48,000" in in_memory("past-half", "--explain").prose


def test_small_masks_give_a_narrow_range_that_holds_each_salary():
    facts = judged("small-masks").collusion.facts
    for name, its in salaries("bo", "cy", "dee").items():
        fact = next(it for it in facts if f"{name}'s salary" in it)
        low, high = (int(end.replace(",", "")) for end in fact.split(": ")[1].split(" to "))
        assert low <= its["salary"] <= high <= low + 400


def test_a_broker_is_not_said_to_read_the_result_off_the_wire():
    assert judged("curious-broker").collusion.facts == [
        "once the result is published, the broker learns ana + bo + cy (salary): 183,000"
    ]


def test_the_judge_says_when_cheaters_past_the_threshold_frame_an_honest_party():
    prose = in_memory("past-third", "--set=adversary.effort=0").prose
    assert "WRONG. Only the simulator can tell. The blame on bo is false" in prose
    assert judged("cheater", adversary__effort=0).attack.note is None


def test_a_wrong_result_is_called_so_even_if_no_one_cheats():
    assert "WRONG" in in_memory("product").prose


def test_a_real_broker_gives_the_same_view():
    simulation = judged("past-half", "embedded", adversary__corrupt=["ana", "bo", "cy", "broker"])
    assert simulation.recovered == salaries("dee", "eli")


def test_without_sealing_the_broker_reads_every_input(monkeypatch):
    monkeypatch.setattr(Seal, "close", lambda self, frame: b"framing" + frame)
    simulation = judged("curious-broker")
    assert (simulation.leak, simulation.recovered) == ("protocol", salaries("ana", "bo", "cy"))


def test_a_table_gives_up_its_totals():
    simulation = judged(
        "payroll", protocol__name="shamir", adversary__corrupt=["north", "south", "east"]
    )
    assert set(simulation.recovered) == {"west", "central"}
    counts = [v for name, v in simulation.recovered["west"].items() if name.startswith("count")]
    assert sum(counts) % 1500 == 0 < sum(counts)


def test_the_attack_reads_the_view_and_the_judge_refuses_what_is_false():
    study, adversary = (
        load_scenario("past-half").study,
        Adversary((0, 1, 2), "observe", play_corrupt),
    )
    lab = Laboratory(blank_roles(study, [np.zeros(1, int)] * 5), holders(adversary), 100, adversary)

    def run(last):
        vectors = [np.array([value]) for value in (1, 2, 3, 4, last)]
        return execute(
            assign_roles(roles_for(study, vectors), adversary, None, record=True), "memory"
        )

    one, other = run(500), run(600)
    for run_record, last in ((one, 500), (other, 600)):
        view = lab.model.layout.read(pooled_view(run_record, adversary))
        equations = Algebra(lab.model, adversary.corrupt).deduce(view)
        assert [it.value for it in equations] == [4, last]
    mixed = replace(one.reports[4], journal=other.reports[4].journal)
    forged = replace(one, reports={**one.reports, 4: mixed})
    assert [it.value for it in examine(lab, forged, adversary).learned] == [4]


def test_a_protocol_that_ignores_its_threshold_is_found_out(monkeypatch):
    from protocol.core import polynomials
    from protocol.core.domain import PRIME

    def too_low(rng, secrets, dealer, n, degree):
        return polynomials.split(rng, secrets, dealer, n, degree - 1)

    monkeypatch.setattr(PRIME, "split", too_low)
    simulation = judged("past-half", adversary__corrupt=["ana", "bo"])
    assert simulation.recovered == salaries("cy", "dee", "eli")


@pytest.fixture
def own(tmp_path):
    """Run a user's protocol: a sound masked sum, with `extra` sent along to everyone."""

    def run(extra="0", mask="net.random(mine.shape)", to="net.parties", **keys):
        source = f"""
            import hashlib

            async def total(net, mine):
                sent = {{peer: {mask} for peer in net.parties if peer != net.name}}
                received = await net.exchange("input", sent)
                await net.exchange("extra", dict.fromkeys({to}, {extra}))
                masked = mine - sum(sent.values()) + sum(received.values())
                return sum((await net.exchange("open", dict.fromkeys(net.parties, masked))).values())
        """
        (tmp_path / "mine.py").write_text(dedent(source))
        if not (tmp_path / "ring.toml").exists():
            command("scenarios", "ring", "--copy", tmp_path)
        return judged(tmp_path / "ring.toml", protocol__name="mine.py:total", **keys)

    return run


@pytest.mark.parametrize(
    ("keys", "leak"),
    [
        ({}, "none"),
        ({"extra": "net.random() ** 2"}, "none-found"),
        ({"extra": "mine ** 2"}, "protocol"),
        ({"extra": "mine // 10_000"}, "protocol"),
        ({"extra": "int(hashlib.sha256(str(mine).encode()).hexdigest(), 16)"}, "protocol"),
        ({"extra": "3 * mine + 5"}, "protocol"),
        ({"mask": "net.random(mine.shape) % 101"}, "protocol"),
        ({"mask": "mine * 0 + 12345"}, "protocol"),
        ({"mask": "net.random_below(net.prime, mine.shape)"}, "none"),
        # A mask hides what is far narrower than it is, and only that.
        ({"mask": "net.random_below(2**59, mine.shape)"}, "none-found"),
        ({"mask": "net.random_below(2**20, mine.shape)"}, "protocol"),
        ({"extra": "mine * 2**43 + net.random_below(2**60)"}, "protocol"),
        # The values are all zero, but whether they come, or how many, depends on the input.
        ({"to": "net.parties if mine[0] > 60_000 and net.name == 'cy' else ()"}, "protocol"),
        ({"extra": "[0] * (1 + (mine[0] > 80_000))"}, "protocol"),
        # No random probe hits these inputs: one is a bound, and the other is cy's real salary.
        ({"extra": "int(mine[0] == 150_000)"}, "protocol"),
        ({"extra": "int(mine[0] == 70_000)"}, "protocol"),
    ],
)
@pytest.mark.campaign
def test_a_users_protocol_is_judged_by_what_it_sends(own, keys, leak):
    simulation = own(**keys)
    assert (simulation.leak, simulation.outcome) == (leak, "correct")


@pytest.mark.campaign
def test_a_users_protocol_can_be_attacked_and_can_fail(own):
    assert own(adversary__strategy="out-of-range").outcome == "correct"
    assert own(adversary__strategy="crash").outcome == "aborted"
    with pytest.raises(blindsum.InputError, match=r"mine.py, line \d+: A message must be integers"):
        own(extra="0.5")
    with pytest.raises(blindsum.InputError, match="returns it in the clear"):
        own(release__mode="curator", release__epsilon=1)


def test_a_study_owes_no_party_more_than_its_release(own, tmp_path):
    own(adversary__effort=0)
    source = """
        async def total(net, mine):
            sent = {peer: net.random(mine.shape) for peer in net.parties if peer != net.name}
            received = await net.exchange("input", sent)
            told = await net.exchange("extra", {"bo": mine} if net.name == "cy" else {})
            masked = mine - sum(sent.values()) + sum(received.values())
            opened = await net.exchange("open", dict.fromkeys(net.parties, masked))
            return told.get("cy", sum(opened.values()))
    """
    (tmp_path / "tells.py").write_text(dedent(source))
    simulation = judged(tmp_path / "ring.toml", protocol__name="tells.py:total")
    assert (simulation.leak, simulation.recovered) == ("protocol", salaries("cy"))


@pytest.mark.campaign
def test_a_zero_in_another_group_is_not_taken_for_a_persons_value():
    people = [("ana", 5, "F"), ("bo", 7, "M"), ("cy", 0, "M")]
    keys = {
        "columns": {"salary": {"bounds": [0, 9]}, "sex": {"categories": ["F", "M"]}},
        "party": [{"name": n, "values": {"salary": x, "sex": sex}} for n, x, sex in people],
        "query": [{"name": "pay", "statistic": "mean", "column": "salary", "by": ["sex"]}],
    }
    assert judged("two-collude", **keys).recovered == {"cy": {"sex": "M", "salary": 0}}
    keys["party"][2]["values"]["salary"] = 4
    assert judged("two-collude", **keys).recovered == {"cy": {"sex": "M", "salary": 4}}


async def mean(mpc, mine):
    return int(await mpc.open(await mpc.sum(mine, bounds=(0, 100)))) / len(mpc.parties)


async def opens_too_much(mpc, mine):
    x, y = await mpc.share(mine, ["ana", "bo"], bounds=(0, 100))
    return int(await mpc.open(x) > await mpc.open(y))


async def product(mpc, mine):
    x, y = await mpc.share(mine, ["ana", "bo"], bounds=(1, 100))
    return await mpc.open(await mpc.mul(x, y))


async def total_of_a_vector(mpc, mine):
    [x] = await mpc.share([mine, 2 * mine, 3], ["ana"])
    return await mpc.open(x.sum())


@pytest.mark.parametrize(
    ("program", "corrupt", "leak", "recovered"),
    [
        (mean, ["cy"], "none-found", {}),
        (mean, ["bo", "cy"], "output", {"ana": {"input": 6}}),
        (opens_too_much, ["cy"], "protocol", {"ana": {"input": 6}, "bo": {"input": 9}}),
        (product, ["cy"], "none-found", {}),
        (product, ["bo"], "output", {"ana": {"input": 6}}),
        (product, ["bo", "cy"], "output", {"ana": {"input": 6}}),
        (total_of_a_vector, ["cy"], "none", {}),
    ],
)
@pytest.mark.campaign
def test_a_program_is_held_to_what_it_returns(program, corrupt, leak, recovered):
    inputs, adversary = {"ana": 6, "bo": 9, "cy": 3}, {"corrupt": corrupt}
    run = blindsum.simulate(program, inputs, broker="memory", adversary=adversary, seed=2)
    assert (run.simulation.leak, run.simulation.recovered) == (leak, recovered)


async def both_say_yes(mpc, mine):
    x, y = await mpc.share(mine, ["ana", "bo"], bounds=(0, 1))
    return await mpc.open(await mpc.mul(x, y))


def test_a_product_of_bits_that_fits_a_few_runs_by_luck_gives_no_input_away():
    noes, adversary = np.zeros(60, int), {"corrupt": ["cy"], "effort": 0.1}
    inputs = {"ana": noes, "bo": noes, "cy": None, "dee": None}
    run = blindsum.simulate(both_say_yes, inputs, broker="memory", adversary=adversary, seed=1)
    assert (run.simulation.leak, run.simulation.recovered) == ("none-found", {})


class One(blindsum.Strategy):
    def input(self, value, limits):
        return np.ones_like(value)


async def product_from_zero(mpc, mine):
    x, y = await mpc.share(mine, ["ana", "bo"], bounds=(0, 100))
    return await mpc.open(await mpc.mul(x, y))


@pytest.mark.campaign
def test_a_cheater_may_choose_its_input_without_the_protocol_being_blamed():
    inputs, adversary = {"ana": 6, "bo": 0, "cy": 3}, {"corrupt": ["bo"], "strategy": One}
    run = blindsum.simulate(product_from_zero, inputs, broker="memory", adversary=adversary, seed=2)
    assert (run.simulation.leak, run.simulation.recovered) == ("output", {"ana": {"input": 6}})


async def opens_it_for_a_remainder(mpc, mine):
    [x] = await mpc.share(mine, ["ana"], bounds=(0, 100))
    return int(await mpc.open(x)) % 7


def test_inputs_with_the_same_output_are_also_sought_far_from_the_true_ones():
    inputs, adversary = {"ana": 6, "bo": 9, "cy": 3}, {"corrupt": ["cy"]}
    run = blindsum.simulate(opens_it_for_a_remainder, inputs, broker="memory", adversary=adversary)
    assert run.simulation.leak == "protocol"


@pytest.mark.campaign
def test_what_follows_from_a_random_output_is_no_leak_of_the_protocol(tmp_path):
    source = """
        async def multiple(net, mine):
            factor = net.random()
            outgoing = {"cy": [factor, factor * mine]} if net.name == "ana" else {}
            return (await net.exchange("tell", outgoing)).get("ana")
    """
    (path := tmp_path / "multiple.py").write_text(dedent(source))
    keys = {"protocol__name": f"{path}:multiple", "adversary__effort": 0.3}
    assert judged("bare-product", **keys).leak in ("none-found", "output")


def test_an_analysis_that_runs_out_of_its_allowance_gives_no_verdict(monkeypatch):
    monkeypatch.setattr(collusion, "Allowance", lambda runs, seconds: Allowance(3))
    assert judged("three-collude").leak is None


def test_effort_zero_skips_the_analysis_and_says_so():
    simulation = judged("past-half", adversary__effort=0)
    assert (simulation.leak, simulation.recovered) == (None, {})
    assert "not analysed" in simulation.collusion.verdict
