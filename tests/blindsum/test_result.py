"""A result at a prompt, in a notebook and as a data frame."""

import numpy as np
import pytest

import blindsum
from reports import HOSTILE, hostile_scenario, parsed


@pytest.fixture(scope="module")
def pay():
    return blindsum.run("pay-gap", broker="memory", seed=1)


async def to_ana(mpc, mine):
    return await mpc.open(await mpc.sum(mine), to=["ana"])


def summed(value):
    return blindsum.simulate(to_ana, dict.fromkeys(["ana", "bo", "cy"], value), broker="memory")


def test_a_prompt_and_a_notebook_show_the_same_table(pay):
    first = f"F {pay.results[0].value:,.0f}"
    for shown in " ".join(repr(pay).split()), parsed(pay._repr_html_()).text:
        assert "released: protocol additive, mode curator, ε = 1" in shown
        assert f"gender released 95% interval exact {first}" in shown.replace("─", "").replace(
            "  ", " "
        )
        assert "not private" in shown


def test_an_abort_shows_its_reason_and_has_no_rows():
    overrides = {"protocol.name": "shamir", "adversary.effort": 0}
    result = blindsum.run("cheater", broker="memory", overrides=overrides)
    assert result.reason in " ".join(repr(result).split())
    assert len(result.to_pandas()) == len(result.to_polars()) == 0


def test_a_long_output_is_shown_briefly():
    assert "ana     [0, 3, 6, 9, 12, 15, ...]" in repr(summed(np.arange(10_000)))


@pytest.mark.parametrize("convert", ["to_pandas", "to_polars"])
def test_a_frame_has_the_released_numbers_and_no_exact_answer(pay, convert):
    frame = getattr(pay, convert)()
    assert list(frame.columns)[:8] == [
        "query",
        "gender",
        "role",
        "measure",
        "value",
        "low",
        "high",
        "too_small",
    ]
    assert list(frame["value"]) == [row.value for row in pay.results]
    assert list(frame["high"]) == [row.interval[1] for row in pay.results]
    assert frame["ratio"][0] == pay.results[0].ratio.value
    assert pay.simulation.truth[0].value not in frame.to_numpy().ravel().tolist()


@pytest.mark.parametrize("convert", ["to_pandas", "to_polars"])
def test_a_frame_keeps_a_programs_integers_whole(convert):
    assert list(getattr(summed(2**57 + 1), convert)()["output"]) == [3 * 2**57 + 3, None, None]
    assert list(getattr(summed(np.arange(2)), convert)()["output"][0]) == [0, 3]


def test_a_category_has_its_own_column_and_stays_text_in_a_notebook(tmp_path):
    result = blindsum.run(hostile_scenario(tmp_path), broker="memory")
    frame = result.to_polars()
    assert frame["value"].dtype.is_float()
    assert list(frame["category"]) == [None, None, None, result.results[-1].value]
    shown = parsed(result._repr_html_())
    assert all(name in shown.text for name in HOSTILE)
    assert not shown.all("script") + shown.all("img")
