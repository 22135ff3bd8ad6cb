"""From released marginals to rows."""

import ast
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from protocol.core import field
from protocol.core.randomness import Randomness
from release.modes import MODES
from release.modes.readout import read_plain, read_release
from release.noise.gaussian import GAUSSIAN
from release.noise.laplace import LAPLACE
from release.queries.limits import InputLimits
from release.queries.query import Query
from release.statistics.columns import Category, Rows
from release.statistics.synthesis import drawing, reproducible, table
from release.statistics.synthesis.table import Marginals, synthesised
from release.statistics.synthetic import Synthetic
from releases import plan_of, released, rows_of


def chain(rows, width=5, size=4, tie=0.6):
    """Each column copies the one before, or else is drawn afresh."""
    rng, odds = np.random.default_rng(0), np.arange(size, 0, -1) / (size * (size + 1) / 2)
    columns = [rng.choice(size, rows, p=odds)]
    for _ in range(width - 1):
        columns.append(
            np.where(rng.random(rows) < tie, columns[-1], rng.choice(size, rows, p=odds))
        )
    return np.column_stack(columns)


def study_of(real, mode="curator", size=4, **keys):
    on = tuple(Category(f"c{at}", tuple(map(str, range(size)))) for at in range(real.shape[1]))
    plan = plan_of(mode, Query("q", Synthetic(on)), **keys)
    values = {it.name: cells for it, cells in zip(on, real.T, strict=True)}
    return plan, plan.vector([Rows(len(real), values, {it: values[it] >= 0 for it in values})])


async def made_from(real, epsilon, noise=GAUSSIAN):
    plan, vector = study_of(real, epsilon=epsilon, noise=noise)
    totals, [it] = await released(plan, "curator", [vector], Randomness.repeatable(1)), plan.layout
    return synthesised(it.query.statistic.source_of_rows(it.totals(totals), it.distribution(1, 0)))


def distance(real, made, ways):
    def shares(rows, at):
        return np.bincount(rows[:, at] % 5 @ 5 ** np.arange(ways), minlength=5**ways) / len(rows)

    every = map(list, combinations(range(real.shape[1]), ways))
    return np.mean([np.abs(shares(real, it) - shares(made, it)).sum() / 2 for it in every])


def shuffled(real):
    return np.random.default_rng(1).permuted(real, axis=0)


@pytest.mark.parametrize("noise", [GAUSSIAN, LAPLACE])
async def test_the_rows_keep_pairs_and_a_trees_triples(noise):
    made = await made_from(real := chain(20_000), 1, noise)
    assert distance(real, made.codes, 2) < 0.01 < 0.2 < distance(real, shuffled(real), 2)
    assert distance(real, made.codes, 3) < 0.03
    assert len(made.clear) == 10
    assert 0 < abs(len(made.codes) - len(real)) < 150


async def test_a_tie_that_no_tree_can_hold_is_kept():
    real = np.random.default_rng(0).integers(0, 4, (20_000, 3))
    for at, (a, b) in enumerate(combinations(range(3), 2)):
        real[at::4, b] = real[at::4, a]
    made = (await made_from(real, 1)).codes
    for a, b in combinations(range(3), 2):
        assert (made[:, a] == made[:, b]).mean() == pytest.approx(0.4375, abs=0.015)


async def test_noise_is_not_taken_for_dependence():
    made = await made_from(real := shuffled(chain(20_000)), Fraction(1, 10))
    assert not made.clear
    # The released cells themselves are off by some 0.05.
    assert distance(real, made.codes, 2) < 0.025


async def test_missing_values_are_a_category_only_where_there_are_some():
    real = chain(20_000)
    real[(real[:, 0] == 3) & (real[:, 1] == 3), 2] = -1
    made = (await made_from(real, 1)).codes
    assert (made == 4).any(axis=0).tolist() == [False, False, True, False, False]
    assert (made[:, 2] == 4).mean() == pytest.approx((real[:, 2] < 0).mean(), abs=0.005)
    assert (made[made[:, 2] == 4, 0] == 3).mean() > 0.9


async def test_many_rows_are_made_in_batches_and_only_up_to_the_limit(monkeypatch):
    monkeypatch.setattr(drawing, "_ODDS", 12_000)
    monkeypatch.setattr(table, "MOST_ROWS", 15_000)
    made = await made_from(real := chain(20_001), 1)
    assert len(made.codes) == 15_000
    assert distance(real, made.codes, 2) < 0.015


