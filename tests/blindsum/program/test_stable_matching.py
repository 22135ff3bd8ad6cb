"""Stable matching, against a plain one and against the definition of stability."""

import itertools
import random
import re
from pathlib import Path

import numpy as np
import pytest

import blindsum
from commands import command
from protocol.circuits import deferred_acceptance
from protocol.schemes import SCHEMES
from schemes import MULTIPLYING

MANUAL = Path(__file__).parents[3] / "docs" / "matching.md"
ROBUST = {"protocol": "robust"}
# With one place each, every proposer has its first choice, or in reverse every receiver.
CYCLE = [[0, 1, 2], [1, 2, 0], [2, 0, 1]], [[1, 2, 0], [2, 0, 1], [0, 1, 2]]


def cleaned(lists, others):
    return [list(dict.fromkeys(it for it in row if 0 <= it < others)) for row in lists]


def plain_pairs(proposers, receivers, wanted, places):
    """Deferred acceptance in the clear, where both sides may take several."""
    untried, held = [list(row) for row in proposers], [[] for _ in receivers]
    while free := [
        i for i, row in enumerate(untried) if row and sum(i in it for it in held) < wanted[i]
    ]:
        for i in free:
            if i in receivers[j := untried[i].pop(0)]:
                held[j] = sorted([*held[j], i], key=receivers[j].index)[: places[j]]
    return [(i, j) for j, its in enumerate(held) for i in its]


def plain(proposers, receivers, places, reverse=False):
    n = len(proposers)
    proposers, receivers = cleaned(proposers, len(receivers)), cleaned(receivers, n)
    if reverse:
        partners = {i: j for j, i in plain_pairs(receivers, proposers, places, [1] * n)}
    else:
        partners = dict(plain_pairs(proposers, receivers, [1] * n, places))
    return [partners.get(i, -1) for i in range(n)]


def is_stable(partners, proposers, receivers, places):
    """Every pair is willing, no receiver is over its places, and no pair blocks."""
    proposers, receivers = cleaned(proposers, len(receivers)), cleaned(receivers, len(proposers))
    held = [[i for i, it in enumerate(partners) if it == j] for j in range(len(receivers))]
    for j, its in enumerate(held):
        if len(its) > places[j] or any(i not in receivers[j] or j not in proposers[i] for i in its):
            return False
    return not any(
        i in receivers[j]
        and sum(it in receivers[j][: receivers[j].index(i)] for it in held[j]) < places[j]
        for i, (row, own) in enumerate(zip(proposers, partners, strict=True))
        for j in (row if own == -1 else row[: row.index(own)])
    )


def simulate(program, *inputs, protocol="shamir", parties=None, **keys):
    count = parties or max(SCHEMES[protocol].fewest_parties, 3)
    named = dict(itertools.zip_longest("abcdefg"[:count], inputs))
    return blindsum.simulate(program, named, protocol=protocol, broker="memory", seed=1, **keys)


def matching(proposers, receivers, bounds=(-1, 9), opens=True, run=None, **options):
    async def program(mpc, mine):
        sides = [
            (await mpc.share(mine, [name], bounds=bounds, shape=np.shape(side)))[0]
            for name, side in (("a", proposers), ("b", receivers))
        ]
        partners = await blindsum.stable_matching(mpc, *sides, **options)
        return (await mpc.open(partners)).tolist() if opens else None

    return simulate(program, proposers, receivers, **(run or {}))


def matched(*sides, **options):
    return matching(*sides, **options).outputs["a"]


def random_market(seed, most):
    rng = random.Random(seed)
    n, m = rng.randint(2, most), rng.randint(2, most - 1)

    def lists(rows, others):
        width = rng.choice([others, others, rng.randint(1, others)])
        lengths = (rng.choice([width] * 4 + [rng.randint(0, width)]) for _ in range(rows))
        return [rng.sample(range(others), it) + [-1] * (width - it) for it in lengths]

    return lists(n, m), lists(m, n), rng.choices([0, 1, 1, 1, 1, 2, 2, 3], k=m)


