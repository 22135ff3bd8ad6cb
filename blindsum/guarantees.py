"""Says in words what a study protects, from whom, and what it assumes."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from blindsum.result import Privacy
from parties.study import ENGINES, Study
from protocol.terms import Terms, listed
from release.choices import Choice, Commonest
from release.fairness import Fairness
from release.plan import Plan
from release.readout import spread_of
from release.statistics import Mean, exact_amount

_NOISES = {
    "curator": "with the curator's Laplace noise",
    "distributed": "with Laplace noise that the parties added in shares",
    "joint": "with Laplace noise drawn inside the computation",
    "local": "with Laplace noise on each row",
}
_PICKS = {
    "curator": "picked by the curator with the exponential mechanism",
    "joint": "picked inside the computation by noisy maximum",
}

# Past so many noisy totals and candidates, work on shares takes minutes.
_SLOW_ON_SHARES = 1000


def who_sees_what(study: Study, broker: str | None = None) -> dict[str, str]:
    """Describe each role's view when everyone follows the protocol."""
    curated = study.mode == "curator"
    output = "the exact totals" if study.mode == "exact" else "the noisy totals"
    if study.plan is not None and any(block.picks for block in study.plan.blocks):
        output += " (for a quantile or a mode, only the pick)"
    if study.plan is None:
        output = "whatever the program opens to it"
    if study.terms.protocol == "additive":
        between = "random masks" if curated else "random masks, the others' masked inputs"
        gathered = "each party's masked input"
    else:
        between, gathered = "random shares", "each party's share of the totals"
    if study.terms.protocol not in ENGINES:
        between = "whatever your protocol sends it"
    views = {"each party": f"its own input, {between}, and {output}"}
    if study.terms.contributors:
        views = {"each member": views["each party"] + "; and each contribution, masked"}
        views["a contributor"] = "its own input and mask, and its receipt"
    if curated:
        views["the curator"] = f"{gathered}, and so the exact totals; no single input"
    if broker == "memory":
        views["the broker"] = "there is none: messages stay in one process, unsealed"
    else:
        views["the broker"] = "sealed messages only: their sizes, timing, senders and recipients"
    views["the public"] = "nothing, unless a party publishes what it got"
    return views


def promises(study: Study, spent: Privacy | None = None) -> dict[str, str]:
    return {"protocol": protocol_guarantee(study), "release": release_guarantee(study, spent)}


def protocol_guarantee(study: Study) -> str:
    terms = study.terms
    if not terms.contributors:
        return _among_members(study)
    enough = f"all {terms.n}" if terms.protocol == "additive" else f"any {terms.threshold + 1}"
    return (
        f"{_among_members(study)} Here the parties are the {terms.n} members of the committee, and "
        f"{enough} of them together can read every contribution. A total holds at least "
        f"{terms.min_parties:,} inputs, of which any may be a colluder's own."
    )


def _among_members(study: Study) -> str:
    terms = study.terms
    n, t = terms.n, terms.threshold
    learns = "learns more than its own inputs and what is opened to it imply"
    if terms.protocol not in ENGINES:
        return "Nothing: this protocol is your own. Add an [adversary] to see what it gives away."
    if terms.protocol == "additive":
        short = " that lacks a member" * bool(terms.contributors)
        return (
            f"If all follow the protocol, no coalition{short} {learns}. A party that stops aborts the "
            "run. A party that lies changes the result unnoticed."
        )
    if study.engine.parties_per_fault * t >= n:
        return f"Nothing: {terms.protocol} cannot hold a threshold of {t} among {n} parties."
    joined = bool(study.plan and study.plan.holders)
    floor = "every holder's columns" if joined else f"at least {terms.min_parties} inputs"
    if terms.protocol == "shamir":
        staying = f"{n - t} parties stay ({2 * t + 1} for products)"
        if study.mode == "joint":
            staying = f"{max(n - t, 2 * t + 1)} parties stay (joint noise takes products)"
        return (
            f"If all follow the protocol, no coalition of up to {t} of the {n} parties {learns}; "
            f"{t + 1} together learn every input. The run finishes if {staying} "
            f"with {floor}. A party that lies may abort the run, or change "
            "the result unnoticed."
        )
    finishing = f"honest messages take under a third of the {terms.timeout:g} s timeout"
    if study.plan is None:
        finishing += ", and no cheater holds back or misshapes an input that the program needs"
    elif terms.min_parties > n - t:
        finishing += f", and {terms.min_parties} parties give sound inputs"
    return (
        f"Whatever up to {t} of the {n} parties do, no such coalition {learns}, the honest "
        f"parties get the right result over {floor} or none, and no honest party is blamed; {t + 1} "
        f"together learn every input. The run finishes if {finishing}. "
        "A party can still enter false data that fits the bounds, or veto a run under a ledger."
        + " A holder of columns that stops or cheats before its rows are shared aborts the run."
        * joined
        + " All but secrecy also rests on an honest curator." * (study.mode == "curator")
    )


