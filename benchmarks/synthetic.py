"""How close synthetic rows come to a table, beside a tree and independent columns at the same ε.

    python benchmarks/synthetic.py TABLE.csv [--epsilon 0.1 1] [--noise laplace] [--runs 5]

It prints the mean total variation over all two-way and three-way marginals. A column with over 50
values is cut into 12 bins of equal size, and all labels are then treated as public.

The tree follows MST (McKenna, Miklau and Sheldon): a third of the budget each for the one-way
marginals, for picking edges by the exponential mechanism, and for the marginals of those edges, in
which rare labels are merged. It rakes each edge to the one-way marginals, where MST fits them jointly.
"""

import argparse
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd

import blindsum
from release.noise import NOISES

DELTA = Fraction(1, 10**9)


def coded(path):
    table = pd.read_csv(path).drop(columns="rownames", errors="ignore")
    for name in table:
        if table[name].nunique() > 50:
            table[name] = pd.qcut(table[name], 12, duplicates="drop")
        table[name] = pd.factorize(table[name], sort=True, use_na_sentinel=False)[0]
    return table


def counts(rows, sizes, columns):
    shape = [sizes[it] for it in columns]
    cells = np.ravel_multi_index(rows[:, list(columns)].T, shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def distance(real, made, sizes, ways):
    # A synthetic row may have a missing value.
    sizes = [size + 1 for size in sizes]
    return np.mean(
        [
            np.abs(counts(real, sizes, it) / len(real) - counts(made, sizes, it) / len(made)).sum()
            / 2
            for it in combinations(range(len(sizes)), ways)
        ]
    )


def ours(table, sizes, epsilon, noise, mode, seed):
    scenario = {
        "columns": {
            name: {"categories": list(map(str, range(size)))}
            for name, size in zip(table, sizes, strict=True)
        },
        "split": {"parties": 3},
        "protocol": {"name": "shamir"},
        "release": {"mode": mode, "epsilon": epsilon, "noise": noise}
        | ({"delta": float(DELTA)} if NOISES[noise].takes_delta else {}),
        "query": [{"name": "table", "statistic": "synthetic", "on": list(table)}],
    }
    result = blindsum.run(scenario, data={"split": table}, broker="memory", seed=seed)
    rows = result.to_pandas(synthetic=True)
    return np.column_stack(
        [rows[it].cat.codes % (k + 1) for it, k in zip(rows, sizes, strict=True)]
    )


class Budget:
    """A part of a release, spread over so many marginals or picks."""

    def __init__(self, epsilon, noise, part, count, rng):
        self.noise, self.rng, epsilon = NOISES[noise].at(DELTA), rng, Fraction(str(epsilon))
        self.scale = float(self.noise.scale(self.noise.ones(count), part, epsilon))
        self.deviation = self.noise.distribution([self.scale], 1).deviations[0, 0]
        self.pick = float(self.noise.pure_epsilon(part, epsilon, count, bounded_range=True)) / count

    def noisy(self, values):
        draw = self.rng.normal if self.noise.power == 2 else self.rng.laplace
        return values + draw(0, self.scale, values.shape)


def on_simplex(values):
    falling = np.sort(values, axis=None)[::-1]
    return np.maximum(values - ((np.cumsum(falling) - 1) / np.arange(1, values.size + 1)).max(), 0)


def one_way(real, sizes, budget):
    noisy = [budget.noisy(counts(real, sizes, [it])) for it in range(len(sizes))]
    rows = max(np.average([it.sum() for it in noisy], weights=1 / np.array(sizes)), 1)
    return round(rows), [on_simplex(it / rows) for it in noisy]


def independent(real, sizes, epsilon, noise, rng):
    rows, shares = one_way(real, sizes, Budget(epsilon, noise, Fraction(1), len(sizes), rng))
    return np.column_stack([rng.choice(len(it), rows, p=it) for it in shares])


def tree(real, sizes, epsilon, noise, rng):
    width = len(sizes)
    singles, edges = (Budget(epsilon, noise, Fraction(1, 3), it, rng) for it in (width, width - 1))
    rows, shares = one_way(real, sizes, singles)
    merged = [
        np.where(it * rows < 3 * singles.deviation, it.argmin(), np.arange(len(it)))
        for it in shares
    ]
    errors = {
        (a, b): np.abs(counts(real, sizes, (a, b)) - rows * np.outer(shares[a], shares[b])).sum()
        for a in range(width)
        for b in range(width)
    }
    made = {0: rng.choice(sizes[0], rows, p=shares[0])}
    while len(made) < width:
        a, b = max(
            ((a, b) for a in made for b in range(width) if b not in made),
            key=lambda it: errors[it] * edges.pick / 2 + rng.gumbel(),
        )
        left, right = (np.eye(sizes[it])[merged[it]] for it in (a, b))
        down, across = shares[a] @ left, shares[b] @ right
        table = edges.noisy(left.T @ counts(real, sizes, (a, b)) @ right) / rows
        table = on_simplex(table * np.outer(down > 0, across > 0)) + np.outer(down, across) / 1000
        for _ in range(50):
            table *= (down / np.maximum(table.sum(1), 1e-30))[:, None]
            table *= across / np.maximum(table.sum(0), 1e-30)
        odds = (left @ table @ right.T) * shares[b] / np.maximum(right @ across, 1e-30)
        running = odds.cumsum(1)[made[a]]
        made[b] = (running[:, :-1] < rng.random((rows, 1)) * running[:, -1:]).sum(1)
    return np.column_stack([made[it] for it in range(width)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table")
    parser.add_argument("--epsilon", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--noise", choices=NOISES, default="gaussian")
    parser.add_argument("--mode", default="curator")
    parser.add_argument("--runs", type=int, default=5)
    asked = parser.parse_args()
    table = coded(asked.table)
    real, sizes = table.to_numpy(), (table.max() + 1).tolist()
    print(
        f"{len(real):,} rows, {len(sizes)} columns. Two-way / three-way, over {asked.runs} runs.\n"
    )
    print("| ε | blindsum | tree | independent columns |\n|---|---|---|---|")
    for epsilon in asked.epsilon:
        found = []
        for seed in range(asked.runs):
            rng = np.random.default_rng(seed)
            made = [ours(table, sizes, epsilon, asked.noise, asked.mode, seed)]
            made += [rival(real, sizes, epsilon, asked.noise, rng) for rival in (tree, independent)]
            # No rows at all are as far off as can be.
            found.append(
                [[distance(real, it, sizes, k) if len(it) else 1 for k in (2, 3)] for it in made]
            )
        cells = (f"{two:.4f} / {three:.4f}" for two, three in np.mean(found, axis=0))
        print(f"| {epsilon:g} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
