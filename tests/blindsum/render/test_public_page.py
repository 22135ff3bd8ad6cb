"""`blindsum publish`."""

import copy
import io
import json
import math
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import pytest

from blindsum.render.public.page import public_page
from blindsum.render.text.changes import show_changes
from blindsum.render.text.terminal import Terminal
from blindsum.results.changes import compare
from blindsum.results.json_text import to_json
from blindsum.results.saved import load_result
from commands import command, in_memory
from protocol.core.errors import InputError
from protocol.schemes import SCHEMES
from release.modes import MODES
from reports import HOSTILE, hostile_scenario, parsed
from saved_results import MEAN, STORED, as_first_released, edited, saved_run, unseeded
from studies import RealStudy

EVERY_STATISTIC = sorted((STORED / "statistics").glob("*.json"))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "result.json"


@pytest.fixture
def publish(tmp_path):
    def published(result, *options):
        printed = command("publish", result, "--out", page := tmp_path / "page.html", *options)
        assert printed.status == 0, printed.err
        return parsed(page.read_text("utf-8")), printed.err

    return published


@pytest.fixture
def refusal(tmp_path):
    def refused(result, *options, status=2):
        printed = command("publish", result, "--out", page := tmp_path / "none.html", *options)
        assert (printed.status, page.exists()) == (status, False)
        return " ".join(printed.err.split())

    return refused


def sentences(page):
    return [it.text for part in page.all(".sentences") for it in part.all("li")]


def warnings(page):
    return " ".join(it.text for it in page.one("header").all(".red"))


def test_findings_are_told_in_sentences_and_drawn_to_scale(file, publish):
    page, told = publish(
        saved_run(file, MEAN | {"reference": {"team": "a"}}, release__mode="exact")
    )
    assert sentences(page)[:4] == [
        "For team “a”, the average pay is 40 euros.",
        "For team “b”, the average pay is 61 euros.",
        "For team “c”, the average pay is 93 euros.",
        "For team “b” it is higher than for team “a”, by 21 euros. That is 152.5% as much.",
    ]
    bars = page.all(".findings")[0].all(".span")
    assert [(it.attributes["x"], it.attributes["width"]) for it in bars] == [
        ("0%", f"{pay}%") for pay in (40, 61, 93)
    ]
    assert "below 0 or above 100 was counted as that limit" in page.text
    assert all("exact, and have no privacy" in it for it in (warnings(page), told))
    assert "ε" not in page.one("#privacy").text


def test_a_difference_is_claimed_only_if_its_interval_excludes_0(file, publish):
    query, pay = MEAN | {"reference": {"team": "a"}}, {"b": 40, "d": 30}
    page, told = publish(saved_run(file, query, pay=pay, seed=1))
    *_, tie, gap = sentences(page)
    assert tie == "Whether it is higher for team “b” or for team “a” is too close to call."
    size, low, high = re.match(
        r"For team “d” it is lower than for team “a”, by about (.*) euros \(likely (.*?) to (.*?)\)",
        gap,
    ).groups()
    assert 9 < float(low) < float(size) < float(high) < 11
    assert all("seeded, so it is not private" in it for it in (warnings(page), told))
    assert "None of what follows holds" in page.one("#privacy").text


def test_a_filter_and_known_clamping_stand_beside_their_figures(file, publish):
    share = {"name": "over", "statistic": "clamped", "column": "pay"}
    count = {"name": "n", "statistic": "count", "where": "pay < 50"}
    page, _ = publish(saved_run(file, MEAN, share, count, pay={"b": 150}, seed=1))
    assert ["lay outside the study's limits" in it.text for it in page.all("article")] == [1, 0, 0]
    *_, over, counted = sentences(page)
    assert re.match(r"The share of records whose pay lay outside the limits is about 0\.[45]", over)
    assert counted.endswith(", among records where pay < 50.")
    page, _ = publish(saved_run(file, MEAN, share, seed=1))
    assert "lay outside the study's limits" not in page.text


