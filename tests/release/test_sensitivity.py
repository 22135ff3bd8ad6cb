"""The privacy loss of each statistic in each mode, by brute force over small neighbouring tables."""

from contextlib import suppress
from fractions import Fraction
from itertools import combinations_with_replacement, product

import numpy as np
import pytest

from blindsum.scenario.load import load_keys
from blindsum.scenario.queries import build_plan
from markers import slow
from parties.table import TableSource, Tally, read_table
from protocol.core import field
from release.modes import MODES
from release.noise.gaussian import GAUSSIAN
from release.noise.laplace import LAPLACE
from release.queries.plan import Plan
from release.queries.query import Query
from release.queries.responses import Responses
from release.statistics import STATISTICS as REGISTERED
from release.statistics.clamped import Clamped
from release.statistics.columns import Category, Number, Rows
from release.statistics.commonest import Commonest
from release.statistics.fairness import Fairness
from release.statistics.mean import Mean
from release.statistics.picking import EXCLUDED, Picker
from release.statistics.quantile import Quantile
from release.statistics.ratio import Ratio
from release.statistics.regression import Regression
from release.statistics.sensitivity import Neighbours
from release.statistics.survey import Census, Survey
from release.statistics.surveyed import SurveyedCount, SurveyedMean, SurveyedSum
from release.statistics.synthetic import Synthetic
from release.statistics.totals import Count, Sum
from release.statistics.variance import Variance
from releases import NOISY_MODES, PICKING_MODES, plan_of, rows_of


class Picked(Quantile):
    """So short a grid would otherwise be released as a histogram."""

    suits_noisy_picks = True


X, SIGNED = Number("x", 1, 4), Number("x", -3, 1)
BITS = Number("d", 0, 1), Number("o", 0, 1)
WEIGHTED = Survey(weight=Number("w", 0, 2), sampling=True)
FRAMED = Survey(population=Census((Category("s", ("a", "b")),), (5, 7)), sampling=True)
QUARTILES = Fraction(1, 4), Fraction(1, 2), Fraction(3, 4)
# A new statistic needs only a line here. Every value of its columns is tried, so keep them narrow.
STATISTICS = {
    "count": Count(),
    "sum": Sum(X),
    "signed sum": Sum(SIGNED),
    "mean": Mean(X),
    "signed mean": Mean(SIGNED),
    "clamped": Clamped(Number("outside", 0, 1), X),
    "median": Quantile(X, Fraction(1, 2), (1, 2, 4)),
    "low quantile": Quantile(X, Fraction(1, 5), (1, 2, 4)),
    "high quantile": Quantile(X, Fraction(9, 10), (1, 2, 4)),
    "bare median": Quantile(X, Fraction(1, 2), (1, 2, 3, 4), interval=False),
    "quartiles": Picked(Number("x", 0, 5), QUARTILES, tuple(range(6))),
    "bare quantiles": Picked(X, (Fraction(1, 10), *QUARTILES), (1, 2, 3, 4), interval=False),
    "median of a sample": Quantile(X, Fraction(1, 2), (1, 2, 4), sampling=True),
    "weighted count": SurveyedCount(WEIGHTED, 10),
    "weighted sum": SurveyedSum(WEIGHTED, 10, SIGNED),
    "weighted mean": SurveyedMean(WEIGHTED, 10, X),
    "coarse weighted mean": SurveyedMean(WEIGHTED, 10**17, X),
    "mean in a frame": SurveyedMean(FRAMED, 10, SIGNED),
    "variance": Variance(SIGNED, 10),
    "coarse variance": Variance(Number("x", 0, 9), 10**17),
    "ratio": Ratio(X, Number("y", -2, 1)),
    "regression": Regression(Number("y", 0, 2), (Number("x", -1, 1),), 10),
    "regression on labels": Regression(Number("y", 0, 1), (Category("x", ("a", "b", "c")),), 10),
    "fairness": Fairness(*BITS),
    "fairness with a score": Fairness(*BITS, Number("x", 0, 2, bins=(0, 1, 2))),
    "mode": Commonest(Category("x", ("a", "b", "c"))),
    "synthetic": Synthetic((Category("x", ("a", "b")), *(Category(it, ("a",)) for it in "yz"))),
}
NEIGHBOURS = {
    "add-remove": {},
    "add-remove, two rows": {"rows_per_person": 2},
    "replace": {"replace": True},
    "replace, two rows": {"replace": True, "rows_per_person": 2},
    "replace, complete": {"replace": True, "complete": True},
}
GROUP = Category("g", ("a", "b"))
FILTER = Number("passes", 0, 1)
EPSILON, RHO = 0.75, float(GAUSSIAN.cost(Fraction(1)).rho)
each_statistic = pytest.mark.parametrize("statistic", STATISTICS.values(), ids=STATISTICS)
each_mode_and_statistic = pytest.mark.parametrize(
    ("statistic", "mode"),
    [
        pytest.param(it, mode, id=f"{name}-{mode}")
        for (name, it), mode in product(STATISTICS.items(), NOISY_MODES)
        if not (it.marginals and mode == "local")
    ],
)


