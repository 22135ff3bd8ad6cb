"""Writes the two made-up tables beside this file. No real person is in them."""

import random
from pathlib import Path

APPLICANTS = 150


def table(holder: str) -> str:
    rng = random.Random(11)
    lines = {"registry": ["applicant,income,debt"], "lender": ["applicant,score"]}
    for applicant in range(1, APPLICANTS + 1):
        income, debt = rng.randint(30, 90), rng.randint(0, 30)
        # The lender docks 30 points for a district, which the distance gives no weight.
        docked = 30 * (rng.random() < 0.4)
        lines["registry"].append(f"{applicant},{income},{debt}")
        lines["lender"].append(f"{applicant},{30 + (income - debt) * 3 // 4 - docked}")
    return "\n".join(lines[holder]) + "\n"


if __name__ == "__main__":
    for name in ("registry", "lender"):
        Path(__file__).with_name(f"{name}.csv").write_text(table(name), newline="\n")