def test_clamping_is_told_of_even_if_its_share_is_too_rough_to_show(file, publish):
    share = {"name": "over", "statistic": "clamped", "column": "pay", "weight": 0.01}
    result = json.loads(saved_run(file, MEAN, share, pay={"b": 150}, seed=1).read_text())
    assert result["results"][-1]["too_small"]
    assert result["remarks"]
    page, _ = publish(edited(file, lambda it: it.pop("remarks")))
    assert ["lay outside the study's limits" in it.text for it in page.all("article")] == [1, 0]


def test_many_groups_are_summed_up_and_rows_without_room_are_owned_up_to(
    file, publish, monkeypatch
):
    monkeypatch.setattr("blindsum.render.public.findings.MOST_ROWS", 5)
    pay = {"d": 10, "e": 40, "f": 70, "g": 80}
    query = MEAN | {"reference": {"team": "a"}}
    page, told = publish(saved_run(file, query, pay=pay, release__mode="exact"))
    assert sentences(page) == [
        "Across the 7 groups with a figure, the average pay runs from 10 euros (team “d”) to 93 euros "
        "(team “c”).",
        "In 6 comparisons with team “a”, it is higher in 4, lower in 1 and the same in 1.",
    ]
    assert "no room for 2 more rows" in page.text
    assert "no room for the last 2 rows" in told


@pytest.mark.parametrize("age", [lambda _: None, as_first_released], ids=["today's", "first"])
@pytest.mark.parametrize("reference", ["a", "c"])
def test_the_page_does_not_depend_on_an_unreliable_cell(file, publish, reference, age):
    def set_figures(to):
        def change(document):
            age(document)
            document["remarks"] = [{"query": "pay", "text": f"Team c has {to}."}]
            for row in document["results"]:
                small = row["group"]["team"] == "c"
                assert row["too_small"] == small
                contrasts = ("difference", "ratio") if small != (reference == "c") else ()
                for it in [row] * small + [row[key] for key in contrasts]:
                    it.update(value=to, interval=[to - 1, to + 1])

        return edited(file, change, to=file.with_name("changed.json"))

    saved_run(file, MEAN | {"reference": {"team": reference}}, seed=3)
    (one, _), (other, _) = publish(set_figures(5.5)), publish(set_figures(7777.5))
    assert one == other
    assert len(one.all(".held")) == (3 if reference == "a" else 5)
    assert "1 figure is held back" in one.text
    assert any("higher than for team “a”" in it for it in sentences(one)) == (reference == "a")


def test_the_page_does_not_depend_on_what_only_a_simulator_or_an_owner_knows(file, publish):
    ledgers = "--ledger", file.with_name("ledgers"), "--set", "release.epsilon=1"
    options = "--set", "release.mode=curator", "--json", *ledgers
    in_memory("salaries", *options, "--set", "release.budget=3")
    file.write_text(in_memory("salaries", *options, "--explain", "--set", "release.budget=4").out)
    before, told = publish(file)
    assert "Publish the page, and not that" in told

    def forget(document):
        assert document["warnings"].pop().startswith("release.budget is 4")
        assert all(map(document["simulation"].pop, ("truth", "explanation")))
        del document["budget"]
        document["simulation"]["warnings"] = ["ana's pay was clamped."]

    after, told = publish(edited(file, forget))
    assert after == before
    assert "Not on the page: ana's pay was clamped." in told
    assert not before.all("script")


@pytest.mark.parametrize("result", EVERY_STATISTIC, ids=lambda it: it.stem)
def test_a_result_of_the_first_release_is_vouched_for_only_once_verified(result, publish):
    page, told = publish(result)
    assert all("signatures were not checked" in it for it in (warnings(page), told))
    assert "does not record how" in page.text
    checked, told = publish(result, "--study", result.with_suffix(".toml"))
    assert "not checked" not in checked.text + told
    assert "signatures on the result were checked" in checked.text
    assert "For team “a”, the average pay is" in checked.text
    assert "Compared with team “a”" in page.text
    figures = [[it.text for it in its.all("td")] for its in (page, checked)]
    assert figures[0] == figures[1]