def kinds_of_row(plan, complete):
    """Return the vector of every row that there can be."""
    domains = {
        column.name: [
            *(
                range(column.low, column.high + 1)
                if isinstance(column, Number)
                else range(len(column.labels))
            ),
            *[None] * (not complete),
        ]
        for column in plan.columns
    } or {"unread": [0]}
    rows = (dict(zip(domains, cells, strict=True)) for cells in product(*domains.values()))
    vectors = [plan.vector([rows_of({name: [row[name]] for name in row})]) for row in rows]
    return np.unique(vectors, axis=0)


def changes(ones, others):
    return ones[:, None] - others[None]


def hidden_by(plan, moved):
    """Express each change in terms of the independent draws that would have to hide it."""
    effect = np.eye(plan.size, dtype=np.int64)
    for block in plan.noisy_blocks:
        for row in effect[block.cells]:
            draws = [field.encode(row[it.cells]) for it in plan.noisy_blocks]
            row[:] = field.decode(plan.with_noise(field.zeros(plan.size), draws))
    return np.abs(np.rint(moved @ np.linalg.inv(effect)))


def laplace_loss(plan, moved):
    hidden, loss = hidden_by(plan, moved), 0
    for block in plan.blocks:
        size = hidden[..., block.cells].sum(axis=-1)
        noisy = block in plan.noisy_blocks
        loss = loss + (size / float(block.scale) if noisy else np.where(size, np.inf, 0))
    return loss


class Forced(Picker):
    """Makes the same picks for every person, at random, and keeps the losses that each had."""

    def __init__(self, selection, people, seed):
        self.one, self.scale = field.element(1), selection.blocks[0].scale
        self.people, self.draw, self.seen = people, np.random.default_rng(seed), []

    async def maximum(self, x, y):
        return np.where(field.decode(x) < field.decode(y), y, x)

    async def least(self, losses, coarser=1):
        picks, _, candidates = losses.shape
        by_person = field.decode(losses).reshape(picks, self.people, -1, candidates).swapaxes(0, 1)
        self.seen.append(
            np.where(by_person == EXCLUDED, np.nan, by_person / float(coarser * self.scale))
        )
        return np.tile(self.draw.integers(0, candidates, by_person.shape[1:3]), self.people)


def pick_losses(it, ones, others, table, seed):
    """A pick's log odds move by at most the range of the changes in its losses, over the scale."""

    def losses(people):
        histograms = field.encode((people + table)[:, it.blocks[0].cells])
        picker = Forced(it, len(people), seed)
        with suppress(StopIteration):
            it.choice.pick(histograms.reshape(-1, it.choice.cells_per_group), picker).send(None)
        return picker.seen

    moved = map(changes, losses(ones), losses(others))
    return np.concatenate([np.nanmax(it, -1) - np.nanmin(it, -1) for it in moved], axis=2)


def tables_for(plan, kinds):
    """A pick's losses are not linear, so the rest of the table matters too."""
    return [0 * kinds[0], *kinds[:12], *np.random.default_rng(0).integers(0, 150, (12, plan.size))]


def worst_loss(plan, truly, kinds=None):
    kinds, block = kinds_of_row(plan, truly.complete) if kinds is None else kinds, plan.blocks[0]
    if plan.counts_rows:
        # Each row is hidden by itself, so a person's rows add up.
        moved = changes(kinds, kinds)
        responds = isinstance(plan.layout[0], Responses)
        # A row that is in no cell needs an answer of its own.
        assert not responds or plan.layout[0].answers >= len(kinds)
        each = 1 / block.scale if responds else laplace_loss(plan, moved).max()
        return float(each) * truly.rows_per_person
    people = [sum(it) for it in combinations_with_replacement(kinds, truly.rows_per_person)]
    ones, nobody = np.unique(people, axis=0), np.zeros((1, plan.size), np.int64)
    others = ones if truly.replace else nobody
    if not plan.selections:
        return laplace_loss(plan, changes(ones, others)).max()
    return max(
        pick_losses(*plan.selections, ones, others, table, seed).sum(axis=(-1, -2)).max()
        for seed, table in enumerate(tables_for(plan, kinds))
    )


def test_every_statistic_has_a_line():
    assert {it.name for it in STATISTICS.values()} == set(REGISTERED)


