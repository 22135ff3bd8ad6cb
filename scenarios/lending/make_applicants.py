"""Writes the two made-up tables of the lending scenario. Row k of each is the same applicant."""

import csv
import random
from pathlib import Path

APPLICANTS = 4000


def main() -> None:
    rng = random.Random(7)
    lender: list[tuple[object, ...]] = [("approved", "repaid", "score")]
    registry: list[tuple[object, ...]] = [("group",)]
    for _ in range(APPLICANTS):
        group = "A" if rng.random() < 0.6 else "B"
        # The score is the true chance of repaying, so it is calibrated in both groups.
        score = rng.betavariate(*((5, 2.5) if group == "A" else (3.5, 3)))
        lender.append((int(score > 0.6), int(rng.random() < score), f"{score:.2f}"))
        registry.append((group,))
    for name, rows in (("lender", lender), ("registry", registry)):
        with Path(__file__).with_name(f"{name}.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
