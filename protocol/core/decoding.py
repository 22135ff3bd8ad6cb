"""Finds the secret behind shares of which some may be false (Reed–Solomon decoding)."""

from collections.abc import Mapping

import numpy as np

from protocol.core.field import Elements, P
from protocol.core.polynomials import SECRET, interpolate


def fit(shares: Mapping[int, Elements], degree: int) -> tuple[Elements, dict[int, int]]:
    """Interpolate the first degree + 1 shares.

    Return the secrets, and for each other party that disagrees, the first place where it does.
    """
    parties = list(shares)
    base, spare = parties[: degree + 1], parties[degree + 1 :]
    secrets, *expected = interpolate({i: shares[i] for i in base}, [SECRET, *spare])
    differences = {i: shares[i] != row for i, row in zip(spare, expected, strict=True)}
    return secrets, {
        i: int(np.argmax(differs)) for i, differs in differences.items() if differs.any()
    }


def decode(shares: Mapping[int, Elements], t: int) -> tuple[Elements, dict[int, int]] | None:
    """Return the secrets that 2t + 1 parties agree on, and a place where each other one is wrong.

    Of 2t + 1 parties, t + 1 are honest, and they fix the true polynomial. A slow decoding is of one
    element only, and unmasks a liar for the whole vector, so there are at most t.
    """
    trusted, wrong = dict(shares), dict[int, int]()
    while len(trusted) > 2 * t:
        secrets, differing = fit(trusted, t)
        if len(trusted) - len(differing) > 2 * t:
            return secrets, wrong | differing
        place = next(iter(differing.values()))
        liars = _berlekamp_welch({i: int(row[place]) for i, row in trusted.items()}, t)
        if not liars:
            break
        for liar in liars:
            wrong[liar] = place
            del trusted[liar]
    return None


def _berlekamp_welch(values: Mapping[int, int], degree: int) -> list[int] | None:
    """Return the parties off the nearest polynomial f, or None if too many are.

    Solve Q(x) = y * E(x) at every point, for a monic E that vanishes at the errors. Then f = Q / E.
    """
    errors = (len(values) - degree - 1) // 2
    equations = [
        [pow(i + 1, k, P) for k in range(degree + errors + 1)]
        + [-y * pow(i + 1, k, P) % P for k in range(errors)]
        + [y * pow(i + 1, errors, P) % P]
        for i, y in values.items()
    ]
    solution = _solve(equations)
    remainder, locator = solution[: degree + errors + 1], [*solution[degree + errors + 1 :], 1]
    f = [0] * (degree + 1)
    for k in reversed(range(degree + 1)):
        f[k] = remainder[k + errors]
        for j, coefficient in enumerate(locator):
            remainder[k + j] = (remainder[k + j] - f[k] * coefficient) % P
    off = [i for i, y in values.items() if sum(c * (i + 1) ** k for k, c in enumerate(f)) % P != y]
    return off if len(off) <= errors else None


def _solve(equations: list[list[int]]) -> list[int]:
    """Gauss–Jordan elimination, with free unknowns at zero. The caller checks the answer."""
    unknowns = len(equations[0]) - 1
    pivots: dict[int, list[int]] = {}
    for column in range(unknowns):
        pivot = next((row for row in equations if row[column]), None)
        if pivot is None:
            continue
        equations = [row for row in equations if row is not pivot]
        inverse = pow(pivot[column], -1, P)
        pivot = [entry * inverse % P for entry in pivot]
        for row in (*equations, *pivots.values()):
            if factor := row[column]:
                row[:] = [(entry - factor * by) % P for entry, by in zip(row, pivot, strict=True)]
        pivots[column] = pivot
    return [pivots[column][-1] if column in pivots else 0 for column in range(unknowns)]
