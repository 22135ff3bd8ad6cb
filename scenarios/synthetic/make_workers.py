"""Writes the three made-up tables of the synthetic scenario."""

import csv
import random
from pathlib import Path

WORKERS = {"coast": 3000, "hills": 2000, "plain": 2500}
SCHOOLING, SECTORS = ("school", "trade", "degree"), ("care", "retail", "works", "office")


def worker(rng: random.Random) -> tuple[object, ...]:
    age, sex, level = rng.randint(18, 66), rng.choice("FM"), rng.choices(range(3), (4, 3, 3))[0]
    odds = 3 if sex == "F" else 1, 4 - level, (1 if sex == "F" else 3) + level % 2, 1 + 3 * level
    sector = rng.choices(SECTORS, odds)[0]
    part_time = rng.random() < 0.1 + 0.2 * (sex == "F") + 0.2 * (sector == "retail")
    pay = rng.lognormvariate(3.1 + 0.22 * level + 0.012 * min(age - 18, 30), 0.25)
    pay *= (0.6 if part_time else 1) * (1.15 if sector == "office" else 1)
    # The young more often leave their pay out.
    stated = "" if rng.random() < (0.15 if age < 30 else 0.04) else min(round(pay), 150)
    return age, sex, SCHOOLING[level], sector, "part" if part_time else "full", stated


def main() -> None:
    rng = random.Random(11)
    for name, count in WORKERS.items():
        with Path(__file__).with_name(f"{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(("age", "sex", "schooling", "sector", "hours", "pay"))
            writer.writerows(worker(rng) for _ in range(count))


if __name__ == "__main__":
    main()