def assert_right_both_ways(proposers, receivers, places, **options):
    for reverse in False, True:
        partners = matched(proposers, receivers, places=places, reverse=reverse, **options)
        assert partners == plain(proposers, receivers, places, reverse)
        assert is_stable(partners, proposers, receivers, places)


def test_the_plain_matching_is_the_best_stable_one_for_the_side_that_proposes():
    differing = 0
    for seed in range(150):
        proposers, receivers, _ = market = random_market(seed, 4)
        every = itertools.product(range(-1, len(receivers)), repeat=len(proposers))
        stable = [list(it) for it in every if is_stable(it, *market)]
        best, worst = plain(*market), plain(*market, reverse=True)
        assert best in stable
        assert worst in stable
        for i, row in enumerate(proposers):
            ranks = [[*row, -1].index(it[i]) for it in (best, worst, *stable)]
            assert ranks[:2] == [min(ranks), max(ranks)]
        differing += best != worst
    assert differing


@pytest.mark.parametrize("seed", range(8))
def test_random_markets(seed):
    assert_right_both_ways(*random_market(seed, 5))


@pytest.mark.campaign
@pytest.mark.parametrize("seed", range(100, 130))
def test_larger_random_markets(seed):
    assert_right_both_ways(*random_market(seed, 8))


