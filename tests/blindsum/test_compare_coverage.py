"""How often the interval of a change holds the true change. Each group of each run is a trial."""

import json
from dataclasses import asdict, replace
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from blindsum.results import changes
from blindsum.results.asked import query_record
from blindsum.results.json_text import to_json
from blindsum.results.saved import Saved
from protocol.core.randomness import Randomness
from release.modes import MODES
from release.modes.readout import ESTIMATORS, read_plain
from release.queries.query import Query
from release.statistics.columns import Category, Number, Rows
from release.statistics.fairness import Fairness
from release.statistics.mean import Mean
from release.statistics.quantile import Quantile
from release.statistics.ratio import Ratio
from release.statistics.regression import Regression
from release.statistics.totals import Count, Sum
from release.statistics.variance import Variance
from releases import plan_of, released

PAY, HOURS = Number("pay", 0, 1000), Number("hours", 0, 40)
HIRED, ABLE, SEX = (Category(name, ("0", "1")) for name in ("hired", "able", "sex"))
MEDIAN = Quantile(PAY, Fraction(1, 2), tuple(range(0, 1001, 50)), 50)
STATISTICS = {
    "count": Count(),
    "sum": Sum(PAY),
    "mean": Mean(PAY),
    "variance": Variance(PAY, 10**7),
    "ratio": Ratio(PAY, HOURS),
    "regression": Regression(PAY, (HOURS,), 10**7),
    "fairness": Fairness(HIRED, ABLE),
    "median": MEDIAN,
}
NAMES = ["p0", "p1", "p2"]


async def year(statistic, mode, epsilon, pairs, seed, recorded):
    """Return a saved result, and the exact answer for each of its figures."""
    by = Category("g", tuple(map(str, range(pairs)))), SEX
    query = Query("q", statistic, by, reference=(("sex", "0"),))
    plan, draw = plan_of(mode, query, epsilon=epsilon), np.random.default_rng(seed)
    sizes = {"g": pairs, "hours": 41, "hired": 2, "able": 2, "sex": 2}
    values = {name: draw.integers(0, size, 1200 * pairs) for name, size in sizes.items()}
    values["pay"] = draw.gamma(4, 70 + 10 * (seed % 2), 1200 * pairs).clip(0, 1000).astype(np.int64)
    vectors = [
        plan.vector([Rows(400 * pairs, part, dict.fromkeys(part, np.True_))])
        for part in ({name: it[me::3] for name, it in values.items()} for me in range(3))
    ]
    totals = await released(plan, mode, vectors, Randomness.repeatable(mode, seed))
    readouts = ESTIMATORS[max(ESTIMATORS)](plan, MODES[mode], totals, 3)
    document = {
        "title": "",
        "queries": [query_record(query)] if recorded else [],
        "results": [asdict(it) | {"query": "q", "group": group} for _, group, it in readouts],
        "opened": [{"query": "q", "values": [], "estimator": max(ESTIMATORS)}],
        "privacy": {"mode": mode, "epsilon": float(epsilon), "delta": 0, "neighbours": ""},
        "protocol": {"name": "shamir", "parties": NAMES, "threshold": 1, "min_parties": 3},
        **{"included": NAMES, "dropped": [], "blamed": [], "checked": True, "warnings": []},
    }
    exact = {}
    for _, group, it in read_plain(plan, sum(vectors)):
        if statistic is MEDIAN:
            # The true median, off the grid.
            its = (values["g"] == int(group["g"])) & (values["sex"] == int(group["sex"]))
            it = replace(it, value=np.quantile(values["pay"][its], 0.5, method="inverted_cdf"))
        exact["value", *group.values(), it.measure] = value = it.value
        other = exact["value", group["g"], "0", it.measure]
        exact["difference", *group.values(), it.measure] = value - other
        exact["ratio", *group.values(), it.measure] = value / other
    return Saved.model_validate(json.loads(to_json(document), parse_float=Decimal)), exact


async def coverage(statistic, mode, epsilons=(1, 1), trials=1000, recorded=True):
    pairs, hits = 2 if mode == "local" else 200, {"value": [], "difference": [], "ratio": []}
    for run in range(trials // pairs):
        (old, before), (new, after) = [
            await year(statistic, mode, epsilon, pairs, 2 * run + at, recorded)
            for at, epsilon in enumerate(epsilons)
        ]
        for it in changes.compare(old, new)["changes"]:
            key = it["of"], *it["group"].values(), it["measure"]
            low, high = it["interval"] or [it["change"]] * 2
            hits[it["of"]].append(low is None or low <= after[key] - before[key] <= high)
    return {of: np.mean(its) for of, its in hits.items()}


# 95%, less two standard errors of 1,000 trials.
LEAST = 0.936


@pytest.mark.parametrize(
    ("name", "epsilons"),
    [("sum", (1, 1)), ("mean", (1, 3)), ("count", (Fraction(37, 10),) * 2), ("median", (1, 1))],
)
@pytest.mark.campaign
async def test_it_covers(name, epsilons):
    found = await coverage(STATISTICS[name], "curator", epsilons)
    assert min(found.values()) >= LEAST
    if name in ("sum", "mean"):
        assert max(found.values()) <= 0.975


async def test_a_count_under_narrow_noise_needs_its_step(monkeypatch):
    monkeypatch.setattr(changes, "_step", lambda _: Decimal(0))
    found = await coverage(Count(), "curator", (Fraction(37, 10),) * 2)
    assert found["value"] < 0.92


async def test_an_interval_that_forgets_one_year_fails(monkeypatch):
    change = changes._change

    def forgetful(before, after, _, reach, **keys):
        return change(before, after, (Decimal(0),) * 2, reach, **keys)

    monkeypatch.setattr(changes, "_change", forgetful)
    assert max((await coverage(Sum(PAY), "curator")).values()) < 0.91


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("name", "mode"),
    [*product(STATISTICS, ["curator", "distributed"]), ("count", "local"), ("mean", "local")],
)
async def test_it_covers_for_every_statistic(name, mode):
    found = await coverage(STATISTICS[name], mode, (8, 8) if mode == "local" else (1, 1))
    print(name, mode, {of: f"{it:.1%}" for of, it in found.items()})
    assert min(found.values()) >= LEAST


@pytest.mark.campaign
@pytest.mark.parametrize("name", ["count", "sum", "mean"])
async def test_it_covers_where_the_statistic_is_not_recorded(name):
    found = await coverage(STATISTICS[name], "curator", recorded=False)
    print(name, "unrecorded", {of: f"{it:.1%}" for of, it in found.items()})
    assert min(found.values()) >= LEAST
