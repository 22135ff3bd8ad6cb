"""Over a real broker, roles whose event loops are blocked for longer than the others would wait."""

import time

import pytest

import blindsum
from parties.transport.rounds import PATIENCE
from protocol.schemes.additive import Additive
from release.modes import curator
from studies import RealStudy

pytestmark = pytest.mark.campaign
TIMEOUT = 3


def test_a_simulated_party_may_compute_for_long_before_its_first_message_and_after(broker):
    async def program(mpc, mine):
        time.sleep(2 * TIMEOUT * (mpc.name == "c"))
        total = await mpc.sum(mine)
        time.sleep(2 * TIMEOUT * (mpc.name == "d"))
        return await mpc.open(total)

    inputs = dict.fromkeys("abcd", 1)
    result = blindsum.simulate(
        program, inputs, protocol="robust", broker=str(broker), timeout=TIMEOUT
    )
    assert (result.outputs, result.dropped) == (dict.fromkeys("abcd", 4), [])


def test_a_real_party_and_its_curator_wait_for_each_other(tmp_path, broker, monkeypatch):
    total, release = Additive.hand_over, curator.curated_release

    async def slow_total(engine, share):
        time.sleep((PATIENCE + 1) * TIMEOUT * (engine.me == 1))
        await total(engine, share)

    def slow_release(*arguments):
        time.sleep((PATIENCE + 1) * TIMEOUT)
        return release(*arguments)

    monkeypatch.setattr(Additive, "hand_over", slow_total)
    monkeypatch.setattr(curator, "curated_release", slow_release)
    study = RealStudy(tmp_path, "additive", "curator", keys=f"timeout = {TIMEOUT}")
    reports = study.play_all([broker])
    assert [it["status"] for it in reports.values()] == ["released"] * 4, reports
