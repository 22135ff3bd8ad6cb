"""One cheater tries to stop a robust program, by missing an input or by the shape of one."""

import asyncio
from contextlib import suppress

import numpy as np
import pytest

import blindsum
from parties.program.recovery import Recovery
from protocol.schemes.robust.engine import Robust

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


async def declared(mpc, mine):
    return (await mpc.open(mpc.stack(await mpc.share(mine, shape=2)).sum(0))).tolist()


async def stacked(mpc, mine):
    return (await mpc.open(mpc.stack(await mpc.share(mine)).sum(0))).tolist()


@pytest.mark.parametrize(
    ("program", "broker"), [(two_sums, "memory"), (two_sums, "embedded"), (two_at_once, "memory")]
)
@pytest.mark.campaign
def test_a_party_that_misses_a_later_input_is_left_out_of_all_of_them(program, broker):
    result = simulate(program, MissesTheSecondInput, broker=broker, timeout=2)
    assert result.outputs == {name: [111**2, 222] for name in ("ana", "bo", "cy")}
    assert (result.included, result.dropped) == (["ana", "bo", "cy"], ["dee"])
    assert "started again" in result.warnings[0]
    assert result.simulation.outcome == "correct"


@pytest.mark.campaign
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


def test_without_agreeing_first_a_party_that_did_not_fail_opens_a_second_total(monkeypatch):
    """Honest cy has three values, which only its own reshape can take."""

    async def reshaped(mpc, mine):
        total = mpc.concatenate(await mpc.share(mine)).reshape(-1, len(mine)).sum()
        return await mpc.open(total)

    def noted(self, step, x, real=Robust.reveal):
        opened_over.update([frozenset(self.included)] if step == "open" else [])
        return real(self, step, x)

    opened_over, ragged = set(), INPUTS | {"cy": [100, 200, 4000]}
    monkeypatch.setattr(Robust, "reveal", noted)
    with suppress(blindsum.InputError):
        simulate(reshaped, "observe", ragged)
    assert opened_over == {frozenset({0, 1, 3})}
    monkeypatch.setattr(Recovery, "before_opening", lambda _: asyncio.sleep(0))
    with suppress(blindsum.InputError):
        simulate(reshaped, "observe", ragged)
    assert frozenset({0, 1, 2, 3}) in opened_over


def test_a_secret_from_before_the_new_start_is_refused():
    kept = {}

    async def remembers(mpc, mine):
        kept.setdefault(mpc.name, await mpc.sum(mine[0]))
        return await mpc.open(await mpc.sum(mine[1]) + kept[mpc.name])

    with pytest.raises(blindsum.InputError, match="from before the program started again"):
        simulate(remembers, MissesTheSecondInput)


def test_an_input_that_is_used_up_does_not_start_again():
    async def streams(mpc, mine):
        return await mpc.open(await mpc.sum(sum(mine)) + await mpc.sum(1))

    inputs = {name: (it for it in values) for name, values in INPUTS.items()}
    assert simulate(streams, MissesTheSecondInput, inputs).status == "aborted"


def test_a_cheater_that_counts_in_one_input_and_not_the_next_is_named():
    class SecondOutOfBounds(blindsum.Strategy):
        def input(self, value, limits):
            return value * np.uint64(7 if value[0] == 1 else 1)

    async def mean(mpc, mine):
        total = await mpc.sum(100, bounds=(0, 100))
        return await mpc.open(mpc.stack([total, await mpc.sum(1, bounds=(1, 1))]))

    [warning] = simulate(mean, SecondOutOfBounds).warnings
    assert "dee was expelled between two inputs" in warning


@pytest.mark.parametrize(("program", "when"), [(declared, 3), (two_at_once, 3), (two_at_once, 11)])
def test_a_party_that_dies_as_its_input_is_settled_is_not_called_expelled(program, when):
    crash = {"corrupt": ["dee"], "strategy": "crash", "when": when, "effort": 0}
    result = blindsum.simulate(program, INPUTS, protocol="robust", broker="memory", adversary=crash)
    assert (result.dropped, result.simulation.outcome) == (["dee"], "correct")
    assert not any("expelled" in warning for warning in result.warnings)


def test_an_mpc_from_before_the_new_start_ends_the_run():
    kept, attempts = {}, []

    async def remembers(mpc, mine):
        attempts.append(mpc.name)
        assert attempts.count(mpc.name) <= 2
        mpc = kept.setdefault(mpc.name, mpc)
        return await mpc.open(await mpc.sum(mine[0]) + await mpc.sum(mine[1]))

    assert simulate(remembers, MissesTheSecondInput).status == "aborted"


async def two_senders(mpc, mine):
    return await mpc.open(await mpc.dot(*await mpc.share(mine, ["ana", "dee"])))


async def stacked_after_an_opening(mpc, mine):
    shared = await mpc.share(mine)
    return await mpc.open(shared[0]), await mpc.open(mpc.stack(shared))


@pytest.mark.parametrize("program", [two_senders, stacked_after_an_opening])
def test_a_failure_that_a_shape_may_have_caused_says_who_shared_which(program):
    with pytest.raises(blindsum.InputError, match=r"\(2,\) from ana.*\(3,\) from dee.*`shape`"):
        simulate(program, "observe", INPUTS | {"dee": [5, 6, 7]})


def test_a_program_that_needs_certain_senders_says_who_can_stop_it():
    async def pair(mpc, mine):
        x, y = await mpc.share(mine, ["ana", "dee"], shape=2)
        return await mpc.open(x + y)

    [warning] = simulate(pair).warnings
    assert "needs an input from 2 of ana and dee" in warning
