"""A page shows how a coalition gets a fact, and which messages it used."""

import re
from fractions import Fraction

import pytest

from markers import slow
from protocol.core.field import P
from reports import run_reported


def value_of(line):
    """Work out the left side as a reader would, and return it with the right."""
    left, right = line.removesuffix(" (mod p)").replace(",", "").replace("−", "-").split(" = ")
    exact = re.sub(r"[\d.]+", r"Fraction('\g<0>')", left.replace("×", "*"))
    return eval(exact, {"Fraction": Fraction}), Fraction(right)


def used(page):
    return {
        (
            step.one(".label").one("b").text,
            *line.all("span")[0].text.removesuffix(" used").split(" → "),
        )
        for step in page.all(".step")
        for line in step.one("template").all(".used")
    }


@pytest.mark.parametrize(
    ("scenario", "line"),
    [
        ("three-collude", "326,000 − (52,000 + 61,000 + 70,000) = 143,000"),
        *slow(
            ("curious-curator", "183,000 − (52,000 + 61,000) = 70,000"),
            ("differencing", "326,000 − 231,000 = 95,000"),
        ),
    ],
)
def test_a_fact_is_shown_in_the_smallest_numbers_that_give_it(tmp_path, scenario, line):
    result, page = run_reported(tmp_path, scenario)
    assert page.all(".sum")[0].text == line
    assert set(result["simulation"]["collusion"]) == {"coalition", "facts", "verdict"}


def test_each_number_is_named_and_keeps_its_decimals(tmp_path):
    settings = "columns.salary.decimals=2", "party.ana.values.salary=52000.25"
    _, page = run_reported(tmp_path, "two-collude", *settings)
    assert page.all(".sum")[0].text == "183,000.25 − (52,000.25 + 61,000) = 70,000"
    assert [it.text for it in page.all(".summands")[0].all("li")] == [
        *("183,000.25 the public result", "52,000.25 ana's own salary", "61,000 bo's own salary")
    ]


def test_an_input_is_not_named_where_another_is_the_same(tmp_path):
    _, page = run_reported(tmp_path, "ring", "party.dee.values.salary=61000")
    assert "61,000 what they know already" in page.all(".summands")[0].text


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("ring", []),
        *slow(
            ("past-half", ['adversary.corrupt=["ana","bo","dee"]']),
            ("small-masks", []),
            ("reused-mask", []),
            ("skipped-noise", []),
            ("cheater", ["protocol.name=additive"]),
        ),
    ],
)
def test_every_sum_adds_up(tmp_path, scenario, settings):
    lines = [it.text for it in run_reported(tmp_path, scenario, *settings)[1].all(".sum")]
    assert lines
    for line in lines:
        left, right = value_of(line)
        assert (left - right).numerator % P == 0
        assert (left != right) == line.endswith("(mod p)")


@pytest.mark.parametrize("broker", ["memory", *slow("embedded")])
def test_the_marked_messages_are_those_that_held_the_numbers(tmp_path, broker):
    _, page = run_reported(tmp_path, "ring", broker=broker)
    assert {it for it in used(page) if it[0] == "pass"} == {
        ("pass", "ana", "bo"),
        ("pass", "cy", "dee"),
    }
    steps, linked = (
        page.all(".step"),
        [it for it in page.all(".summands")[0].all("li") if it.all("a")],
    )
    assert len(linked) == 2
    for summand in linked:
        number = int(summand.one("a").attributes["href"].removeprefix("#step-"))
        [line] = steps[number - 1].one("template").all(".used")
        assert summand.one("b").text.replace(",", "") in line.one("code").text


def test_nothing_is_marked_where_no_one_colludes(tmp_path):
    _, page = run_reported(tmp_path, "salaries")
    assert not page.all(".used") + page.all(".working")
