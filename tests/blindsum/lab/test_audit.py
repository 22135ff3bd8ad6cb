from fractions import Fraction

import numpy as np
import pytest

from blindsum.lab import audit as lab
from blindsum.lab.lower_bound import lower_bound
from blindsum.lab.repeated import Repeated
from blindsum.render.text.audit import audit_verdict
from blindsum.scenario.load import load_scenario
from commands import command
from release.modes import capacity
from release.noise.laplace import LAPLACE


@pytest.fixture
def audit(monkeypatch):
    """Audit in this process, where a test can break the mechanism."""
    monkeypatch.setattr(lab, "on_all_cores", lambda jobs: enumerate(job() for job in jobs))

    def run(scenario, trials=12_000, **keys):
        overrides = {key.replace("__", "."): value for key, value in keys.items()}
        return lab.audit(load_scenario(scenario, overrides), trials, seed=3)

    return run


@pytest.mark.parametrize(
    ("scenario", "keys"),
    [
        ("salaries", {}),
        ("salaries", {"release__mode": "distributed"}),
        ("salaries", {"release__mode": "local"}),
        ("skipped-noise", {"adversary__corrupt": ["ana"]}),
        pytest.param("payroll", {"trials": 60_000}, marks=pytest.mark.campaign),
        pytest.param(
            "salaries",
            {"release__mode": "joint", "protocol__name": "shamir"},
            marks=pytest.mark.campaign,
        ),
    ],
)
def test_a_correct_mechanism_measures_just_under_its_claim(audit, scenario, keys):
    report = audit(scenario, **keys)
    assert 0.8 < report["epsilon_lower_bound"] <= report["epsilon_claimed"] == 1
    assert not report["violated"]


@pytest.mark.campaign
def test_randomized_response_measures_just_under_ln_3(audit):
    assert 0.8 < audit("two-coins", 3000)["epsilon_lower_bound"] < np.log(3)


def test_a_sampler_with_half_the_scale_is_caught(audit, monkeypatch):
    real = LAPLACE.sample
    monkeypatch.setattr(LAPLACE, "sample", lambda rng, scale, n: real(rng, scale / 2, n))
    assert audit("salaries")["epsilon_lower_bound"] > 1.6


@pytest.mark.parametrize(
    ("scenario", "keys", "on"),
    [
        ("skipped-noise", {}, "release"),
        ("skipped-noise", {"adversary__strategy": "observe"}, "release"),
        ("salaries", {"adversary__corrupt": ["curator"]}, "release"),
        ("salaries", {"adversary__corrupt": ["ana", "bo"], "protocol__name": "shamir"}, "messages"),
    ],
)
@pytest.mark.campaign
def test_a_coalition_past_the_guarantee_is_caught(audit, scenario, keys, on):
    report = audit(scenario, 4000, **keys)
    assert report["violated"]
    assert report["test"]["on"] == on


def test_a_study_that_nearly_fills_the_field_can_be_audited(audit):
    report = audit("salaries", 4000, columns__salary__bounds=[0, 10**10])
    assert 0.7 < report["epsilon_lower_bound"] <= 1


def test_a_study_with_many_totals_is_audited_a_few_copies_at_a_time(audit, monkeypatch):
    monkeypatch.setattr(capacity, "MAX_CELLS", 100)
    assert audit("salaries", 400)["trials"] == 400


@pytest.mark.campaign
def test_an_audit_says_where_it_is_weak(audit):
    assert audit("salaries")["caveats"] == []
    median = [{"name": "median", "statistic": "quantile", "column": "salary", "q": 0.5}]
    verdict = audit_verdict(audit("salaries", 200, query=median))
    assert "weak for those" in verdict
    assert "Raise --trials" in verdict


def test_the_bound_rarely_passes_the_truth():
    rng, over = np.random.default_rng(0), 0
    for _ in range(60):
        samples = [shift + rng.laplace(size=(800, 1)) for shift in (0, 1)]
        over += lower_bound(samples, 0, 0.05).epsilon > 1
    assert over <= 3


def test_repeating_a_plan_keeps_its_scales_and_its_cells():
    plan = load_scenario("payroll").study.plan
    wide, vector = Repeated.of(plan, 5), np.arange(plan.size)
    assert [block.scale for block in wide.blocks] == [block.scale for block in plan.blocks]
    assert (wide.separate(wide.repeat(vector)) == vector).all()
    assert Repeated.of(plan, 5, Fraction(1, 2)).blocks[0].scale == plan.blocks[0].scale / 2


@pytest.mark.campaign
def test_the_command_says_when_a_claim_is_violated():
    assert "VIOLATED" in command("audit", "salaries", "--noise-scale", 0.5, "--trials", 2000).out
    assert "needs queries" in command("audit", "richest").err