@pytest.mark.parametrize("protocol", MULTIPLYING)
def test_every_scheme_that_multiplies(protocol):
    sides = [[0, 1], [1, 0], [0, -1]], [[2, 1, 0], [0, 1, -1]]
    both = [matched(*sides, places=[2, 1], reverse=it, run={"protocol": protocol}) for it in (0, 1)]
    assert both == [[0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("proposers", "receivers", "places"),
    [
        ([[0]], [[0]], [1]),
        ([[-1]], [[0]], [1]),
        ([[0], [0]], [[1, 0]], [0]),
        ([[0], [0]], [[1, 0]], [10**9]),
        ([[0]] * 7, [[6, 0, 5, 1, 4, 2, 3]], [5]),
        ([[-1, 1, -1, 0]], [[0], [-1]], [1, 1]),
    ],
)
def test_edges(proposers, receivers, places):
    assert_right_both_ways(proposers, receivers, places)


def test_lists_need_no_bounds_and_steps_may_span_several_chains(monkeypatch):
    monkeypatch.setattr(deferred_acceptance, "PRODUCTS_AT_ONCE", 140)
    assert matched(*CYCLE, bounds=None, reverse=True) == [2, 0, 1]


def test_no_fewer_steps_would_do(monkeypatch):
    unwanted = [[0, 1]] * 3, [[-1]] * 2
    assert matched(*unwanted) == [-1, -1, -1]
    needed = deferred_acceptance.steps_needed
    monkeypatch.setattr(deferred_acceptance, "steps_needed", lambda *it: needed(*it) - 1)
    assert matched(*unwanted) == [-1, -1, 1]


@pytest.mark.parametrize("protocol", ["shamir", "robust"])
def test_the_messages_do_not_depend_on_the_lists(protocol):
    def traffic(proposers, receivers):
        run = {"protocol": protocol, "adversary": {"corrupt": ["c"], "effort": 0}}
        view = matching(proposers, receivers, opens=False, run=run).simulation.view
        return [
            (it.round, it.step, it.sender, it.recipient, [len(part) for part in it.values])
            for it in view.messages
        ]

    at_once, never = traffic([[0, 1], [1, 0]], [[0, 1]] * 2), traffic([[0, 1]] * 2, [[-1, -1]] * 2)
    assert sorted(at_once) == sorted(never)
    assert len(at_once) > 100


def test_all_that_a_party_is_sent_is_uniform_and_all_that_is_opened_is_zero():
    run = {"adversary": {"corrupt": ["c"], "effort": 0}}
    for sides in CYCLE, ([[0, 1, 2]] * 3, [[-1] * 3] * 3):
        messages = matching(*sides, opens=False, run=run).simulation.view.messages
        received = [it for it in messages if it.recipient == "c"]
        shares = np.concatenate(
            [
                part.ravel()
                for it in received
                for part in it.values
                if it.sender != "c" and isinstance(part, np.ndarray)
            ]
        )
        # A value in the clear would be small, or just under the prime.
        assert shares.size > 400
        assert 2**40 < shares.min() < shares.max() < 2**61 - 2**40
        assert abs((shares >> 60).mean() - 0.5) < 2 / np.sqrt(shares.size)
        assert not {it.step for it in received} & {"masked", "order"}
        points = {}
        for it in received:
            if it.step == "open":
                points.setdefault(it.round, {})[it.sender] = it.values[0].astype(object)
        opened = [((2 * it["a"] - it["b"]) % (2**61 - 1)).tolist() for it in points.values()]
        assert opened == [[0, 0, 0]] * 2


@pytest.mark.parametrize("row", [[1, 1, 0], [1, 2, 3], [0, -2, 1]])
def test_a_list_that_is_no_ranking_is_refused(row):
    good = CYCLE[0]
    with pytest.raises(blindsum.InputError, match=r"Row 1 of `proposers`.*from 0 to 2"):
        matching([good[0], row, good[2]], good, bounds=(-9, 9))
    with pytest.raises(blindsum.InputError, match="Rows 0 and 2 of `receivers`"):
        matching(good, [row, good[1], row], bounds=(-9, 9))


def test_under_robust_it_is_warned_of_and_the_rest_are_stable():
    sides = [[1, 1], [1, 0], [7, 0]], [[2, 2, 1], [1, 0, 2]]
    result = matching(*sides, run=ROBUST)
    assert result.outputs["a"] == plain(*sides, [1, 1]) == [-1, 1, 0]
    assert sum("skipped repeats and unknown numbers" in it for it in result.warnings) == 2


@pytest.mark.parametrize("seed", range(3))
def test_unchecked_any_numbers_at_all_are_read_as_rankings(seed):
    rng = np.random.default_rng(seed)
    entries = [0, 1, 2, 3, 0, 1, 2, -1, -2, 2**60 - 1, 1 - 2**60]
    sides = rng.choice(entries, (4, 4)).tolist(), rng.choice(entries, (3, 5)).tolist()
    assert_right_both_ways(*sides, [1, 2, 1], bounds=None, check=False)


def test_counted_twice_a_repeat_would_spoil_the_match_of_others(monkeypatch):
    async def no_overlap(x, _):
        return np.zeros_like(x)

    async def adding_up(engine, *lists):
        with monkeypatch.context() as patch:
            patch.setattr(engine, "multiply", no_overlap)
            return await deferred_acceptance.read_lists(engine, *lists)

    # The second proposer and the second receiver list only each other.
    sides = [[0, -1], [1, -1]], [[0, 0, 0], [1, -1, -1]]
    assert matched(*sides, check=False) == [0, 1]
    monkeypatch.setattr("parties.program.matching.read_lists", adding_up)
    assert matched(*sides, check=False)[1] != 1


@pytest.mark.parametrize("strategy", ["bad-reshare", "crash"])
def test_robust_outlasts_a_cheater(strategy):
    cheat = {"corrupt": ["d"], "strategy": strategy, "effort": 0}
    result = matching([[0, 1], [0, 1]], [[1, 0], [0, 1]], run=ROBUST | {"adversary": cheat})
    assert result.simulation.attack.acted
    assert list(result.outputs.values()) == [[1, 0]] * 3


@pytest.mark.parametrize(
    ("proposers", "receivers", "options", "message"),
    [
        ([0, 1], [[0]], {}, r"`proposers` has shape \(2,\)"),
        ([[0]], [[]], {}, r"`receivers` has shape \(1, 0\)"),
        ([[0.5]], [[0]], {}, "must be integers"),
        ([[0]], [[0]], {"places": [1, 1]}, "a list of 1"),
        ([[0]], [[0]], {"places": -1}, "0 or more"),
        ([[0]], [[0]], {"places": 1.5}, "places must be integers"),
        (np.zeros((90, 90), int), np.zeros((90, 90), int), {}, "the limit is 10,000,000,000"),
    ],
)
def test_bad_arguments(proposers, receivers, options, message):
    async def program(mpc, _):
        await blindsum.stable_matching(mpc, proposers, receivers, **options)

    with pytest.raises(blindsum.InputError, match=message):
        simulate(program)


def test_a_program_with_an_epsilon_is_told_to_open_nothing(tmp_path):
    def run(check):
        (tmp_path / "count.py").write_text(
            "from blindsum import stable_matching\n"
            "async def count(mpc, mine):\n"
            f"    partners = await stable_matching(mpc, [[0], [0]], [[1]], check={check})\n"
            "    found = await mpc.less_than(-1, partners)\n"
            "    return await mpc.release(found.sum(), sensitivity=1, epsilon=30)\n"
        )
        scenario = {
            "program": f"{tmp_path / 'count.py'}:count",
            "party": [{"name": name} for name in "abc"],
            "protocol": {"name": "shamir"},
            "release": {"epsilon": 30},
        }
        return blindsum.run(scenario, broker="memory", seed=1)

    with pytest.raises(blindsum.InputError, match="Pass check=False"):
        run(True)
    assert run(False).outputs["a"] == 1


def test_additive_is_told_what_to_use():
    with pytest.raises(blindsum.InputError, match="A matching is more than"):
        matching(*CYCLE, run={"protocol": "additive"})


def test_residency_runs_both_ways():
    result = blindsum.run("residency", broker="memory")
    assert result.outputs == {
        "ana": "Better when applicants propose: city (choice 1), against coast (choice 2).",
        "bo": "Better when applicants propose: coast (choice 1), against valley (choice 2).",
        "cy": "Better when applicants propose: valley (choice 1), against city (choice 2).",
        "dee": "The same either way: city (choice 1).",
        "city": "Better when programmes propose: dee (choice 1) and cy (choice 2), against dee "
        "(choice 1) and ana (choice 3).",
        "coast": "Better when programmes propose: ana (choice 1), against bo (choice 2).",
        "valley": "Better when programmes propose: bo (choice 1), against cy (choice 2).",
    }


def test_residency_opens_to_each_only_its_own_and_goes_on_without_an_applicant():
    lost = {"corrupt": ["bo"], "strategy": "crash", "when": "before-input", "effort": 0}
    overrides = {"adversary": lost, "protocol.threshold": 1}
    result = blindsum.run("residency", broker="memory", overrides=overrides)
    assert result.outputs["coast"] == "The same either way: no match."

    overrides["adversary"] = {"corrupt": ["bo"], "effort": 0}
    view = blindsum.run("residency", broker="memory", overrides=overrides).simulation.view
    opened = [
        it for it in view.messages if (it.step, it.sender, it.recipient) == ("open", "ana", "bo")
    ]
    # The checks of each side, each way round, and then bo's row of both matchings.
    assert [it.values[0].size for it in opened if it.values] == [4, 3, 4, 3, 6]


@pytest.mark.parametrize(
    "ranking",
    ['["city", "city"]', '["cty"]', '[["city", "coast"]]', '["city", "coast", "valley"]', "city"],
)
def test_residency_refuses_what_is_no_ranking(ranking):
    done = command("run", "residency", "--broker", "memory", "--set", f"party.bo.input={ranking}")
    assert done.status == 2
    assert re.search(r"party bo.*not a ranking", done.err)


@pytest.mark.campaign
def test_residency_under_robust_outlasts_a_list_out_of_range():
    cheat = {"corrupt": ["valley"], "strategy": "out-of-range", "effort": 0}
    overrides = {"protocol.name": "robust", "adversary": cheat}
    result = blindsum.run("residency", broker="memory", overrides=overrides)
    assert (result.blamed, result.simulation.outcome) == (["valley"], "correct")
    assert result.outputs["cy"] == "The same either way: city (choice 2)."


def test_the_manual(capsys):
    blocks, names = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL), {}
    for block in blocks:
        exec(block, names)
        assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^print.*  # (.*)", block)
    assert len(blocks) == 2
