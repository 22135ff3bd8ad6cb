"""For each query, the error that each mode would have at each ε. It reads no data."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import get_args

from blindsum.forecast import assumed_rows, every_mode, expected_error
from blindsum.report.axes import Axis, logarithmic
from blindsum.scenario.load import Scenario
from blindsum.scenario.modes import in_mode
from protocol.errors import InputError
from protocol.terms import Terms
from release.choices import Choice
from release.plan import Noise, Plan

_MOST_QUERIES, _DECADES, _PER_DECADE = 6, 3, 3


@dataclass(frozen=True)
class Panel:
    query: str
    in_rows: bool
    note: str | None
    # By mode, the 95% margin at each ε.
    margins: Mapping[str, Mapping[float, float]]
    axis: Axis


@dataclass(frozen=True)
class Curves:
    panels: list[Panel]
    epsilons: Axis
    # The scenario's own ε, if it adds noise.
    own: float | None
    rows: int
    # Why the scenario cannot use a mode as it stands.
    refusals: Mapping[str, str]
    queries_left_out: int


def error_curves(scenario: Scenario) -> Curves | None:
    given, terms = scenario.plan_as_given, scenario.study.terms
    if given is None or scenario.study.plan is None:
        return None
    own = scenario.study.plan.epsilon
    middle, first = own or Fraction(1), math.floor(math.log10(own or 1) - _DECADES / 2)
    powers = (first + k / _PER_DECADE for k in range(_DECADES * _PER_DECADE + 1))
    epsilons = sorted({middle, *(Fraction(f"{10**power:.2g}") for power in powers)})
    plans = {
        mode: {float(it): plan for it in epsilons if (plan := _plan(given, terms, mode, it))}
        for mode in get_args(Noise)
    }
    rows, panels = assumed_rows(scenario.study.plan, terms), []
    for k, query in enumerate(given.queries[:_MOST_QUERIES]):
        margins = {
            mode: {
                it: expected_error(plan, len(terms.everyone), rows, k) for it, plan in its.items()
            }
            for mode, its in plans.items()
            if its
        }
        if drawn := [it for its in margins.values() for it in its.values() if 0 < it < math.inf]:
            in_rows, note = isinstance(query.statistic, Choice), query.statistic.error_note
            panels.append(Panel(query.name, in_rows, note, margins, logarithmic(drawn)))
    if not panels:
        return None
    modes = every_mode(replace(given, epsilon=middle), terms)
    return Curves(
        panels,
        logarithmic(list(map(float, epsilons))),
        None if own is None else float(own),
        rows,
        {mode: why for mode, why in modes.items() if isinstance(why, str)},
        len(given.queries[_MOST_QUERIES:]),
    )


def _plan(given: Plan, terms: Terms, mode: Noise, epsilon: Fraction) -> Plan | None:
    """shamir has every mode, and the protocol does not change the noise."""
    with suppress(InputError):
        return in_mode(replace(given, epsilon=epsilon), replace(terms, protocol="shamir"), mode)
    return None
