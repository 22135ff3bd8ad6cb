"""The audit tells sound sparse vectors from broken ones."""

import pytest

from commands import command

# The mechanism of ReusableHoldout, with one crossing, at 1/SIGMA for the search and again for the answer.
OWN = """
from fractions import Fraction
from blindsum.holdout.thresholdout import Draws, Thresholdout
from protocol.core.randomness import Randomness

draws = Draws(Randomness.repeatable(1), Fraction(SIGMA))

def mechanism(data, rng):
    votes, holdout = int((data["vote"] > 0).sum()), Thresholdout(draws, 2, 1)
    for asked, training in enumerate([0, 3, 0, 3]):
        if crossed := holdout.check(training, votes):
            return asked, crossed[0]
"""


def audit(code, trials):
    options = "--mechanism", code, "--trials", trials, "--seed", 1, "--json"
    return command("audit", "sparse-vector", *options).json


@pytest.mark.parametrize(
    ("name", "trials", "violated"),
    [
        ("sound", 2000, False),
        ("no_query_noise", 2000, True),
        pytest.param("no_cutoff", 10_000, True, marks=pytest.mark.campaign),
        pytest.param("sound", 10_000, False, marks=pytest.mark.campaign),
    ],
)
def test_the_built_in_ones(tmp_path, name, trials, violated):
    command("scenarios", "sparse-vector", "--copy", tmp_path)
    assert audit(f"{tmp_path / 'sparse.py'}:{name}", trials)["violated"] == violated


@pytest.mark.parametrize(("sigma", "violated"), [("2", False), ("1, 2", True)])
def test_thresholdout_passes_and_fails_with_too_little_noise(tmp_path, sigma, violated):
    (tmp_path / "own.py").write_text(OWN.replace("SIGMA", sigma))
    report = audit(f"{tmp_path / 'own.py'}:mechanism", 6000)
    assert (report["violated"], report["epsilon_lower_bound"] > 0.2) == (violated, True)
