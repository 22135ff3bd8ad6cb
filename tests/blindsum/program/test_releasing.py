"""`mpc.release`: its noise, its accounting and its refusals."""

import numpy as np
import pytest

import blindsum
from fit import fits_laplace, fits_laplace_sum


def simulate(program, cells=1, **keys):
    inputs = {name: np.full(cells, 10) for name in ("ana", "bo", "cy", "dee")}
    return blindsum.simulate(program, inputs, broker="memory", seed=0, **keys)


async def noisy_total(mpc, mine):
    return await mpc.release(await mpc.sum(mine), sensitivity=3, epsilon=1.5)


def test_shamir_draws_one_whole_laplace_for_each_element():
    result = simulate(noisy_total, 600)
    noise = result.outputs["ana"] - 40
    assert (result.outputs["dee"] - 40 == noise).all()
    assert fits_laplace(noise, 2) > 1e-3
    assert max(fits_laplace(noise, scale) for scale in (1.4, 2.8)) < 1e-4


def test_additive_adds_shares_that_survive_t_who_skip():
    noise = simulate(noisy_total, 20_000, protocol="additive").outputs["ana"] - 40
    assert fits_laplace_sum(noise, 2, 4 / 3) > 1e-3
    assert fits_laplace(noise, 2) < 1e-12
    skipping = {"corrupt": ["bo"], "strategy": "skip-noise", "effort": 0}
    result = simulate(noisy_total, 20_000, protocol="additive", adversary=skipping)
    assert fits_laplace(result.outputs["ana"] - 40, 2) > 1e-3


@pytest.mark.parametrize(
    ("protocol", "mode", "delta"),
    [("additive", "distributed", 0), ("shamir", "joint", 2**-39), ("robust", "joint", 2**-39)],
)
def test_releases_add_up_exactly(protocol, mode, delta):
    async def twice(mpc, mine):
        total = await mpc.sum(mine, bounds=(0, 10))
        first = await mpc.release(total[0], sensitivity=10, epsilon=0.1)
        return first.shape, (await mpc.release(total[:0], sensitivity=10, epsilon=0.2)).shape

    result = simulate(twice, protocol=protocol)
    assert result.outputs["ana"] == ((), (0,))
    assert (result.privacy.mode, result.privacy.epsilon, result.privacy.delta) == (mode, 0.3, delta)


def test_one_plain_opening_to_anyone_voids_the_claim():
    async def careless(mpc, mine):
        await noisy_total(mpc, mine)
        await mpc.open(await mpc.sum(mine), to=["dee"])

    assert simulate(careless).privacy.epsilon is None


@pytest.mark.parametrize(
    ("sensitivity", "epsilon", "complaint"),
    [
        *((bad, 1, "`sensitivity`") for bad in (0, 1.5, True, "1")),
        *((1, bad, "`epsilon` must") for bad in (0, -1, 101, 10**400, float("nan"), "1", True)),
        (10**17, 1, "wrap round"),
        (1, 1e-300, "wrap round"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_terms_are_refused(sensitivity, epsilon, complaint):
    async def program(mpc, mine):
        await mpc.release(await mpc.sum(mine), sensitivity=sensitivity, epsilon=epsilon)

    with pytest.raises(blindsum.InputError, match=complaint):
        simulate(program)
