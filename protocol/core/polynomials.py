"""Shamir sharing: a secret is f(0), and party i holds f(i + 1), for a random f of degree t."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from protocol.core import field
from protocol.core.field import Elements, P
from protocol.core.messages import Part, as_bytes, as_elements
from protocol.core.randomness import SEED_BYTES, Randomness

# Party i stands at the point i + 1, so the secret stands where party -1 would.
SECRET = -1


@lru_cache(maxsize=1024)
def lagrange(known: tuple[int, ...], wanted: tuple[int, ...]) -> Elements:
    """Return the matrix that takes a polynomial's values at `known` to its values at `wanted`."""
    weights = [pow(math.prod(i - j for j in known if j != i), -1, P) for i in known]
    rows = []
    for x in wanted:
        whole = math.prod(x - j for j in known)
        rows.append(
            [
                int(x == i) if not whole else whole // (x - i) * weight % P
                for i, weight in zip(known, weights, strict=True)
            ]
        )
    return np.array(rows, dtype=np.uint64).reshape(len(wanted), len(known))


def interpolate(values: Mapping[int, Elements], wanted: Iterable[int]) -> Elements:
    """Evaluate the polynomials through `values` at each of `wanted`: one row for each."""
    return field.matmul(lagrange(tuple(values), tuple(wanted)), list(values.values()))


def split(rng: Randomness, secrets: Elements, dealer: int, n: int, degree: int) -> dict[int, Part]:
    """Return each party's parcel: its shares, or a seed that expands into them.

    The secret and `degree` uniform shares fix a uniform polynomial, so those travel as seeds.
    """
    seeds = {(dealer + step) % n: rng.seed() for step in range(1, degree + 1)}
    fixed = {SECRET: secrets} | {j: rng.expand(seed, secrets.size) for j, seed in seeds.items()}
    rest = [j for j in range(n) if j not in seeds]
    return {**seeds, **dict(zip(rest, interpolate(fixed, rest), strict=True))}


def as_parcel(part: Part, size: int) -> Part:
    return as_bytes(part, SEED_BYTES) if isinstance(part, bytes) else as_elements(part, (size,))


def unwrap(rng: Randomness, parcel: Part, size: int) -> Elements:
    return rng.expand(parcel, size) if isinstance(parcel, bytes) else parcel


def extract(dealt: Sequence[Elements], outputs: int) -> Elements:
    """Mix dealers' random sharings into `outputs` times as many that no coalition knows.

    Any `outputs` columns of a Vandermonde matrix are independent, so the result is uniform
    whenever that many dealers are honest (Damgård and Nielsen).
    """
    powers = [[pow(point + 1, k, P) for point in range(len(dealt))] for k in range(outputs)]
    return field.matmul(np.array(powers, dtype=np.uint64), dealt).reshape(-1)
