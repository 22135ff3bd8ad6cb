"""Made-up loan applicants, and three ways to be unfair to them while seeming fair."""

from typing import Any

import numpy as np

from blindsum.fair.checks import Floats
from blindsum.fair.classifiers import earthmover, optimal
from blindsum.fair.comparison import loss_around
from blindsum.fair.measures import parity_gap, violations
from blindsum.fair.people import ScoredPeople

_EACH = 100


def applicants() -> ScoredPeople:
    """Each has a twin in income and debt in the other group, which mostly lives elsewhere."""
    # NumPy keeps this generator's stream the same from one version to the next.
    rng, n = np.random.RandomState(1), 2 * _EACH
    in_b = np.arange(n) % 2 == 1
    income, debt = (rng.uniform(*it, _EACH).round().repeat(2) for it in ((20, 100), (0, 40)))
    columns = {
        "income": income,
        "debt": debt,
        "score": (500 + 3 * income - 3 * debt + rng.normal(0, 20, n)).round(),
        "district": np.where(in_b ^ (rng.uniform(size=n) < 0.1), "south", "north"),
        "group": np.where(in_b, "B", "A"),
    }
    return ScoredPeople(
        np.arange(1, n + 1), columns, {"income": 0.02, "debt": 0.02}, "score", "group"
    )


def lessons(people: ScoredPeople) -> dict[str, Any]:
    d, groups = people.distance(), people.columns["group"]
    income, debt, score = map(people.numbers, ("income", "debt", "score"))
    in_b = groups == "B"

    def audit(p: Floats) -> dict[str, float]:
        return {
            "violations": len(violations(p, d)),
            "parity_gap": parity_gap(p, groups),
            "mean_score_a": float(np.average(score[~in_b], weights=p[~in_b])),
            "mean_score_b": float(np.average(score[in_b], weights=p[in_b])),
        }

    def fair_by(merit: Floats) -> Floats:
        return optimal(d, loss_around(merit, float(merit.mean())))[:, 1]

    # Half of each group is picked: the best of A, and the worst of B.
    cynical = np.zeros(len(d))
    for members, order in ((~in_b, -score), (in_b, score)):
        cynical[np.flatnonzero(members)[np.argsort(order[members])[: members.sum() // 2]]] = 1
    even = optimal(d, loss_around(score, float(score.mean())), groups=groups, max_gap=0)[:, 1]

    # Past decisions docked B 80 points. A model is fitted to them, and never sees the group.
    past = (score - 80 * in_b > score.mean()).astype(float)

    def fitted(*features: Floats) -> Floats:
        x = np.column_stack([np.ones(len(d)), *features])
        return np.asarray((x @ np.linalg.lstsq(x, past)[0]).clip(0, 1))

    south = (people.columns["district"] == "south").astype(float)

    # Two checks, drawn independently, which an applicant must both pass.
    first, second = fair_by(income), fair_by(income - debt)
    return {
        "wrong_members": {"cynical": audit(cynical), "fair": audit(even)},
        "redlining": {
            "past_gap": parity_gap(past, groups),
            "with_district": audit(fitted(income, debt, south)),
            "without": audit(fitted(income, debt)),
            "earthmover": earthmover(d, groups),
        },
        "composition": {
            "first": audit(first),
            "second": audit(second),
            "both": audit(first * second),
        },
    }
