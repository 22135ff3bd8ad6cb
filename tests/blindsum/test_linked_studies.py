"""Studies with a [link], through the commands."""

import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from jellyfish import soundex

import blindsum
from blindsum.scenario.load import load_scenario
from commands import command, in_memory
from protocol.core import field
from studies import RealStudy

PAY = "id,name,pay\n1,Ann,10\n2,Bob,20\n3,Cy,40\n,Di,80\n,,160\n6,Flo,320\n"
TEAMS = "id,name,team\n9,Zed,a\n3,Bob,a\n,,a\n01,An,b\n4,DI,b\n"
COLUMNS = 'columns = { pay = { bounds = [0, 1000] }, team = { categories = ["a", "b"] } }'
SUM = 'statistic = "sum", column = "pay"'


def written(folder, *tables, holds=("pay", "team"), query=f'{SUM}, by = ["team"]', own=""):
    """The first party has `own` keys. Without `holds` it is a union."""
    parties = []
    for at, name in enumerate("abcd"):
        keys = f'name = "{name}"' + (f", {own}" if own and not at else "")
        if at < len(tables):
            (folder / f"{name}.csv").write_text(tables[at], encoding="utf-8")
            keys += f', data = "{name}.csv"'
            keys += f", holds = {json.dumps(holds[at].split())}" if holds else ""
        elif not holds:
            keys += ", max_rows = 0"
        parties.append(f"{{ {keys} }}")
    (file := folder / "study.toml").write_text(
        f"""{COLUMNS}
        party = [{", ".join(parties)}]
        link = {{ keys = [["id"], ["name"]], rows = 8 }}
        protocol.name = "shamir"
        release.mode = "exact"
        query = [{{ name = "q", {query} }}]"""
    )
    return file


def values(file, *settings):
    printed = in_memory(file, "--json", "--seed=1", *(f"--set={it}" for it in settings))
    assert printed.status == 0, printed.err
    assert printed.json["simulation"]["outcome"] == "correct"
    return [it["value"] for it in printed.json["results"]]


@pytest.mark.parametrize("scheme", ["shamir", "robust"])
def test_a_join_tries_keys_in_order_and_an_empty_key_matches_nothing(tmp_path, scheme):
    """Cy has the id of the other table's Bob, which leaves our Bob with no partner."""
    assert values(written(tmp_path, PAY, TEAMS), f"protocol.name={scheme}") == [40, 90]


@pytest.mark.parametrize("scheme", ["shamir", "robust"])
def test_a_union_keeps_the_earliest_partys_row(tmp_path, scheme):
    later = "id,name,pay\n1,Al,1\n7,flo,2\n,,4\n8,Gus,500\n"
    file = written(tmp_path, PAY, later, "id,name,pay\n7,Hal,999\n", holds=None, query=SUM)
    assert values(file, f"protocol.name={scheme}") == [630 + 504]


def test_a_table_of_keys_alone_picks_out_its_people(tmp_path):
    file = written(tmp_path, PAY, TEAMS, "id,name\n1,\n,Di\n", holds=("pay", "team", ""))
    assert values(file) == [0, 90]


def test_a_partys_own_filter_and_headers_come_before_the_link(tmp_path):
    own = 'where = "pay < 50", headers = { id = "Staff no" }'
    assert values(written(tmp_path, PAY.replace("id", "Staff no"), TEAMS, own=own)) == [40, 10]


@pytest.mark.parametrize("mode", ["curator", "distributed", "joint"])
@pytest.mark.parametrize(
    "query",
    [
        'statistic = "count", by = ["team"]',
        'statistic = "mode", column = "team", where = "pay < 30"',
    ],
)
def test_each_noisy_mode_releases_a_join(tmp_path, mode, query):
    file = written(tmp_path, PAY, TEAMS, query=query)
    got = values(file, f"release.mode={mode}", "release.epsilon=100")
    assert got == values(file) in ([1, 2], ["b"])


@pytest.mark.parametrize(("holds", "rows"), [(("pay", "team"), 8), (None, 6)])
def test_noise_is_sized_for_every_row_that_a_person_can_change(tmp_path, holds, rows):
    file = written(tmp_path, PAY, TEAMS, holds=holds, query='statistic = "count"')
    plan = load_scenario(str(file), {"release.mode": "joint", "release.epsilon": 1}).study.plan
    assert [it.scale for it in plan.noisy_blocks] == [rows]


