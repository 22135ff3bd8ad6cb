"""Synthetic tables in whole studies."""

import csv
import json
import re
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

import blindsum
from blindsum.results.json_text import to_json
from blindsum.scenario.builtin import builtin_file
from commands import command, finished, in_memory, started
from protocol.schemes import SCHEMES
from reports import HOSTILE, parsed, run_reported
from studies import RealStudy

PEOPLE = pd.DataFrame(
    {
        "id": [f"p{it}" for it in range(24)],
        "x": ["a", "b", "a", None] * 6,
        "y": [1, 7, 2, 8, 1, None] * 4,
        "z": ["u", "v", "v"] * 8,
    }
)
COLUMNS = {
    "x": {"categories": ["a", "b"]},
    "y": {"bounds": [0, 9], "bins": [0, 5, 9]},
    "z": {"categories": ["u", "v"]},
}
TABLE = {"name": "t", "statistic": "synthetic", "on": ["x", "y", "z"]}
# x with y, x with z, and y with z. The last of each column's three places is for missing values.
_PLACES = PEOPLE.assign(y=PEOPLE.y // 5).apply(lambda it: pd.factorize(it, sort=True)[0] % 3)
COUNTS = [
    np.bincount(3 * _PLACES[a] + _PLACES[b], minlength=9).tolist() for a, b in ("xy", "xz", "yz")
]


def run(query=(), data=None, **keys):
    scenario = {
        "columns": COLUMNS,
        "protocol": {"name": "shamir"},
        "release": {"mode": "exact", "max_rows": 100},
        "query": query if isinstance(query, list) else [TABLE | dict(query)],
        **({} if "party" in keys else {"split": {"parties": 3}}),
    }
    data = {"split": PEOPLE} if data is None else data
    return blindsum.run(scenario | keys, data=data, broker="memory", seed=1)


def counts(result):
    return [it["counts"] for it in result.synthetic[0]["marginals"]]


@pytest.mark.parametrize("protocol", SCHEMES)
def test_every_protocol_adds_up_the_marginals_with_missing_values(protocol):
    result = run(protocol={"name": protocol}, split={"parties": 4})
    assert counts(result) == COUNTS
    assert [it["columns"] for it in result.synthetic[0]["marginals"]] == [
        *map(list, ("xy", "xz", "yz"))
    ]
    assert "protect no one" in result.remarks[1]["text"]
    assert "kept 6 rows with a missing value" in result.simulation.warnings[0]


@pytest.mark.parametrize("noise", [{}, {"noise": "gaussian", "delta": 1e-9}])
@pytest.mark.parametrize("mode", ["curator", "joint", "distributed"])
def test_it_is_one_release_in_each_mode(mode, noise):
    result = run(release={"mode": mode, "epsilon": 5, **noise})
    assert (result.simulation.outcome, result.privacy.epsilon) == ("correct", 5)
    assert 0 < np.abs(np.subtract(counts(result), COUNTS)).max() < 15
    assert len(result.to_pandas(synthetic=True)) == result.results[0].value
    assert "not yet a finding" in result.remarks[0]["text"]


@pytest.mark.parametrize("protocol", ["shamir", "robust"])
def test_columns_may_be_at_different_parties(protocol):
    parties = [{"name": "a", "holds": ["x", "z"]}, {"name": "b", "holds": ["y"]}]
    parties += [{"name": "c"}, {"name": "d"}]
    data = {"a": PEOPLE[["x", "z"]], "b": PEOPLE[["id", "y"]]}
    assert counts(run(party=parties, data=data, protocol={"name": protocol})) == COUNTS


def test_tables_may_be_linked():
    link, release = {"keys": [["id"]], "rows": 24}, {"mode": "exact"}
    joined = run(
        party=[{"name": "a", "holds": ["x", "z"]}, {"name": "b", "holds": ["y"]}, {"name": "c"}],
        data={"a": PEOPLE[["id", "x", "z"]], "b": PEOPLE[["id", "y"]][::-1]},
        link=link,
        release=release,
    )
    overlapping = {"a": PEOPLE[:12], "b": PEOPLE[6:20], "c": PEOPLE[10:]}
    union = run(party=[{"name": it} for it in "abc"], data=overlapping, link=link, release=release)
    assert counts(joined) == counts(union) == COUNTS


def test_people_may_each_be_a_party_and_then_no_value_is_missing():
    rows = [("a", 1, "u"), ("b", 7, "v"), ("b", 7, "u"), ("b", 2, "v")]
    people = [
        {"name": f"p{at}", "values": dict(zip("xyz", it, strict=True))}
        for at, it in enumerate(rows)
    ]
    result = run(party=people, data={}, protocol={"name": "robust"})
    assert (counts(result), result.blamed) == ([[1, 0, 1, 2], [1, 0, 1, 2], [1, 1, 1, 1]], [])


def test_contributors_and_a_party_that_drops_out_are_counted_as_elsewhere():
    assert counts(run(split={"parties": 8, "committee": 3})) == COUNTS
    crash = {"corrupt": ["p4"], "strategy": "crash", "when": "before-input", "effort": 0}
    protocol = {"name": "shamir", "min_parties": 3}
    assert run(split={"parties": 4}, protocol=protocol, adversary=crash).synthetic[0]["rows"] == 18


def test_it_stands_among_other_queries_and_takes_a_filter():
    others = [{"name": "n", "statistic": "count", "by": ["x"]}]
    result = run([*others, TABLE | {"where": "z = 'u'"}, TABLE | {"name": "u", "on": ["z", "x"]}])
    assert [it.value for it in result.results[:3]] == [12, 6, 8]
    assert set(result.to_pandas(synthetic="t").z) == {"u"}
    stacked = result.to_polars(synthetic=True)
    assert (stacked.columns, stacked["query"].to_list()) == (
        ["query", *"xyz"],
        [*"t" * 8, *"u" * 24],
    )
    with pytest.raises(blindsum.InputError, match='no query "n" makes rows'):
        result.to_pandas(synthetic="n")


def test_a_frame_has_ordered_labels_and_real_gaps():
    result = run()
    frame = result.to_pandas(synthetic=True)
    assert frame.y.cat.categories.tolist() == ["[0, 5)", "[5, 9]"]
    assert frame.isna().sum().tolist() == list(result.to_polars(synthetic=True).null_count().row(0))
    assert frame.isna().sum().tolist() == pytest.approx([6, 4, 0], abs=1)


def test_missing_values_that_the_rows_lose_are_said():
    rng, lost = np.random.default_rng(0), 0
    columns = {name: {"categories": list("abcdefgh")} for name in "xyz"}
    release = {"mode": "curator", "epsilon": 0.2, "noise": "gaussian", "delta": 1e-9}
    for missing in [*range(100, 400, 20), 900]:
        table = pd.DataFrame({name: rng.choice(list("abcdefgh"), 2000) for name in "xyz"})
        table.loc[:missing, "x"] = None
        result = run(data={"split": table}, columns=columns, release=release)
        [count] = (it for it in result.results if it.measure == "x=(missing)")
        warned = any("may be missing in x" in it["text"] for it in result.remarks)
        if count.interval[0] > 0 and result.to_pandas(synthetic=True)["x"].notna().all():
            lost += 1
            assert warned
    assert lost
    assert not warned


def test_noise_that_swamps_the_table_is_said():
    result = run(release={"mode": "curator", "epsilon": 0.01})
    assert "say nothing of the data" in " ".join(repr(result).split())


def many(count, size):
    columns = {f"c{at}": {"categories": list(map(str, range(size)))} for at in range(count)}
    return {"columns": columns, "query": [TABLE | {"on": list(columns)}]}


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"columns": COLUMNS | {"y": {"bounds": [0, 9]}}}, r"Add bins = \[...\] to columns.y"),
        ({"columns": COLUMNS | {"x": {"categories": ["a", "(missing)"]}}}, "appears twice"),
        ({"query": {"on": ["x"]}}, r'use a count with by = \["x"\]'),
        ({"query": {"on": ["x", "X"]}}, "appears twice"),
        ({"query": {"by": ["z"]}}, "Move these columns to `on`"),
        ({"query": {"sampling": True}}, "Remove it"),
        ({"query": [{"name": "t", "statistic": "synthetic"}]}, "a synthetic table needs `on`"),
        ({"release": {"mode": "local", "epsilon": 1}}, 'Use mode "joint"'),
        (many(12, 30), "63,426 cells in all, and the limit is 50,000. Name fewer"),
        (many(2, 300), "602 categories and bins in all, and the limit is 500"),
        (many(41, 2), "from 2 to 40 columns"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(keys, told):
    with pytest.raises(blindsum.InputError, match=told):
        run(**keys)


def test_asking_for_rows_that_no_query_makes_spends_nothing(tmp_path):
    printed = in_memory("payroll", "--synthetic", tmp_path / "rows.csv", "--ledger", tmp_path / "l")
    assert (printed.status, list(tmp_path.iterdir())) == (2, [])
    assert "no query makes rows" in printed.err


def test_a_regression_on_the_built_in_rows_has_the_real_ones_signs(tmp_path):
    printed = in_memory("synthetic", "--seed", 1, "--synthetic", tmp_path / "rows.csv")
    made = pd.read_csv(tmp_path / "rows.csv")
    assert f"workers: {len(made):,} synthetic rows" in printed.out
    real = pd.concat(map(pd.read_csv, builtin_file("synthetic").parent.glob("*.csv")))

    def slopes(rows, well_paid):
        on = [rows.schooling == "degree", rows.hours == "part", rows.sector == "office"]
        return np.linalg.lstsq(np.column_stack([*on, np.ones(len(rows))]), well_paid)[0]

    fitted = slopes(real, real.pay >= 40)
    assert np.sign(fitted[:3]).tolist() == [1, -1, 1]
    assert slopes(made, made.pay.isin(["[40, 55)", "[55, 150]"])) == pytest.approx(fitted, abs=0.04)


def test_a_report_sets_real_and_synthetic_marginals_side_by_side(tmp_path):
    rows = tmp_path / "rows.csv"
    result, page = run_reported(tmp_path, "synthetic", options=["--synthetic", rows])
    made = pd.read_csv(rows)
    assert f"F 50.6 {100 * (made.sex == 'F').mean():.1f}" in page.all(".paired")[1].text
    assert len(page.all(".shaded")) == 2 * 15
    assert "marginals" not in result["simulation"]


def test_labels_stay_text_in_the_file_and_the_pages(tmp_path):
    labels = [*HOSTILE[:2], "=1+1"]
    pd.DataFrame({"x": labels * 9, "y": labels * 9}).to_csv(tmp_path / "all.csv", index=False)
    column = f"{{ categories = {json.dumps(labels)} }}"
    (scenario := tmp_path / "s.toml").write_text(
        f'columns = {{ x = {column}, y = {column} }}\nsplit = {{ data = "all.csv", parties = 2 }}\n'
        'release.mode = "exact"\nquery = [{ name = "t", statistic = "synthetic", on = ["x", "y"] }]'
    )
    _, page = run_reported(tmp_path, scenario, options=["--synthetic", tmp_path / "rows.csv"])
    assert (page.all("img"), len(page.all("script"))) == ([], 1)
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {it["x"] for it in csv.DictReader(file)} == {*HOSTILE[:2], "'=1+1"}


def test_a_saved_result_can_be_published_and_compared(tmp_path):
    for name, rows in ("old", PEOPLE), ("new", PEOPLE[:20]):
        (tmp_path / name).write_text(to_json(run(data={"split": rows})))
    changes = command("compare", tmp_path / "old", tmp_path / "new", "--json").json["changes"]
    assert (changes[0]["measure"], changes[0]["change"]) == ("rows", -4)
    assert command("publish", tmp_path / "old", "--out", tmp_path / "page.html").status == 0
    text = parsed((tmp_path / "page.html").read_text("utf-8")).text
    assert "number of records with no x 6" in text
    assert "not yet a finding" in text


def real_study(folder, *settings):
    study = RealStudy(folder, *settings)
    big = 'big = { formula = "pay * 2", bounds = [0, 2000], bins = [0, 700, 2000] }'
    study.edit_all("[0, 1000] }", f"[0, 1000], bins = [0, 250, 1000] }}\n{big}")
    study.edit_all('"sum"\ncolumn = "pay"', '"synthetic"\non = ["pay", "big"]')
    return study


def test_verify_covers_the_marginals_and_makes_the_rows_again(tmp_path, broker):
    study, saved, rows = (
        real_study(tmp_path, "shamir", "joint"),
        tmp_path / "r.json",
        tmp_path / "rows.csv",
    )
    results = study.play_all([broker])
    assert results["north"]["synthetic"] == results["east"]["synthetic"]
    saved.write_text(json.dumps(result := results["north"], sort_keys=True))
    checked = command("verify", saved, "--study", study.file(), "--synthetic", rows)
    assert (checked.status, len(pd.read_csv(rows))) == (0, 5)
    assert 'covers the marginals of "total"' in checked.prose

    rows.unlink()
    result["synthetic"][0]["marginals"][0]["counts"][0] += 1
    saved.write_text(json.dumps(result))
    checked = command("verify", saved, "--study", study.file(), "--synthetic", rows)
    assert (checked.status, rows.exists()) == (1, False)
    assert '"synthetic" is not what was signed' in checked.prose

    result["synthetic"][0]["version"] += 1
    saved.write_text(json.dumps(result))
    assert "Upgrade blindsum" in command("verify", saved, "--study", study.file()).err


@pytest.mark.campaign
def test_real_parties_write_the_same_rows(tmp_path):
    study = real_study(tmp_path, "shamir", "distributed")
    with started("broker", "--port", 0) as broker, ExitStack() as stack:
        url = broker.stdout.readline().split()[-1]
        parties = [
            stack.enter_context(
                started(*study.arguments(it, url), "--synthetic", tmp_path / f"{it}.csv")
            )
            for it in study.names
        ]
        printed = list(map(finished, parties))
    assert len({re.search(r"fingerprint (\w+)", it.prose)[1] for it in printed}) == 1
    assert len({(tmp_path / f"{it}.csv").read_bytes() for it in study.names}) == 1
    assert "simulator" not in printed[0].out


@pytest.mark.campaign
@pytest.mark.parametrize(("scale", "violated"), [(1, False), (0.1, True)])
def test_an_audit_catches_too_little_noise(scale, violated):
    settings = "--set", "release.mode=curator", "--set", 'query.workers.on=["sex", "hours", "pay"]'
    trials = "--trials", 1000, "--noise-scale", scale, "--seed", 1
    assert command("audit", "synthetic", *settings, *trials, "--json").json["violated"] == violated
