"""Says whether the small masks in an equation hide what stands beside them, and what they leave."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, TypeVar

from blindsum.lab.deduction import Equation
from blindsum.lab.replay import Source
from protocol.field import HALF, P

# Two inputs that move an equation by less than this share of a mask's width look alike.
_NEGLIGIBLE = 2**-30

K = TypeVar("K")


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
        parts = [(1, total)]
        parts += [(-total.terms[it] * pow(ranged[it].terms[it], -1, P), ranged[it]) for it in known]
        terms = _combined([(times, it.terms) for times, it in parts])
        yield Equation(
            terms,
            sum(times * it.value for times, it in parts) % P,
            _combined([(times, it.recipe) for times, it in parts]),
            {mask: n for _, it in parts for mask, n in it.widths.items() if mask in terms},
        )


def _combined(forms: Sequence[tuple[int, Mapping[K, int]]]) -> dict[K, int]:
    total: dict[K, int] = {}
    for times, form in forms:
        for key, weight in form.items():
            total[key] = (total.get(key, 0) + times * weight) % P
    return {key: weight for key, weight in total.items() if weight}