@pytest.mark.parametrize("where", [None, *slow(FILTER)], ids=["all rows", "filtered"])
@each_mode_and_statistic
def test_no_neighbour_costs_more_than_epsilon(statistic, mode, where):
    for keys, by in product(NEIGHBOURS.values(), [(), (GROUP,)]):
        plan = plan_of(mode, Query("q", statistic, by, where=where), epsilon=EPSILON, **keys)
        loss = worst_loss(plan, plan.neighbours)
        assert loss <= EPSILON + 1e-9, (keys, by)
        # Nor is much of ε wasted. Only a public count has no noise to spend it on.
        assert loss >= EPSILON / 4 or not any(block.scale for block in plan.blocks), (keys, by)


@each_statistic
def test_joint_mode_has_the_curators_scales(statistic):
    query = Query("q", statistic, (GROUP,))
    assert plan_of("joint", query).blocks == plan_of("curator", query).blocks


@each_mode_and_statistic
def test_the_check_catches_a_person_with_more_rows_than_declared(statistic, mode):
    plan = plan_of(mode, Query("q", statistic, (GROUP,)), epsilon=EPSILON)
    truly = Neighbours(replace=plan.neighbours.replace, rows_per_person=3)
    assert worst_loss(plan, truly) > 1.2 * EPSILON


def test_totals_whose_names_are_alike_do_not_share_their_epsilon():
    on = Number("x", -1, 1), Number("squares of x", -1, 1), Number("x × y", -1, 1)
    query = Query("q", Regression(Number("y", -1, 1), on, 10))
    plan = plan_of("curator", query, epsilon=EPSILON)
    assert worst_loss(plan, plan.neighbours) <= EPSILON + 1e-9
    assert plan.layout[0].epsilon == EPSILON


def test_the_check_catches_an_empty_cell_that_was_promised_away():
    plan = plan_of("curator", Query("q", Mean(X)), replace=True, complete=True)
    assert worst_loss(plan, Neighbours(replace=True)) == np.inf


@pytest.mark.parametrize("mode", NOISY_MODES)
@pytest.mark.parametrize("name", ["count", "sum", "mean", "variance", "regression"])
def test_the_check_catches_a_filter_that_is_given_no_noise_of_its_own(name, mode, monkeypatch):
    monkeypatch.setattr(Plan, "keeps_every_row", lambda *_: True)
    query = Query("q", STATISTICS[name], where=FILTER)
    plan = plan_of(mode, query, epsilon=EPSILON, replace=True, complete=True)
    assert worst_loss(plan, plan.neighbours) > 1.2 * EPSILON


def test_a_lone_person_among_tables_loses_twice_epsilon():
    plan = plan_of("curator", Query("q", Mean(X), (GROUP,)), people=(0,))
    assert plan.neighbours.exposed == (0,)
    assert worst_loss(plan, Neighbours(replace=True)) == 2 == plan.cost(exposed=True).epsilon


def worst_rho(plan, truly, kinds=None):
    kinds = kinds_of_row(plan, truly.complete) if kinds is None else kinds
    people = [sum(it) for it in combinations_with_replacement(kinds, truly.rows_per_person)]
    ones = np.unique(people, axis=0)
    moved = hidden_by(plan, changes(ones, ones if truly.replace else 0 * ones[:1]))
    rho = 0
    for block in plan.blocks:
        size = (moved[..., block.cells] ** 2).sum(axis=-1) / 2
        rho = rho + (size / float(block.scale) ** 2 if block.scale else np.where(size, np.inf, 0))
    return rho.max()


@pytest.mark.parametrize("where", [None, *slow(FILTER)], ids=["all rows", "filtered"])
@pytest.mark.parametrize("statistic", STATISTICS.values(), ids=STATISTICS)
def test_no_neighbour_costs_more_than_rho(statistic, where):
    for keys, by in product(NEIGHBOURS.values(), [(), (GROUP,)]):
        query = Query("q", statistic, by, where=where)
        # In this mode a pick is read off a noisy histogram, which is then put to the test too.
        plan = plan_of("distributed", query, noise=GAUSSIAN, **keys)
        rho = worst_rho(plan, plan.neighbours)
        assert rho <= RHO * (1 + 1e-9), (keys, by)
        assert rho >= RHO / 8 or not plan.noisy_blocks, (keys, by)


def test_a_row_that_changes_group_moves_the_counts_by_the_root_of_two():
    plan = plan_of("curator", Query("q", Count(), (GROUP,)), noise=GAUSSIAN, replace=True)
    assert 2 <= plan.blocks[0].sensitivity ** 2 < 2 + 1e-9
    assert worst_rho(plan, plan.neighbours) == pytest.approx(RHO)
    assert worst_rho(plan, Neighbours(replace=True, rows_per_person=2)) > 3.9 * RHO


