"""A run's page and its terminal output open with what came of it, whatever its title says."""

import pytest

import blindsum
from blindsum.render.text.run_finding import headline
from commands import in_memory
from reports import run_reported

QUICK = "adversary.effort=0"
PROMISE = "All is well"


def opening(page):
    return page.one("h1").text, page.one("#details").text


@pytest.mark.parametrize(
    ("scenario", "settings", "first", "then"),
    [
        (
            "cheater",
            [QUICK],
            "The result is right although dee cheated, and dee is caught.",
            "is 10.",
        ),
        (
            "cheater",
            [QUICK, "protocol.name=additive"],
            "The result is wrong after dee cheated, and no one is blamed.",
            "“total” came out as 1,010, and should be 10.",
        ),
        (
            "cheater",
            [QUICK, "protocol.name=shamir"],
            "The run stopped with no result after dee cheated.",
            "shamir cannot tell which",
        ),
        (
            "cheater",
            [QUICK, "adversary.strategy=out-of-range"],
            "The result is right for the inputs it holds although dee cheated, and dee is caught.",
            "is 6. The result holds no input from dee.",
        ),
        (
            "cheater",
            [QUICK, "adversary.strategy=bad-gate"],
            "The strategy bad-gate found nothing to attack.",
            "is 10.",
        ),
        (
            "past-third",
            [QUICK],
            "The result is wrong after cy and dee cheated, and honest bo is wrongly blamed.",
            "2 of the 4 parties are corrupt, and this run was set up to stand against only 1.",
        ),
        ("past-half", [QUICK], "The view of ana, bo and cy was not analysed.", "is 326,000."),
        (
            "ring",
            [],
            "The protocol leaks: bo and dee learn that cy's salary is 70,000.",
            "is 326,000.",
        ),
        (
            "two-collude",
            [],
            "An input is exposed though the protocol was not found to leak: ana and bo learn that "
            "cy's salary is 70,000.",
            "is 183,000.",
        ),
        (
            "lost-laptop",
            [QUICK],
            "The result is right although eli died.",
            "counts the input of eli",
        ),
        ("product", [], "The result is wrong though no one cheated.", "threshold of 2 among 4"),
        ("salaries", ["release.mode=exact"], "The average salary is 61,000.", ""),
    ],
)
def test_the_opening_is_true_of_the_run(tmp_path, scenario, settings, first, then):
    settings = [*settings, f"title={PROMISE}"]
    _, page = run_reported(tmp_path, scenario, *settings, options=["--seed", 1])
    assert opening(page)[0] == first
    assert then in opening(page)[1]
    assert page.one("#overrides").text == " ".join(f"--set {it}" for it in settings)
    assert page.one("body").text.count(PROMISE) == 2
    assert "`" not in page.one("header").text + page.one("main").text
    printed = in_memory(scenario, "--seed", 1, *(f"--set={it}" for it in settings)).prose
    assert printed.startswith(f"{' '.join(opening(page)).strip()} Scenario: {PROMISE} ")


def test_a_false_blame_is_nowhere_stated_as_fact(tmp_path):
    _, page = run_reported(tmp_path, "past-third", QUICK, options=["--seed", 1])
    assert "The evidence says that bo opened a false share. That is false of bo" in page.text
    assert page.text.count("bo opened a false share") == 1
    assert "bo included wrongly blamed" in page.one(".roles").text


def test_a_refused_run_says_so_and_draws_no_errors(tmp_path):
    options = "--ledger", tmp_path / "ledgers"
    pages = [
        run_reported(tmp_path, "salaries", "release.budget=1.5", options=options)[1] for _ in "ab"
    ]
    assert opening(pages[1])[0] == "The run was refused, and released nothing."
    assert pages[1].one("#details").one("code").text.startswith("blindsum budget")
    assert [bool(page.all("#error")) for page in pages] == [True, False]


