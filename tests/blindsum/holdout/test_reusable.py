"""`ReusableHoldout`: its answers, its budget, and the functions that must not break it."""

import copy
import math
import pickle
import re
import sys
import warnings
from collections import Counter
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from blindsum import InputError, ReusableHoldout
from blindsum.holdout.reusable import STEPS
from blindsum.holdout.thresholdout import Draws, Thresholdout, epsilon_of, sigma_for
from protocol.core.randomness import Randomness

ROWS = 2000


def made(training=0.2, holdout=0.2, **terms):
    terms = {"epsilon": 2, "crossings": 2, "seed": 1} | terms
    return ReusableHoldout([training] * ROWS, [holdout] * ROWS, **terms)


def test_a_training_mean_that_holds_is_repeated_and_costs_no_crossing():
    holdout = made(0.2, 0.21)
    assert [holdout.mean(float) for _ in range(20)] == [pytest.approx(0.2, abs=1e-12)] * 20
    assert holdout.remaining == 2


def test_one_that_does_not_is_corrected_until_the_budget_runs_out():
    holdout = made(0.9, 0.5)
    first, second = holdout.mean(float), holdout.mean(float)
    assert first != second
    assert [first, second] == pytest.approx([0.5, 0.5], abs=0.01)
    assert "0 of 2 crossings left" in repr(holdout)
    with pytest.raises(InputError, match="run out"):
        holdout.mean(lambda row: pytest.fail("a spent holdout was read"))


def test_noise_is_fresh_without_a_seed():
    assert len({made(0.9, 0.5, seed=None).mean(float) for _ in range(2)}) == 2
    assert len({made(0.9, 0.5).mean(float) for _ in range(2)}) == 1


@pytest.mark.filterwarnings("ignore:With")
def test_answers_have_the_noise_that_epsilon_calls_for():
    holdout = ReusableHoldout(
        [1] * 200, [0.5] * 200, epsilon=1000, crossings=1500, seed=1, threshold=0
    )
    errors = [holdout.mean(float) - 0.5 for _ in range(1500)]
    sigma = 2 * 1500 / (1000 * 200)
    assert stats.kstest(errors, stats.laplace(0, sigma).cdf).pvalue > 0.01
    assert np.abs(errors).mean() == pytest.approx(sigma, rel=0.07)


def test_crossings_have_the_law_of_noise_on_both_sides_with_a_new_threshold_after_each():
    draws, seen, trials = Draws(Randomness.repeatable(1), Fraction(1)), Counter(), 40_000
    for _ in range(trials):
        mechanism = Thresholdout(draws, 3, 2)
        seen[tuple(mechanism.check(5, 3) is not None for _ in range(2))] += 1

    def fit(on_threshold, on_gap, renewed=True):
        weights = stats.dlaplace(1 / on_threshold).pmf(shifts := np.arange(-99, 100))
        yes = stats.dlaplace(1 / on_gap).sf(3 + shifts - 2)
        then = weights @ yes if renewed else yes
        law = [(1 - yes) ** 2, (1 - yes) * yes, yes * (1 - then), yes * then] @ weights
        counts = [seen[it] for it in product([False, True], repeat=2)]
        return stats.chisquare(counts, trials * law / law.sum()).pvalue

    assert fit(2, 4) > 0.01
    assert max(fit(1, 4), fit(2, 3), fit(2, 4, renewed=False)) < 1e-4


@pytest.mark.filterwarnings("ignore:With")
def test_a_delta_lowers_the_noise_of_many_crossings_and_never_raises_it():
    one, delta = Fraction(1), Fraction(1, 10**6)
    assert sigma_for(1, 1, one, delta) == sigma_for(1, 1, one, Fraction(0)) == 2
    sigma = sigma_for(1, 500, one, delta)
    # The closed form for ρ-zCDP is looser, and the best bound for Gaussian noise tighter.
    assert 4.2 * math.sqrt(1000) < sigma < 5.4 * math.sqrt(1000)
    assert epsilon_of(1, 500, sigma, delta) == pytest.approx(1, abs=0.002)
    assert made(crossings=50, epsilon=9, delta=1e-6).margin < made(crossings=50, epsilon=9).margin