def test_a_lone_person_among_tables_loses_four_times_rho():
    plan = plan_of("joint", Query("q", STATISTICS["signed mean"]), noise=GAUSSIAN, people=(0,))
    theirs = MODES["joint"].cost(plan, exposed=True)
    assert RHO < worst_rho(plan, Neighbours(replace=True)) <= theirs.rho == 4 * plan.cost().rho
    assert (2 < theirs.epsilon < 2.2, theirs.delta) == (True, GAUSSIAN.delta)


@pytest.mark.campaign
@pytest.mark.parametrize("mode", PICKING_MODES)
@pytest.mark.parametrize("name", [name for name, it in STATISTICS.items() if it.choice])
def test_no_neighbour_costs_picks_more_than_rho(name, mode):
    for keys, by in product(NEIGHBOURS.values(), [(), (GROUP,)]):
        plan = plan_of(mode, Query("q", STATISTICS[name], by), noise=GAUSSIAN, **keys)
        [it], truly, worst = plan.selections, plan.neighbours, 0
        kinds = kinds_of_row(plan, truly.complete)
        ones = np.unique(
            list(map(sum, combinations_with_replacement(kinds, truly.rows_per_person))), axis=0
        )
        for seed, table in enumerate(tables_for(plan, kinds)):
            each = pick_losses(it, ones, ones if truly.replace else 0 * ones[:1], table, seed)
            rho = np.minimum(each * np.tanh(each / 2), each**2 / 8 if it.exponential else np.inf)
            worst = max(worst, rho.sum(axis=(-1, -2)).max())
        assert RHO / 16 <= worst <= RHO * (1 + 1e-9), (keys, by)


FILTERS = {
    "apart": (["g = 'a'", "g = 'b'", "g = 'c'"], 3),
    "overlapping": (["g IN ('a', 'b')", "g <> 'a'", "g = 'c'"], 1.5),
    "with another test": (["g = 'a' AND x > 1", "x < 3 AND NOT g = 'a'"], 2),
    "by two columns": (["g = 'a' AND h = 'y'", "g = 'a' AND h = 'n'", "g = 'b'"], 3),
    "beside one of all rows": (["g = 'a'", "g = 'b'", None], 1.5),
    "missing": (["g IS NULL", "coalesce(g, 'a') = 'a'", "g = 'b'"], 1.5),
    "joined by OR": (["g = 'a' OR x > 1", "g = 'b'"], 1),
    "numbers": (["x < 2", "x >= 2"], 1),
}


@pytest.mark.parametrize("noise", [LAPLACE, *slow(GAUSSIAN)], ids=str)
@pytest.mark.parametrize(
    ("filters", "gain"),
    [*list(FILTERS.values())[:2], *slow(*list(FILTERS.values())[2:])],
    ids=FILTERS,
)
def test_filtered_queries_share_no_more_than_the_whole_between_them(tmp_path, filters, gain, noise):
    columns = {
        "g": {"categories": list("abc")},
        "h": {"categories": ["y", "n"]},
        "x": {"bounds": [-1, 3]},
    }
    cells = product([*"abc", "NA"], ["y", "n", "NA"], [-1, 1, 3, "NA"])
    (table := tmp_path / "t.csv").write_text(
        "g,h,x\n" + "".join(f"{g},{h},{x}\n" for g, h, x in cells)
    )
    for keys, by, statistic in product(NEIGHBOURS.values(), [[], ["h"]], ["sum", "mean"]):
        asked = [
            {"name": f"q{at}", "statistic": statistic, "column": "x", "by": by}
            | ({"where": it} if it else {})
            for at, it in enumerate(filters)
        ]
        scenario = {"columns": columns, "query": asked, "release": {"epsilon": 1}}
        _, given = load_keys(scenario | {"split": {"data": "t.csv", "parties": 3}})
        plan = plan_of("curator", *build_plan(given, tmp_path).queries, noise=noise, **keys)
        [rows] = read_table(TableSource(table), plan.columns, 100, Tally())
        each = (
            Rows(
                1,
                *(
                    {name: its[at : at + 1] for name, its in part.items()}
                    for part in (rows.values, rows.present)
                ),
            )
            for at in range(rows.count)
        )
        valid = (
            it
            for it in each
            if "complete" not in keys or all(it.present.get(name, 1) for name in columns)
        )
        kinds = np.unique([plan.vector([it]) for it in valid], axis=0)
        if noise is LAPLACE:
            assert worst_loss(plan, plan.neighbours, kinds) <= 1 + 1e-9, (keys, by)
        else:
            assert worst_rho(plan, plan.neighbours, kinds) <= RHO * (1 + 1e-9), (keys, by)
        if not keys:
            assert sum(it.epsilon for it in plan.layout) == gain
