"""Reads whatever a user's mechanism returns as rows of numbers, and scores them.

An output is its numbers and its form: the shape, the labels, and where it is None, NaN or infinite.
Column 0 of a trial names the form, and the numbers follow.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Set
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np

from blindsum.lab.scores import (
    Learner,
    Score,
    Scores,
    Trials,
    bins_of,
    frequency_ratios,
    numeric_scores,
)
from protocol.core.errors import InputError
from protocol.core.field import Integers

MOST_NUMBERS = 100
# Larger numbers are read as this, so that sums of them stay finite.
_LARGEST = 1e200


class MechanismOutputs:
    """Gives each form the same name in every trial, and notes what could not be read in full."""

    def __init__(self) -> None:
        self._forms: dict[Hashable, int] = {}
        self._count = 0
        self.cut_short = self.rounded = self.fractions = False

    @property
    def seldom_repeat(self) -> bool:
        return len(self._forms) > self._count / 10

    def read(self, outputs: Iterable[object]) -> Trials:
        rows = []
        for output in outputs:
            numbers: list[float] = []
            form = self._forms.setdefault(_form(output, numbers), len(self._forms))
            self.cut_short |= len(numbers) > MOST_NUMBERS
            rows.append(np.array([form, *numbers[:MOST_NUMBERS]], dtype=np.float64))
        self._count += len(rows)
        trials = np.zeros((len(rows), max(2, *map(len, rows))))
        for trial, row in zip(trials, rows, strict=True):
            trial[: row.size] = row
        self.rounded |= bool(np.abs(trials).max() > 2**53)
        self.fractions |= bool((trials % 1).any())
        return np.clip(trials, -_LARGEST, _LARGEST)


def of_one_width(samples: Iterable[Trials]) -> list[Trials]:
    sides = list(samples)
    width = max(it.shape[1] for it in sides)
    return [np.pad(it, ((0, 0), (0, width - it.shape[1]))) for it in sides]


def output_scores(first: Trials, second: Trials) -> Scores:
    yield from on_numbers(numeric_scores)(first, second)
    # Fixed and irregular, so that rows that differ get different sums.
    mix = np.random.default_rng(0).uniform(1, 2, first.shape[1])
    edges = np.quantile(np.concatenate([first, second])[:, 1:].sum(axis=1), np.linspace(0, 1, 9))
    keys: dict[str, Score] = {
        "the shape, labels and NaNs": lambda it: it[:, 0],
        "the shape and the total": lambda it: it[:, 0] * 10 + bins_of(edges, it[:, 1:].sum(axis=1)),
        "the whole output": lambda it: (it * mix).sum(axis=1),
    }
    for name, key in keys.items():
        seen, counts = np.unique(key(np.concatenate([first, second])), return_counts=True)
        if (known := seen[counts > 1]).size:

            def classes(trials: Trials, key: Score = key, known: Trials = known) -> Integers:
                at = np.minimum(np.searchsorted(known, values := key(trials)), known.size - 1)
                return np.where(known[at] == values, at + 1, 0)[:, None]

            yield from frequency_ratios(name, classes, first, second)


def on_numbers(learner: Learner) -> Learner:
    """Hide from a learner the forms, whose names are in no order, and columns that it never saw filled."""

    def learn(first: Trials, second: Trials) -> Scores:
        filled = np.flatnonzero(np.concatenate([first, second])[:, 1:].any(axis=0))
        numbers = slice(1, 2 + filled.max(initial=0))

        def narrowed(score: Score) -> Score:
            return lambda trials: score(trials[:, numbers])

        for name, score in learner(first[:, numbers], second[:, numbers]):
            yield name, narrowed(score)

    return learn


def _form(output: Any, numbers: list[float]) -> Hashable:
    """Return the form of an output, and add its numbers to the list."""
    if isinstance(output, float | int | Real | Decimal | np.bool_):
        finite = math.isfinite(number := float(output))
        numbers.append(number if finite else 0)
        return 0 if finite else (str(number),)
    if output is None or isinstance(output, str | bytes | Enum):
        return output
    if type(output) is np.ndarray and output.dtype.kind in "biuf" and np.isfinite(output).all():
        numbers += output.ravel()[: MOST_NUMBERS + 1].tolist()
        return "array", output.shape
    if isinstance(output, list | tuple):
        return tuple(_form(it, numbers) for it in output)
    if isinstance(output, Set):
        return frozenset(output)
    # A pandas Series or DataFrame has items too, and its index is part of what it shows.
    if isinstance(output, Mapping) or hasattr(output, "items"):
        return tuple((str(key), _form(it, numbers)) for key, it in output.items())
    if isinstance(output, np.ndarray):
        return _form(output.tolist(), numbers)
    raise InputError(
        f"it returned a value of type {type(output).__name__}. Return a number, a label, or an "
        "array, list or dict of those."
    )
