"""Finds the smallest numbers in a coalition's view that give a fact which it has worked out."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product

from blindsum.lab.deduction import Equation
from blindsum.lab.echelon import Echelon
from blindsum.lab.examination import Findings
from blindsum.lab.masking import signed
from blindsum.lab.naming import Naming
from blindsum.lab.probing import Unknown
from blindsum.lab.views import PUBLIC
from blindsum.results.working import MessageName, Summand, Working
from protocol.core.field import P

# A uniform field element is this small once in 2^16 times.
_SMALL = 2**44
_MOST_ROWS, _MOST_SEARCHED = 500, 7


def working_of(fact: str, equation: Equation, findings: Findings, naming: Naming) -> Working:
    lead = min(equation.terms, key=lambda it: it.source.kind != "input")
    scale = pow(equation.terms[lead], -1, P)
    total = signed(equation.value * scale % P)

    def summands(recipe: Mapping[int, int]) -> list[Summand]:
        weights = {row: weight * scale % P for row, weight in recipe.items()}
        seen = sum(weight * int(findings.view[row]) for row, weight in weights.items())
        found = [_summand(row, weight, findings, naming) for row, weight in weights.items()]
        found += _own_part(signed((total - seen) % P), equation, findings, naming)
        return sorted(found, key=lambda it: it.weight < 0)

    recipe = _small_recipe(equation, findings) or equation.recipe
    simplest, direct = summands(recipe), summands(equation.recipe)
    differs = any(it.message for it in direct) and not any(it.message for it in simplest)
    decimals = naming.cell(lead).decimals if lead.source.kind == "input" else 0
    return Working(
        fact, simplest, direct if differs else [], total, decimals, bool(equation.widths)
    )


def _small_recipe(equation: Equation, findings: Findings) -> dict[int, int] | None:
    """Use the result before a message, and no share or mask that fills the field."""
    terms, layout = findings.model.terms, findings.layout
    small = [it for it in terms if findings.present[it] and _is_small(int(findings.view[it]))]
    # Their own noise is in no fact, but is in the result that gives one.
    near = {it for row in small if terms[row].keys() & equation.terms.keys() for it in terms[row]}
    rows = sorted(
        (row for row in small if terms[row].keys() & near),
        key=lambda row: (layout.place(row).kind == "message", layout.place(row).holder != PUBLIC),
    )[:_MOST_ROWS]
    columns: defaultdict[Unknown, int] = defaultdict(lambda: len(columns))
    wanted, *forms = (
        {columns[it]: weight for it, weight in form.items()}
        for form in (equation.terms, *(terms[row] for row in rows))
    )
    width, span = len(columns), Echelon()
    for row, form in zip(rows, forms, strict=True):
        # The columns past the unknowns record which rows were combined.
        if min(span.remainder(form), default=width) < width:
            span.add(form | {width + row: 1})
    rest = span.remainder(wanted)
    if min(rest) < width:
        return None
    return {column - width: -weight % P for column, weight in sorted(rest.items())}


def _summand(row: int, weight: int, findings: Findings, naming: Naming) -> Summand:
    place, value = findings.layout.place(row), int(findings.view[row])
    what, message = naming.sight(place, place in findings.layout.seeds), None
    if place.kind == "message" and place in findings.layout.seeds:
        what = f"the number drawn from {what}"
    if place.kind in ("message", "size"):
        recipient = place.part if place.kind == "size" else place.holder
        message = MessageName(place.sender, recipient, place.step, place.nth)
    return Summand(_fraction(weight), signed(value) if _is_small(value) else value, what, message)


def _own_part(
    constant: int, equation: Equation, findings: Findings, naming: Naming
) -> list[Summand]:
    """The model holds the coalition's inputs fixed, so they come out of it as one constant."""
    if not constant:
        return []
    positions = sorted({it.position for it in equation.terms if it.source.kind == "input"})
    own = {
        Unknown(source, at): signed(int(values.flat[at]))
        for source, values in findings.model.replay.fixed.items()
        for at in positions
        if at < values.size and values.flat[at]
    }
    fitting = list(_signs_giving(constant, list(own.values())))
    if len(fitting) != 1:
        what = "what they know already: their own inputs, any lie that they told, and constants"
        return [Summand(Fraction(-1 if constant < 0 else 1), abs(constant), what)]
    return [
        Summand(
            Fraction(sign), value, f"{naming.owner(it.source.owner)}'s own {naming.quantity(it)}"
        )
        for sign, (it, value) in zip(fitting[0], own.items(), strict=True)
        if sign
    ]


def _signs_giving(constant: int, values: Sequence[int]) -> Iterator[Sequence[int]]:
    if abs(total := sum(values)) == abs(constant):
        yield [constant // total] * len(values)
    elif len(values) <= _MOST_SEARCHED:
        for signs in product((-1, 0, 1), repeat=len(values)):
            if sum(sign * value for sign, value in zip(signs, values, strict=True)) == constant:
                yield signs


def _is_small(value: int) -> bool:
    return abs(signed(value)) < _SMALL


def _fraction(weight: int) -> Fraction:
    """Return the small fraction that a field element stands for, such as a Lagrange weight."""
    limit = math.isqrt(_SMALL)
    (a, x), (b, y) = (P, 0), (weight, 1)
    while b > limit:
        (a, x), (b, y) = (b, y), (a % b, x - a // b * y)
    return Fraction(b, y) if abs(y) <= limit else Fraction(signed(weight))
