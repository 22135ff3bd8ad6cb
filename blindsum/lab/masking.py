"""Says whether the small masks in an equation hide what stands beside them, and what they leave."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from blindsum.lab.deduction import Equation
from blindsum.lab.echelon import subtract
from blindsum.lab.views import Source
from protocol.core.field import HALF, P

# Two inputs that move an equation by less than this share of a mask's width look alike.
_NEGLIGIBLE = 2**-30


def signed(element: int) -> int:
    return element - P if element > HALF else element


def cover(equation: Equation, sizes: Mapping[Source, int]) -> Literal["bare", "hidden", "unsure"]:
    """`sizes` says how large each input and each noise gets.

    Elimination leaves each equation a first mask of weight 1, which is in no other equation. The
    rest may be, so they are never counted on to hide anything.
    """
    if not equation.widths:
        return "bare"
    if _shift(equation, 1, sizes) < _NEGLIGIBLE * next(iter(equation.widths.values())):
        return "hidden"
    for scale in {pow(equation.terms[mask], -1, P) for mask in equation.widths}:
        if _shift(equation, scale, sizes) < _NEGLIGIBLE * _joint_width(equation, scale):
            return "unsure"
    # Masks that cannot fill the field rule some inputs out. Several together may fill it evenly.
    reach = sum(abs(signed(equation.terms[it])) * n for it, n in equation.widths.items())
    return "bare" if min(reach, math.prod(equation.widths.values())) < 0.9 * P else "unsure"


def _shift(equation: Equation, scale: int, sizes: Mapping[Source, int]) -> int:
    return sum(
        2 * abs(signed(weight * scale % P)) * sizes[it.source]
        for it, weight in equation.terms.items()
        if it not in equation.widths
    )


def _joint_width(equation: Equation, scale: int) -> int:
    """Return how many values in a row the masks reach together, as digits make up a number."""
    width = 1
    for weight, n in sorted(
        (abs(signed(equation.terms[it] * scale % P)), n) for it, n in equation.widths.items()
    ):
        if weight <= width:
            width += weight * (n - 1)
    return width


def last_ranges(equations: Sequence[Equation]) -> Iterator[Equation]:
    """A sum, and a range for all but one of its terms, give a range for that one too."""
    ranged = {
        bare[0]: it
        for it in equations
        if it.widths and len(bare := [term for term in it.terms if term not in it.widths]) == 1
    }
    for total in equations:
        known = [term for term in total.terms if term in ranged]
        if total.widths or not known or len(known) != len(total.terms) - 1:
            continue
        terms, recipe, value = dict(total.terms), dict(total.recipe), total.value
        for term in known:
            part = ranged[term]
            times = total.terms[term] * pow(part.terms[term], -1, P)
            subtract(terms, times, part.terms)
            subtract(recipe, times, part.recipe)
            value -= times * part.value
        widths = {mask: n for it in known for mask, n in ranged[it].widths.items() if mask in terms}
        yield Equation(terms, value % P, recipe, widths)
