"""Axes that place a value as a percentage, so that a chart fits any width and its text keeps its size."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

_SUFFIXES = {12: "T", 9: "G", 6: "M", 3: "k"}
_MOST_DECADE_TICKS = 7


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    # Each tick's value and label.
    ticks: list[tuple[float, str]]
    logarithmic: bool = False

    def at(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        return 100 * (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    words: str
    alarming: bool = False


def linear(values: Collection[float]) -> Scale:
    """Return an axis over `values`, with round ticks."""
    low, high = min(values, default=0), max(values, default=0)
    # Floats cannot tell ticks apart that are any closer.
    span = max(high - low, abs(high) * 1e-6) if high > low else abs(high) or 1
    power = math.floor(math.log10(span / 4))
    step = next(it for k in (1, 2, 5, 10) if 4 * (it := Decimal(k).scaleb(power)) >= span * 0.999)
    first = math.floor(low / float(step))
    last = max(math.ceil(high / float(step)), first + 1)
    ticks = [k * step for k in range(first, last + 1)]
    unit = max((it for it in _SUFFIXES if step >= 10**it), default=0)
    return Scale(float(ticks[0]), float(ticks[-1]), [(float(it), _label(it, unit)) for it in ticks])


def logarithmic(values: Collection[float]) -> Scale:
    """Return an axis of whole decades over `values`, which are positive."""
    first = math.floor(math.log10(min(values)))
    last = max(math.ceil(math.log10(max(values))), first + 1)
    powers = range(first, last + 1, 1 + (last - first) // _MOST_DECADE_TICKS)
    ticks = [
        (10.0**k, _label(Decimal(10) ** k, max((it for it in _SUFFIXES if k >= it), default=0)))
        for k in powers
    ]
    return Scale(10.0**first, 10.0**last, ticks, logarithmic=True)


def _label(value: Decimal, unit: int) -> str:
    if value and abs(value) < Decimal("1e-4"):
        return f"{value.normalize():e}"
    return f"{value.scaleb(-unit).normalize():,f}{_SUFFIXES.get(unit, '')}" if value else "0"
