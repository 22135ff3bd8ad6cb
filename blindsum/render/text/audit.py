"""An audit's bound beside the claim."""

from collections.abc import Mapping, Sequence
from typing import Any

from blindsum.lab.audit_report import most_shown
from blindsum.render.text.opening import Opening, show_opening
from blindsum.render.text.terminal import Terminal
from blindsum.render.text.terms import (
    COALITION,
    EPSILON,
    RHO,
    WEAK_EPSILON,
    mode_terms,
    strategy_terms,
)
from protocol.core.parameters import listed
from release.modes import MODES

_BAYES_FACTOR = "e^ε: the most that a result can multiply anyone's odds about one person."
# Past this ε, e^ε is easier to read as a power.
_LONG_POWER = 12
_ON_RHO = (
    " So does that on ρ, which is from the mean of the likelihood. This noise reaches its ε only in "
    "outcomes too rare to sample, so ρ is the sharper test."
)


def show_audit(out: Terminal, report: Mapping[str, Any]) -> None:
    show_opening(out, audit_finding(report), report["title"])
    out.paragraph(audit_setting(report))
    out.entries(audit_terms(report))
    out.line()
    out.table(["", "claimed: at most", "measured: at least"], audit_rows(report), labels=1)
    out.line()
    out.paragraph(audit_neighbours(report))
    out.line()
    out.paragraph(audit_test(report))
    for caveat in report["caveats"]:
        out.paragraph(f"caveat: {caveat}", "yellow")


def audit_setting(report: Mapping[str, Any]) -> str:
    if report["mechanism"]:
        return (
            f"Mechanism {report['mechanism']}: {report['trials']:,} calls on each of two made-up "
            "datasets that differ in one person. The observer sees only what it returns."
        )
    scale: float = report["noise_scale"]
    return (
        f"Protocol {report['protocol']}, mode {report['mode']}: {report['trials']:,} releases on each "
        f"of two made-up datasets that differ in one person at {report['target']}. The coalition is "
        f"{listed(report['coalition'])} ({report['strategy']}), and takes its own noise off."
    ) + f" The noise was scaled by {scale:g}." * (scale != 1)


def audit_rows(report: Mapping[str, Any]) -> list[list[str]]:
    rows = [
        [name, *(_number(report[f"{key}_{end}"]) for end in ("claimed", "lower_bound"))]
        for name, key in (("ε", "epsilon"), ("Bayes factor", "bayes_factor"), ("ρ", "rho"))
        if f"{key}_claimed" in report
    ]
    if (report["epsilon_claimed"] or 0) > _LONG_POWER and "rho_claimed" not in report:
        rows[1][1] = f"e^{_number(report['epsilon_claimed'])}"
    return rows


def audit_terms(report: Mapping[str, Any]) -> dict[str, str]:
    terms = {"ε": EPSILON, "Bayes factor": _BAYES_FACTOR}
    if "rho_claimed" in report:
        terms["ρ"] = RHO
    if report["mechanism"]:
        return terms
    terms |= mode_terms(MODES[report["mode"]])
    return terms | {"the coalition": COALITION} | strategy_terms([report["strategy"]])


def audit_neighbours(report: Mapping[str, Any]) -> str:
    pair = report["neighbours"]
    text = f"The person has {_rows(pair['first'])} in one dataset, and {_rows(pair['second'])} in the other."
    if "linked" in pair:
        text = (
            f"The linked table has {_rows(pair['first'])} without the person. The person's keys repeat "
            f"other people's, and with them it has {_rows(pair['second'])}."
        )
    if "others" in pair:
        text += f" Everyone else has {_rows(pair['others'])}."
    if pair["tried"] > 1:
        text += f" This pair was chosen from {pair['tried']:,}, on separate trials."
    return text


def audit_test(report: Mapping[str, Any]) -> str:
    test = report["test"]
    return (
        f"The best test, on the {test['on']}, looks at {test['name']}. It fired in {test['hits']:,} of "
        f"{test['trials']:,} fresh trials on one dataset, and in {test['false_alarms']:,} on the "
        f"other. The bound holds with {report['confidence']:.0%} confidence."
    ) + (_ON_RHO if "rho_claimed" in report else "")


def audit_finding(report: Mapping[str, Any]) -> Opening:
    claim, bound, test = report["epsilon_claimed"], report["epsilon_lower_bound"], report["test"]
    who = "an observer" if report["mechanism"] else "this coalition"
    claimed, leaks = f"ε = {_number(claim)}", report["leak"] == "protocol"
    measured = f"The audit shows that ε, the loss of privacy, is at least {_number(bound)}."
    details = [measured if bound else "No test told the two datasets apart."]
    if bound > min(WEAK_EPSILON, most_shown(report["trials"]) - 1) > 0:
        details.append(
            f"A test for one person's data fired in {test['hits']:,} of {test['trials']:,} trials on "
            f"one dataset, and in {test['false_alarms']:,} on the other."
        )
    if leaks:
        details.append("The protocol's messages show the coalition more than the release does.")
    if claim is None:
        details.append("Exact mode claims no ε, so this audit has no claim to refute.")
        headline = (
            f"NOT PRIVATE: with no noise, {who} can tell apart datasets that differ in one person."
            if bound
            else "NOT PRIVATE: no noise protects anyone, though this audit's tests found nothing."
        )
    elif report["violated"]:
        if bound < claim and "rho_claimed" in report:
            claimed = f"ρ = {_number(report['rho_claimed'])}"
            details[0] = f"The audit shows that ρ is at least {_number(report['rho_lower_bound'])}."
        headline = f"VIOLATED: {who} learns more than the claimed {claimed} allows."
    elif leaks:
        headline = (
            f"LEAKS: the messages give data away, though no test refuted the claimed {claimed}."
        )
    elif claim > WEAK_EPSILON:
        headline = (
            f"TOO WEAK: the claimed {claimed} was not refuted, but it promises a person little."
        )
        details.append(
            "The claim lets a result take an even guess about a person to over 99% sure."
        )
    elif claim > most_shown(report["trials"]) and "rho_claimed" not in report:
        details.append("Raise --trials.")
        return Opening(
            f"NOT TESTED: so few trials cannot refute the claimed {claimed}.", [" ".join(details)]
        )
    else:
        details.append("An audit can refute a claim, but never prove one.")
        if report["caveats"]:
            details.append("The caveats below say what this one could miss.")
        return Opening(f"No violation of the claimed {claimed} was found.", [" ".join(details)])
    return Opening(headline, [" ".join(details)], alarming=True)


def _rows(table: Sequence[Mapping[str, Any]]) -> str:
    if len(table) > 2:
        return f"{sum(it['rows'] for it in table):,} varied rows, which --json lists"
    parts = []
    for it in table:
        cells = ", ".join(f"{name} {_cell(value)}" for name, value in it["values"].items())
        rows = "a row" if it["rows"] == 1 else f"{it['rows']:,} rows"
        parts.append(f"{rows} ({cells})" if cells else rows)
    return " and ".join(parts) or "no row"


def _cell(value: float | str | None) -> str:
    if value is None:
        return "empty"
    return value if isinstance(value, str) else f"{value:,}".removesuffix(".0")


def _number(value: float | None) -> str:
    return "no limit" if value is None else f"{round(value, 3) if value > 1 else value:,g}"
