"""Linking on shares: its answers, its sensitivity, and what it opens."""

import asyncio
from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import stats

from engines import parameters_for, run_engines
from markers import slow
from parties.transport.memory import VirtualTimeLoop
from protocol.circuits import sorting
from protocol.core import field
from protocol.core.messages import pack
from protocol.core.randomness import Randomness
from protocol.schemes import SCHEMES
from release.queries.linkage import KEY_BITS, Linkage
from release.vertical.encode import ready_to_link
from release.vertical.link import first_of_each, joined
from release.vertical.plain_links import UNLINKED, joined_rows, links_back
from releases import Clear

TOP = 2**KEY_BITS - 1


def without_repeats(table):
    """A table maps each row's name to its keys, with 0 for an empty one."""
    seen = Counter(it for keys in table.values() for it in enumerate(keys))
    return {
        name: [key if seen[at, key] == 1 else 0 for at, key in enumerate(keys)]
        for name, keys in table.items()
    }


def by_the_manual(tables, joins):
    """The rows that count, by the rules of docs/linkage.md and apart from the code under test."""
    first, *others = tables = list(map(without_repeats, tables))
    if not joins:
        earlier, counted = set(), set()
        for number, table in enumerate(tables):
            keys = {name: {it for it in enumerate(its) if it[1]} for name, its in table.items()}
            counted |= {(number, name) for name, its in keys.items() if not its & earlier}
            earlier = earlier.union(*keys.values())
        return counted
    rows = {name: (name,) for name in first}
    for other in others:
        partners = {}
        for at, (ours, theirs) in product(range(3), product(first, other)):
            free = ours not in partners and theirs not in partners.values()
            key = first[ours][at : at + 1]
            if free and any(key) and key == other[theirs][at : at + 1]:
                partners[ours] = theirs
        rows = {name: (*row, partners[name]) for name, row in rows.items() if name in partners}
    return set(rows.values())


def linkage(tables, keys, joins, rows=9, each=1):
    return Linkage((("id",),) * keys, rows, tuple(range(tables)), joins, each)


def as_entered(link, table):
    """Each line ends in its row's name."""
    lines = np.array([[*keys, name] for name, keys in table.items()], np.int64)
    return ready_to_link(link, lines.reshape(-1, len(link.keys) + 1))


async def on_shares(engine, tables, joins):
    """Return a column for each row: whether it counts, and its names."""
    keys, names = [it[:, :-1] for it in tables], [it[:, -1:] for it in tables]
    if joins:
        counts, names = await joined(engine, keys, names)
        return np.vstack([counts, *(it.T for it in names)])
    return np.vstack([await first_of_each(engine, np.vstack(keys)), np.vstack(names).T])


