"""Variance, ratio, regression and fairness from files, against NumPy, statsmodels and fairlearn."""

import csv

import numpy as np
import pandas as pd
import pytest

import blindsum
from commands import command, in_memory
from schemes import MULTIPLYING

STUDY = """
[columns]
pay = { bounds = [0, 300_000], decimals = 2 }
years = { bounds = [-5, 50] }
team = { categories = ["a", "b", "c"] }
sex = { categories = ["F", "M"] }
hired = { categories = ["no", "yes"] }
able = { bounds = [0, 1] }
score = { bounds = [0, 1], decimals = 2, bins = [0, 0.5, 1] }

[release]
mode = "exact"
"""
SPLIT = '[split]\ndata = "all.csv"\nparties = 4\n'
REGRESSION = {"statistic": "regression", "column": "pay", "on": ["years", "team", "sex"]}
FAIRNESS = {"statistic": "fairness", "decision": "hired", "outcome": "able", "by": ["sex"]}
QUERIES = [
    {"statistic": "variance", "column": "pay", "by": ["sex"], "reference": {"sex": "M"}},
    {"statistic": "ratio", "column": "pay", "per": "years", "by": ["team", "sex"]},
    REGRESSION | {"on": ["years"], "by": ["sex"]},
    FAIRNESS | {"score": "score"},
]


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(1), 240
    frame = pd.DataFrame(
        {
            "years": rng.integers(-5, 51, rows),
            "team": rng.choice(list("abc"), rows),
            "sex": rng.choice(list("FM"), rows),
            "score": rng.random(rows).round(2),
        }
    )
    frame["pay"] = (rng.gamma(9, 5000, rows) + 900 * frame.years + 7000 * (frame.sex == "M")).round(
        2
    )
    frame["able"] = (rng.random(rows) < 0.3 + 0.3 * (frame.sex == "M")).astype(int)
    frame["hired"] = np.where(frame.score + 0.3 * frame.able > 0.6, "yes", "no")
    return frame


@pytest.fixture
def run(table, tmp_path):
    def run(*queries, parties=SPLIT, frame=table, **keys):
        frame.to_csv(tmp_path / "all.csv", index=False)
        (tmp_path / "study.toml").write_text(STUDY + parties)
        named = [{"name": f"q{k}", **query} for k, query in enumerate(queries)]
        overrides = {"query": named} | {key.replace("__", "."): it for key, it in keys.items()}
        return blindsum.run(tmp_path / "study.toml", broker="memory", overrides=overrides, seed=1)

    return run


def values(result):
    return [row.value for row in result.results]


def test_variance_divides_by_the_count_and_states_its_grid(run, table):
    result = run(QUERIES[0])
    step = result.opened[0]["rounding"]["sum of squares of pay"]
    expected = table.groupby("sex").pay.var(ddof=0).tolist()
    assert values(result) == pytest.approx(expected, abs=step / 2)
    assert result.results[0].ratio.value == pytest.approx(expected[0] / expected[1])


def test_a_ratio_of_sums(run, table):
    sums = table.groupby(["team", "sex"])[["pay", "years"]].sum()
    assert values(run(QUERIES[1])) == pytest.approx((sums.pay / sums.years).tolist(), rel=1e-12)


def test_regression_matches_statsmodels(run, table):
    from statsmodels.formula.api import ols

    fit = ols("pay ~ years + team + sex", table).fit().params
    result = run(REGRESSION)
    assert [row.measure for row in result.results] == [
        "intercept",
        "years",
        "team=b",
        "team=c",
        "sex=M",
    ]
    expected = fit[["Intercept", "years", "team[T.b]", "team[T.c]", "sex[T.M]"]].tolist()
    assert values(result) == pytest.approx(expected, rel=1e-9)


def test_a_coefficient_that_the_data_cannot_fix_has_no_value(run, table):
    lacking = values(run(REGRESSION, frame=table[table.team != "c"]))
    assert [value is None for value in lacking] == [False, False, False, True, False]
    assert values(run(REGRESSION, frame=table[:0])) == [None] * 5


def test_rounding_does_not_make_up_a_difference_between_equal_columns(run, table):
    wide = {"bounds": [0, 10**7], "decimals": 2}
    frame, query = table.assign(twice=2 * table.pay), {"column": "years", "on": ["pay", "twice"]}
    for rows in (50, 100, 240):
        result = run(REGRESSION | query, frame=frame[:rows], columns__pay=wide, columns__twice=wide)
        assert values(result)[1:] == [None, None]


def test_regression_stays_finite_when_noise_swamps_the_matrix(run):
    rows = run(REGRESSION, release__mode="curator", release__epsilon=0.001).results
    assert all(
        np.isfinite(row.value) and row.interval == [None, None] and row.too_small for row in rows
    )


