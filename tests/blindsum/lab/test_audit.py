import io
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from blindsum.lab import audit as lab
from blindsum.lab.lower_bound import lower_bound
from blindsum.lab.repeated import Repeated
from blindsum.render.html.lab_pages import audit_page
from blindsum.render.text.audit import show_audit
from blindsum.render.text.terminal import Terminal
from blindsum.scenario.load import load_scenario
from commands import command
from protocol.core.errors import Abort
from release.modes import capacity
from release.modes.joint import joint_precision
from release.noise.laplace import LAPLACE
from release.queries.plan import Plan
from release.statistics.sensitivity import Neighbours
from reports import parsed


@pytest.fixture
def audit(monkeypatch, request):
    """Audit in this process, where a test can break the mechanism."""
    monkeypatch.setattr(lab, "on_all_cores", lambda jobs: enumerate(job() for job in jobs))

    def run(scenario, trials=12_000, messages=False, **keys):
        overrides = {key.replace("__", "."): value for key, value in keys.items()}
        if not messages:
            request.getfixturevalue("release_only")
        return lab.audit(load_scenario(scenario, overrides), trials, seed=3)

    return run


@pytest.fixture
def tables(tmp_path):
    """A study of tables, in which a row can be replaced by one with an empty cell."""
    (tmp_path / "rows.csv").write_text("x,group\n1000,a\n1050,b\n1100,a\n")
    (path := tmp_path / "tables.toml").write_text("""
        columns = { x = { bounds = [1000, 1100] }, group = { categories = ["a", "b"] } }
        split = { data = "rows.csv", parties = 3 }
        release = { mode = "local", epsilon = 1 }
        query = [{ name = "total", statistic = "sum", column = "x" }]
    """)
    return str(path)


def shown(report):
    show_audit(Terminal(file=(text := io.StringIO())), report)
    return " ".join(text.getvalue().split())


