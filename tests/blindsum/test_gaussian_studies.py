"""Gaussian noise, through the commands."""

import json
from decimal import Decimal

import numpy as np
import pytest

import blindsum
from commands import command, in_memory
from studies import ProgramStudy, RealStudy

GAUSSIAN = ("--set=release.noise=gaussian", "--set=release.delta=1e-6")
KEYS = 'noise = "gaussian"\ndelta = 1e-6\n'
COUNTS = """
split = {{ data = "all.csv", parties = 3 }}
protocol = {{ name = "shamir" }}
release = {{ epsilon = 1, budget = 3 }}
columns = {{ team = {{ categories = ["a", "b"] }} }}
query = [{}]
"""
PROGRAM = """
program = "work.py:work"
party = [{name = "ana", input = 1}, {name = "bo", input = 2}, {name = "cy", input = 4}]
protocol = {name = "shamir"}
release = {epsilon = 1, budget = 3}
"""
RELEASE = 'await mpc.release(total, sensitivity=4, epsilon={}, noise="gaussian", delta=1e-6)'


def counts(folder, number=1):
    (folder / "all.csv").write_text("team\n" + "a\nb\n" * 30)
    queries = ", ".join(f'{{ name = "q{it}", statistic = "count" }}' for it in range(number))
    (file := folder / "counts.toml").write_text(COUNTS.format(queries))
    return file


def program(folder, *lines):
    body = "".join(f"    {it}\n" for it in ("total = await mpc.sum(mine, bounds=(0, 4))", *lines))
    (folder / "work.py").write_text(f"async def work(mpc, mine):\n{body}")
    (file := folder / "program.toml").write_text(PROGRAM)
    return file


@pytest.mark.parametrize("mode", ["curator", "joint", "distributed", "local"])
def test_it_runs_in_every_mode_and_check_forecasts_its_cost(tmp_path, mode):
    keys = (*GAUSSIAN, f"--set=release.mode={mode}", "--set=protocol.name=shamir", "--json")
    scenario = counts(tmp_path, 2) if mode == "local" else "payroll"
    result, forecast = in_memory(scenario, *keys).json, command("check", scenario, *keys).json
    assert result["simulation"]["outcome"] == "correct"
    assert result["privacy"] == forecast["privacy"]
    assert (result["privacy"]["epsilon"], result["privacy"]["delta"]) == (1, Decimal("1e-6"))
    assert forecast["cost"]["bytes"] == pytest.approx(result["cost"]["bytes"], rel=0.04)
    assert forecast["cost"]["rounds"] == pytest.approx(result["cost"]["rounds"], abs=1)


@pytest.mark.parametrize(("number", "smaller"), [(1, "laplace"), (30, "gaussian")])
@pytest.mark.parametrize("keys", [(), GAUSSIAN])
def test_check_says_which_noise_is_smaller(tmp_path, number, smaller, keys):
    printed = command("check", counts(tmp_path, number), *keys)
    assert f" {smaller} δ is 0 for laplace and 1e-06 for gaussian." in printed.prose
    # A share of ρ is no share of ε.
    assert ("q0: 1 group, ε" in printed.prose) != bool(keys)


@pytest.mark.parametrize("delta", [None, 0, -1e-6, 0.0011, "nan", '"small"'])
@pytest.mark.parametrize("write", [counts, program])
def test_a_bad_delta_is_refused_and_nothing_is_spent(tmp_path, delta, write):
    keys = [GAUSSIAN[0], *([] if delta is None else [f"--set=release.delta={delta}"])]
    printed = in_memory(write(tmp_path), *keys, "--ledger", tmp_path / "ledgers")
    assert (printed.status, "release.delta" in printed.err) == (2, True)
    assert not (tmp_path / "ledgers").exists()


def test_a_ledger_takes_both_kinds_of_noise(tmp_path):
    file, ledgers = counts(tmp_path), ("--ledger", tmp_path / "ledgers")
    runs = [in_memory(file, *keys, *ledgers) for keys in (GAUSSIAN, (), GAUSSIAN, ())]
    assert [it.status for it in runs] == [0, 0, 0, 4]
    assert "Gaussian runs add up in ρ" in command("budget", ledgers[1]).prose


def test_many_narrow_shares_are_said_to_be_widened(tmp_path):
    keys = (*GAUSSIAN, "--set=release.mode=distributed", "--set=protocol.name=additive")
    assert "widened" not in command("check", counts(tmp_path), *keys).prose
    assert "widened" in command("check", counts(tmp_path), *keys, "--set=split.parties=99").prose


@pytest.mark.campaign
@pytest.mark.parametrize("mode", ["curator", "joint", "distributed"])
@pytest.mark.parametrize("scale", [1, 0.67])
@pytest.mark.usefixtures("release_only")
def test_an_audit_catches_a_sigma_that_is_a_third_too_small(tmp_path, mode, scale):
    keys = (f"--set=release.mode={mode}", "--noise-scale", scale, "--seed", 1, "--json")
    report = command("audit", counts(tmp_path), *GAUSSIAN, *keys).json
    assert report["violated"] == (scale < 1)
    assert report["rho_lower_bound"] > report["rho_claimed"] / 2


