"""What a researcher gets of a coalition's view."""

import io
import re
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest

import blindsum
from blindsum.results.json_text import to_json
from reports import split_scenario

P = 2**61 - 1
SALARIES = {"ana": 52_000, "bo": 61_000, "cy": 70_000, "dee": 48_000, "eli": 95_000}


def attacked(scenario, corrupt, broker="memory", seed=1, **keys):
    overrides = {"adversary.corrupt": corrupt, "adversary.effort": 0}
    overrides |= {key.replace("_", "."): value for key, value in keys.items()}
    return blindsum.run(scenario, broker=broker, overrides=overrides, seed=seed)


def listing(view):
    return [
        (it.round, it.step, it.sender, it.recipient, [bytes(value) for value in it.values])
        for it in view.messages
    ]


@pytest.fixture(scope="module")
def example():
    page = (Path(__file__).parents[3] / "docs" / "views.md").read_text("utf-8")
    [code] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    with redirect_stdout(out := io.StringIO()):
        exec(code, names := {})
    return names["rebuild"], out.getvalue()


def test_the_documented_attack_rebuilds_each_honest_salary(example):
    rebuild, printed = example
    assert printed == "48000\n"
    result = attacked("past-half", ["bo", "dee", "eli"])
    assert [rebuild(result, name) for name in ("ana", "cy")] == [52_000, 70_000]


def test_the_shares_of_t_parties_rebuild_nothing(example):
    rebuild, _ = example
    guesses = {rebuild(attacked("past-half", ["ana", "bo"], seed=it), "dee") for it in range(5)}
    assert len(guesses) == 5
    assert min(guesses) > 2**40


@pytest.mark.parametrize("protocol", ["additive", "shamir", "robust"])
def test_a_view_holds_only_the_coalitions_own_messages_inputs_and_draws(protocol):
    view, others = (
        attacked("past-half", corrupt, protocol_name=protocol).simulation.view
        for corrupt in (["bo"], ["ana", "cy", "dee", "eli"])
    )
    assert view.coalition == list(view.draws) == ["bo"]
    assert [it.tolist() for it in view.inputs.pop("bo")] == [[61_000]]
    assert not view.inputs
    assert not view.sealed
    assert all("bo" in (it.sender, it.recipient) for it in view.messages)
    assert {it.sender for it in view.messages} == set(SALARIES)
    assert [it.round for it in view.messages] == sorted(it.round for it in view.messages)
    # The same seed gives the same draws, so the other view shows which seeds were not for bo.
    private = {
        value
        for it in others.messages
        if it.step == "input" and "bo" not in (it.sender, it.recipient)
        for value in it.values
        if isinstance(value, blindsum.Seed)
    }
    held = b"".join(part for *_, parts in listing(view) for part in parts)
    assert private
    assert not any(seed in held for seed in private)


def test_the_seeds_that_a_party_sent_are_its_draws():
    view = attacked("past-half", ["ana"]).simulation.view
    sent = [it.values[1] for it in view.messages if (it.step, it.sender) == ("input", "ana")]
    seeds = [it for it in sent if isinstance(it, blindsum.Seed)]
    assert len(seeds) == 2
    assert [(it.kind, it.value) for it in view.draws["ana"]] == [("seed", it) for it in seeds]


def test_a_curators_view_gives_the_exact_total_and_its_noise():
    result = attacked("curious-curator", ["curator"])
    view = result.simulation.view
    shares = [it for it in view.messages if it.recipient == "curator"]
    assert [(it.round, it.sender) for it in shares] == [(0, "ana"), (0, "bo"), (0, "cy")]
    assert sum(int(it.values[1][0]) for it in shares) % P == 183_000
    [noise] = view.draws["curator"]
    assert (noise.kind, 183_000 + noise.value[0]) == ("noise", result.results[0].value)


@pytest.mark.parametrize("broker", ["memory", pytest.param("embedded", marks=pytest.mark.campaign)])
def test_a_broker_holds_only_sealed_frames(broker):
    alone = attacked("curious-broker", ["broker"], broker).simulation.view
    assert (alone.coalition, alone.messages, alone.inputs, alone.draws) == (["broker"], [], {}, {})
    assert len({(it.sender, it.recipient) for it in alone.sealed}) == 6
    view = attacked("curious-broker", ["ana", "broker"], broker).simulation.view
    carried = b"".join(it.payload for it in view.sealed)
    assert view.draws["ana"]
    assert not any(it.value in carried for it in view.draws["ana"])


@pytest.mark.parametrize("broker", ["memory", pytest.param("embedded", marks=pytest.mark.campaign)])
def test_members_see_each_contribution_and_a_contributor_only_its_own(tmp_path, broker):
    scenario = split_scenario(tmp_path, "parties = 5\ncommittee = 3")
    member, contributor = (
        attacked(scenario, [name], broker).simulation.view for name in ("p1", "p5")
    )
    inputs = [it for it in listing(member) if it[:2] == (0, "input")]
    assert [it[2:4] for it in inputs] == [("p4", "p1"), ("p5", "p1")]
    [sent] = [it for it in listing(contributor) if it[:4] == inputs[1][:4]]
    # The signatures differ, as each run has its own keys.
    assert sent[4][0] == inputs[1][4][0]
    assert {it.sender for it in contributor.messages} == {"p1", "p2", "p3", "p5"}
    assert contributor.inputs["p5"][0].tolist() == [20 * (4 + 9)]


async def total(mpc, mine):
    return await mpc.open(await mpc.sum(np.array([mine])))


@pytest.mark.parametrize("broker", ["memory", pytest.param("embedded", marks=pytest.mark.campaign)])
def test_a_program_has_a_view_even_if_the_coalition_crashes(example, broker):
    rebuild, _ = example
    crash = {"corrupt": ["ana", "bo", "cy"], "strategy": "crash", "effort": 0}
    result = blindsum.simulate(total, SALARIES, broker=broker, timeout=1, adversary=crash)
    assert (result.status, rebuild(result, "eli")) == ("aborted", 95_000)


def test_a_view_stays_out_of_the_json_and_the_repr_and_needs_an_adversary():
    result = blindsum.run("two-collude", broker="memory")
    assert result.simulation.view.messages
    assert "view" not in result.simulation
    assert '"view"' not in to_json(result)
    assert "view=" not in repr(result.simulation)
    assert blindsum.run("salaries", broker="memory").simulation.view is None