def test_the_lending_audit_gives_the_plain_joins_answer():
    folder = load_scenario("linked-lending", {}).files[0].parent
    lender, registry = (
        pd.read_csv(folder / f"{it}.csv", dtype=str) for it in ("lender", "registry")
    )
    for table, pattern in (lender, "%Y-%m-%d"), (registry, "%d/%m/%Y"):
        born = pd.to_datetime(table["born"], format=pattern, errors="coerce").dt.strftime("%Y%m%d")
        names = (unicodedata.normalize("NFD", it).encode("ascii", "ignore") for it in table.surname)
        table["second"] = born + [soundex(it.decode()) for it in names]
        table["id"] = table["id"].str.replace("-", "").str.lstrip("0")
        for key in "id", "second":
            table[key] = table[key].mask(table[key].duplicated(keep=False))
    pairs = []
    for key in "id", "second":
        pairs.append(both := lender.dropna(subset=key).merge(registry.dropna(subset=key), on=key))
        lender = lender[~lender.truth.isin(both.truth_x)]
        registry = registry[~registry.truth.isin(both.truth_y)]
    plain = pd.concat(pairs)

    result = in_memory("linked-lending", "--json", "--set=release.mode=exact").json
    links = result["simulation"]["links"]
    assert [it["links"] for it in links["keys"]] == list(map(len, pairs))
    assert links["joined"] == len(plain) > 3000
    assert float(links["precision"]) == pytest.approx((plain.truth_x == plain.truth_y).mean())
    rates = [float(it["value"]) for it in result["results"] if it["measure"] == "selection_rate"]
    assert rates[:2] == pytest.approx(
        list(plain.approved.astype(int).groupby(plain.group).mean()), abs=1e-4
    )


def test_the_registries_count_is_the_people_and_the_links_that_were_missed():
    folder = load_scenario("registries", {}).files[0].parent
    everyone = pd.concat(map(pd.read_csv, folder.glob("*.csv"))).truth
    result = in_memory("registries", "--json", "--set=release.mode=exact").json
    links, repeats = result["simulation"]["links"], everyone.duplicated().sum()
    assert sum(it["value"] for it in result["results"]) == len(everyone) - links["links"]
    assert links["precision"] == 1
    assert float(links["recall"]) == pytest.approx(links["links"] / repeats, abs=1e-6)
    assert links["recall"] > 0.95


def matches(folder, ours, theirs, key="k"):
    tables = ("\n".join(["k,x", *(f'"{it}",1' for it in its)]) for its in (ours, theirs))
    file = written(folder, *tables, holds=("", ""), query='statistic = "count"')
    return values(file, f"link.keys={json.dumps([[key]])}")[0]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            ["José Núñez", "O'Brien-Smith", "Łukasz Ørsted"],
            ["JOSE  NUNEZ.", "obrien smith", "lukasz orsted"],
        ),
        (["007", "123-45-6789", "42.0", "AB 12"], ["7", "123456789", "42", "ab12"]),
        (["1980-03-15", "1991-02-01"], ["15/03/1980", "1/2/1991"]),
        (["3/15/1980", "2/1/1991"], ["15 Mar 1980", "1 February 1991"]),
        (["19800315", "19910201"], ["15.03.1980", "01.02.1991"]),
        (
            ["15MAR1980", "March 1st, 1991", "45.00"],
            ["1980-03-15 00:00:00", "1991-03-01T00:00:00Z", "45"],
        ),
    ],
)
def test_spellings_of_one_key_match(tmp_path, ours, theirs):
    assert matches(tmp_path, ours, theirs) == len(ours)


def test_how_a_key_is_read_does_not_depend_on_the_other_rows(tmp_path):
    ours = ["15/03/1980", "001-02-1990", "3 Mayfield 12", "a", "b"]
    assert matches(tmp_path, ours, ["1980-03-15", "001021990", "3 Maynard 12"]) == 2


def test_with_a_pattern_a_mistyped_date_is_no_error(tmp_path):
    ours = "id,name,pay\n15/03/1980,,1\n03/25/1980,,2\n31/02/1980,,4\n01/02/1980,,8\n"
    theirs = "id,name,team\n1980-03-15,,a\n1980-02-01,,a\n"
    assert "does not put the day first" in " ".join(
        in_memory(written(tmp_path, ours, theirs)).err.split()
    )
    own = """formulas.id = "strptime(id, '%d/%m/%Y')" """
    assert values(written(tmp_path, ours, theirs, own=own)) == [9, 0]


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("29295", "spreadsheet's days"),
        ("15031980", "match no date"),
        ("1980-03-15 10:30", "match no date"),
        ("15-03-80", "for codes"),
        ("01/02/1980,1\n03/25/1975", 'which only "03/25/1975" shows'),
    ],
)
def test_an_owner_is_told_of_dates_that_were_not_read_as_such(tmp_path, cell, said):
    file = written(tmp_path, f"born,pay\n{cell},1", "born,team\n1980-03-15,a")
    assert said in " ".join(in_memory(file, '--set=link.keys=[["born"]]').err.split())


