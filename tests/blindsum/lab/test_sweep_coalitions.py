"""Which coalitions a sweep tries, how it shows the worst, and the commands that repeat them."""

import csv
import json
import os
import subprocess
from itertools import product
from math import comb
from pathlib import Path

import pytest

from blindsum.render.export.sweep_map import COLOURS
from blindsum.render.export.sweep_picture import threshold_map
from blindsum.render.text.sweep import MARKS, mark
from commands import command, in_memory, installed
from reports import HOSTILE, reported, split_scenario

OBSERVE = "--strategies", "observe"
# A sum of masked inputs. c also tells a its input, b can spoil the result, and d can stop the run.
UNEVEN = """
import blindsum

async def uneven(net, mine):
    await net.exchange("aside", {"a": mine} if net.name == "c" else {})
    masks = {name: net.random(mine.shape) for name in net.parties}
    masked = mine - sum(masks.values()) + sum((await net.exchange("masks", masks)).values())
    return sum((await net.exchange("open", dict.fromkeys(net.parties, masked))).values())

class Uneven(blindsum.Strategy):
    def messages(self, step, outgoing):
        if step == "open" and self.me == 1:
            return {to: ((values[0] + 1) % (2**61 - 1),) for to, values in outgoing.items()}
        if step == "open" and self.me == 3:
            raise blindsum.Crash
        return outgoing

class Touchy(blindsum.Strategy):
    def messages(self, step, outgoing):
        return outgoing if self.me != 1 else 1 / 0
"""


def people(path, names, rest=""):
    parties = "".join(
        f"[[party]]\nname = {json.dumps(name)}\nvalues = {{ x = {10 + at} }}\n"
        for at, name in enumerate(names)
    )
    path.write_text(
        f'[columns]\nx = {{ bounds = [0, 1000] }}\n{parties}[release]\nmode = "exact"\n'
        f'[[query]]\nname = "x"\nstatistic = "sum"\ncolumn = "x"\n{rest}'
    )
    return path


@pytest.fixture
def uneven(tmp_path):
    (tmp_path / "my code.py").write_text(UNEVEN)
    return people(tmp_path / "uneven.toml", "abcd", '[protocol]\nname = "my code.py:uneven"\n')


def cells_of(*arguments):
    printed = command("sweep", *arguments, "--json")
    assert printed.status == 0, printed.err
    return printed.json["cells"]


def in_a_shell(line):
    path = f"{Path(installed()).parent}{os.pathsep}{os.environ['PATH']}"
    if os.name != "posix":
        pytest.skip("The commands are for a POSIX shell.")
    return subprocess.run(
        f"{line} --json",
        shell=True,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PATH": path},
        timeout=120,
    )


def assert_repeats(cell, run=None):
    run = run or cell
    printed = in_a_shell(run["command"])
    assert printed.stdout, printed.stderr
    result = json.loads(printed.stdout)
    simulation, protocol = result["simulation"], result["protocol"]
    assert (simulation["outcome"], simulation["leak"]) == (run["outcome"], run["leak"])
    assert simulation["attack"]["corrupt"] == run["coalition"]
    assert simulation["attack"]["strategy"] == cell["strategy"]
    assert f" --seed {cell['seed']} " in run["command"]
    assert (protocol["name"], len(protocol["parties"]), protocol["threshold"]) == (
        cell["protocol"],
        cell["parties"],
        cell["threshold"],
    )
    return result


def test_a_sweep_of_the_ring_shows_the_leak_that_a_run_shows():
    cells = cells_of("ring", "--parties", 5, *OBSERVE)
    assert [it["leak"] for it in cells] == ["none", "protocol", "protocol", "output"]
    assert [(it["tried"], it["possible"]) for it in cells] == [(5, 5), (10, 10), (10, 10), (5, 5)]
    assert cells[1]["coalition"] == ["bo", "dee"]


@pytest.mark.campaign
def test_the_ring_is_broken_with_no_hint_from_the_scenario():
    printed = command("sweep", "ring", "--parties", 4, *OBSERVE, "--set=adversary.corrupt=ana")
    assert ". L o 14 of 14 2 of 4 not seen" in printed.prose
    assert "leaks: ana and cy of 4, observe blindsum run ring" in printed.prose


@pytest.mark.campaign
def test_the_scenarios_own_attack_gets_the_verdict_of_a_run():
    name = "bare-product"
    result = in_memory(name, "--json", "--seed", 1).json
    own = result["simulation"]["attack"]["corrupt"]
    cells = cells_of(name, "--parties", len(result["protocol"]["parties"]), *OBSERVE, "--seed", 1)
    assert cells[len(own) - 1]["leak"] == result["simulation"]["leak"] == "protocol"
    assert_repeats(cells[len(own) - 1])


