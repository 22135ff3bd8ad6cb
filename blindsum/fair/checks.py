"""Turns what a caller gives into arrays, or says what is wrong with it."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.core.errors import InputError

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

MOST_PEOPLE = 2_000
MOST_GROUPS = 10
# Differences under this are put down to rounding.
TOLERANCE = 1e-6


def as_finite(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"`{name}` must hold only numbers, in rows of one length.") from None
    _refuse(name, array, ~np.isfinite(array), "Give a finite number.")
    return array


def as_amount(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise InputError(f"{name} is {value!r}. Give a finite number, 0 or more.")
    return float(value)


def as_distance(distance: ArrayLike) -> Floats:
    d = as_finite("distance", distance)
    if d.ndim != 2 or d.shape[0] != d.shape[1] or not d.size:
        raise InputError(f"`distance` has shape {d.shape}. Give n × n numbers for n people.")
    if len(d) > MOST_PEOPLE:
        raise InputError(f"{len(d):,} people are over the limit of {MOST_PEOPLE:,}. Use a sample.")
    _refuse("distance", d, d < 0, "A distance cannot be negative.")
    asymmetric = ~np.isclose(d, d.T, rtol=1e-9, atol=1e-12)
    _refuse("distance", d, asymmetric, "A distance must be symmetric, and the way back differs.")
    _refuse("distance", d, np.diag(d.diagonal() > TOLERANCE), "A person is at 0 from themselves.")
    np.fill_diagonal(d, 0)
    return np.minimum(d, d.T)


def as_rows(name: str, values: ArrayLike, people: int) -> Floats:
    array = as_finite(name, values)
    if array.ndim != 2 or len(array) != people or not array.size:
        raise InputError(f"`{name}` has shape {array.shape}. Give {people:,} rows, one a person.")
    return array


def as_probabilities(probabilities: ArrayLike, people: int) -> Floats:
    """One number for each person is their chance of the second of two outcomes."""
    p = as_finite("probabilities", probabilities)
    _refuse("probabilities", p, (p < 0) | (p > 1 + TOLERANCE), "Give a number from 0 to 1.")
    p = as_rows("probabilities", np.c_[(1 - p).clip(0), p] if p.ndim == 1 else p, people)
    totals = p.sum(axis=1)
    _refuse("the sum of probabilities", totals, abs(totals - 1) > TOLERANCE, "It must be 1.")
    return p


def as_members(groups: ArrayLike, people: int) -> Mask:
    """Return a row for each group, which marks its members."""
    labels = np.asarray(groups, dtype=object)
    if labels.shape != (people,):
        raise InputError(
            f"`groups` has shape {labels.shape}. Give {people:,} labels, one a person."
        )
    texts = labels.astype(str)
    _refuse("groups", texts, np.isin(texts, ["nan", "<NA>"]), "Give each person a group.")
    if not 2 <= len(names := np.unique(texts)) <= MOST_GROUPS:
        raise InputError(
            f"`groups` needs 2 to {MOST_GROUPS} different labels, and has {len(names):,}."
        )
    return np.asarray(texts == names[:, None])


def _refuse(name: str, array: NDArray[np.generic], wrong: Mask, remedy: str) -> None:
    if wrong.any():
        place = np.argwhere(wrong)[0].tolist()
        raise InputError(f"{name}{place or ''} is {array[tuple(place)]}. {remedy}")