@pytest.mark.parametrize("mode", ["curator", "joint", "distributed"])
def test_a_real_study_is_verified_published_and_compared(tmp_path, broker, mode):
    study, saved, page = RealStudy(tmp_path, mode=mode), tmp_path / "r.json", tmp_path / "p.html"
    study.edit_all("epsilon = 50\n", f"epsilon = 1\n{KEYS}")
    saved.write_text(json.dumps(result := study.play_all([broker])["north"]))
    assert command("verify", saved, "--study", study.file()).status == 0
    assert command("publish", saved, "--out", page).status == 0
    assert "their best guess is right at most 73.2% of the time" in page.read_text("utf-8")
    assert "ε = 1 and δ = 1e-06" in command("compare", saved, saved).prose
    for key in ("delta", "rho"):
        saved.write_text(json.dumps(result | {"privacy": result["privacy"] | {key: 1e-9}}))
        assert command("verify", saved, "--study", study.file()).status != 0


def test_a_real_program_is_charged_and_verified(tmp_path, broker):
    code = program(tmp_path, f"return {RELEASE.format(1)}").with_name("work.py").read_text()
    study = ProgramStudy(tmp_path, code.replace("sum(mine", "sum(1"), epsilon=1)
    study.edit_all("epsilon = 1\n", f"epsilon = 1\n{KEYS}")
    (saved := tmp_path / "r.json").write_text(json.dumps(study.play_all([broker])["north"]))
    assert command("verify", saved, "--study", study.file()).status == 0
    assert study.charges("north") == 1


@pytest.mark.parametrize(
    ("keys", "lines", "refusal"),
    [
        ((), [RELEASE.format(1)], "set release.delta to more"),
        (GAUSSIAN[1:], [RELEASE.format(1)], ""),
        (GAUSSIAN[1:], [RELEASE.format(0.5)] * 2, "set release.delta to more"),
        (GAUSSIAN, [RELEASE.format(1)], ""),
        (GAUSSIAN, [RELEASE.format(0.5)] * 3, ""),
        (
            (GAUSSIAN[0], "--set=release.delta=1e-12"),
            [RELEASE.format(0.5).replace("e-6", "e-12")] * 3,
            "",
        ),
        (GAUSSIAN, [RELEASE.format(0.5)] * 4, "past the 0.02436"),
        (
            GAUSSIAN,
            [RELEASE.format(0.5), "await mpc.release(total, sensitivity=4, epsilon=0.1)"],
            "",
        ),
        (
            GAUSSIAN,
            ["await mpc.release(total, sensitivity=4, epsilon=0.3)"],
            "py, line 3: This would bring",
        ),
        (GAUSSIAN, [RELEASE.format(1).replace(", delta=1e-6", "")], "line 3: Gaussian noise needs"),
        (GAUSSIAN, [RELEASE.format(1).replace('noise="gaussian", ', "")], "has no `delta`"),
    ],
)
def test_a_program_is_held_to_what_it_declares(tmp_path, keys, lines, refusal):
    printed = in_memory(program(tmp_path, *lines), *keys)
    assert (printed.status, refusal in " ".join(printed.err.split())) == (2 * bool(refusal), True)


def released(protocol, size, **keys):
    async def work(mpc, mine):
        zeros = await mpc.sum(np.zeros(size, int), bounds=(0, 1))
        return await mpc.release(zeros, **keys) if keys else None

    inputs = dict.fromkeys("abcd", 0)
    return blindsum.simulate(work, inputs, protocol=protocol, seed=1, broker="memory")


@pytest.mark.parametrize(("protocol", "draws"), [("shamir", 1), ("additive", 4 / 3)])
def test_a_release_takes_a_sensitivity_that_is_not_whole(protocol, draws):
    result = released(protocol, 4000, sensitivity=2**0.5, epsilon=1, noise="gaussian", delta=1e-6)
    assert (result.privacy.epsilon, result.privacy.delta) == (1, 1e-6)
    assert np.std(result.outputs["a"]) == pytest.approx(4.531 * (2 * draws) ** 0.5, rel=0.04)


@pytest.mark.campaign
@pytest.mark.parametrize("sigma", [0.5, 4.53, 35, 1e3, 1e6, 1e9, 1e12])
def test_a_joint_draw_costs_at_most_twice_a_laplace_one(sigma):
    def cost(**keys):
        it = released("shamir", 1000, **keys).cost
        return np.array([it.bytes, it.rounds])

    moved, base = int(np.ceil(sigma / 2**0.5)), cost()
    laplace = cost(sensitivity=moved, epsilon=moved / (sigma / 2**0.5)) - base
    gaussian = cost(sensitivity=sigma / 4.531, epsilon=1, noise="gaussian", delta=1e-6) - base
    print(f"σ = {sigma:g}: {gaussian} bytes and rounds, {(gaussian / laplace).round(2)} times")
    assert (gaussian <= 2 * laplace).all()
