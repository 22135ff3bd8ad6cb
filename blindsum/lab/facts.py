"""Puts what a coalition worked out into sentences, and the steps behind them into tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from blindsum.lab.collusion import Findings, investigate
from blindsum.lab.deduction import Equation
from blindsum.lab.first_rounds import rounds_in
from blindsum.lab.masking import last_ranges, signed
from blindsum.lab.naming import Naming
from blindsum.lab.simplest_working import working_of
from blindsum.lab.views import Values, truth_of
from blindsum.results.figures import figure
from blindsum.results.records import Collusion, Simulation
from blindsum.simulator.roles import Adversary, Role, RunRecord
from parties.workloads.study import Study
from protocol.core import field
from protocol.core.field import HALF, P
from protocol.core.parameters import listed
from release.statistics.statistic import exact_amount

_MOST_FACTS, _MOST_EXPLAINED = 12, 4

_VERDICTS = {
    "protocol": "That is more than a trusted third party would have told: the protocol leaks.",
    "output": (
        "A trusted third party would have given this away too: the result itself leaks, and the "
        "protocol was not found to. Only noise that they cannot remove would prevent it."
    ),
    "presumed": "The result itself seems to give this away, and the protocol was not found to leak.",
    "none": "The whole view was analysed, and it shows no more than the result does.",
    "none-found": "No leak was found. That is evidence, and no proof.",
}
UNREAD = (
    "The lab cannot analyse keys, ciphertexts, decryption shares or what an evaluator decrypts. That "
    "those hide the inputs rests on the lattice problem, the smudging and the masks. A liar can steal "
    "the keys, which no built-in strategy tries."
)


def with_collusion(
    simulation: Simulation,
    plain: Sequence[Role],
    run_record: RunRecord,
    adversary: Adversary,
    explained: bool,
) -> Simulation:
    """`plain` holds the roles of the run, with no adversary and no ledgers."""
    findings, study = investigate(plain, run_record, adversary), plain[0].study
    naming = Naming(study, {it: value.shape for it, value in truth_of(run_record).items()})
    coalition = [*(study.roles[me] for me in adversary.corrupt), *["broker"] * adversary.broker]
    if findings is None:
        why = "This run is too large to replay, or never began. A higher adversary.effort allows more."
        verdict = f"Their view was not analysed. {why * bool(adversary.effort)}".strip()
        return replace(simulation, leak=None, collusion=Collusion(coalition, [], verdict, None))

    members = [*map(naming.owner, adversary.corrupt), *["the broker"] * adversary.broker]
    they_learn = f"{listed(members)} learn" + "s" * (len(members) == 1)
    if study.workload.publishes and all(me in study.params.outsiders for me in adversary.corrupt):
        # A broker or a contributor is sent no result, but the analysis grants it one.
        they_learn = f"once the result is published, {they_learn}"
    exact = [it for it in findings.learned if it.is_one_input]
    recovered = naming.recovered({next(iter(it.terms)): signed(it.value) for it in exact})
    rest = [it for it in findings.learned if not it.is_one_input]
    rest = [*last_ranges(rest), *sorted(rest, key=lambda it: it not in findings.excess)]
    facts = [
        f"{they_learn} {party}'s {name}: {_shown(value)}"
        for party, values in recovered.items()
        for name, value in values.items()
    ]
    only = " only" * (findings.leak == "none" and len(rest) == 1)
    facts += [f"{they_learn}{only} {_sentence(it, naming)}" for it in rest[: _MOST_FACTS + 1]]
    if (count := len(facts) + max(len(rest) - _MOST_FACTS - 1, 0)) > _MOST_FACTS:
        facts[_MOST_FACTS:] = [f"and {count - _MOST_FACTS:,} more of the kind"]
    if findings.comparison and findings.comparison.found:
        facts.append(f"{listed(members)} can {_distinction(findings, naming)}")
    first = [*exact, *rest][:_MOST_EXPLAINED]
    steps = [_steps(it, findings, naming) for it in first] if explained else None
    workings = [working_of(_sentence(it, naming), it, findings, naming) for it in first]
    kind = "presumed" if findings.leak == "output" and findings.presumed else findings.leak
    coverage = _coverage(findings, run_record, adversary)
    if findings.leak == "none":
        coverage = [*_grounds(findings, study), *coverage]
    if study.scheme.encrypts:
        coverage.append(UNREAD)
    verdict = " ".join([_VERDICTS[kind], *coverage])
    collusion = Collusion(coalition, facts, verdict, steps, workings)
    return replace(simulation, leak=findings.leak, recovered=recovered, collusion=collusion)


def _shown(value: Any) -> str:
    if not isinstance(value, list):
        return figure(value)
    return f"[{', '.join([*map(_shown, value[:6]), *['…'] * (len(value) > 6)])}]"


def _sentence(equation: Equation, naming: Naming) -> str:
    """Return, for example, "dee + eli (salary): 120,000"."""
    terms = sorted(equation.terms.items(), key=lambda term: term[0].source.kind != "input")
    inputs = [unknown for unknown, _ in terms if unknown.source.kind == "input"]
    # The first input gets the weight 1.
    scale = pow(terms[0][1], -1, P)
    quantities = {naming.quantity(unknown) for unknown in inputs}
    spelt_out = len(quantities) > 1 or len(inputs) == 1
    text, ends = "", [signed(equation.value * scale % P)] * 2
    masks = {
        it: signed(equation.terms[it] * scale % P) * (n - 1) for it, n in equation.widths.items()
    }
    if sum(map(abs, masks.values())) < HALF // 2:
        # Small masks leave a range, which says more than their names would.
        terms = [term for term in terms if term[0] not in masks]
        ends[0] -= sum(max(reach, 0) for reach in masks.values())
        ends[1] -= sum(min(reach, 0) for reach in masks.values())
    for unknown, coefficient in terms:
        name, weight = naming.draw(unknown.source), signed(coefficient * scale % P)
        if unknown in inputs:
            name = naming.owner(unknown.source.owner)
            name += f"'s {naming.quantity(unknown)}" * spelt_out
        text += f" {'−' if weight < 0 else '+'} {f'{abs(weight):,} × ' * (abs(weight) != 1)}{name}"
    decimals = naming.cell(inputs[0]).decimals if inputs else 0
    value = " to ".join(figure(exact_amount(end, decimals)) for end in dict.fromkeys(ends))
    shared = "" if spelt_out or not inputs else f" ({min(quantities)})"
    return f"{text.removeprefix(' + ')}{shared}: {value}"


def _distinction(findings: Findings, naming: Naming) -> str:
    assert findings.comparison is not None
    assert findings.comparison.found is not None
    found, (real, other) = findings.comparison.found, findings.comparison.candidates
    clue = "a relation among the values received"
    if (place := findings.comparison.clue) is not None:
        clue = naming.sight(place, findings.comparison.clue_is_seed)
    tries = f"{found.tries} further runs" + ("" if found.guess else " in which it showed")
    here = {1: "right", 0: "silent", -1: "wrong"}[found.guess]
    return (
        f"tell the true inputs from others with the same result ({listed(_swaps(real, other, naming))}"
        f"), by {clue}: right in {found.right} of {tries}, and {here} on this run's view"
    )


def _swaps(real: Values, other: Values, naming: Naming) -> Iterator[str]:
    for source, value in real.items():
        pairs = zip(*(field.decode(it).flat for it in (value, other[source])), strict=True)
        if changed := [(int(was), int(now)) for was, now in pairs if was != now]:
            yield f"{naming.owner(source.owner)} with {changed[0][1]:,} for {changed[0][0]:,}"


def _grounds(findings: Findings, study: Study) -> list[str]:
    """Say what `none` rests on. A fault as common as 3 in n slips past n runs once in 20 tries."""
    sentences = [
        f"That rests on a linear model, which fitted this run, runs at the ends of every range, and "
        f"{findings.trials:,} random runs."
    ]
    rare = f"a leak in fewer than 1 run in {findings.trials // 3:,} could be missed"
    if findings.looks_at_values is None:
        sentences.append(f"So {rare}.")
    else:
        sentences.append(
            "The code only adds and scales its values, so no rare one can set off a leak. If it uses "
            f"a clock or randomness from outside `net`, {rare}."
        )
    if not study.workload.publishes:
        sentences.append(
            "Only the arrays entered count as inputs, and their shapes count as public."
        )
    return sentences


def _coverage(findings: Findings, run_record: RunRecord, adversary: Adversary) -> list[str]:
    sentences = []
    if findings.derived:
        sentences.append("They know the code, and work the masks out from what they saw.")
    if (last := findings.last_round) is not None:
        rounds = "round 1" if last == 1 else f"rounds 1 to {last:,}"
        sentences.append(f"This covers only {rounds} of {rounds_in(run_record):,}.")
    if findings.leak == "protocol":
        return sentences
    if last is not None:
        sentences.append("A higher adversary.effort covers more.")
    if findings.looks_at_values:
        sentences.append(
            "The code was not shown to only add and scale what `net` hands it, so a rare input or draw "
            "could set off a leak that no replay showed."
        )
    if findings.presumed:
        sentences.append(
            "What they learn was put down to the result, which is not linear: a short search found "
            "no inputs with the same result that it rules out."
        )
    if findings.masked:
        sentences.append(
            "Some masks are not uniform, but over 2^30 times as wide as what they hide."
        )
    if findings.unexplained:
        sentences.append(
            f"The linear analysis leaves {findings.unexplained:,} of the {findings.seen:,} values "
            "seen unexplained."
        )
    if not findings.regular:
        sentences.append("The form of the messages, or of the draws, is not the same in every run.")
    if findings.comparison:
        runs = findings.comparison.runs
        sentences.append(
            f"Views were compared over {runs:,} runs on two inputs with the same result."
        )
    elif findings.unexplained or not findings.regular:
        sentences.append("That part of the view was not tested.")
    noisy = any(it.source.kind == "noise" for fact in findings.learned for it in fact.terms)
    if noisy:
        sentences.append(
            "Whether the noise that is left gives ε is a question for `blindsum audit`."
        )
    if adversary.broker:
        payloads = sum(len(report.published) for report in run_record.reports.values())
        sentences.append(f"The broker tried to read {payloads:,} sealed payloads.")
    return sentences


def _steps(equation: Equation, findings: Findings, naming: Naming) -> Mapping[str, Any]:
    layout = findings.layout
    rows = [
        {
            "weight": signed(weight),
            "what": naming.sight(layout.place(row), layout.place(row) in layout.seeds),
            "value": int(findings.view[row]),
        }
        for row, weight in equation.recipe.items()
    ]
    total = sum(weight * int(findings.view[row]) for row, weight in equation.recipe.items())
    return {
        "fact": _sentence(equation, naming),
        "rows": rows,
        "constant": signed((equation.value - total) % P),
        "total": signed(equation.value),
    }
