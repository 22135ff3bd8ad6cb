"""Sets a threshold on a score beside the fair rules for the same people."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from blindsum.fair import classifiers
from blindsum.fair.checks import Floats
from blindsum.fair.measures import Divergence, parity_gap, price_of_fairness, violations
from blindsum.fair.people import ScoredPeople
from parties.table import fold
from parties.table.cells import choices, quoted
from protocol.core.errors import InputError

NOT_PRIVATE = (
    "These outputs are about individuals, and are not private. They have no noise, so guard them "
    "as you do the table."
)
_WORST = 5


def compare_rules(
    people: ScoredPeople,
    above: float | None,
    divergence: Divergence,
    max_gap: float | None,
    affirmative: str | None,
    doing: Callable[[str], None],
) -> dict[str, Any]:
    """The last rule is the one that was asked for, and gives each person's probability."""
    d, scores = people.distance(), people.numbers(people.score)
    cut = _mean(scores) if above is None else above
    if not scores.min() <= cut < scores.max():
        raise InputError(
            f"{quoted(people.score)} runs from {scores.min():,.10g} to {scores.max():,.10g}, so a "
            f"cut at {cut:,.10g} treats everyone alike. Give an --above within that range, or "
            f"another --score.{''.join(f' {it}' for it in people.warnings)}"
        )
    groups = None if people.group is None else people.columns[people.group].astype(str)
    names = [] if groups is None else sorted(set(groups.tolist()))
    if affirmative is not None:
        affirmative = _group_named(affirmative, names)
    picked, loss = (scores > cut).astype(float), loss_around(scores, cut)

    # Affirmative action comes first, since it has a limit of its own to refuse at.
    asked, action = {}, None
    doing("Solving")
    if affirmative is not None:
        max_gap = max_gap or 0.0
        found = classifiers.affirmative_action(
            d, loss, groups == affirmative, divergence, max_gap=max_gap
        )
        asked["affirmative"] = found.probabilities
        action = {
            "group": affirmative,
            "distance_moved": found.distance_moved,
            "clusters": found.clusters,
        }
    elif max_gap is not None:
        asked["parity"] = classifiers.optimal(d, loss, divergence, groups=groups, max_gap=max_gap)
    best, warnings = classifiers.optimal(d, loss, divergence), list(people.warnings)
    if action and (gap := parity_gap(best, groups == affirmative)) <= (max_gap or 0) + 1e-9:
        warnings.append(
            f"No affirmative action was taken: the best fair rule already holds the gap between "
            f"{quoted(str(affirmative))} and everyone else to {gap:.1%}."
        )
        asked, action, max_gap = {}, None, None
    lottery, decisions = classifiers.exponential(d), np.c_[1 - picked, picked]
    rules = {
        "threshold": decisions,
        "exponential": lottery @ decisions,
        "optimal": best,
        **asked,
    }
    passed_over, chances = [*rules.values()][-1].clip(0, 1).T

    def summary(name: str, p: Floats) -> dict[str, Any]:
        return {
            "rule": name,
            "violations": len(violations(p, d, divergence)),
            "price": price_of_fairness(p, loss),
            "changed": float(abs(p[:, 1] - picked).mean()),
            "picked": float(p[:, 1].mean()),
            "parity_gap": None if groups is None else parity_gap(p, groups),
            "rates": {it: float(p[groups == it, 1].mean()) for it in names},
        }

    doing("Measuring")
    return {
        "notice": NOT_PRIVATE,
        "warnings": warnings,
        "score": people.score,
        "above": cut,
        "above_is_mean": above is None,
        "divergence": divergence,
        "distance": [
            {"column": name, "weight": weight, "category": people.is_category(name)}
            for name, weight in people.weights.items()
        ],
        "pairs": len(d) * (len(d) - 1) // 2,
        "pairs_under_1": int(np.triu(d < 1, 1).sum()),
        "group": people.group,
        "max_gap": max_gap,
        "earthmover": None if groups is None else classifiers.earthmover(d, groups),
        "affirmative": action,
        "exponential_distance_moved": classifiers.distance_moved(lottery, d),
        "rules": [summary(name, p) for name, p in rules.items()],
        "worst_pairs": [
            {
                "rows": people.rows[[x, y]],
                "scores": scores[[x, y]],
                "distance": far,
                "probabilities": chances[[x, y]],
            }
            for x, y, _, far in violations(decisions, d, divergence)[:_WORST]
        ],
        "people": [
            {"row": row, "threshold": int(was), "probability": chance, "not_picked": other}
            for row, was, chance, other in zip(
                people.rows.tolist(), picked, chances.tolist(), passed_over.tolist(), strict=True
            )
        ],
    }


def loss_around(scores: Floats, cut: float) -> Floats:
    """To pass over someone above the cut, or pick someone below it, loses their margin."""
    return np.column_stack([scores - cut, cut - scores]).clip(0)


def _mean(scores: Floats) -> float:
    """Add the decimals as they were written, or a score at the mean could count as above it."""
    return float(sum(Fraction(str(it)) for it in scores.tolist()) / len(scores))


def _group_named(name: str, names: list[str]) -> str:
    for it in names:
        if fold(it) == fold(name):
            return it
    raise InputError(f"--affirmative {name}: the groups are {choices(name, names)}")