def test_a_filler_does_not_settle_the_order_of_a_date(tmp_path):
    """If it did, one more person could turn every other date round."""
    ours, theirs = "id,name,pay\n31/12/9999,,1\n01/02/1980,,2\n", "id,name,team\n1980-02-01,,a\n"
    file = written(tmp_path, ours, theirs, own='missing.id = ["31/12/9999"]')
    assert "whether days or months come first" in " ".join(in_memory(file).err.split())


def test_a_filler_that_reads_as_a_date_is_missing(tmp_path):
    own = """missing.since = ["1900-01-01"], formulas.pay = "year(since::date) - 2000" """
    table = "id,name,since\n1,,1900-01-01\n2,,2007-05-01\n"
    query = 'statistic = "mean", column = "pay"'
    file = written(tmp_path, table, "id,name,team\n1,,a\n2,,a\n", query=query, own=own)
    assert values(file) == [7]


@pytest.mark.parametrize(("how", "pay"), [("first", [3, 0]), ("last", [0, 3])])
def test_combine_picks_which_of_a_persons_keys_counts(tmp_path, how, pay):
    ours, theirs = "who,id,name,pay\n1,,Smith,1\n1,,Jones,2\n", "id,name,team\n,Smith,a\n,Jones,b\n"
    own = f'person_id = "who", combine = {{ pay = "sum", name = "{how}" }}'
    assert values(written(tmp_path, ours, theirs, own=own)) == pay


def test_keys_that_differ_or_are_fillers_do_not_match(tmp_path):
    ours = ["-", "NA", "कमल", "Ann", "45.00", "unknown", "2021-03-15-A", "2021-03-16 10:30"]
    theirs = ["-", "NA", "कमला", "Anne", "4500", "UNKNOWN", "2021-03-15-B", "2021-03-16 17:45"]
    assert matches(tmp_path, ours, theirs) == 0
    assert matches(tmp_path, ["10"], ["100"]) == 0


def test_soundex_matches_names_that_sound_alike(tmp_path):
    assert (
        matches(tmp_path, ["Robert", "Émile", "Lee"], ["rupert", "Emil", "Kay"], "soundex(k)") == 2
    )


def test_a_key_that_repeats_in_a_table_links_no_one_and_its_owner_is_told(tmp_path):
    file = written(tmp_path, PAY + "1,Eve,5\n", TEAMS)
    assert values(file) == [40, 80]
    printed = command("preview", file, "--name", "a", "--data", tmp_path / "a.csv")
    assert "id 5 2 name 6 0" in printed.prose
    assert 'the key "id" is not used for 2 rows' in printed.prose


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (PAY + "7,,1\n8,,1\n9,,1\n", "Raise `link.rows`"),
        (PAY.replace("name", "called"), '"name"'),
        (PAY + "1.23457E+11,,1\n", "a spreadsheet has rounded"),
        (PAY + "1E+11,,1\n", "a spreadsheet has rounded"),
        ("id,name,pay\n1/2/1990,,1\n3/4/1991,,1\n", "whether days or months come first"),
    ],
)
def test_a_table_that_cannot_be_linked_is_refused_at_its_owner(tmp_path, table, said):
    printed = in_memory(written(tmp_path, table, TEAMS))
    assert (printed.status, printed.out) == (2, "")
    assert "a.csv" in printed.err
    assert said in " ".join(printed.err.split())


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("protocol.name=additive", "shamir"),
        ("release.mode=local", "local"),
        ('link.keys=[["id"], ["id"]]', "link.keys"),
        ("link.keys=[]", "link.keys"),
        ('link.keys=[["upper(1)"]]', "link.keys"),
        ("link.rows=1000001", "link.rows"),
    ],
)
def test_a_link_that_cannot_run_is_refused(tmp_path, setting, said):
    printed = command(
        "check", written(tmp_path, PAY, TEAMS), "--set", setting, "--set=release.epsilon=1"
    )
    assert printed.status == 2
    assert said in printed.err


def entering(change):
    """The second holder alters its lines: two keys, and then a 1 under its row's team."""

    class Cheat(blindsum.Strategy):
        def input(self, value, limits):
            change(lines := value.reshape(8, -1).copy())
            return lines.ravel()

    keys = {"adversary.corrupt": ["b"], "adversary.strategy": Cheat, "adversary.effort": 0}
    return lambda file, scheme: blindsum.run(
        file, broker="memory", overrides=keys | {"protocol.name": scheme}
    )


def test_under_robust_a_targets_key_in_every_row_counts_the_target_once(tmp_path):
    def all_ann(lines):
        lines[:] = lines[3]

    result = entering(all_ann)(written(tmp_path, PAY, TEAMS), "robust")
    assert [it.value for it in result.results] == [0, 10]


