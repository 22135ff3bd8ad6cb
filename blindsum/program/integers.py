"""Plain integers on their way into a program, and the public bounds that follow them."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import iscoroutine
from numbers import Integral

import numpy as np

from protocol.engine import MAX_ELEMENTS
from protocol.errors import InputError
from protocol.field import HALF
from release.columns import Integers


@dataclass(frozen=True)
class Bounds:
    low: int
    high: int

    @classmethod
    def of(cls, values: Integers) -> "Bounds":
        return cls(int(values.min()), int(values.max())) if values.size else cls(0, 0)

    @classmethod
    def declared(cls, bounds: object) -> "Bounds | None":
        if bounds is None:
            return None
        ends = as_integers(bounds, "bounds")
        if ends.shape != (2,) or ends[0] > ends[1]:
            raise InputError("Write bounds as (lowest, highest).")
        return cls.of(ends)

    @property
    def fits(self) -> bool:
        return bool(max(-self.low, self.high) <= HALF)

    def within(self, other: "Bounds") -> bool:
        return other.low <= self.low and self.high <= other.high


BIT = Bounds(0, 1)


def combined(
    name: str, operation: Callable[[int, int], int], a: Bounds | None, b: Bounds | None
) -> Bounds | None:
    """Return the bounds of a result, if both operands have any. Refuse one that could wrap."""
    if a is None or b is None:
        return None
    corners = [operation(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    bounds = Bounds(min(corners), max(corners))
    if not bounds.fits:
        raise InputError(
            f"This {name} could reach {max(corners, key=abs):,}, and past 2^60 it would wrap round. "
            "Declare narrower bounds, or scale the inputs down."
        )
    return bounds


def as_integers(value: object, what: str) -> Integers:
    """The errors here never quote the value, which may be private."""
    if iscoroutine(value):
        value.close()
        raise InputError(f"The {what} is an operation that was not awaited. Put `await` before it.")
    try:
        # NumPy would turn a list with one huge integer in it into floats.
        array = np.asarray(value, dtype=object if isinstance(value, list | tuple) else None)
    except ValueError:
        raise InputError(f"The {what} is ragged. Give an array of integers.") from None
    whole = (Integral, np.bool_)
    if array.dtype.kind not in "biu" and not all(isinstance(item, whole) for item in array.flat):
        kind = next(type(item).__name__ for item in array.flat if not isinstance(item, whole))
        raise InputError(
            f"The {what} must be integers, not {kind}. For decimals, scale and round: use cents."
        )
    if array.size > MAX_ELEMENTS:
        raise InputError(f"The {what} has over {MAX_ELEMENTS:,} elements. Split the work.")
    if array.size and not Bounds(int(array.min()), int(array.max())).fits:
        raise InputError(
            f"The {what} does not fit: values must be under 2^60 in size. Scale it down."
        )
    return array.astype(np.int64)
