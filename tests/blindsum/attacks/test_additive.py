"""The opening of a long array, which goes by slices."""

import numpy as np
import pytest

import blindsum
from blindsum.simulator.execution import execute
from blindsum.simulator.roles import assign_roles
from protocol.schemes.additive import SLICED_FROM
from trials import params_of, program_roles

NAMES = ["p0", "p1", "p2", "p3", "p4"]


def inputs_of(size):
    return {name: np.arange(size) * (i - 1) for i, name in enumerate(NAMES)}


def opening_to(to):
    async def program(mpc, mine):
        return await mpc.open(await mpc.sum(mine), to)

    return program


def simulate(size, to=None, **keys):
    return blindsum.simulate(
        opening_to(to), inputs_of(size), protocol="additive", broker="memory", **keys
    )


@pytest.mark.parametrize("to", [None, ["p3"], ["p4", "p1"]])
@pytest.mark.parametrize("size", [SLICED_FROM - 1, SLICED_FROM, SLICED_FROM + 3])
def test_just_the_recipients_get_the_whole_total(size, to):
    outputs = simulate(size, to).outputs
    for name in NAMES:
        assert np.array_equal(outputs[name], 5 * np.arange(size) if name in (to or NAMES) else None)


def test_slices_cost_one_round_and_save_most_bytes():
    whole, sliced = (simulate(size).cost for size in (SLICED_FROM - 1, SLICED_FROM))
    assert sliced.rounds == whole.rounds + 1
    assert sliced.bytes == pytest.approx(whole.bytes * 2 / len(NAMES), rel=0.01)


def test_a_party_that_is_no_recipient_is_sent_no_slice():
    params, program = params_of("additive", 5), opening_to(["p1", "p2"])
    roles = program_roles(params, program, list(inputs_of(SLICED_FROM).values()))
    reports = execute(assign_roles(roles, None, 1, True), "memory").reports
    steps = [{it.step for it in reports[me].received if it.message} for me in (0, 1)]
    assert steps == [{"input"}, {"input", "open", "slices"}]


def test_a_last_speaker_steers_its_own_slice():
    adversary = {"corrupt": ["p0"], "strategy": "steer", "target": 777, "effort": 0}
    output, edge = simulate(SLICED_FROM, adversary=adversary).outputs["p1"], SLICED_FROM // 5
    assert output.tolist() == [777] * edge + list(range(5 * edge, 5 * SLICED_FROM, 5))
