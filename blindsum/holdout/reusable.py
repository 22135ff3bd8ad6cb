"""The reusable holdout, for a user's own rows and functions."""

import math
import threading
import warnings
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from blindsum.holdout.rows import column_names, own_copy, separate_rows
from blindsum.holdout.thresholdout import Draws, Thresholdout, sigma_for
from blindsum.simulator.silence import silenced
from parties.program.loading import described
from protocol.core.errors import InputError
from protocol.core.randomness import Randomness
from release.noise.noise import DELTA_RANGE, MOST_DELTA

# A row's value is rounded to a whole number of these, by itself, so totals and noise are exact.
STEPS = 1 << 20
_MOST_CROSSINGS, _ASKED_AGAIN, _WIDE_MARGIN = 10**6, 200, 0.25
# Noise alone passes this many times its scale less than once in a million draws.
_BEYOND_NOISE = 14
_ONE_ROW = "It is called with one row at a time, and must return one number from 0 to 1."

RowFunction = Callable[[Any], Any]


class ReusableHoldout:
    """Checks means found on `training` against `holdout`, by Thresholdout.

    All answers together are (`epsilon`, `delta`)-differentially private for replacing one row of the
    holdout. That assumes that the training rows and the holdout's size are public, that each holdout
    row was prepared without the others, and that a function's value depends on its row alone.
    After `crossings` answers that differ from the training mean, it answers no more.
    """

    def __init__(
        self,
        training: Any,
        holdout: Any,
        *,
        epsilon: float | Fraction = 1,
        crossings: int = 10,
        threshold: float | None = None,
        delta: float | Fraction | None = None,
        seed: int | None = None,
    ) -> None:
        _check_terms(epsilon, crossings, threshold, delta)
        if training is holdout:
            raise InputError("`training` and `holdout` are the same table. Split its rows in two.")
        self._training = separate_rows(training, "training")
        self._holdout = separate_rows(holdout, "holdout")
        if set(column_names(training) or ()) != set(column_names(holdout) or ()):
            raise InputError("`training` and `holdout` have different columns. Give both the same.")
        self._epsilon, self._delta = Fraction(str(epsilon)), Fraction(str(delta or 0))
        self._crossings, self._whole = int(crossings), STEPS * len(self._holdout)
        sigma = sigma_for(STEPS, self._crossings, self._epsilon, self._delta)
        self._sigma = float(sigma / self._whole)
        # Three standard errors of the gap, at their largest, and four scales of its noise.
        usual = 1.5 * math.sqrt(1 / len(self._training) + 1 / len(self._holdout)) + 16 * self._sigma
        self._threshold = usual if threshold is None else float(threshold)
        rng = Randomness() if seed is None else Randomness.repeatable(seed)
        self._mechanism = Thresholdout(
            Draws(rng, sigma), round(self._threshold * self._whole), self._crossings
        )
        self._asking = threading.Lock()
        if self.margin > _WIDE_MARGIN:
            warnings.warn(
                f"With {len(self._holdout):,} holdout rows, an answer can be {self.margin:.2f} from "
                "the holdout's mean, so an overfitted one may pass. Use more rows, fewer `crossings`, "
                "a larger `epsilon` or a lower `threshold`.",
                stacklevel=2,
            )

    @property
    def epsilon(self) -> float:
        """The ε of all answers together, however few are asked for."""
        return float(self._epsilon)

    @property
    def delta(self) -> float:
        return float(self._delta)

    @property
    def threshold(self) -> float:
        return self._threshold

    @property
    def remaining(self) -> int:
        """How many crossings are left."""
        return self._mechanism.remaining

    @property
    def margin(self) -> float:
        """Each answer is this close to the holdout's own mean, with a chance of 95% or more."""
        # Half of the 5% is for the highest of the thresholds, and half for this gap's noise.
        return self._threshold + self._sigma * (
            2 * math.log(20 * self._crossings) + 4 * math.log(20)
        )

    def mean(self, function: RowFunction) -> float:
        """Return the training mean of `function(row)`, or the holdout's with noise if they differ."""
        if not self._asking.acquire(blocking=False):
            raise InputError("This holdout is answering another question. Ask one at a time.")
        try:
            self._mechanism.refuse_if_spent()
            on_training = self._training_mean(function)
            crossed = self._mechanism.check(
                round(on_training * self._whole), *self._holdout_totals(function)
            )
        finally:
            self._asking.release()
        if crossed is None:
            return on_training
        on_holdout, doubt = (it / self._whole for it in crossed)
        answer = min(max(on_holdout, 0.0), 1.0)
        if doubt > _BEYOND_NOISE * self._sigma:
            warnings.warn(
                f"The function failed, or gave no number from 0 to 1, on about {min(2 * doubt, 1):.0%} "
                f"of the holdout's rows. Each counted as 0.5, which gave {answer:.4f}. Make it answer "
                "for any row.",
                stacklevel=2,
            )
        return answer

    def __repr__(self) -> str:
        delta = f", δ = {self.delta:g}" if self.delta else ""
        return (
            f"<ReusableHoldout of {len(self._holdout):,} rows at ε = {self.epsilon:g}{delta}: margin "
            f"{self.margin:.2g}, {self.remaining:,} of {self._crossings:,} crossings left>"
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError("A copy of a ReusableHoldout would spend its budget again. Use this one.")

    def _training_mean(self, function: RowFunction) -> float:
        """Training rows are public, so this is where a function's faults can be shown."""
        places = range(len(self._training))
        values = [self._training_value(function, at) for at in places]
        for at in reversed(places[:: 1 + len(places) // _ASKED_AGAIN]):
            if not math.isclose(self._training_value(function, at), values[at], abs_tol=1 / STEPS):
                raise InputError(
                    f"The function gave two values for training row {at:,}. Its value must depend "
                    "on the row alone: keep nothing between calls, and draw nothing at random."
                )
        return math.fsum(values) / len(values)

    def _training_value(self, function: RowFunction, at: int) -> float:
        try:
            value = _share(returned := function(own_copy(self._training[at])))
        except Exception as error:
            raise InputError(
                f"The function failed on training row {at:,} ({described(error)}). {_ONE_ROW}"
            ) from error
        if value is None:
            raise InputError(
                f"The function gave {returned!r:.60} for training row {at:,}. {_ONE_ROW}"
            )
        return value

    def _holdout_totals(self, function: RowFunction) -> tuple[int, int]:
        """Nothing here may raise, warn or print, as that would tell of a row without noise.

        A row with no value counts as a half, with a half of doubt. So whatever takes its place, the
        two totals together move by at most 1.
        """
        total = doubt = 0
        with silenced(), warnings.catch_warnings(action="ignore"):
            for row in self._holdout:
                try:
                    value = _share(function(own_copy(row)))
                except KeyboardInterrupt:
                    raise
                except BaseException:
                    value = None
                total += STEPS // 2 if value is None else round(value * STEPS)
                doubt += STEPS // 2 if value is None else 0
        return total, doubt


def _share(value: Any) -> float | None:
    """Return None for all but one number from 0 to 1. A model may give that in an array."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, float | int | np.bool_ | Real | Decimal) and 0 <= float(value) <= 1:
        return float(value)
    return None


def _check_terms(epsilon: Any, crossings: Any, threshold: Any, delta: Any) -> None:
    if not _within(epsilon, 0.001, 1000):
        raise InputError("`epsilon` must be a number from 0.001 to 1,000, such as 1.")
    if not (isinstance(crossings, Integral) and _within(crossings, 1, _MOST_CROSSINGS)):
        raise InputError(f"`crossings` must be a whole number from 1 to {_MOST_CROSSINGS:,}.")
    if threshold is not None and not _within(threshold, 0, 1):
        raise InputError("`threshold` must be a number from 0 to 1, such as 0.04.")
    if delta is not None and not _within(delta, 0, float(MOST_DELTA)):
        raise InputError(f"Leave `delta` out, or else {DELTA_RANGE}.")


def _within(number: Any, low: float, high: float) -> bool:
    usable = isinstance(number, Real | Decimal) and not isinstance(number, bool)
    return usable and low <= float(number) <= high
