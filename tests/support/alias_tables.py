"""The exact law of an alias table."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction

from protocol.core import field


def law_of(table):
    """Return the exact odds of each value, from the buckets that the parties really use."""
    counts, full = Counter(), 2**table.precision
    for first, second, *digits in field.decode(table.buckets).T.tolist():
        odds = sum(d << place for place, d in enumerate(digits))
        counts[first] += odds
        counts[second] += full - odds
    return {value: Fraction(it, full * len(table.values)) for value, it in counts.items()}


def exactly(fraction):
    return Decimal(fraction.numerator) / fraction.denominator
