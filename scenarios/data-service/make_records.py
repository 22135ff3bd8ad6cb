"""Writes the made-up files of `data-service`: a town, and what three agencies hold of its people."""

import csv
import random
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

HERE = Path(__file__).parent
# For each band: its ages, its mean income, and the share that the job centre has on its books.
BANDS = {"[18, 35)": (18, 35, 26_000, 0.12), "[35, 50)": (35, 50, 40_000, 0.05)}
BANDS |= {"[50, 66]": (50, 66, 44_000, 0.04)}
TOWN, GAIN_FROM_TRAINING = 45_000, 4000


class Resident(NamedTuple):
    id: int
    band: str
    born: date
    trained: bool
    income: int
    on_the_books: bool


def resident(rng: random.Random, its_id: int) -> Resident:
    youngest, past, usual, chance = BANDS[band := rng.choice(list(BANDS))]
    born = date(2026 - rng.randrange(youngest, past), 1, 1) + timedelta(rng.randrange(365))
    # The young train more often and earn less, so a plain comparison hides what training brings.
    trained = rng.random() < (0.6 if youngest == 18 else 0.3)
    income = round(usual * rng.gammavariate(16, 1 / 16)) + GAIN_FROM_TRAINING * trained
    return Resident(its_id, band, born, trained, income, rng.random() < chance)


def write(name: str, rows: Sequence[Sequence[object]], delimiter: str = ",") -> None:
    with (HERE / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)


def main(rng: random.Random) -> None:
    town = [resident(rng, it) for it in rng.sample(range(10**6, 10**7), TOWN)]
    clients = [it for it in town if it.on_the_books]

    def extract() -> list[Resident]:
        """Most of the job centre's clients, and some others, in no order."""
        its = [it for it in town if rng.random() < (0.96 if it.on_the_books else 0.004)]
        return rng.sample(its, len(its))

    courses = [[it.id, rng.choice(["Y", "yes"]) if it.trained else "N"] for it in clients]
    write("job-centre.csv", [["Client no", "Course done"], *courses])
    halves = [
        [f"{it.id // 10**4}-{it.id % 10**4:04}", half, f"{it.income / 2:.2f}".replace(".", ",")]
        for it in extract()
        for half in (1, 2)
    ]
    write("tax-office.csv", [["Steuernummer", "Halbjahr", "Einkünfte"], *halves], ";")
    births = [[f"{it.id:09}", it.born.strftime("%d %b %Y"), "resident"] for it in extract()]
    births += [[f"{it:09}", "01 Jan 1980", "moved away"] for it in range(1, 40)]
    write("registry.csv", [["Person id", "Born", "Status"], *births])
    write("census.csv", [["age", "count"], *sorted(Counter(it.band for it in town).items())])
    print(f"The town's mean income is {fmean(it.income for it in town):,.0f}.")


if __name__ == "__main__":
    main(random.Random(1))
