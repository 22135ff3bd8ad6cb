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
    return (
        "If all follow the protocol, no coalition learns more than its own inputs and what is "
        "opened to it imply. A party that stops aborts the run. A party that lies changes the "
        "result unnoticed."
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