def test_each_term_is_explained_before_the_page_uses_it(tmp_path):
    _, page = run_reported(tmp_path, "salaries")
    assert {"ε = 1", "the curator", "t = 1"} <= {it.text for it in page.one("#setup").all("dt")}
    assert not page.all("#overrides")
    _, weak = run_reported(tmp_path, "salaries", "release.epsilon=50")
    assert ["promises a person little" in it.text for it in (page, weak)] == [False, True]
    _, exact = run_reported(tmp_path, "salaries", "release.mode=exact")
    assert not exact.all("#error") + exact.all("#budget")
    assert "curator" not in exact.one("body").text


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("curious-curator", "the noise hides nothing from it"),
        ("skipped-noise", "weakened the noise"),
    ],
)
def test_a_coalition_that_undoes_the_noise_is_not_passed_over(scenario, words):
    assert words in in_memory(scenario, "--set", QUICK).prose.partition("Scenario")[0]


def test_a_cheater_that_the_protocol_stands_against_raises_no_doubt_about_the_noise():
    printed = in_memory(
        "cheater", f"--set={QUICK}", "--set=release={mode='joint', epsilon=1}"
    ).prose
    assert printed.startswith("The result is right, noise aside, although dee cheated")
    assert "weakened" not in printed


def pay(values, release, **query):
    people = [{"name": f"p{at}", "values": {"g": g, "x": x}} for at, (g, x) in enumerate(values)]
    scenario = {
        "columns": {"x": {"bounds": [0, 100]}, "g": {"categories": ["a", "b", "c"]}},
        "party": people,
        "release": release,
        "query": [{"name": "q", "statistic": "sum", "column": "x", "by": ["g"], **query}],
    }
    return headline(blindsum.run(scenario, broker="memory", seed=1))


def test_a_gap_is_claimed_only_where_its_interval_shows_one():
    values, reference = [("a", 50), ("b", 20), ("c", 55)], {"reference": {"g": "a"}}
    assert pay(values, {"mode": "exact"}, **reference) == (
        "At the widest clear gap of 2, the total x is lower for g “b” than for g “a”, by 30."
    )
    assert pay(values, {"epsilon": 1}, **reference).startswith(
        "No group clearly differs from g “a”"
    )
    assert pay(values, {"mode": "exact"}) == (
        "Across all 3 groups, the total x runs from 20 (g “b”) to 55 (g “c”)."
    )


def test_an_output_that_all_share_is_printed_once_and_a_name_to_a_line():
    printed = in_memory("auction").out
    assert printed.startswith(
        "The program gave all 4 honest parties this output: winner = bo; price = 550."
    )
    assert "What every honest party returned\n  winner  bo\n  price   550\n\n" in printed


def test_outputs_that_differ_are_each_printed_with_their_parties(tmp_path):
    (tmp_path / "own.py").write_text(
        "async def own(mpc, mine):\n    total = await mpc.open(await mpc.sum(mine), to=['a'])\n"
        "    return 'not told' if total is None else total\n"
    )
    parties = "".join(f'[[party]]\nname = "{name}"\ninput = 1\n' for name in "abc")
    (path := tmp_path / "own.toml").write_text(f'program = "own.py:own"\n{parties}')
    printed = in_memory(path).prose
    assert printed.startswith(
        "The program gave its 3 honest parties 2 different outputs, and to a this one: 3."
    )
    assert "What each honest party returned a 3 b and c not told" in printed


def test_two_groups_are_both_given():
    assert in_memory("two-coins", "--set=release.mode=exact").prose.startswith(
        "The number of records is 605 for cheated “yes”, and 1,395 for cheated “no”."
    )


def test_an_unweighted_answer_has_its_weighted_twin_beside_it():
    said = in_memory("selection-bias", "--set=release.mode=exact").prose.split("Scenario:")[0]
    assert "36,656" in said
    assert "It is unweighted. “weighted to the census” weights the rows" in said
    assert "41,304" in said


def test_a_comparison_of_modes_opens_with_their_margins():
    compare = '--set=release.compare=["exact", "curator", "distributed"]'
    result = in_memory("payroll", compare, "--seed=1", "--json").json
    curator = result["simulation"]["comparison"][1]["errors"][0]["margin"]
    said = in_memory("payroll", compare, "--seed=1").prose.split("Scenario:")[0]
    assert f"margin is {curator:,.0f} in mode curator and " in said