def release_guarantee(study: Study, spent: Privacy | None = None) -> str:
    """`spent` is what a program's own calls of mpc.release came to, if it has run."""
    plan = study.plan
    if plan is None and spent is not None and spent.epsilon is not None:
        delta = f" and δ = {spent.delta:.2g}" * bool(spent.delta)
        return (
            f"The program opened nothing but releases with Laplace noise, at ε = {spent.epsilon:g}"
            f"{delta} in all. That holds only if each sensitivity that it stated is right, which no "
            f"one has checked. {_trust(study.terms, spent.mode, study.terms.n - study.terms.threshold)}"
        )
    if plan is None:
        return "Whatever the program opens without mpc.release has no differential privacy."
    if plan.epsilon is None:
        return (
            "No noise is added, so there is no differential privacy: anyone who knows all inputs "
            "but one can learn about the last from the result."
        )
    change = (
        "one person's values being replaced"
        if plan.neighbours.replace
        else "one person being added or removed"
    )
    rows = plan.neighbours.rows_per_person
    delta = ", but for a chance of δ = 2^-40" * (study.mode == "joint")
    return (
        f"ε = {float(plan.epsilon):g} for this run, against {change}: an observer's odds about that "
        f"person move by a factor of at most e^ε = {_odds(plan.epsilon)}{delta}. This assumes "
        f"that a person has at most {rows} row{'s' * (rows > 1)} at all parties together, which no one "
        f"can check. Each further run spends ε again. {_trust(study.terms, study.mode, plan.sharers)}"
    ) + "".join(f" {sentence}" for sentence in _wrapping(study, plan) + _exposure(study))


def _odds(epsilon: Fraction) -> str:
    if epsilon < 0.5:
        # Three digits in all could round it down to 1, which would promise perfect privacy.
        excess = f"{math.expm1(epsilon):.3g}"
        return f"1 + {excess}" if "e" in excess else f"1{excess[1:]}"
    return f"{math.exp(epsilon):.3g}" if epsilon < 700 else "more than 10^300"


def _wrapping(study: Study, plan: Plan) -> list[str]:
    """Without range checks, a liar can make one person move a total or a loss without bound."""
    if plan.holders and study.terms.protocol != "robust":
        # It gives one row a weight far above the noise, and sees in which group that lands.
        return [
            "A holder that lies can read the others' columns through the noise; under robust it cannot."
        ]
    unchecked = study.mode == "curator" and study.terms.protocol != "robust"
    if not (unchecked and any(block.picks for block in plan.blocks)):
        return []
    return ["A party that lies can void ε for a quantile or a mode; under robust it cannot."]


def _exposure(study: Study) -> list[str]:
    plan = study.plan
    if plan is None or plan.epsilon is None or not plan.neighbours.exposed:
        return []
    return [
        f"For {study.terms.name(*plan.neighbours.exposed)}, ε is {float(2 * plan.epsilon):g}, not "
        f"{float(plan.epsilon):g}: a party that is one person is known to take part, and a change "
        "in its values is a removal and an addition."
    ]


def _trust(terms: Terms, mode: str, sharers: int) -> str:
    t = terms.threshold
    if mode == "curator":
        return "The curator is trusted to add the noise and to keep the exact totals to itself."
    if mode == "local":
        return (
            "Each row has its own noise, so ε holds whoever colludes, except against the party that "
            "holds the row. The number of rows is public."
        )
    if mode == "joint":
        if ENGINES[terms.protocol].parties_per_fault * t >= terms.n:
            return "Past the protocol's threshold, nothing protects the noise."
        nobody = f"No coalition of up to {t}"
        if terms.protocol == "robust":
            return f"{nobody} can read or bias the noise, whatever it does."
        return f"{nobody} can read the noise by following the protocol; a liar can void ε."
    everyone = len(terms.everyone)
    draws = everyone / sharers
    if terms.protocol not in ENGINES:
        return "That holds only if your protocol reveals nothing but the total."
    shares = f"Any {sharers} shares of noise make" if sharers > 1 else "Each share of noise is"
    return (
        f"{shares} a whole draw, so ε holds while at most {t} of the "
        + ("members and contributors together" if terms.contributors else "parties")
        + " collude or add none"
        + ", and follow the protocol otherwise" * (terms.protocol == "shamir")
        + f"; against more it does not. With all {everyone:,} included, the noise is "
        f"{math.sqrt(draws):.2f} times the size of a curator's."
    )


