"""Under robust each party is held to its own limits, and the run says what those leave."""

import numpy as np
import pytest

import blindsum
from commands import command, in_memory
from protocol.core import field

MEMBERS = ("north", "south", "east", "west")
PERSON = 'values = { vote = "no", pay = 40, team = "a" }'
COLUMNS = """
protocol = { name = "robust", min_parties = 4 }
release = { mode = "exact", epsilon = 1 }
columns.vote = { categories = ["no", "yes"] }
columns.team = { categories = ["a", "b", "c", "d", "e", "f"] }
columns.pay = { bounds = [-100, 100] }
"""
VOTES = 'statistic = "count"\nby = ["vote"]'
BY_TEAM = 'statistic = "sum"\ncolumn = "pay"\nby = ["team"]'
VARIANCE, TOTAL = (f'statistic = "{it}"\ncolumn = "pay"' for it in ("variance", "sum"))
either_role = pytest.mark.parametrize("computes", ["true", "false"], ids=["member", "contributor"])


@pytest.fixture
def scenario(tmp_path):
    """Four tables with no rows, one honest person, and `cy`."""

    def write(queries, cy=PERSON, computes="false"):
        text = COLUMNS + "".join(
            f'[[query]]\nname = "q{k}"\n{it}\n' for k, it in enumerate(queries)
        )
        for name in (*MEMBERS, "cy"):
            (tmp_path / f"{name}.csv").write_text("vote,pay,team\n")
        text += "".join(f'[[party]]\nname = "{it}"\ndata = "{it}.csv"\n' for it in MEMBERS)
        text += f'[[party]]\nname = "ana"\ncomputes = false\n{PERSON}\n'
        text += f'[[party]]\nname = "cy"\ncomputes = {computes}\n{cy}\n'
        (file := tmp_path / "s.toml").write_text(text)
        return file

    return write


def entering(file, vector, overrides=()):
    class Enters(blindsum.Strategy):
        def input(self, value, limits):
            return field.encode(vector)

    adversary = {"corrupt": ["cy"], "strategy": Enters, "effort": 0}
    return blindsum.run(
        file, broker="memory", seed=1, overrides={"adversary": adversary, **dict(overrides)}
    )


IMPOSSIBLE = {
    "ten million votes": ([VOTES], [0, 10_000_000]),
    "both answers": ([VOTES], [1, 1]),
    "no answer": ([VOTES], [0, 0]),
    "every group": ([BY_TEAM], [100, -100] * 3),
    "a square of nothing": ([VARIANCE], [1, 100, 0]),
    "two salaries": ([TOTAL, BY_TEAM], [100, -100, 0, 0, 0, 0, 0]),
}


@either_role
@pytest.mark.parametrize("lie", IMPOSSIBLE)
def test_a_person_that_enters_no_real_row_is_blamed_and_left_out(scenario, computes, lie):
    queries, vector = IMPOSSIBLE[lie]
    result = entering(file := scenario(queries, computes=computes), vector)
    assert (result.blamed, result.simulation.outcome) == (["cy"], "correct")
    assert "cy" not in result.included
    assert entering(file, vector, {"protocol.name": "shamir"}).simulation.outcome == "wrong"


@either_role
def test_a_person_can_still_enter_another_real_row_and_the_run_says_so(scenario, computes):
    file = scenario([VOTES, VARIANCE], computes=computes)
    result = entering(file, [0, 1, 1, -100, 10_000])
    assert (result.blamed, [it.value for it in result.results]) == ([], [1, 1, 4900])
    printed = in_memory(file).prose
    assert "A person can still enter any one row" in printed
    assert "even ones that no real rows give" in printed


@either_role
@pytest.mark.parametrize(("total", "blamed"), [(10_000, ["cy"]), (2_000, [])])
def test_local_noise_stretches_a_person_only_as_far_as_one_draw(scenario, computes, total, blamed):
    file = scenario([TOTAL], computes=computes)
    local = {"release.mode": "local", "columns.pay.bounds": [0, 100]}
    assert entering(file, [total, 1], local).blamed == blamed
    assert entering(file, [0, 2], local).blamed == ["cy"]
    settings = ("--set", "release.mode=local", "--set", "columns.pay.bounds=[0,100]")
    report = command("check", file, *settings, "--json").json
    assert "pass off as noise" in report["guarantees"]["protocol"]
    [person] = [it for it in report["queries"][0]["reach"] if it["max_rows"] == 1]
    assert 2 * 2_000 < person["result"] < 10_000


@either_role
@pytest.mark.parametrize(("votes", "blamed"), [([20, 30], []), ([20, 31], ["cy"])])
def test_a_table_is_held_to_its_own_cap(scenario, computes, votes, blamed):
    file = scenario([VOTES], 'data = "cy.csv"\nmax_rows = 50', computes)
    assert entering(file, votes).blamed == blamed


def test_an_honest_table_past_its_cap_is_told_before_the_run(scenario):
    file = scenario([VOTES], 'data = "cy.csv"\nmax_rows = 1')
    file.with_name("cy.csv").write_text("vote\nno\nyes\n")
    assert 'more than 1 row. Raise the `max_rows` of party "cy"' in in_memory(file).err


@pytest.mark.parametrize(
    ("cy", "told"),
    [
        (f"{PERSON}\nmax_rows = 5", "exactly one row"),
        ('data = "cy.csv"\nmax_rows = 10_000_001', "Raise that too"),
    ],
)
def test_a_cap_that_means_nothing_is_refused(scenario, cy, told):
    assert told in command("check", scenario([VOTES], cy)).err


def test_check_gives_the_move_that_a_party_can_really_make(scenario):
    mean = 'statistic = "mean"\ncolumn = "pay"'
    file = scenario([VOTES, TOTAL, mean], 'data = "cy.csv"\nmax_rows = 50')
    file.with_name("north.csv").write_text("vote,pay\n" + "no,0\n" * 249)
    # Five parties of six are taken to hold 250 rows, as they do.
    report = command("check", file, "--rows", 300, "--json").json
    said = [
        float(it["result"]) for q in report["queries"] for it in q["reach"] if it["parties"] == "cy"
    ]
    low, high = (
        [it.value for it in entering(file, vector).results][1:]
        for vector in ([50, 0, -5000, 50, -5000], [0, 50, 5000, 50, 5000])
    )
    assert said == pytest.approx(np.subtract(high, low))
    assert "move a result by up to 10,000 (cy: up to 50 rows)" in command("check", file).prose
    assert (
        "if the others have 250 rows in its group, and 200 if they have none"
        in command("check", file, "--rows", 300).prose
    )
    unchecked = command("check", file, "--set", "protocol.name=shamir").prose
    assert "by any amount: this protocol checks no input" in unchecked


@pytest.mark.parametrize(
    ("protocol", "also"), [("additive", ""), ("shamir", "2 or more parties together, nor against ")]
)
def test_a_curators_epsilon_is_not_promised_against_those_who_can_read_the_inputs(protocol, also):
    promise = command("check", "salaries", "--set", f"protocol.name={protocol}").prose
    assert f"ε does not hold against {also}the curator." in promise


def test_check_assumes_no_more_rows_than_the_others_may_hold(scenario):
    caps = [word for it in MEMBERS for word in ("--set", f"party.{it}.max_rows=10")]
    report = command(
        "check", scenario(['statistic = "mean"\ncolumn = "pay"']), *caps, "--json"
    ).json
    tables, people = report["queries"][0]["reach"]
    assert (tables["other_rows"], people["other_rows"]) == (32, 41)
    assert float(tables["result"]) == pytest.approx(200 * 10 / 42)
