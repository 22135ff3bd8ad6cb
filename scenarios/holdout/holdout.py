"""Thresholdout on a holdout that no one pools.

Anyone may fit models to the public training.csv. Here model k looks a patient's first k signs up in
it, so the later ones learn it by heart. The clinics check each training accuracy on their patients
together. A search for the next model that fails costs the same ε, however many pass on the way.
"""

from fractions import Fraction
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from blindsum import Mpc

SIGNS = "abcdefghij"
# In points of accuracy.
THRESHOLD = 6
# Each crossing pays for the search that found it, and for its answer. With a count, ε = 1 in all.
CROSSINGS, SEARCH, ANSWER, COUNT = 2, Fraction(28, 100), Fraction(20, 100), Fraction(4, 100)
# One patient moves a gap by at most 100, and the threshold by THRESHOLD.
SENSITIVITY = 100 + THRESHOLD
# Laplace noise passes this many times its scale less than once in 50 draws.
SCALES = 4


async def validate(mpc: Mpc, mine: Any) -> dict[str, str]:
    training = np.genfromtxt(Path(__file__).with_name("training.csv"), delimiter=",", names=True)
    sizes, present = range(1, len(SIGNS) + 1), mine["present"]
    claims = np.array([round(100 * is_right(k, training, training).mean()) for k in sizes])
    own = [present.sum(), *(present @ is_right(k, training, mine) for k in sizes)]
    totals = await mpc.sum(own, bounds=(0, len(present)))
    patients, right = totals[0], totals[1:]
    # The number of patients is secret too, so both sides of the comparison are multiplied by it.
    gaps = await mpc.abs(100 * right - patients * claims)

    # The fewer the patients, the more points of accuracy the noise is worth.
    fewest = max(int(await mpc.release(patients, sensitivity=1, epsilon=COUNT) - SCALES / COUNT), 1)
    slack = THRESHOLD + ceil(SCALES * 4 * SENSITIVITY / SEARCH / fewest)
    margin = min(ceil(100 * SCALES / ANSWER / fewest), 100)
    holds = f"holds, to within {slack} points" if slack < 50 else "too few patients to tell"

    verdicts: list[str] = []
    for _ in range(CROSSINGS):
        if not (rest := gaps[len(verdicts) :]).size:
            break
        first = await mpc.above_threshold(
            rest, THRESHOLD * patients, sensitivity=SENSITIVITY, epsilon=SEARCH
        )
        verdicts += [holds] * (rest.size if first is None else first)
        if first is None:
            break
        # The answer needs fresh noise: that of the comparison must stay secret.
        its = right[len(verdicts)]
        hits, misses = await mpc.release(
            mpc.stack([its, patients - its]), sensitivity=1, epsilon=ANSWER
        )
        accuracy = np.clip(hits / max(hits + misses, 1), 0, 1)
        verdicts.append(f"the holdout says {accuracy:.0%}, give or take {margin}")
    verdicts += ["not checked: the budget ran out"] * (len(sizes) - len(verdicts))
    return {
        f"model {k}": f"{claim}% in training; {verdict}"
        for k, claim, verdict in zip(sizes, claims, verdicts, strict=True)
    }


def is_right(k: int, training: Any, patients: Any) -> Any:
    """Predict what most training patients with the same first k signs had."""
    known, asked = (
        sum(it[sign].astype(int) << place for place, sign in enumerate(SIGNS[:k]))
        for it in (training, patients)
    )
    lead = np.bincount(known, 2 * training["ill"] - 1, minlength=1 << k)
    return (lead[asked] > 0) == patients["ill"]
