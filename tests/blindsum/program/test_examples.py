"""The built-in programs, and the code in docs/python.md."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blindsum
from schemes import MULTIPLYING

NAMES = ["ana", "bo", "cy", "dee", "eli"]
MANUAL = Path(__file__).parents[3] / "docs" / "python.md"


def output_of(scenario, inputs=(), **overrides):
    overrides |= {f"party.{name}.input": mine for name, mine in zip(NAMES, inputs, strict=False)}
    result = blindsum.run(scenario, broker="memory", overrides=overrides)
    assert result.simulation.outcome == "correct"
    return next(iter(result.outputs.values()))


@settings(max_examples=6)
@given(st.lists(st.sampled_from([0, 1, 10**15]) | st.integers(0, 10**15), min_size=5, max_size=5))
def test_richest(fortunes):
    assert output_of("richest", fortunes) == {"richest": NAMES[np.argmax(fortunes)]}


@settings(max_examples=6)
@given(st.lists(st.sampled_from([0, 1, 10**9]) | st.integers(0, 10**9), min_size=4, max_size=4))
def test_auction(bids):
    assert output_of("auction", bids) == {
        "winner": NAMES[np.argmax(bids)],
        "price": sorted(bids)[-2],
    }


def test_an_auction_goes_on_without_its_highest_bidder():
    lost = {"corrupt": ["bo"], "strategy": "crash", "when": "during-input", "effort": 0}
    assert output_of("auction", adversary=lost) == {"winner": "cy", "price": 410}


@pytest.mark.parametrize("protocol", MULTIPLYING)
def test_covariance(protocol):
    x, y = np.random.default_rng(1).integers(0, 10**6, (2, 8)).tolist()
    keys = {"party.school.input": x, "party.employer.input": y, "protocol.name": protocol}
    expected = np.cov(x, y, bias=True)[0, 1]
    assert output_of("covariance", **keys) == {"covariance": pytest.approx(expected)}


@pytest.mark.campaign
def test_the_manual_prints_what_it_says(tmp_path):
    code = "\n".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL))
    (tmp_path / "manual.py").write_text(code, "utf-8")
    printed = subprocess.check_output([sys.executable, tmp_path / "manual.py"], text=True)
    promised = re.findall(r"print\(.*\)  # (.*)", code)
    assert len(promised) > 4
    assert printed.splitlines() == promised