def test_a_real_study_is_published_and_a_reader_can_follow_the_page(
    tmp_path, broker, publish, monkeypatch
):
    study = RealStudy(tmp_path, "shamir", "distributed", keys="timeout = 60")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda name: study.play(name, [broker]), study.names))
    monkeypatch.chdir(study.file().parent)
    Path("result.json").write_text(to_json(results[0]))
    page, _ = publish("result.json", "--study", "study.toml")
    verify, again = (it.text.split()[1:] for it in page.one("#verify").all("pre"))
    assert "Verified" in command(*verify).out
    assert command(*again).status == 0
    assert parsed(Path("page.html").read_text("utf-8")) == page


def test_an_altered_result_gets_no_page_and_an_unsigned_warning_no_place(file, publish, refusal):
    stored, study = STORED / "result.json", ("--study", STORED / "study.toml")
    edited(stored, lambda it: it["results"][0].update(value=2121), to=file)
    assert "NOT VERIFIED" in refusal(file, *study, status=1)
    edited(stored, lambda it: it["warnings"].append("North lied."), to=file)
    assert "North lied" not in publish(file, *study)[0].text
    page, _ = publish(file)
    assert "include 1 of the 1 who were listed" in page.text
    assert "isle" not in page.text


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (
            lambda it: it["signed"].update(signatures={"north": "00"}),
            "needs 3 signatures, and has 1",
        ),
        (lambda it: it.pop("signed"), "No one signed this result"),
        (lambda it: it.update(checked=False), "a lie could have gone unseen"),
        (lambda it: it["protocol"].update(threshold=2), "neither secrecy nor a right answer"),
        (lambda it: it["protocol"].update(name="/home/me/own.py:sum"), "neither secrecy nor"),
        (lambda it: it["privacy"].update(epsilon=1e90), "little protection"),
    ],
)
def test_a_doubt_is_told_on_the_page_and_the_terminal(file, publish, change, told):
    page, printed = publish(edited(STORED / "result.json", change, to=file))
    assert all(told in it for it in (warnings(page), printed))
    assert "/home/me" not in page.text


def test_what_is_no_sound_result_is_refused(file, refusal):
    lie = {"corrupt": ["bo"], "strategy": "tamper", "effort": 0}
    assert "WRONG" in refusal(saved_run(file, adversary=lie, release__mode="exact", seed=1))
    assert "aborted" in refusal(saved_run(file, adversary=lie | {"strategy": "crash", "when": 1}))
    file.write_text(in_memory("product", "--json").out)
    assert "a program's result" in refusal(file)
    assert "receipt" in refusal(STORED / "receipt.json")
    assert "not a whole result" in refusal(STORED / "study.toml")
    assert "leave --study out" in refusal(saved_run(file), "--study", STORED / "study.toml")
    assert "Upgrade" in refusal(edited(file, lambda it: it["privacy"].update(mode="new")))


def test_a_caution_of_the_run_comes_before_the_figures(file, publish):
    file.write_text(in_memory("salaries", "--parties", 5, "--json").out)
    page, _ = publish(file)
    assert (
        "This is not the result of its data" in page.text.partition(page.all("article")[0].text)[0]
    )


def test_a_caught_cheat_is_told_of_as_an_accusation(file, publish):
    file.write_text(in_memory("cheater", "--json", "--set", "adversary.effort=0").out)
    page, _ = publish(file)
    assert "made to cheat or fail" in warnings(page)
    assert "accuses dee of cheating. The evidence was not checked" in page.one("#trust").text


def test_it_writes_only_a_page_and_never_over_its_input(file):
    before = saved_run(file).read_bytes()
    assert "end the name in .html" in command("publish", file, "--out", file).err
    named = file.rename(file.with_suffix(".html"))
    assert "reads that file" in command("publish", named, "--out", named).err
    assert named.read_bytes() == before