def test_fairness_matches_fairlearn(run, table):
    from fairlearn import metrics
    from sklearn.metrics import precision_score

    rates = {
        "selection_rate": metrics.selection_rate,
        "base_rate": lambda truth, _: truth.mean(),
        "fpr": metrics.false_positive_rate,
        "fnr": metrics.false_negative_rate,
        "ppv": precision_score,
    }
    expected = metrics.MetricFrame(
        metrics=rates,
        y_true=table.able,
        y_pred=(table.hired == "yes").astype(int),
        sensitive_features=table.sex,
    ).by_group
    for name, able in (("balance_positive", 1), ("balance_negative", 0)):
        expected[name] = table[table.able == able].groupby("sex").score.mean()
    for label, high in (("[0, 0.5)", False), ("[0.5, 1]", True)):
        expected[f"calibration {label}"] = (
            table[(table.score >= 0.5) == high].groupby("sex").able.mean()
        )
    result = run(QUERIES[3])
    assert len(result.results) == expected.size
    for row in result.results:
        assert row.value == pytest.approx(expected[row.measure][row.group["sex"]], rel=1e-12)


def test_the_identity_is_shown_only_where_base_rates_differ(run, table):
    texts = [remark["text"] for remark in run(FAIRNESS).remarks]
    assert "no imperfect classifier" in texts[0]
    for text in texts[1:]:
        product, fpr = text.rstrip(".").split(" = ")[1].split(", and FPR is ")
        assert product == fpr
    assert len(texts) == 3
    assert run(FAIRNESS, frame=pd.concat([table.assign(sex=sex) for sex in "FM"])).remarks is None


@pytest.mark.parametrize(
    ("protocol", "mode"),
    [
        ("additive", "local"),
        ("shamir", "distributed"),
        ("robust", "curator"),
        ("robust", "local"),
        pytest.param("robust", "joint", marks=pytest.mark.campaign),
    ],
)
def test_every_statistic_runs_with_noise(run, protocol, mode):
    result = run(*QUERIES, protocol__name=protocol, release__mode=mode, release__epsilon=20)
    assert (result.simulation.outcome, result.blamed) == ("correct", [])
    assert all(len(row.interval) == 2 for row in result.results)


def test_the_four_denominators(tmp_path):
    printed = in_memory("denominators", "--json", "--csv", tmp_path / "out.csv")
    ratios = [float(row["ratio"]["value"]) for row in printed.json["results"][::2]]
    assert ratios == pytest.approx([2, 4 / 3, 2, 0.5])
    first = next(csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8-sig")))
    assert (first["group"], first["difference"], first["ratio"]) == ("S", "0.05", "2.0")
    assert ": difference against " in in_memory("denominators").out


@pytest.mark.parametrize("name", ["lending", "pay-gap"])
def test_the_built_in_studies_check_and_print(name):
    assert command("check", name, "--error", 100).status == 0
    assert "95% interval" in in_memory(name).out


@pytest.mark.parametrize(
    ("query", "remedy"),
    [
        ({"statistic": "ratio", "column": "pay"}, "Add per ="),
        ({"statistic": "mean", "column": "pay", "per": "years"}, "a mean has none"),
        (REGRESSION | {"on": ["years", "pay"]}, "appears twice"),
        (FAIRNESS | {"outcome": "team"}, "positive one second"),
        (FAIRNESS | {"score": "pay"}, "Add bins"),
        (FAIRNESS | {"reference": {"team": "a"}}, "not in `by`"),
        (FAIRNESS | {"reference": {"sex": "X"}}, "Use F or M"),
    ],
)
def test_a_query_that_makes_no_sense_is_refused(run, query, remedy):
    with pytest.raises(blindsum.InputError, match=remedy):
        run(query)


def holding(*columns, data="all.csv"):
    """Four parties, of which the first hold these columns."""
    held = [
        f'data = "{data if k else "all.csv"}"\nholds = {it.split()}' for k, it in enumerate(columns)
    ]
    return "".join(
        f'[[party]]\nname = "p{k}"\n{keys}\n' for k, keys in enumerate([*held, "", "", ""][:4])
    )


@pytest.mark.parametrize("protocol", MULTIPLYING)
@pytest.mark.parametrize(
    "holders",
    [("sex", "pay years hired able score team"), ("able sex", "pay years team", "hired score")],
)
def test_columns_at_different_parties_give_what_whole_rows_do(run, table, protocol, holders):
    frame = table[:40].astype(object)
    frame.iloc[::7, 2] = frame.iloc[::5, 4] = None
    more = [{"statistic": "count"}, {"statistic": "mode", "column": "team", "by": ["sex"]}]
    apart = run(*QUERIES, *more, parties=holding(*holders), frame=frame, protocol__name=protocol)
    assert values(apart) == values(run(*QUERIES, *more, frame=frame))
    assert apart.simulation.outcome == "correct"


@pytest.mark.parametrize("mode", ["curator", "distributed", "joint"])
def test_columns_at_different_parties_take_noise(run, mode):
    keys = {"protocol__name": "shamir", "release__mode": mode, "release__epsilon": 1}
    result = run(FAIRNESS, parties=holding("hired able", "sex"), **keys)
    assert (result.simulation.outcome, result.privacy.neighbours) == ("correct", "replace")
    assert values(result) != [truth.value for truth in result.simulation.truth]


class TwoGroupsAtOnce(blindsum.Strategy):
    def input(self, value, limits):
        value[:2] = 1
        return value


@pytest.mark.parametrize(("protocol", "outcome"), [("shamir", "wrong"), ("robust", "aborted")])
def test_robust_checks_each_row_of_a_holder(run, table, protocol, outcome):
    adversary = {"corrupt": ["p1"], "strategy": TwoGroupsAtOnce, "effort": 0}
    keys = {"protocol__name": protocol, "adversary": adversary, "frame": table[:10]}
    assert run(FAIRNESS, parties=holding("hired able", "sex"), **keys).simulation.outcome == outcome


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        ({"count of team=b": 1, "count of team=c": 0}, "released"),
        ({"count of team=b": 1, "count of team=c": 1}, "aborted"),
        ({"count of team=b": 1, "count of team=c": 0, "sum of team=c × years": 1}, "aborted"),
    ],
)
def test_robust_lets_a_row_add_to_one_label_only(run, table, changes, outcome):
    """The labels of a column share their ε, so a row under two would weigh double."""
    query = REGRESSION | {"column": "years", "on": ["team"], "by": ["sex"]}
    keys = {"parties": holding("years team", "sex"), "protocol__name": "robust"}
    keys["frame"] = table[:5].assign(team="a")
    names = run(query, **keys).opened[0]["values"]

    class Relabels(blindsum.Strategy):
        def input(self, value, limits):
            value[[names.index(f"a {name}") for name in changes]] = list(changes.values())
            return value

    adversary = {"corrupt": ["p0"], "strategy": Relabels, "effort": 0}
    assert run(query, adversary=adversary, **keys).status == outcome


