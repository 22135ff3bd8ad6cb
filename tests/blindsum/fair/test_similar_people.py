"""The secure audit of individual fairness."""

import runpy
from itertools import product

import numpy as np
import pandas as pd
import pytest

import blindsum
from blindsum.scenario.builtin import builtin_file

FOLDER = builtin_file("similar-people").parent
PROGRAM = runpy.run_path(str(FOLDER / "similar_people.py"))
TABLES = {it: pd.read_csv(FOLDER / f"{it}.csv") for it in ("registry", "lender")}


def count(people):
    """What the program counts, for people who are each (income, score) or None."""
    income, score = np.array([it or (0, 0) for it in people]).T
    mine = {"income": income, "score": score, "debt": 0 * income}
    mine["present"] = np.array([it is not None for it in people], dtype=int)
    mine["applicant"] = np.arange(1, len(people) + 1)
    distance, gap = (PROGRAM["own_pairs"](name, mine) for name in TABLES)
    return (distance < gap).sum()


@pytest.mark.parametrize("rows", [2, 3, 4])
def test_the_sensitivity_is_the_most_that_one_person_can_move_the_count(rows):
    kinds = [None, *product([0, 40, 200], [0, 100])]
    counts = np.reshape([count(it) for it in product(kinds, repeat=rows)], [len(kinds)] * rows)
    # Along one axis, one person comes, goes or changes.
    assert max(np.ptp(counts, axis).max() for axis in range(rows)) == PROGRAM["sensitivity"](rows)


def in_the_clear(tables):
    people = pd.merge(*tables.values())
    x = people[["income", "debt"]].to_numpy()
    return len(blindsum.fair.violations(people.score / 100, abs(x[:, None] - x).sum(2) / 100))


def test_it_releases_the_count_of_violations_whatever_the_order_of_the_rows(monkeypatch):
    release, asked = blindsum.Mpc.release, []

    async def nearly_exact(mpc, x, *, sensitivity, epsilon):
        asked.append((sensitivity, epsilon))
        return await release(mpc, x * 1000, sensitivity=1, epsilon=epsilon) / 1000 + 0.5

    monkeypatch.setattr(blindsum.Mpc, "release", nearly_exact)
    tables = {"registry": TABLES["registry"][:20], "lender": TABLES["lender"][2:22][::-1]}
    keys = {"release.max_rows": 24}
    result = blindsum.run("similar-people", data=tables, broker="memory", overrides=keys, seed=1)
    assert result.outputs["auditor"]["violating_pairs"] == in_the_clear(tables) > 0
    assert set(asked) == {(23, 1)}


def test_as_shipped_the_count_is_noisy_and_within_its_margin():
    result = blindsum.run("similar-people", broker="memory", seed=1)
    found = result.outputs["auditor"]
    assert 0 < abs(found["violating_pairs"] - in_the_clear(TABLES)) < found["noise_margin_95"]
    assert result.privacy.epsilon == 1


def test_an_applicant_may_not_have_two_rows():
    twice = TABLES | {"lender": TABLES["lender"].iloc[[0, 0, 1]]}
    with pytest.raises(blindsum.InputError, match="their own number"):
        blindsum.run("similar-people", data=twice, broker="memory")


def test_the_tables_are_what_their_maker_writes():
    table = runpy.run_path(str(FOLDER / "make_scores.py"))["table"]
    assert all((FOLDER / f"{it}.csv").read_text() == table(it) for it in TABLES)
