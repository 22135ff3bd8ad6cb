"""What every audit reports, whether of a study or of a user's own mechanism."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from blindsum.lab.lower_bound import Bound
from blindsum.lab.neighbouring import Pair, Table, table_record
from release.statistics.columns import Column
from release.statistics.statistic import plain_number

CONFIDENCE = 0.99
USUAL_TRIALS = 60_000
_FEW_TRIALS = 5000


def verdict_record(claim: Fraction | None, bound: Bound, source: str) -> dict[str, Any]:
    claimed = None if claim is None else plain_number(claim)
    return {
        "epsilon_claimed": claimed,
        "epsilon_lower_bound": rounded_down(bound.epsilon),
        "confidence": CONFIDENCE,
        "bayes_factor_claimed": None if claimed is None or claimed > 700 else math.exp(claimed),
        "bayes_factor_lower_bound": rounded_down(math.exp(bound.epsilon)),
        "violated": claimed is not None and bound.epsilon > claimed,
        "test": {
            "on": source,
            "name": bound.test,
            "trials": bound.trials,
            "hits": bound.hits,
            "false_alarms": bound.false_alarms,
        },
    }


def neighbours_record(
    columns: Sequence[Column], tried: int, pair: Pair, others: Table | None = None
) -> dict[str, Any]:
    first, second = (table_record(columns, it) for it in pair)
    record = {"tried": tried, "first": first, "second": second}
    return record if others is None else record | {"others": table_record(columns, others)}


def most_shown(trials: int) -> float:
    """Even a test that never errs proves no larger an ε than about this."""
    return math.log(trials / 2 / -math.log((1 - CONFIDENCE) / 2))


def caveats(reasons: Mapping[str, object], claim: Fraction | None, trials: int) -> list[str]:
    """Return the reasons that apply, and those that come from the number of trials."""
    reach = most_shown(trials)
    reasons = {
        **reasons,
        "So few trials give a loose bound. Raise --trials for a closer one.": trials < _FEW_TRIALS,
        f"These trials can show no ε above {reach:.1f}, so they can hardly refute this claim.": (
            claim is not None and claim > reach - 1
        ),
    }
    return [reason for reason, applies in reasons.items() if applies]


def rounded_down(value: float) -> float:
    return math.floor(value * 1000) / 1000