def places(node, path=()):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        if key not in ("truth", "cost") and (isinstance(key, str) or key < 2):
            yield (*path, key)
            yield from places(node[key], (*path, key))


@pytest.mark.campaign
@pytest.mark.parametrize("source", ["simulated", "signed"])
def test_no_damage_to_a_result_is_a_traceback(file, source):
    median = {"name": "median", "statistic": "quantile", "column": "pay", "q": 0.5}
    saved_run(file, MEAN | {"reference": {"team": "a"}}, median, seed=1)
    if source == "signed":
        edited(STORED / "result.json", lambda _: None, to=file)
    sound, good, outcomes = json.loads(file.read_text()), load_result(file), set()
    values = [None, "x", -1, [], 10**400, {}, math.nan, 0, True, 1e-110, 1e110, ["x"]]
    for (*path, last), value in product(places(sound), values):
        node = document = copy.deepcopy(sound)
        for key in path:
            node = node[key]
        node[last] = value
        file.write_text(json.dumps(document))
        try:
            saved = load_result(file)
        except InputError:
            outcomes.add("refused")
            continue
        public_page(saved, None)
        for report in compare(good, saved), compare(saved, good), compare(saved, saved):
            show_changes(Terminal(file=io.StringIO()), report)
            to_json(report)
        outcomes.add("shown")
    assert outcomes == {"refused", "shown"}


def test_users_text_stays_text(tmp_path, file, publish):
    file.write_text(in_memory(hostile_scenario(tmp_path), "--json", "--seed", 1).out)

    def everywhere(document):
        document["warnings"] = HOSTILE
        for row in document["results"]:
            row["too_small"] = False
        document["queries"][1]["columns"][0]["unit"] = HOSTILE[0]

    page, _ = publish(edited(file, everywhere))
    assert page.one("h1").text == page.one("title").text == HOSTILE[2]
    assert all(text in page.one("#findings").text for text in HOSTILE)
    assert not page.all("script") + page.all("img")


TRUST = {
    ("additive", "curator"): [
        "However many",
        "change the figures unnoticed.",
        "saw the exact totals",
    ],
    ("additive", "distributed"): ["as long as no 2 of the parties", "all followed the protocol"],
    ("shamir", "joint"): [
        "Any 2 of the 4 together",
        "secrecy above is not promised",
        "all followed the",
    ],
    ("shamir", "local"): ["that holder, and no one else"],
    ("robust", "joint"): ["Any 1 of the 4 parties could cheat", "worked together against it."],
    ("robust", "exact"): ["could cheat in any way"],
}


@pytest.mark.parametrize(("scheme", "mode"), TRUST)
def test_trust_follows_the_scheme_and_the_mode(file, publish, scheme, mode):
    count = {"name": "n", "statistic": "count"}
    page, _ = publish(saved_run(file, count, protocol__name=scheme, release__mode=mode))
    trust, privacy = page.one("#trust").one("dl").text, page.one("#privacy").text
    assert all(phrase in trust for phrase in TRUST[scheme, mode])
    assert ("curator" in trust) == MODES[mode].has_curator
    assert ("could cheat in any way" in trust) == SCHEMES[scheme].blames
    assert ("δ" in privacy) == (mode == "joint")
    assert ("took part is not hidden" in privacy) == (mode == "local")
    assert bool(warnings(page)) == (mode == "exact")


@pytest.mark.parametrize(
    ("epsilon", "sure"), [(1e-9, "50.1"), (1, "73.2"), (2, "88.1"), (4.5, "99")]
)
def test_the_meaning_of_epsilon_is_rounded_up(file, publish, epsilon, sure):
    edited(saved_run(file, seed=1), unseeded)
    page, _ = publish(edited(file, lambda it: it["privacy"].update(epsilon=epsilon)))
    assert f"at most {sure}% sure" in page.one("#privacy").text
    assert float(sure) / (100 - float(sure)) >= math.exp(epsilon)