def test_only_the_range_check_stops_a_holder_from_lifting_a_target_over_the_noise(tmp_path):
    def heavy(lines):
        lines[3, 2:] *= np.uint64(10**6)

    file = written(tmp_path, PAY, TEAMS)
    assert entering(heavy)(file, "shamir").results[1].value == 10 * 10**6 + 80
    assert entering(heavy)(file, "robust").status == "aborted"


def test_under_robust_a_liar_can_count_a_target_in_two_disjoint_queries(tmp_path):
    def ann_in_both(lines):
        lines[:, 2:] = 0
        lines[3, 2:] = 1

    a, b = (f"""statistic = "count", where = "team = '{it}'" """ for it in "ab")
    file = written(tmp_path, PAY, TEAMS, holds=("", "team"), query=f'{a} }}, {{ name = "r", {b}')
    assert [it.value for it in entering(ann_in_both)(file, "robust").results] == [1, 1]


@pytest.mark.parametrize("holds", [("pay", "team"), None])
def test_queries_on_disjoint_groups_split_epsilon_since_a_liar_can_be_in_both(tmp_path, holds):
    queries = [{"name": it, "statistic": "count", "where": f"team = '{it}'"} for it in "ab"]
    keys = {"release.mode": "joint", "release.epsilon": 1, "query": queries}
    plan = load_scenario(str(written(tmp_path, PAY, TEAMS, holds=holds)), keys).study.plan
    assert [it.epsilon for it in plan.noisy_blocks] == [0.5, 0.5]


def test_a_union_promises_and_waits_for_the_tables_that_it_needs(tmp_path):
    file = written(tmp_path, PAY, PAY, holds=None, query=SUM)
    study = load_scenario(str(file), {"protocol.name": "robust"}).study
    promise = study.promises()["protocol"]
    assert "over at least 2 of the 2 tables" in promise
    assert "and 2 parties give sound tables" in promise
    assert study.shortfall({0}) == "This run needs 2 of the tables of a and b."
    assert study.shortfall({3}) is None


def test_under_robust_a_key_that_would_upset_the_sort_is_refused(tmp_path):
    def negative(lines):
        lines[0, 0] = field.P - 5

    assert entering(negative)(written(tmp_path, PAY, TEAMS), "robust").status == "aborted"


@pytest.mark.parametrize("scheme", ["shamir", pytest.param("robust", marks=pytest.mark.campaign)])
def test_the_forecast_is_near_the_cost(tmp_path, scheme):
    file, settings = (
        written(tmp_path, PAY, TEAMS),
        ["--set=link.rows=300", f"--set=protocol.name={scheme}"],
    )
    forecast, real = (
        it.json["cost"]
        for it in (
            command("check", file, "--json", *settings),
            in_memory(file, "--json", *settings),
        )
    )
    for key in "rounds", "bytes":
        assert forecast[key] == pytest.approx(real[key], rel=0.3)


def test_real_parties_count_each_person_once_and_a_long_table_costs_nothing(tmp_path, broker):
    study = RealStudy(tmp_path, mode="distributed")
    study.edit_all("max_rows = 100\n", '\n[link]\nkeys = [["id"]]\nrows = 3\n')
    study.edit_all("epsilon = 50\nbudget = 100", "epsilon = 1e6\nbudget = 1e6")
    tables = {"north": "1,100\n2,200\n3,1\n4,1", "south": "2,300", "east": "3,400\n1,500"}
    for name, rows in tables.items():
        (tmp_path / name / "pay.csv").write_text(f"id,pay\n{rows}")
    assert "link.rows" in str(study.play("north", [broker]))

    (tmp_path / "north" / "pay.csv").write_text("id,pay\n1,100\n2,200")
    for name, report in study.play_all([broker]).items():
        assert report["results"][0]["value"] == 700
        assert "simulation" not in report
        assert study.charges(name) == 1


@pytest.mark.campaign
@pytest.mark.parametrize("scenario", ["lending", "linked-lending", "registries"])
def test_the_sweep_takes_tables_row_by_row(scenario):
    options = "--parties", "3", "--protocols", "shamir", "--strategies", "observe", "--json"
    report = command("sweep", scenario, *options).json
    leaks = {it["corrupt"]: it["leak"] for it in report["cells"]}
    assert leaks[1] in ("none", "none-found")
    assert leaks[2] == "protocol"


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("scenario", "scale"),
    [("lending", 0.25), ("linked-lending", 0.25), ("registries", 0.25), ("registries", 1)],
)
def test_the_audit_passes_joined_tables_and_catches_too_little_noise(scenario, scale, request):
    if scenario != "lending":
        request.getfixturevalue("release_only")
    options = "--noise-scale", scale, "--trials", 4000, "--seed", 1, "--json"
    assert command("audit", scenario, *options).json["violated"] == (scale < 1)
