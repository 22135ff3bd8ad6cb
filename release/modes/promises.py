"""Says in words what a release protects, from whom, and what it assumes."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

from protocol.core.parameters import Parameters, listed
from protocol.schemes import schemes_that
from protocol.schemes.scheme import Scheme, Security
from release.accounting.concentrated import rho_figure
from release.modes.mode import Mode
from release.queries.plan import Plan
from release.statistics.statistic import exact_amount

# Past so many noisy totals and candidates, work on shares sends hundreds of megabytes.
_SLOW_ON_SHARES = 10_000


def release_guarantee(plan: Plan, mode: Mode, scheme: Scheme, params: Parameters) -> str:
    if not mode.private:
        return (
            "No noise is added, so there is no differential privacy: anyone who knows all inputs "
            "but one can learn about the last from the result."
        )
    cost = mode.cost(plan)
    change = "'s values being replaced" if plan.neighbours.replace else " being added or removed"
    chance = f", but for a chance of δ = {_chance(cost.delta)}" if cost.delta else ""
    meaning = (
        f"ε = {float(cost.epsilon):g} for this run, against one person{change}: an observer's odds "
        f"about that person move by a factor of at most e^ε = {_odds(cost.epsilon)}{chance}."
    )
    if cost.rho:
        # Here δ is no chance of failure: the odds move by a little over e^ε more often than that.
        meaning = (
            f"ε = {float(cost.epsilon):g} and δ = {_chance(cost.delta)} for this run, against one "
            f"person{change}: that multiplies the chance of any outcome by at most e^ε = "
            f"{_odds(cost.epsilon)}, and adds at most δ. In zero-concentrated differential privacy "
            f"(zCDP), ρ = {rho_figure(cost.rho)}."
        )
    promise = f"{meaning} {_rows_assumed(plan)} Each further run spends ε again."
    trust = trust_in(mode, scheme, params, plan.sharers)
    return " ".join(
        [promise, trust, *_widening(plan), *_wrapping(plan, mode, scheme), *exposure(plan, params)]
    )


def _rows_assumed(plan: Plan) -> str:
    rows = (plan.link or plan.neighbours).rows_per_person
    assumed = f"This assumes that a person has at most {rows} row{'s' * (rows > 1)}"
    if not plan.link:
        return f"{assumed} at all parties together, which no one can check."
    return (
        f"{assumed} in each table, which no one can check. Those rows can make or break other people's "
        f"links, so the noise is sized for {plan.link.sensitivity:,} rows of the linked table."
    )


def trust_in(
    mode: Mode, scheme: Scheme, params: Parameters, sharers: int, *, may_widen: bool = False
) -> str:
    """`may_widen` is for where there may be Gaussian noise, and no plan to tell its σ."""
    if mode.needs_secrecy and scheme.security is Security.NONE:
        to = ", and that only to a trusted curator" if mode.has_curator else ""
        return f"That holds only if {scheme.title} reveals nothing but the total{to}."
    trust = mode.trust(scheme, params, sharers)
    if may_widen and mode.deals_noise and sharers > 1:
        trust += " Narrow shares of Gaussian noise are widened, which makes it larger still."
    return trust


def what_is_opened(plan: Plan, mode: Mode) -> list[dict[str, Any]]:
    """List, for each query, the values that the parties get to see for each group."""
    entries: list[dict[str, Any]] = []
    for it in plan.layout:
        values, how = it.described(mode.added.format(plan.noise.title), mode.picked)
        entries.append({"query": it.query.name, "values": values, "method": how})
        if coarse := [block.component for block in it.blocks if block.component.grid > 1]:
            entries[-1]["rounding"] = {it.name: exact_amount(it.grid, it.decimals) for it in coarse}
    if plan.counts_rows or (plan.holders and not plan.link):
        entries.append(
            {"query": "(every query)", "values": ["the number of rows"], "method": "with no noise"}
        )
    return entries


def plan_cautions(plan: Plan, mode: Mode, params: Parameters) -> list[str]:
    people, found = len(params.everyone), []
    if mode.private and plan.max_rows == 1 and not plan.link:
        draws = mode.draws(plan, people, people)
        needs = {
            f'"{it.query.name}"': it.query.statistic.smallest_useful_group(
                it.distribution(draws, people)
            )
            for it in plan.layout
        }
        if short := {name: need for name, need in needs.items() if need > people}:
            found.append(
                f"{people:,} people are too few for a useful private answer: the noise that hides "
                f"one of them swamps their mean. At this ε, {listed(short)} would need "
                f"{max(short.values()):,} people{' and more' if plan.counts_rows else ''} "
                "to be within a tenth of the declared range."
            )
    found += [caution for it in plan.layout for caution in it.cautions()]
    if plan.link:
        whom = "only the people linked in every table" if plan.link.joins else "linked rows once"
        found.append(
            f"The tables are linked by their keys, and the figures count {whom}. No interval allows "
            "for wrong or missed links."
        )
    on_shares = mode.products_for or not mode.private
    if on_shares and (work := sum(it.draws for it in plan.layout)) > _SLOW_ON_SHARES:
        found.append(
            f"This run works on {work:,} noisy totals or candidates inside the computation, each at a "
            "cost of kilobytes, so over a real network it may take minutes or more. Fewer groups or a "
            "coarser grid make it faster."
        )
    return found


def _odds(epsilon: Fraction) -> str:
    if epsilon < 0.5:
        # Three digits in all could round it down to 1, which would promise perfect privacy.
        excess = f"{math.expm1(epsilon):.3g}"
        return f"1 + {excess}" if "e" in excess else f"1{excess[1:]}"
    return f"{math.exp(epsilon):.3g}" if epsilon < 700 else "more than 10^300"


def _chance(delta: Fraction) -> str:
    power = delta.denominator.bit_length() - 1
    if delta * 2**power == 1:
        return f"2^-{power}"
    typed = f"{float(delta):g}"
    return typed if Fraction(typed) == delta else f"{float(delta):.3g}"


def _widening(plan: Plan) -> list[str]:
    whole = zip(plan.noisy_blocks, replace(plan, sharers=1).noisy_blocks, strict=True)
    if (most := max((ours.scale / it.scale for ours, it in whole), default=1)) < 1.005:
        return []
    return [
        f"Narrow shares of {plan.noise.title} noise add up to less than a draw, so they were widened, "
        f"which makes the noise up to {float(most):.2f} times larger again."
    ]


def _wrapping(plan: Plan, mode: Mode, scheme: Scheme) -> list[str]:
    """Without range checks, a liar can make one person move a total or a loss without bound."""
    if scheme.engine.checks_inputs:
        return []
    cure = f"under {schemes_that(lambda it: it.engine.checks_inputs, '{0.name}')} it cannot."
    # It gives one row a weight far above the noise, and sees where that lands, or whether it does.
    if plan.holders:
        return [f"A holder that lies can read the others' columns through the noise; {cure}"]
    if plan.link:
        return [f"A party that lies can read who is in another's table through the noise; {cure}"]
    if mode.has_curator and plan.selections:
        return [f"A party that lies can void ε for a quantile or a mode; {cure}"]
    return []


def exposure(plan: Plan, params: Parameters) -> list[str]:
    if not (plan.epsilon and plan.neighbours.exposed):
        return []
    theirs, usual = plan.cost(exposed=True), plan.cost()
    delta = f", and the noise's δ is {_chance(theirs.delta)}" if theirs.delta else ""
    return [
        f"For {params.name(*plan.neighbours.exposed)}, ε is {float(theirs.epsilon):g}, not "
        f"{float(usual.epsilon):g}{delta}: a party that is one person is known to take part, and a change in "
        "its values is a removal and an addition."
    ]
