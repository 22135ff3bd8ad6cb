"""Prints a made-up table that is exactly a tree, which is the best case for a method that fits one."""

import numpy as np

ROWS, COLUMNS, LABELS, TIE = 20_000, 12, 6, 0.7

rng = np.random.default_rng(0)
columns = [rng.integers(0, LABELS, ROWS)]
while len(columns) < COLUMNS:
    follows = rng.random(ROWS) < TIE
    columns.append(
        np.where(follows, rng.permutation(LABELS)[columns[-1]], rng.integers(0, LABELS, ROWS))
    )
print(",".join(f"c{at}" for at in range(COLUMNS)))
print("\n".join(",".join(map(str, row)) for row in zip(*columns, strict=True)))
