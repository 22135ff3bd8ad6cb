"""Individual fairness: similar people get similar chances. docs/fairness.md gives the definitions.

All of this is computed in the clear. Its outputs are about individuals, and are not private.
"""

from blindsum.fair.arbiter import LearnedDistance
from blindsum.fair.classifiers import (
    affirmative_action,
    distance_moved,
    earthmover,
    exponential,
    optimal,
)
from blindsum.fair.measures import parity_gap, price_of_fairness, violations

__all__ = [
    "LearnedDistance",
    "affirmative_action",
    "distance_moved",
    "earthmover",
    "exponential",
    "optimal",
    "parity_gap",
    "price_of_fairness",
    "violations",
]
