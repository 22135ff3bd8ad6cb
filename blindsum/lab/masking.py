"""Says whether the small masks in an equation hide what stands beside them."""

import math
from collections.abc import Mapping
from typing import Literal

from blindsum.lab.deduction import Equation
from blindsum.lab.replay import Source
from protocol.field import HALF, P

# Two inputs that move an equation by less than this share of a mask's width look alike.
_NEGLIGIBLE = 2**-30


def signed(element: int) -> int:
    return element - P if element > HALF else element


def cover(equation: Equation, sizes: Mapping[Source, int]) -> Literal["bare", "hidden", "unsure"]:
    """`sizes` says how large each input and each noise gets.

    Elimination leaves each equation a first mask of weight 1, which is in no other equation.
    """
    if not equation.widths:
        return "bare"
    shift = sum(
        2 * abs(signed(weight)) * sizes[it.source]
        for it, weight in equation.terms.items()
        if it not in equation.widths
    )
    if shift < _NEGLIGIBLE * next(iter(equation.widths.values())):
        return "hidden"
    # Masks that cannot fill the field rule some inputs out. Several together may fill it evenly.
    reach = sum(abs(signed(equation.terms[it])) * n for it, n in equation.widths.items())
    return "bare" if min(reach, math.prod(equation.widths.values())) < 0.9 * P else "unsure"
