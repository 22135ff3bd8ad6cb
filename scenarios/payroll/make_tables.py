"""Writes the five synthetic payrolls beside this file. No real person is in them."""

import math
import random
from pathlib import Path
from statistics import NormalDist

# Head count, and pay against the city's average.
EMPLOYERS = {
    "north": (3200, 1.05),
    "south": (2100, 0.94),
    "east": (2800, 1.0),
    "west": (1500, 1.1),
    "central": (2400, 0.97),
}
# Median pay, share of staff, share of women, and women's pay against men's.
ROLES = {
    "support": (41_000, 0.30, 0.62, 0.98),
    "sales": (58_000, 0.25, 0.48, 0.94),
    "engineer": (92_000, 0.28, 0.33, 0.95),
    "manager": (112_000, 0.17, 0.38, 0.90),
}


def table(employer: str) -> str:
    rng = random.Random(employer)
    staff, level = EMPLOYERS[employer]
    lines = ["role,gender,salary"]
    for role in rng.choices(list(ROLES), [share for _, share, _, _ in ROLES.values()], k=staff):
        median, _, women, gap = ROLES[role]
        woman = rng.random() < women
        spread = math.exp(NormalDist(0, 0.12).inv_cdf(rng.random()))
        salary = round(median * level * (gap if woman else 1) * spread / 10) * 10
        lines.append(f"{role},{'F' if woman else 'M'},{salary}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name in EMPLOYERS:
        Path(__file__).with_name(f"{name}.csv").write_text(table(name), newline="\n")
