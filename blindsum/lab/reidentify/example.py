"""A made-up town: its register of residents, and its hospital's table with the names removed."""

import numpy as np

from blindsum.lab.reidentify.tables import PlainTable
from protocol.core.randomness import Randomness

QUASI_IDENTIFIERS, SENSITIVE, ID = (
    ("sex", "birth year", "district", "birth month"),
    "diagnosis",
    "name",
)
_RESIDENTS, _PATIENTS = 15_000, 8_000
_DIAGNOSES = "asthma", "injury", "depression", "diabetes", "heart disease", "cancer"


def made_up_town() -> tuple[PlainTable, PlainTable]:
    """The hospital's table keeps its names only so that the links can be marked."""
    rng = Randomness.repeatable("town")
    sex, age, district, month = (rng.below(it, _RESIDENTS) for it in (2, 60, 40, 12))
    young, old = (60 - age) ** 2, age**2
    odds = np.cumsum(
        [young // 2, young * (1 + sex), 900 * (2 - sex), 25 * age, old * (1 + sex), old], 0
    )
    diagnosis = (odds <= rng.below(odds[-1], _RESIDENTS)).sum(axis=0)
    known = {
        ID: [f"resident {it + 1}" for it in range(_RESIDENTS)],
        "sex": ["FM"[it] for it in sex],
        "birth year": [str(2005 - it) for it in age],
        "district": [str(it + 1) for it in district],
        "birth month": [str(it + 1) for it in month],
    }
    everything = known | {SENSITIVE: [_DIAGNOSES[it] for it in diagnosis]}
    patients = np.argsort(rng.words(_RESIDENTS))[:_PATIENTS]
    hospital = {name: [cells[it] for it in patients] for name, cells in everything.items()}
    return PlainTable.of("a hospital's table", hospital), PlainTable.of(
        "the town's register", known
    )
