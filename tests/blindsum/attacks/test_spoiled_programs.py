"""One cheater tries to stop a robust program, by missing an input or by the shape of one."""

import asyncio

import numpy as np
import pytest

import blindsum
from parties.program.recovery import Recovery

INPUTS = {name: np.array([1, 2]) * 10**k for k, name in enumerate(["ana", "bo", "cy", "dee"])}


class MissesTheSecondInput(blindsum.Strategy):
    inputs = 0

    def messages(self, step, outgoing):
        self.inputs += step == "input"
        if self.inputs == 2:
            raise blindsum.Crash
        return outgoing


def simulate(program, strategy=None, inputs=INPUTS, broker="memory", effort=0, **keys):
    adversary = strategy and {"corrupt": ["dee"], "strategy": strategy, "effort": effort}
    keys = {"protocol": "robust", **keys}
    return blindsum.simulate(program, inputs, broker=broker, adversary=adversary, **keys)


async def two_sums(mpc, mine):
    mine += 1
    first = await mpc.sum(mine[0] - 1)
    square = await mpc.mul(first, first)
    return (await mpc.open(mpc.stack([square, await mpc.sum(mine[1] - 1)]))).tolist()


async def two_at_once(mpc, mine):
    first, second = await asyncio.gather(mpc.sum(mine[0]), mpc.sum(mine[1]))
    return (await mpc.open(mpc.stack([await mpc.mul(first, first), second]))).tolist()


async def opens_between(mpc, mine):
    return [await mpc.open(await mpc.sum(it)) for it in mine]


async def stacked(mpc, mine):
    return (await mpc.open(mpc.stack(await mpc.share(mine)).sum(0))).tolist()


@pytest.mark.parametrize(
    ("program", "broker"), [(two_sums, "memory"), (two_sums, "embedded"), (two_at_once, "memory")]
)
def test_a_party_that_misses_a_later_input_is_left_out_of_all_of_them(program, broker):
    result = simulate(program, MissesTheSecondInput, broker=broker, timeout=2)
    assert result.outputs == {name: [111**2, 222] for name in ("ana", "bo", "cy")}
    assert (result.included, result.dropped, result.warnings) == (["ana", "bo", "cy"], ["dee"], [])
    assert result.simulation.outcome == "correct"


def test_starting_over_shows_the_cheater_nothing():
    async def sums(mpc, mine):
        return await mpc.open(mpc.stack([await mpc.sum(it) for it in mine]))

    assert simulate(sums, MissesTheSecondInput, effort=1).simulation.leak == "none-found"


def test_after_an_opening_no_second_total_is_made_and_every_run_warns_of_that():
    assert "Going on over a smaller set" in simulate(opens_between, MissesTheSecondInput).reason
    [warning] = simulate(opens_between).warnings
    assert "takes an input after it has opened" in warning
    assert simulate(opens_between, protocol="shamir").warnings == []


@pytest.mark.parametrize("odd", [[5, 6, 7], 5, [[1], [2]], []], ids=str)
def test_a_shape_that_breaks_the_program_is_left_out(odd):
    result = simulate(stacked, "observe", INPUTS | {"dee": odd})
    assert result.outputs["ana"] == [111, 222]
    assert (result.dropped, result.simulation.outcome) == (["dee"], "correct")
    assert "the shape that dee shared" in result.warnings[-1]


def test_shapes_may_differ_where_the_program_allows_it():
    async def joined(mpc, mine):
        return await mpc.open(mpc.concatenate(await mpc.share(mine)).sum())

    result = simulate(joined, inputs=INPUTS | {"dee": [5, 6, 7]})
    assert (result.outputs["ana"], result.dropped) == (351, [])
    [warning] = result.warnings
    assert "no `shape`" in warning


def test_a_fault_at_one_party_alone_is_reported_and_opens_no_second_total():
    async def fails_at_bo(mpc, mine):
        total = mpc.concatenate(await mpc.share(mine)).sum()
        return await mpc.open(total * (1 // (mpc.name != "bo")))

    with pytest.raises(blindsum.InputError, match=r"party bo.*ZeroDivisionError"):
        simulate(fails_at_bo, inputs=INPUTS | {"dee": [5, 6, 7]})


def test_no_one_starts_over_while_another_goes_on(monkeypatch):
    async def fails_but_at_ana(mpc, mine):
        total = mpc.concatenate(await mpc.share(mine)).sum()
        attempts.append(mpc.included)
        return await mpc.open(total * (1 // (mpc.name == "ana" or "dee" not in mpc.included)))

    attempts, ragged = [], INPUTS | {"dee": [5, 6, 7]}
    with pytest.raises(blindsum.InputError):
        simulate(fails_but_at_ana, inputs=ragged, min_parties=2)
    assert all("dee" in included for included in attempts)

    async def any_quorum(self, real=Recovery._all_failed):
        await real(self)
        return True

    monkeypatch.setattr(Recovery, "_all_failed", any_quorum)
    with pytest.raises(blindsum.InputError, match="disagree"):
        simulate(fails_but_at_ana, inputs=ragged, min_parties=2)
    assert ("bo", "cy") in attempts


def test_a_program_that_needs_certain_senders_says_who_can_stop_it():
    async def pair(mpc, mine):
        x, y = await mpc.share(mine, ["ana", "dee"], shape=2)
        return await mpc.open(x + y)

    [warning] = simulate(pair).warnings
    assert "needs an input from 2 of ana and dee" in warning