class OneHeavyRow(blindsum.Strategy):
    def input(self, value, limits):
        value[0] = 10**6
        return value


def test_a_lying_holder_reads_through_noise_under_shamir_and_check_says_so(run, table, tmp_path):
    keys = {"protocol__name": "shamir", "release__mode": "curator", "release__epsilon": 1}
    keys["adversary"] = {"corrupt": ["p0"], "strategy": OneHeavyRow, "effort": 0}
    query = {"statistic": "count", "by": ["hired", "sex"]}
    rows = run(query, parties=holding("hired", "sex"), **keys).results
    assert [row.group["sex"] for row in rows if row.value > 10**5] == [table.sex[0]]
    noisy = ["--set", "release.mode=curator", "--set", "release.epsilon=1"]
    noisy += ["--set", 'query=[{name="q", statistic="count", by=["hired", "sex"]}]']
    for protocol, warned in (("shamir", True), ("robust", False)):
        printed = command(
            "check", tmp_path / "study.toml", "--set", f"protocol.name={protocol}", *noisy
        )
        assert (printed.status, "A holder that lies" in printed.prose) == (0, warned)


@pytest.mark.parametrize(("corrupt", "recovers"), [(["p0"], False), (["p0", "p2"], True)])
def test_the_lender_learns_no_ones_group_within_the_threshold(run, table, corrupt, recovers):
    keys = {"protocol__name": "shamir", "release__mode": "curator", "release__epsilon": 1}
    keys |= {"frame": table[:4], "adversary": {"corrupt": corrupt}}
    simulation = run(FAIRNESS, parties=holding("hired able", "sex"), **keys).simulation
    assert (simulation.leak == "protocol") == recovers
    if recovers:
        assert simulation.recovered["p1"][f"count in row 1, sex {table.sex[0]}"] == 1


def test_row_counts_that_differ_are_an_error(run, table, tmp_path):
    table[:-1].to_csv(tmp_path / "short.csv", index=False)
    with pytest.raises(blindsum.InputError, match="p0 has 240 and p1 has 239"):
        run(
            FAIRNESS,
            parties=holding("hired able", "sex", data="short.csv"),
            protocol__name="shamir",
        )


@pytest.mark.parametrize(
    ("holders", "query", "protocol", "remedy"),
    [
        (("hired able", "sex"), FAIRNESS, "additive", "joined by products"),
        (("hired", "sex"), FAIRNESS, "shamir", 'no party holds "able"'),
        (("hired able sex", "sex"), FAIRNESS, "shamir", "appears twice"),
        (("pay years team", "sex"), REGRESSION, "shamir", "can go in `by`"),
    ],
)
def test_holdings_that_cannot_work_are_refused(run, holders, query, protocol, remedy):
    with pytest.raises(blindsum.InputError, match=remedy):
        run(query, parties=holding(*holders), protocol__name=protocol)