@pytest.mark.parametrize(("n", "runs"), list(product([2, 5, 6, 12, 31], [0, 70])))
def test_a_sample_has_the_scenarios_own_coalition_and_follows_from_the_seed(n, runs):
    from blindsum.lab.coalitions import coalitions

    for size in range(1, n):
        tried = coalitions(n, size, [1, 3], runs, seed=1)
        assert tried == coalitions(n, size, [1, 3], runs, seed=1)
        assert len(set(tried)) == len(tried)
        assert all(len(set(it) & set(range(n))) == size for it in tried)
        assert tuple(range(size)) in tried
        assert size < 2 or {1, 3} <= set(tried[0])
        if n <= 5 or 2**n - 2 <= runs:
            assert len(tried) == comb(n, size)
        else:
            assert 2 <= len(tried) <= max(3, runs // (n - 1))
    assert coalitions(12, 6, [], runs, seed=1) != coalitions(12, 6, [], runs, seed=2)


@pytest.mark.campaign
def test_a_sampled_sweep_says_so_and_repeats_from_the_seed_that_it_drew(tmp_path):
    options = "ring", "--parties", 8, *OBSERVE
    sweep, page = reported(tmp_path, "sweep", *options)
    cells = sweep["cells"]
    sampled = [it for it in cells if it["tried"] < it["possible"]]
    assert cells[1] in sampled
    assert (cells[1]["coalition"], cells[1]["leak"]) == (["bo", "dee"], "protocol")
    assert len(page.all(".sampled")) == len(sampled)
    assert f"{sum(it['tried'] for it in cells)} of 254" in page.one("#tables").text
    assert cells_of(*options, "--seed", cells[0]["seed"]) == cells


@pytest.mark.campaign
def test_no_column_hides_a_harm_that_only_a_lesser_coalition_did(uneven, tmp_path):
    options = "--parties", 4, "--strategies", "my code.py:Uneven"
    sweep, page = reported(tmp_path, "sweep", uneven, *options)
    cell = sweep["cells"][0]
    assert (cell["coalition"], cell["leak"], cell["outcome"]) == (["a"], "protocol", "correct")
    also = {harm: run["coalition"] for harm, run in cell["also"].items()}
    assert also == {"wrong": ["b"], "aborted": ["d"]}
    assert "14 of 14 1 of 4 1 of 4 1 of 4" in page.one("#tables").text
    for run in cell, *cell["also"].values():
        assert run["command"] in page.one("#cells").text
        assert_repeats(cell, run)


@pytest.mark.campaign
def test_an_error_at_one_coalition_is_no_verdict_and_does_not_stop_the_sweep(uneven):
    [cell, _] = cells_of(uneven, "--parties", 3, "--strategies", "my code.py:Touchy")
    failed = cell["also"]["outcome-unknown"]
    assert (failed["coalition"], failed["leak"]) == (["b"], None)
    assert "ZeroDivisionError" in in_a_shell(failed["command"]).stderr


def test_a_sweep_with_no_analysis_does_not_say_that_anything_held():
    printed = command("sweep", "ring", "--parties", 3, *OBSERVE, "--set=adversary.effort=0")
    assert "? ? 6 of 6 unknown not seen not seen" in printed.prose
    assert "held" not in printed.prose
    assert "Not measured" not in printed.prose


def test_a_sweep_says_that_it_leaves_the_curator_honest():
    options = "--parties", 2, "--protocols", "additive", "--set=adversary.effort=0"
    printed = command("sweep", "curious-curator", *options, *OBSERVE)
    assert "Not tried: a corrupt curator" in printed.prose


@pytest.mark.campaign
def test_a_sweep_with_noise_says_that_it_does_not_measure_epsilon_and_why_each_size_was_skipped():
    options = "--parties", "3..4", "--protocols", "additive,robust"
    printed = command("sweep", "salaries", *options, *OBSERVE, "--set=release.mode=distributed")
    assert "Not measured: ε" in printed.prose
    assert "robust with 3 parties. protocol.name: robust needs at least 4" in printed.prose
    assert "robust with 4 parties. release.mode" in printed.prose


def test_verdicts_that_differ_look_different():
    verdicts = [
        *product(["correct"], ["none", "none-found", "output", "protocol", None]),
        *product(["aborted", "wrong"], ["none-found", "protocol"]),
    ]
    place = {"protocol": "p", "parties": 10, "strategy": "observe", "tried": 1, "possible": 1}
    cells = [
        {**place, "corrupt": size, "outcome": outcome, "leak": leak}
        for size, (outcome, leak) in enumerate(verdicts, 1)
    ]
    marks = list(map(mark, cells))
    assert len({MARKS[it] for it in marks}) == len({COLOURS[it] for it in marks}) == len(cells)
    assert mark({**cells[0], "outcome": None}) == mark({**cells[0], "leak": None})
    [panel] = threshold_map({"cells": cells}).axes
    assert len({it.get_facecolor() for it in panel.patches[: len(cells)]}) == len(cells)
    assert len({it.get_text() for it in panel.texts}) == len(cells)


@pytest.mark.campaign
def test_commands_repeat_cells_with_more_parties_than_the_scenario():
    # The scenario's three parties are too few for robust.
    options = "--parties", 4, "--protocols", "robust", "--strategies", "tamper"
    result = assert_repeats(cells_of("salaries", *options)[-1])
    assert result["protocol"]["parties"] == ["ana", "bo", "cy", "p4"]
    assert any("repeat their inputs" in it for it in result["warnings"])


@pytest.mark.campaign
def test_commands_keep_the_users_settings_but_not_those_for_another_size():
    settings = "party.ana.values.salary=7", "protocol.min_parties=5", "protocol.threshold=2"
    options = "--parties", 3, "--protocols", "shamir", "--strategies", "crash"
    held, broken = cells_of("past-half", *options, *(f"--set={it}" for it in settings))
    assert_repeats(broken)
    assert assert_repeats(held)["results"][0]["value"] == 7 + 61_000 + 70_000


@pytest.mark.campaign
def test_commands_repeat_a_split_table_that_is_compared_in_several_modes(tmp_path):
    scenario = split_scenario(tmp_path, "parties = 3")
    options = "--parties", 4, "--protocols", "additive", "--set", 'release.compare=["local"]'
    cell = cells_of(scenario, *options, *OBSERVE)[-1]
    first_share = sum(row % 10 for row in range(0, 200, 3))
    assert assert_repeats(cell)["simulation"]["truth"][0]["value"] == 900 + first_share


@pytest.mark.campaign
def test_commands_repeat_a_program_with_raised_thresholds():
    cells = cells_of("product", "--parties", 3, "--protocols", "shamir", *OBSERVE)
    assert [(it["threshold"], it["outcome"]) for it in cells] == [(1, "correct"), (2, "wrong")]
    for cell in cells:
        assert_repeats(cell)


@pytest.mark.campaign
def test_names_and_paths_stay_text_in_a_command_a_csv_and_a_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ['=a;=b\' "$(touch x)" \\', f"zoë,\u200b`touch x` {HOSTILE[0]}", "c"]
    scenario = people(Path('it\'s;=1 "a" $HOME.toml'), names)
    options = "--parties", 3, "--protocols", "shamir", *OBSERVE, "--set", "title=a;@b 'c'"
    sweep, page = reported(tmp_path, "sweep", scenario, *options, "--csv", "cells.csv")
    cell = sweep["cells"][-1]
    row = list(csv.DictReader(Path("cells.csv").read_text("utf-8-sig").splitlines()))[-1]
    assert json.loads(row["coalition"]) == cell["coalition"] == names[:2]
    assert row["command"] == cell["command"] == page.one("#cells").all("code")[-1].text
    assert assert_repeats(cell)["title"] == "a;@b 'c'"
    assert not page.all("script")
    assert not Path("x").exists()


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["salaries", "--quick"], "Set adversary.corrupt"),
        (["curious-broker", "--quick"], "Leave it out"),
        (["salaries", "--parties", 4, "--ledger", "ledgers"], "no ledger can vouch"),
        (["five-modes", "--parties", 4], "release.compare=[]"),
        (["ring", "--parties", 3], '"dee" takes no part'),
        (["past-half", "--parties", 4, "--set=protocol.threshold=2"], "at most 1, not 2"),
        (["past-half", "--parties", 4, "--set=protocol.threshold=two"], "whole number"),
    ],
)
def test_a_run_refuses_what_a_sweep_could_not_have_run(arguments, remedy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = in_memory(*arguments)
    assert printed.status == 2
    assert remedy in printed.err


def test_a_sweep_says_when_a_graver_mark_hides_an_exposed_input():
    options = "--parties", 3, "--protocols", "additive", "--strategies", "tamper"
    printed = command("sweep", "salaries", *options, "--set=release.mode=exact")
    assert "In 1 of the cells marked W or A, a result also gave an input away." in printed.prose