def what_is_opened(plan: Plan) -> list[dict[str, Any]]:
    """List, for each query, the values that the parties get to see for each group."""
    entries: list[dict[str, Any]] = []
    for query, blocks in plan.layout:
        statistic, method = query.statistic, blocks[0].method
        values = [f"a {block.component.name}" for block in blocks]
        how = _NOISES[plan.noise] if plan.epsilon else "with no noise"
        if plan.epsilon and not any(block.scale for block in blocks):
            how = "with no noise, as no one person can change it"
        elif plan.epsilon and not all(block.scale for block in blocks):
            how += " (the count is public, and has none)"
        if method == "response":
            how = "by randomized response"
        if isinstance(statistic, Fairness):
            values[-1] += f" for each combination of {listed(it.name for it in statistic.columns)}"
        if isinstance(statistic, Choice):
            values = [f"a histogram of {statistic.candidates}"]
        if isinstance(statistic, Choice) and method == "selection":
            ends = ["the ends of its interval"] * bool(plan.epsilon and statistic.noisy_picks > 1)
            values = [f"one of {statistic.candidates}", *ends]
            how = (
                _PICKS[plan.noise]
                if plan.epsilon
                else "picked inside the computation, with no noise"
            )
        entries.append({"query": query.name, "values": values, "method": how})
        if coarse := [block.component for block in blocks if block.component.grid > 1]:
            entries[-1]["rounding"] = {it.name: exact_amount(it.grid, it.decimals) for it in coarse}
    if plan.counts_rows or plan.holders:
        entries.append(
            {"query": "(every query)", "values": ["the number of rows"], "method": "with no noise"}
        )
    return entries


def cautions(study: Study) -> list[str]:
    """Return the warnings that follow from the study alone."""
    terms, plan, found = study.terms, study.plan, _exposure(study)
    people = len(terms.everyone)
    if people == 2:
        found.append(
            "With two parties, an exact sum tells each the other's input."
            + (" Here the curator holds that sum." if study.mode == "curator" else "")
        )
    if terms.protocol in ("shamir", "robust") and terms.min_parties < terms.threshold + 2:
        found.append(
            f"With min_parties = {terms.min_parties}, a total may hold only one input beside those of "
            f"{terms.threshold} colluders, and an exact total would show it to them."
        )
    if plan is not None and plan.epsilon is not None and plan.max_rows == 1:
        needs = {
            f'"{query.name}"': query.statistic.smallest_useful_group(
                spread_of(plan, query, blocks, people, people, np.zeros(1))
            )
            for query, blocks in plan.layout
            if isinstance(query.statistic, Mean)
        }
        if short := {name: need for name, need in needs.items() if need > people}:
            found.append(
                f"{people:,} people are too few for a useful private answer: the noise that hides "
                f"one of them swamps their mean. At this ε, {listed(short)} would need "
                f"{max(short.values()):,} people{' and more' * (study.mode == 'local')} "
                "to be within a tenth of the declared range."
            )
    return found if plan is None else found + _blind_picks(plan) + _slowness(study.mode, plan)


def _blind_picks(plan: Plan) -> list[str]:
    return [
        f'"{query.name}" opens no count, so a small group cannot be marked. A label that leads by '
        f"under {query.statistic.selection_error(block.scale):,.0f} rows may lose, and an empty group "
        "gets one at random."
        for query, (block, *_) in plan.layout
        if isinstance(query.statistic, Commonest) and block.picks and block.scale
    ]


def _slowness(mode: str, plan: Plan) -> list[str]:
    work = sum(
        (block.picks.stop - block.picks.start) * query.statistic.cells_per_group
        if block.picks
        else block.size * bool(block.scale)
        for query, blocks in plan.layout
        for block in blocks
    )
    if mode not in ("exact", "joint") or work <= _SLOW_ON_SHARES:
        return []
    return [
        f"This run works on {work:,} noisy totals or candidates inside the computation, each at a cost "
        "of hundreds of products, so it may take minutes or more. Fewer groups or a coarser grid "
        "make it faster."
    ]
