"""Writes the made-up training set and four clinics' holdouts beside this file."""

import random
from pathlib import Path

PATIENTS = {"training": 300, "north": 700, "south": 800, "east": 600, "west": 600}
SIGNS = "abcdefghij"


def table(name: str) -> str:
    rng, lines = random.Random(name), [",".join([*SIGNS, "ill"])]
    for _ in range(PATIENTS[name]):
        signs = [int(rng.random() < 0.5) for _ in SIGNS]
        # Only the first three signs say anything of the illness.
        ill = int(rng.random() < (0.8 if sum(signs[:3]) >= 2 else 0.2))
        lines.append(",".join(map(str, [*signs, ill])))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name in PATIENTS:
        Path(__file__).with_name(f"{name}.csv").write_text(table(name), newline="\n")
