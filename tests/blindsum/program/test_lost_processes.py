"""Programs over real processes, one of which is killed, stopped or stuck."""

import os
import signal
import time

import pytest

import blindsum
from blindsum.simulator.roles import Report, Role
from blindsum.simulator.stragglers import awaited, patience
from commands import finished, started
from parties.transport.rounds import STRETCH
from protocol.core.errors import Abort
from trials import params_of, program_study

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
campaign = pytest.mark.campaign

PROGRAM = """
import os, signal

async def square(mpc, mine):
    total = await mpc.sum(mine)
    if mpc.name == "cy":
        {mishap}
    return await mpc.open(await mpc.mul(total, total))
"""
SCENARIO = """
program = "square.py:square"
protocol = { name = "shamir", timeout = 1.5 }
party = [
    { name = "ana", input = 1 },
    { name = "bo", input = 2 },
    { name = "cy", input = 3 },
    { name = "dee", input = 4 },
]
"""


def run_with(mishap, folder, broker):
    (folder / "square.py").write_text(PROGRAM.format(mishap=mishap))
    (folder / "square.toml").write_text(SCENARIO)
    with started("run", folder / "square.toml", "--json", "--broker", broker) as process:
        return finished(process)


@posix_only
@pytest.mark.parametrize(
    "mishap",
    [
        "os.kill(os.getpid(), signal.SIGKILL)",
        pytest.param("os.kill(os.getpid(), signal.SIGSTOP)", marks=campaign),
        pytest.param("while True: pass", marks=campaign),
    ],
)
@pytest.mark.campaign
def test_the_rest_finish_without_a_party_lost_mid_run(tmp_path, broker, mishap):
    printed = run_with(mishap, tmp_path, broker)
    assert (printed.status, printed.json["dropped"]) == (0, ["cy"])
    assert printed.json["outputs"] == {"ana": 100, "bo": 100, "dee": 100}


@pytest.mark.campaign
def test_an_error_in_one_process_is_bad_input_with_its_line(tmp_path, broker):
    printed = run_with("1 / 0", tmp_path, broker)
    assert printed.status == 2
    assert "party cy, square.py, line 7: ZeroDivisionError" in printed.err


@campaign
@posix_only
def test_a_run_outlasts_a_party_that_wakes_to_find_itself_dropped(broker):
    async def program(mpc, mine):
        total = await mpc.sum(mine)
        time.sleep((STRETCH + 2) * (mpc.name == "c"))
        for _ in range(30):
            time.sleep(0.3)
            opened = await mpc.open(await mpc.mul(total, total))
        return opened

    result = blindsum.simulate(program, dict.fromkeys("abcd", 1), broker=str(broker), timeout=1)
    assert (result.outputs, result.dropped) == ({"a": 16, "b": 16, "d": 16}, ["c"])


@campaign
@posix_only
def test_a_stopped_majority_aborts_the_run(broker):
    async def program(mpc, mine):
        await mpc.sum(mine)
        if mpc.name != "a":
            os.kill(os.getpid(), signal.SIGSTOP)

    result = blindsum.simulate(program, dict.fromkeys("abc", 1), broker=str(broker), timeout=1)
    assert (result.status, result.dropped) == ("aborted", ["b", "c"])


def test_the_simulator_believes_a_finisher_over_a_party_that_was_cut_off():
    roles = [Role(program_study(params_of("shamir", 5)), me, None) for me in range(5)]
    assert patience(roles, {4: Report()}) is None
    reports = {0: Report(abort=Abort(), silent=frozenset({1, 2, 3, 4}))}
    assert awaited(roles, reports) == {1, 2, 3, 4}
    assert patience(roles, reports) == 60
    reports |= dict.fromkeys([1, 2], Report(outcome=15, silent=frozenset({0, 4})))
    assert awaited(roles, reports) == {3}


@campaign
def test_a_cheater_that_the_others_gave_up_on_still_says_what_it_did(broker):
    class SlowToReport:
        def __reduce__(self):
            time.sleep(0.5)
            return int, ()

    async def program(mpc, mine):
        total = await mpc.open(await mpc.sum(mine))
        return SlowToReport() if mpc.name == "d" else total

    result = blindsum.simulate(
        program,
        dict.fromkeys("abcd", 1),
        protocol="robust",
        broker=str(broker),
        timeout=3,
        adversary={"corrupt": ["d"], "strategy": "withhold", "effort": 0},
    )
    assert result.simulation.attack.acted