def counted(link, opened):
    assert set(opened[0].tolist()) <= {0, 1}
    if link.joins:
        return {tuple(names) for counts, *names in opened.T.tolist() if counts}
    rows = enumerate(opened.T.tolist())
    return {(at // link.rows, name) for at, (counts, name) in rows if counts and name}


def plainly(link, entered):
    keys, names = [it[:, :-1] for it in entered], [it[:, -1] for it in entered]
    if link.joins:
        rows = (its[at].tolist() for its, at in zip(names, joined_rows(keys), strict=True))
        return set(zip(*rows, strict=True))
    first = links_back(np.vstack(keys))[0] == UNLINKED
    return counted(link, np.stack([first, np.concatenate(names)]))


def crowded(rng, link, most):
    """So few values that keys repeat, disagree and compete, with the least and the greatest."""
    values = [0, 1, 2, 3, 4, TOP // 2, TOP - 1, TOP][: most + 2]
    return [
        {
            name: rng.choice(values, len(link.keys)).tolist()
            for name in range(1, rng.integers(most + 1) + 1)
        }
        for _ in link.tables
    ]


class CannotShuffle(Clear):
    async def shuffle(self, table):
        return None


@pytest.mark.parametrize("joins", [True, False])
@pytest.mark.parametrize(("tables", "keys"), [(2, 1), (2, 3), (3, 2)])
async def test_the_circuit_and_the_simulator_follow_the_manual(tables, keys, joins):
    link, rng = linkage(tables, keys, joins, rows=6), np.random.default_rng(tables * keys)
    for seed in range(12):
        given = crowded(rng, link, 6)
        entered = [as_entered(link, it) for it in given]
        engine = (Clear if seed else CannotShuffle)(Randomness.repeatable(seed))
        opened = await on_shares(engine, list(map(field.encode, entered)), joins)
        assert counted(link, opened) == plainly(link, entered) == by_the_manual(given, joins)


def among_parties(scheme, entered, joins, times=1, openings=None):
    async def program(engine):
        if engine.me == 0 and openings is not None:
            noting_openings(engine, openings)
        ours = field.encode(entered[engine.me]) if engine.me < len(entered) else None
        shared = await engine.share(ours, range(len(entered)), entered[0].shape)
        for _ in range(times):
            result = await on_shares(engine, list(shared.values()), joins)
        return (await engine.open(result.ravel())).reshape(result.shape)

    params = parameters_for(SCHEMES[scheme], SCHEMES[scheme].parties_per_fault + 1)
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return runner.run(run_engines(SCHEMES[scheme], params, program))


@pytest.mark.parametrize("joins", [True, False])
@pytest.mark.parametrize("scheme", ["shamir", *slow("robust")])
def test_the_parties_link_as_the_manual_says(scheme, joins):
    link, rng = linkage(3, 2, joins, rows=12), np.random.default_rng(1)
    given = [{it: (it + (rng.random(2) < 0.2)).tolist() for it in range(1, 11)} for _ in range(3)]
    run = among_parties(scheme, [as_entered(link, it) for it in given], joins)
    assert counted(link, run.outputs[0]) == by_the_manual(given, joins) != set()


async def test_a_party_that_repeats_a_key_links_it_once():
    victims = np.array([[7, 1], [8, 2], [0, 0]])
    for tables in [victims, np.full((3, 2), 7)], [np.full((3, 2), 7), victims]:
        opened = await on_shares(Clear(Randomness.repeatable(0)), field.encode(tables), joins=True)
        assert opened[0].sum() == 1


def changed(link, without, person):
    """A person has a list of rows for each table."""
    among = [
        table | {100 + at: keys for at, keys in enumerate(rows)}
        for table, rows in zip(without, person, strict=True)
    ]
    before, after = (
        plainly(link, [as_entered(link, it) for it in its]) for its in (without, among)
    )
    return len(before ^ after)


def every_table(keys, values, most):
    rows = list(product(range(values + 1), repeat=keys))
    for size in range(most + 1):
        for chosen in product(rows, repeat=size):
            if list(chosen) == sorted(chosen):
                yield dict(enumerate(chosen, 1))


@pytest.mark.parametrize(
    ("tables", "joins"), [(2, True), pytest.param(3, True, marks=pytest.mark.campaign), (2, False)]
)
def test_with_one_key_the_sensitivity_is_the_most_over_all_small_tables(tables, joins):
    link = linkage(tables, 1, joins, rows=4)
    small = list(every_table(1, tables, 2)) if tables == 2 else [{1: [1], 2: [2], 3: [3]}, {1: [1]}]
    people = list(product([[], *([[it]] for it in range(tables + 2))], repeat=tables))
    most = max(
        changed(link, it, person) for it in product(small, repeat=tables) for person in people
    )
    assert most == link.sensitivity


@pytest.mark.campaign
@pytest.mark.parametrize("joins", [True, False])
@pytest.mark.parametrize(("tables", "keys", "each"), [(2, 2, 1), (2, 3, 1), (3, 2, 1), (2, 2, 2)])
def test_no_search_finds_a_person_who_changes_more(tables, keys, each, joins):
    """It climbs by changing a few keys at a time, and reaches the bound but for the larger joins."""
    link, rng, most = linkage(tables, keys, joins, 8 + each, each), np.random.default_rng(0), 0
    for _ in range(2):
        cells, score = rng.integers(0, 9, (tables, link.rows, keys)), 0
        for _ in range(2500):
            tried = cells.copy()
            tried.flat[rng.integers(tried.size, size=2)] = rng.integers(9)
            without = [dict(enumerate(it[each:].tolist(), 1)) for it in tried]
            if (found := changed(link, without, tried[:, :each].tolist())) >= score:
                cells, score = tried, found
        most = max(most, score)
    assert tables * each < most <= link.sensitivity
    assert most == link.sensitivity or (joins and (tables, keys, each) != (2, 2, 1))


def none_and_all(rows):
    ours = np.arange(1, rows + 1).repeat(2).reshape(-1, 2)
    return [ours, ours + rows], [ours, ours]


def noting_openings(engine, openings):
    reveal = engine.reveal

    async def noting(step, x):
        openings.append((step, opened := await reveal(step, x)))
        return opened

    engine.reveal = noting
    return engine


@pytest.mark.parametrize("joins", [True, False])
@pytest.mark.parametrize("scheme", ["shamir", *slow("robust")])
def test_small_tables_give_messages_of_the_same_sizes_whoever_matches(scheme, joins):
    """A sort of so few rows compares every pair at once, so its work is not random."""
    runs = [among_parties(scheme, it, joins) for it in none_and_all(8)]
    none, every = ([(*it[:4], len(pack(*it.message))) for it in run.sent] for run in runs)
    assert sorted(none) == sorted(every)
    assert [it.outputs[0][0].sum() for it in runs] == ([0, 8] if joins else [16, 8])


def likeness(none, every, times):
    """Return the least p-value, over what each run opened: its amount, each opening, and each pair."""

    def features(openings):
        assert {step for step, _ in openings} == {"order"}
        runs, values = [], iter(opened.tolist() for _, opened in openings)
        for _ in range(times):
            comparisons = []
            while max(opened := next(values)) < 2:
                comparisons.append(opened)
            places = opened, next(values)
            runs.append(
                [
                    (len(comparisons), sum(map(len, comparisons))),
                    tuple(comparisons[0]),
                    *map(tuple, places),
                    (comparisons[0][0], places[0][0]),
                    places[0].index(places[1][0]),
                ]
            )
        return zip(*runs, strict=True)

    def p_value(first, second):
        seen = sorted({*first, *second})
        counts = [[Counter(its)[it] for it in seen] for its in (first, second)]
        return stats.chi2_contingency(counts).pvalue

    return min(map(p_value, features(none), features(every)))


class ReusesItsShuffle(Clear):
    async def shuffle(self, table):
        self.calls = getattr(self, "calls", -1) + 1
        return await Clear(Randomness.repeatable(self.calls // 3)).shuffle(table)


class SkipsItsShuffle(Clear):
    async def shuffle(self, table):
        return table


@pytest.mark.campaign
@pytest.mark.parametrize("kind", [Clear, ReusesItsShuffle, SkipsItsShuffle])
def test_all_that_is_opened_is_alike_whether_none_or_all_match(monkeypatch, kind):
    """With one pivot, as for long tables, the number and sizes of the steps are random too."""
    monkeypatch.setattr(sorting, "_MOST_PIVOTS", 1)
    times, openings = 120, ([], [])
    for seed, tables in enumerate(none_and_all(2)):
        engine = noting_openings(kind(Randomness.repeatable(seed)), openings[seed])
        for _ in range(times):
            asyncio.run(on_shares(engine, field.encode(tables), joins=True))
    assert (likeness(*openings, times) > 1e-3) == (kind is Clear)


@pytest.mark.campaign
def test_so_it_is_among_real_parties(monkeypatch):
    monkeypatch.setattr(sorting, "_MOST_PIVOTS", 1)
    times, openings = 60, ([], [])
    for tables, noted in zip(none_and_all(2), openings, strict=True):
        among_parties("shamir", tables, True, times, noted)
    assert [it.pop()[0] for it in openings] == ["open"] * 2
    assert likeness(*openings, times) > 1e-3