@pytest.mark.parametrize(
    ("scenario", "keys"),
    [
        ("salaries", {"messages": True}),
        ("salaries", {"release__mode": "distributed"}),
        ("salaries", {"release__mode": "local"}),
        ("skipped-noise", {"adversary__corrupt": ["ana"]}),
        pytest.param("payroll", {"trials": 60_000}, marks=pytest.mark.campaign),
        pytest.param(
            "salaries",
            {"release__mode": "joint", "protocol__name": "shamir", "messages": True},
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


@pytest.mark.parametrize("step", [2, 3, 97, 1000])
def test_noise_on_a_lattice_is_caught(audit, monkeypatch, step):
    real = LAPLACE.sample
    monkeypatch.setattr(LAPLACE, "sample", lambda rng, scale, n: real(rng, scale, n) // step * step)
    assert audit("salaries", 1000)["epsilon_lower_bound"] > 3


def test_noise_that_is_only_mostly_even_is_caught(audit, monkeypatch):
    def sample(rng, scale, n, real=LAPLACE.sample):
        return real(rng, scale, n) // 2 * 2 + (rng.below(10, n) == 0)

    monkeypatch.setattr(LAPLACE, "sample", sample)
    assert 1.5 < audit("salaries", 3000)["epsilon_lower_bound"] < 1 + np.log(9)


@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_a_sensitivity_that_ignores_empty_cells_is_caught(audit, tables, monkeypatch, statistic):
    """For the mean, it leaves the count with no noise at all."""
    query = [{"name": "it", "statistic": statistic, "column": "x"}]
    assert 0.3 < audit(tables, 2000, query=query)["epsilon_lower_bound"] <= 1
    monkeypatch.setattr(Neighbours, "changes", lambda _, low, high, groups: [(high - low,)])
    report = audit(tables, 2000, query=query)
    assert report["epsilon_lower_bound"] > 4
    assert "(x empty)" in shown(report)


def test_a_sensitivity_that_ignores_moves_between_groups_is_caught(audit, tables, monkeypatch):
    monkeypatch.setattr(Neighbours, "changes", lambda _, low, high, groups: [(high,)])
    query = [{"name": "it", "statistic": "sum", "column": "x", "by": ["group"]}]
    assert audit(tables, 4000, query=query)["epsilon_lower_bound"] > 1.4


def test_a_sensitivity_that_is_blind_to_the_middle_of_the_range_is_caught(audit, monkeypatch):
    """A square about the centre is the same at both ends."""
    real = Plan._block

    def block(plan, component, *rest):
        it = real(plan, component, *rest)
        return replace(it, scale=Fraction(0)) if "square" in component.name else it

    monkeypatch.setattr(Plan, "_block", block)
    query = [{"name": "it", "statistic": "variance", "column": "salary"}]
    assert audit("salaries", 1000, query=query)["epsilon_lower_bound"] > 4


def test_a_sensitivity_that_ignores_a_persons_other_rows_is_caught(audit, tables, monkeypatch):
    keys = {"release__mode": "curator", "release__rows_per_person": 3}
    assert 0.6 < audit(tables, 2000, **keys)["epsilon_lower_bound"] <= 1
    monkeypatch.setattr(LAPLACE, "scale", lambda sensitivity, *_: Fraction(sensitivity, 3))
    report = audit(tables, 2000, **keys)
    assert report["epsilon_lower_bound"] > 2
    assert report["neighbours"]["second"] == [{"rows": 3, "values": {"x": 1100}}]


def test_too_little_noise_on_one_block_is_found_whatever_the_plan_declares(audit, monkeypatch):
    """The declared scales favour the two ends, which leave the squares where they are."""
    query = [{"name": "it", "statistic": "variance", "column": "salary"}]
    squares = load_scenario("salaries", {"query": query}).study.plan.blocks[-1].scale
    real = LAPLACE.sample
    monkeypatch.setattr(
        LAPLACE,
        "sample",
        lambda rng, scale, n: real(rng, scale / (20 if scale == squares else 1), n),
    )
    assert audit("salaries", 2000, query=query)["epsilon_lower_bound"] > 2


def test_one_draw_shared_by_two_groups_is_caught(audit, tables, monkeypatch):
    real = LAPLACE.sample
    monkeypatch.setattr(LAPLACE, "sample", lambda rng, scale, n: real(rng, scale, n // 2).repeat(2))
    query = [{"name": "it", "statistic": "count", "by": ["group"]}]
    assert audit(tables, 1000, query=query, release__mode="curator")["epsilon_lower_bound"] > 3


def test_no_two_runs_of_an_audit_share_a_seed(audit, monkeypatch):
    seeds, real = [], lab.assign_roles

    def assign_roles(roles, adversary, seed, **keys):
        seeds.append(seed)
        return real(roles, adversary, seed, **keys)

    monkeypatch.setattr(lab, "assign_roles", assign_roles)
    assert audit("salaries", 200, messages=True)["neighbours"]["tried"] > 1
    assert len(set(seeds)) == len(seeds) > 4


def test_an_audit_says_when_the_messages_could_only_be_tested(audit, monkeypatch):
    real = lab.examine
    monkeypatch.setattr(lab, "examine", lambda *it: replace(real(*it), leak="none-found"))
    assert "could only be tested" in audit("salaries", 200, messages=True)["caveats"][0]


def test_an_audit_says_when_its_trials_cannot_reach_the_claim(audit):
    assert "no ε above 4.5" in audit("salaries", 1000, release__epsilon=8)["caveats"][-1]


@pytest.mark.parametrize("outcome", [{}, {"violated": True}, {"epsilon_claimed": None}])
def test_caveats_stand_beside_every_verdict(audit, outcome):
    report = audit("salaries", 200) | outcome
    assert "Raise --trials" in shown(report)
    page = parsed(audit_page(report, []))
    assert "Raise --trials" in page.one("#bound").text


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
    report = audit(scenario, 4000, messages=True, **keys)
    assert report["violated"]
    assert report["test"]["on"] == on


def test_an_attack_that_gets_the_audited_party_left_out_is_no_pass(audit, tmp_path):
    (tmp_path / "own.py").write_text(
        "import blindsum\n"
        "class AccusesDee(blindsum.Strategy):\n"
        "    def accuse(self, step): return [3]\n"
    )
    adversary = {"corrupt": ["ana"], "strategy": f"{tmp_path / 'own.py'}:AccusesDee", "effort": 0}
    release = {"mode": "distributed", "epsilon": 1}
    with pytest.raises(Abort, match="dee, whose data the audit varies, was left out"):
        audit("cheater", 200, protocol__name="shamir", release=release, adversary=adversary)


def test_a_study_that_nearly_fills_the_field_can_be_audited(audit):
    report = audit("salaries", 4000, columns__salary__bounds=[0, 10**10])
    assert 0.7 < report["epsilon_lower_bound"] <= 1


def test_a_study_with_many_totals_is_audited_a_few_copies_at_a_time(audit, monkeypatch):
    monkeypatch.setattr(capacity, "MAX_CELLS", 100)
    assert audit("salaries", 400)["trials"] == 400


@pytest.mark.campaign
def test_an_audit_says_where_it_is_weak(audit):
    assert audit("salaries", messages=True)["caveats"] == []
    median = [{"name": "median", "statistic": "quantile", "column": "salary", "q": 0.5}]
    verdict = shown(audit("salaries", 200, query=median))
    assert "weak for those" in verdict
    assert "Raise --trials" in verdict


def test_the_bound_rarely_passes_the_truth():
    rng, over = np.random.default_rng(0), 0
    for _ in range(60):
        samples = [shift + rng.laplace(size=(800, 1)) for shift in (0, 1)]
        over += lower_bound(samples, 0, 0.05).epsilon > 1
    assert over <= 3


def test_the_bound_rarely_passes_the_truth_when_many_tests_compete_on_nothing():
    rng = np.random.default_rng(0)
    pairs = (list(rng.integers(0, 50, (2, 400, 12))) for _ in range(60))
    assert sum(lower_bound(samples, 0, 0.05).epsilon > 0 for samples in pairs) <= 3


def test_residues_are_read_from_totals_too_large_for_a_float():
    noise = 2 * np.random.default_rng(0).integers(2**58, 2**59, (2, 1000, 1))
    assert lower_bound([noise[0], noise[1] + 1], 0, 0.01).epsilon > 4


def test_a_repeated_plan_holds_no_one_to_one_row_and_keeps_the_joint_precision():
    plan = replace(load_scenario("payroll").study.plan, epsilon=Fraction(20))
    plan = replace(plan, neighbours=Neighbours(people=(1,)))
    assert Repeated.of(plan, 1).neighbours.people == ()
    assert joint_precision(Repeated.of(plan, 1)) == joint_precision(plan)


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