def test_given_marginals_always_give_these_rows():
    """If this fails on some machine, parties would differ. If by design, raise VERSION."""
    counts = (Randomness.repeatable(it).below(400, 12) * np.arange(12) - 30 for it in range(6))
    labels = ("a", "b", None), ("a", "b", "c", None)
    shapes = [0, 1, 0, 1]
    cells = [len(labels[a]) * len(labels[b]) for a, b in combinations(shapes, 2)]
    counts = tuple(
        tuple(np.resize(it, size).tolist()) for it, size in zip(counts, cells, strict=True)
    )
    source = Marginals(tuple("wxyz"), tuple(labels[it] for it in shapes), counts, 21.5, 12_000)
    found = [synthesised(replace(source, peaked=it)).fingerprint for it in (False, True)]
    assert (table.VERSION, found) == (1, ["86afd53c98617b63", "6b3b3a7784029ed7"])


def test_no_step_is_left_to_a_librarys_own_rounding():
    loose = {"dot", "matmul", "einsum", "mean", "average", "exp", "log", "power", "linalg", "sum"}
    for file in Path(table.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            assert not (isinstance(node, ast.Attribute) and node.attr in loose), file
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult | ast.Pow):
                assert ast.unparse(node).startswith("2 ** "), file


def test_the_stand_ins_for_exp_and_log_are_close():
    values = np.geomspace(1e-30, 1e30, 200)
    assert reproducible.log(values) == pytest.approx(np.log(values), abs=1e-5)
    powers = np.linspace(-20, 0, 50)
    assert reproducible.exp(powers) == pytest.approx(np.exp(powers), rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("deviation", [0.0, 3.0, 1e15])
@pytest.mark.parametrize("size", [1, 50, 2**60])
def test_any_counts_that_a_liar_could_cause_still_give_rows(size, deviation):
    rng, labels = np.random.default_rng(0), ("a", "b", "c", None)
    for rows, peaked in (0, False), (1, True), (3, False), (500, True):
        counts = tuple(map(tuple, rng.integers(-size, size, (3, 16)).tolist()))
        made = synthesised(Marginals(tuple("xyz"), (labels,) * 3, counts, deviation, rows, peaked))
        assert made.codes.shape == (rows, 3)
        assert set(made.codes.ravel()) <= {0, 1, 2, 3}


@pytest.mark.parametrize(("mode", "noise"), [("curator", LAPLACE), ("distributed", GAUSSIAN)])
async def test_the_counts_intervals_cover(mode, noise):
    plan, vector = study_of(chain(500, 3), mode, noise=noise)
    truths, rng, held = (
        [it.estimate.value for it in read_plain(plan, vector)],
        Randomness.repeatable(0),
        [],
    )
    assert truths[0] == sum(truths[1:6]) == 500
    for _ in range(120):
        totals = await released(plan, mode, [vector, 0 * vector, 0 * vector], rng)
        ends = (it.estimate.interval for it in read_release(plan, MODES[mode], totals, 3))
        held += [low <= truth <= high for (low, high), truth in zip(ends, truths, strict=True)]
    assert 0.93 < np.mean(held) < 0.97


def is_allowed(limits, vector):
    entered = field.encode(vector)
    if limits.hint_count:
        entered = np.concatenate([entered, limits.hints(entered)])
        x, y, z = entered[limits.products]
        if (field.mul(x, y) != z).any():
            return False
    return bool((limits.slacks(entered) <= limits.most).all())


def test_a_table_is_held_to_its_rows_in_each_marginal():
    plan, vector = study_of(chain(100, 3))
    limits = InputLimits(replace(plan, max_rows=100))(0)
    assert is_allowed(limits, vector)
    vector[[0, -1]] += -1, 1
    assert not is_allowed(limits, vector)


def test_a_person_is_held_to_one_row_that_all_marginals_agree_on():
    plan, _ = study_of(chain(1, 3), people=(0,))
    ours, other = (plan.vector([rows_of({"c0": [2], "c1": [it], "c2": [3]})]) for it in (1, 0))
    limits = InputLimits(plan)(0)
    assert is_allowed(limits, ours)
    assert is_allowed(limits, other)
    assert not is_allowed(limits, np.append(ours[:25], other[25:]))
    assert not is_allowed(limits, 2 * ours)