def test_a_gap_past_the_margin_is_seldom_passed():
    margin = made().margin
    passed = [made(0.2, 0.2 + margin, seed=it).mean(float) < 0.21 for it in range(20)]
    assert sum(passed) <= 1


def raising(error):
    raise error


# What a function might do on a row that only the holdout has.
MISHAPS = {
    "large": lambda: 1e9,
    "negative": lambda: -3,
    "NaN": lambda: math.nan,
    "infinite": lambda: math.inf,
    "huge": lambda: 10**400,
    "nothing": lambda: None,
    "text": lambda: "1",
    "several": lambda: np.ones(5),
    "complex": lambda: 1j,
    "missing": lambda: pd.NA,
    "raises": lambda: raising(KeyError("secret")),
    "stops": lambda: raising(StopIteration),
    "exits": lambda: sys.exit("secret"),
    "warns": lambda: np.float64(1) / 0,
    "prints": lambda: print("secret"),
}


def test_no_row_moves_the_totals_by_more_than_one():
    outcomes = [*MISHAPS.values(), *(lambda it=it: it for it in (0, 0.3, 0.5, 1, True))]
    holdout = made(holdout=0)
    holdout._holdout = [0]
    totals = [holdout._holdout_totals(lambda _, it=it: it()) for it in outcomes]
    assert max(abs(a - c) + abs(b - d) for (a, b), (c, d) in product(totals, totals)) == STEPS


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_mishap_on_one_holdout_row_does_not_show(mishap, capsys):
    holdout = ReusableHoldout([0] * ROWS, [1] + [0] * ROWS, crossings=1, seed=1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert holdout.mean(lambda odd: MISHAPS[mishap]() if odd else 0.25) == 0.25
    assert (caught, *capsys.readouterr()) == ([], "", "")


@pytest.mark.parametrize("mishap", [it for it in MISHAPS if it != "exits"])
@pytest.mark.filterwarnings("ignore:divide")
def test_on_a_training_row_it_is_refused_and_costs_nothing(mishap):
    holdout = made(0.9, 0.1)
    with pytest.raises(InputError, match=r"training row 0.*one row at a time"):
        holdout.mean(lambda _: MISHAPS[mishap]())
    assert holdout.remaining == 2


@pytest.mark.parametrize("remembered", [0, 0.5, 1])
def test_a_function_that_knows_only_the_training_rows_is_not_borne_out(remembered):
    holdout = made("seen", "unseen")
    with pytest.warns(UserWarning, match=r"failed.* about (99|100)% of the holdout"):
        assert holdout.mean({"seen": remembered}.__getitem__) == pytest.approx(0.5, abs=0.01)


TABLE = {"x": np.linspace(0, 1, ROWS), "y": np.arange(ROWS) % 2}
MATRIX = np.column_stack(list(TABLE.values()))


@pytest.mark.parametrize(
    ("table", "function"),
    [
        (TABLE, lambda row: row["x"] * row["y"]),
        (pd.DataFrame(TABLE, index=np.arange(ROWS)[::-1]), lambda row: row["x"] * row["y"]),
        (pl.DataFrame(TABLE), lambda row: row["x"] * row["y"]),
        (MATRIX, lambda row: row[:1] * row[1]),
        (list(zip(MATRIX, TABLE["y"], strict=True)), lambda row: row[0][0] * row[1]),
    ],
    ids=["dict", "pandas", "polars", "array", "pairs"],
)
def test_tables_of_each_kind(table, function):
    holdout = ReusableHoldout(table, copy.deepcopy(table), crossings=1, seed=1)
    assert holdout.mean(function) == pytest.approx((TABLE["x"] * TABLE["y"]).mean())


def test_a_function_of_the_whole_table_is_refused():
    frames = ReusableHoldout(pd.DataFrame(TABLE), pd.DataFrame(TABLE), crossings=1)
    arrays = ReusableHoldout(MATRIX, MATRIX.copy(), crossings=1)
    with pytest.raises(InputError, match="one row at a time"):
        frames.mean(lambda rows: rows["x"] > rows["x"].mean())
    with pytest.raises(InputError, match="one row at a time"):
        arrays.mean(lambda rows: rows[:, 0] / rows[:, 0].max())


def test_a_function_that_remembers_other_rows_is_refused():
    holdout, seen = ReusableHoldout(TABLE, dict(TABLE), crossings=1), [1e-9]

    def share_of_largest(row):
        seen[0] = max(seen[0], row["x"])
        return row["x"] / seen[0]

    with pytest.raises(InputError, match="two values"):
        holdout.mean(share_of_largest)


def test_an_empty_cell_does_not_change_the_type_of_other_rows():
    training, holdout = (pd.DataFrame({"k": [1] * ROWS + [last]}) for last in (1, None))
    assert (
        ReusableHoldout(training, holdout, crossings=1, seed=1).mean(lambda it: [0, 1][it["k"]])
        == 1
    )


def test_rows_are_copied_from_the_caller_and_for_each_call():
    training, rows = ([{"x": [0.5]} for _ in range(ROWS)] for _ in range(2))
    holdout = ReusableHoldout(training, rows, crossings=1, seed=1)
    for row in rows:
        row["x"][0] = 1
    assert [holdout.mean(lambda row: row["x"].pop()) for _ in range(2)] == [0.5, 0.5]


def test_the_budget_cannot_be_copied_or_spent_from_inside_a_question():
    holdout = made()
    for duplicate in (copy.copy, copy.deepcopy, pickle.dumps):
        with pytest.raises(TypeError, match="spend its budget again"):
            duplicate(holdout)
    with pytest.raises(InputError, match="one at a time"):
        holdout.mean(lambda _: holdout.mean(float))
    assert holdout.mean(float) == pytest.approx(0.2)


def test_too_few_rows_for_the_terms_are_warned_of():
    with pytest.warns(UserWarning, match="an overfitted one may pass"):
        ReusableHoldout([0] * 300, [1] * 300)


@pytest.mark.parametrize(
    "terms",
    [
        *({"epsilon": it} for it in (0, -1, math.nan, math.inf, "1", None, True)),
        *({"crossings": it} for it in (0, 1.5, 10**7)),
        *({"threshold": it} for it in (-0.1, 4, math.nan)),
        *({"delta": it} for it in (-1e-6, 0.5)),
    ],
    ids=str,
)
def test_bad_terms_are_named(terms):
    with pytest.raises(InputError, match=f"`{next(iter(terms))}`"):
        made(**terms)


@pytest.mark.parametrize(
    ("holdout", "complaint"),
    [
        (TABLE, "the same table"),
        ("holdout.csv", "is a str"),
        ((MATRIX, TABLE["y"]), r"zip\(X, y\)"),
        ([], "no rows"),
        ({"x": [1], "z": [1]}, "different columns"),
        ({"x": [1], "y": [1, 2]}, "differ in length"),
        ({"x": 1, "y": 1}, "a single value"),
        (pd.DataFrame(TABLE).to_dict(), "items are no cells"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "two columns of one name"),
    ],
)
def test_bad_tables_are_named(holdout, complaint):
    with pytest.raises(InputError, match=complaint):
        ReusableHoldout(TABLE, holdout)


def test_the_manual_prints_what_it_says(capsys):
    manual = (Path(__file__).parents[3] / "docs" / "overfitting.md").read_text("utf-8")
    [code] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)
