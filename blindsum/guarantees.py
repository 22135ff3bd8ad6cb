"""Says in words what a study protects, from whom, and what it assumes."""

import math

from parties.study import Study
from protocol.terms import listed
from release.statistics import Mean


def who_sees_what(study: Study, broker: str | None = None) -> dict[str, str]:
    """Describe each role's view when everyone follows the protocol."""
    curated = study.mode == "curator"
    output = "the noisy totals" if curated else "the exact totals"
    if study.plan is None:
        output = "whatever the program opens to it"
    if study.terms.protocol == "additive":
        between = "random masks" if curated else "random masks, the others' masked inputs"
        gathered = "each party's masked input"
    else:
        between, gathered = "random shares", "each party's share of the totals"
    views = {"each party": f"its own input, {between}, and {output}"}
    if curated:
        views["the curator"] = f"{gathered}, and so the exact totals; no single input"
    if broker == "memory":
        views["the broker"] = "there is none: messages stay in one process, unsealed"
    else:
        views["the broker"] = "sealed messages only: their sizes, timing, senders and recipients"
    return views


def protocol_guarantee(study: Study) -> str:
    terms = study.terms
    n, t = terms.n, terms.threshold
    learns = "learns more than its own inputs and what is opened to it imply"
    if terms.protocol == "additive":
        return (
            f"If all follow the protocol, no coalition {learns}. A party that stops aborts the run. "
            "A party that lies changes the result unnoticed."
        )
    if study.engine.parties_per_fault * t >= n:
        return f"Nothing: {terms.protocol} cannot hold a threshold of {t} among {n} parties."
    floor = f"at least {terms.min_parties} inputs"
    if terms.protocol == "shamir":
        return (
            f"If all follow the protocol, no coalition of up to {t} of the {n} parties {learns}; "
            f"{t + 1} together learn every input. The run finishes if {n - t} parties stay "
            f"({2 * t + 1} for products) with {floor}. A party that lies may abort the run, or change "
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
        "together learn every input. The run finishes if {finishing}. "
        "A party can still enter false data that fits the bounds."
        + " All but secrecy also rests on an honest curator."
        * (study.mode == "curator")
    )


def release_guarantee(study: Study) -> str:
    plan = study.plan
    if plan is None or plan.epsilon is None:
        return (
            "No noise is added, so there is no differential privacy: anyone who knows all inputs "
            "but one can learn about the last from the result."
        )
    change = "values being replaced" if plan.neighbours.replace else "being added or removed"
    rows = plan.neighbours.rows_per_person
    odds = f"{math.exp(plan.epsilon):.3g}" if plan.epsilon < 700 else "more than 10^300"
    if plan.epsilon < 0.1:
        # Three digits could round it down to 1, which would promise perfect privacy.
        odds = f"1 + {math.expm1(plan.epsilon):.3g}"
    person = "one person's" if plan.neighbours.replace else "one person"
    return (
        f"ε = {float(plan.epsilon):g} for this run, against {person} {change}: an observer's odds "
        f"about that person move by a factor of at most e^ε = {odds}. This assumes that a person "
        f"has at most {rows} row{'s' * (rows > 1)} at all parties together, which no one can "
        "check. Each further run spends ε again. The curator is trusted to add the noise and to "
        "keep the exact totals to itself."
    )


def cautions(study: Study) -> list[str]:
    """Return the warnings that follow from the study alone."""
    terms, plan, found = study.terms, study.plan, []
    if terms.n == 2:
        found.append(
            "With two parties, an exact sum tells each the other's input."
            + (" Here the curator holds that sum." if study.mode == "curator" else "")
        )
    if terms.protocol != "additive" and terms.min_parties < terms.threshold + 2:
        found.append(
            f"With min_parties = {terms.min_parties}, a total may hold only one input beside those of "
            f"{terms.threshold} colluders, and an exact total would show it to them."
        )
    if plan is not None and plan.epsilon is not None and plan.max_rows == 1:
        needs = {
            f'"{query.name}"': query.statistic.smallest_useful_group(
                [float(b.scale) for b in blocks]
            )
            for query, blocks in plan.layout
            if isinstance(query.statistic, Mean)
        }
        if short := {name: need for name, need in needs.items() if need > terms.n}:
            found.append(
                f"{terms.n} people are too few for a useful private answer: the noise that hides "
                f"one of them swamps their mean. At this ε, {listed(short)} would need "
                f"{max(short.values()):,} people to be within a tenth of the declared range."
            )
    return found
