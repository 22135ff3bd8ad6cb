"""What came of a run, in a sentence: the attack's effect if there was one, or else the first answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from blindsum.render.text.answer_sentence import answer_sentence
from blindsum.render.text.opening import Opening, capital, joined_clauses, row_labels
from blindsum.results.asked import is_weighted
from blindsum.results.figures import figure
from blindsum.results.records import Attack, Outcome, SimulatedOutcome
from parties.workloads.study import Study
from protocol.core.parameters import CURATOR, briefly, listed
from protocol.schemes.scheme import Security

_DEEDS = {"crash": "died", "skip-noise": "added no noise"}
_LONGEST_FACT, _MOST_NAMED = 120, 6


def run_finding(result: Outcome, study: Study) -> Opening:
    details = [*_about_the_result(result), *_who_is_missing(result)]
    harmed = result.status != "released" or bool(result.blamed)
    if isinstance(result, SimulatedOutcome):
        it = result.simulation
        details += _about_the_modes(it.comparison or ())
        details += _about_the_attack(result, it.attack, study) if it.attack else ()
        if it.outcome in ("wrong", "aborted") and not study.scheme.holds(study.params):
            details.append(
                f"Protocol {study.scheme.name} promises nothing with a threshold of "
                f"{study.params.threshold} among {study.params.n} parties."
            )
        harmed = it.outcome in ("wrong", "aborted") or it.leak in ("protocol", "output")
        harmed |= bool(wrongly_blamed(result))
    return Opening(headline(result), [" ".join(details)] if details else [], harmed)


def headline(result: Outcome) -> str:
    if result.status == "refused":
        return "The run was refused, and released nothing."
    if isinstance(result, SimulatedOutcome) and (clauses := _clauses(result)):
        return capital(f"{joined_clauses(clauses)}.")
    if result.status == "aborted":
        return "The run stopped with no result."
    return answer_sentence(result)


def wrongly_blamed(result: Outcome) -> list[str]:
    """Only a simulator knows who was honest."""
    if not isinstance(result, SimulatedOutcome):
        return []
    corrupt = result.simulation.attack.corrupt if result.simulation.attack else []
    return [name for name in result.blamed if name not in corrupt]


def _clauses(result: SimulatedOutcome) -> list[str]:
    attack, outcome = result.simulation.attack, result.simulation.outcome
    if attack is None or not attack.acted:
        spoilt = {
            "wrong": ["the result is wrong though no one cheated"],
            "aborted": ["the run stopped with no result"],
        }.get(outcome or "", [])
        if attack and attack.strategy != "observe":
            spoilt.append(f"the strategy {attack.strategy} found nothing to attack")
            return [*spoilt, *_exposure(result)]
        return [*spoilt, *(_exposure(result) or _secrecy(result))]
    deed = f"{_named(list(attack.acts))} {_DEEDS.get(attack.strategy, 'cheated')}"
    right = "right" if len(result.included) == _inputs(result) else "right for the inputs it holds"
    if result.privacy.epsilon is not None:
        right += ", noise aside,"
    clauses = [
        {
            "correct": f"the result is {right} although {deed}",
            "wrong": f"the result is wrong after {deed}",
            "aborted": f"the run stopped with no result after {deed}",
            None: f"the run finished after {deed}, with a result that could not be judged",
        }[outcome]
    ]
    framed = wrongly_blamed(result)
    if caught := [name for name in result.blamed if name not in framed]:
        clauses.append(f"{_with_verb(caught, 'is', 'are')} caught")
    if framed:
        clauses.append(f"honest {_with_verb(framed, 'is', 'are')} wrongly blamed")
    if outcome == "wrong" and not result.blamed:
        clauses.append("no one is blamed")
    return [*clauses, *_exposure(result, brief=True)]


def _inputs(result: Outcome) -> int:
    """How many inputs a run would hold, had no one been lost."""
    return len({*result.included, *result.dropped, *result.blamed})


def _exposure(result: SimulatedOutcome, *, brief: bool = False) -> list[str]:
    leak, collusion = result.simulation.leak, result.simulation.collusion
    clause = {"protocol": "the protocol leaks", "output": "an input is exposed"}.get(leak or "")
    if clause is None:
        return []
    fact = "" if brief or not collusion else _first_fact(collusion.facts)
    if leak == "output" and not brief:
        clause += " though the protocol was not found to leak"
    if fact:
        return [f"{clause}: {fact}"]
    return [
        f"{clause} to {_named(collusion.coalition)}" if collusion and leak == "protocol" else clause
    ]


def _secrecy(result: SimulatedOutcome) -> list[str]:
    if (collusion := result.simulation.collusion) is None:
        return []
    who = _named(collusion.coalition)
    told = "the exact totals" if CURATOR in collusion.coalition else "the result"
    said = {
        "none": f"the messages show {who} nothing beyond {told}",
        "none-found": f"no leak to {who} was found, which is evidence and no proof",
    }
    return [said.get(result.simulation.leak or "", f"the view of {who} was not analysed")]


def _first_fact(facts: Sequence[str]) -> str:
    if not facts or len(facts[0]) > _LONGEST_FACT:
        return ""
    subject, _, value = facts[0].rpartition(": ")
    return re.sub(r" learns?( only)? ", r"\g<0>that ", f"{subject} is {value}", count=1)


def _about_the_result(result: Outcome) -> Iterator[str]:
    if result.status != "released":
        yield str(result.reason)
    elif not isinstance(result, SimulatedOutcome):
        yield from _which_query(result)
        if result.blamed:
            yield (
                f"The result blames {_named(result.blamed)} for cheating, on evidence that holds only "
                f"if at most {result.protocol.threshold} cheated and any curator is honest."
            )
    elif result.simulation.outcome == "wrong":
        for row, truth in zip(result.results, result.simulation.truth, strict=False):
            if result.privacy.epsilon is None and row.value != truth.value:
                name = ", ".join([row.query, *row_labels(row)])
                yield f"“{name}” came out as {figure(row.value)}, and should be {figure(truth.value)}."
                break
    else:
        if _clauses(result):
            yield answer_sentence(result)
        yield from _which_query(result)
    if result.synthetic:
        yield "Synthetic rows are made up, so check any finding in them with a query of the real data."


def _which_query(result: Outcome) -> Iterator[str]:
    """An unweighted answer may be badly biased, so its weighted twin goes beside it."""
    first, *others = result.queries or [{}]
    if not others:
        return
    yield f"That is from “{first['name']}”, the first of {len(others) + 1} queries."
    for at, other in enumerate(others, 1):
        is_twin = all(first.get(it) == other.get(it) for it in ("statistic", "of", "by", "where"))
        if is_twin and is_weighted(other) and not is_weighted(first):
            yield f"It is unweighted. “{other['name']}” weights the rows, and gives this instead:"
            yield answer_sentence(result, at)
            return


def _about_the_modes(runs: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    firsts = {run["mode"]: run["errors"][0] for run in runs if run["errors"]}
    margins = [
        f"{figure(it['margin'], it['margin'] / 10)} in mode {mode}"
        for mode, it in firsts.items()
        if it["margin"]
    ]
    if margins[1:]:
        yield f"Asked again in each mode, its typical 95% margin is {listed(margins)}."


def _who_is_missing(result: Outcome) -> Iterator[str]:
    if result.status != "released":
        return
    lost = [*result.dropped, *result.blamed]
    if missing := [name for name in lost if name not in result.included]:
        yield f"The result holds no input from {_named(missing)}."
    if kept := [name for name in result.dropped if name in result.included]:
        yield f"It still counts the input of {_named(kept)}, who dropped out."


def _about_the_attack(result: SimulatedOutcome, attack: Attack, study: Study) -> Iterator[str]:
    params, simulation, scheme = study.params, result.simulation, study.scheme
    fact = _first_fact(simulation.collusion.facts if simulation.collusion else [])
    is_exposed = simulation.leak in ("protocol", "output")
    # An exposure by those who only watched is in the headline.
    if fact and (attack.acted if is_exposed else result.privacy.epsilon is None):
        yield f"In this attack, {fact}."
    corrupt = sum(name in params.names for name in attack.corrupt)
    stands_cheating = scheme.security is Security.MALICIOUS
    is_spoilt = attack.acted and simulation.outcome in ("wrong", "aborted")
    if corrupt and scheme.holds(params):
        if is_spoilt and simulation.outcome == "wrong" and not stands_cheating:
            yield f"Protocol {scheme.name} promises a right result only if no one cheats."
        is_broken = simulation.leak == "protocol" or (is_spoilt and stands_cheating)
        if is_broken and corrupt > params.threshold:
            yield (
                f"{corrupt} of the {params.n} parties are corrupt, and this run was set up to stand "
                f"against only {params.threshold}."
            )
    if study.mode.private and result.status == "released":
        yield from _about_the_noise(attack, study)


def _about_the_noise(attack: Attack, study: Study) -> Iterator[str]:
    params, mode = study.params, study.mode
    if params.has_curator:
        if CURATOR in attack.corrupt:
            yield "The corrupt curator sees the exact totals, so the noise hides nothing from it."
        return
    are_too_many = len(set(params.everyone).intersection(attack.corrupt)) > mode.tolerates(params)
    could_cheat = mode.needs_secrecy and study.scheme.security is not Security.MALICIOUS
    if are_too_many or (attack.acted and could_cheat):
        yield (
            "The coalition may have weakened the noise. This run does not measure that, and "
            "`blindsum audit` does."
        )


def _named(names: Sequence[str]) -> str:
    return briefly([f"the {it}" if it in ("broker", CURATOR) else it for it in names], _MOST_NAMED)


def _with_verb(names: Sequence[str], one: str, many: str) -> str:
    return f"{_named(names)} {many if names[1:] else one}"
