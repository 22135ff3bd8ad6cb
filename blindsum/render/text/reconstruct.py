"""How much of a secret column came back from each kind of answer."""

import math
from collections.abc import Mapping
from typing import Any

from blindsum.render.text.opening import Opening, show_opening
from blindsum.render.text.terminal import Terminal
from blindsum.render.text.terms import EPSILON, WEAK_EPSILON

HEADER = ["answers", "ε in all", "noise scale", "rows rebuilt", "share"]
TERMS = {
    "ε": EPSILON,
    "exact": "Each count is answered with no noise.",
    "ε for each": "Each count gets the noise of the whole ε, as if it were the only one.",
    "ε for all": "The counts share one budget of ε, so each gets more noise.",
}
# An attack beats guessing if luck would do as well less often than this.
_BY_LUCK = 0.01


def show_reconstruction(out: Terminal, report: Mapping[str, Any]) -> None:
    show_opening(out, reconstruction_finding(report))
    out.paragraph(f"{report['title']}. {reconstruction_setting(report)}")
    out.entries(TERMS)
    out.line()
    out.table(HEADER, reconstruction_rows(report), labels=1)
    out.line()
    out.paragraph(reconstruction_moral(report))


def reconstruction_finding(report: Mapping[str, Any]) -> Opening:
    exact, each, shared = report["attempts"]
    budget, rows = f"a privacy budget of ε = {shared['epsilon']:,g}", report["rows"]
    guessing = f"Guessing alone gets {report['baseline']:.0%}."
    details = [
        f"The attack got {exact['accuracy']:.0%} right from exact answers, {each['accuracy']:.0%} when "
        f"each answer had the whole ε, and {shared['accuracy']:.0%} when they shared it. {guessing}"
    ]
    failed = not beats_guessing(report, shared)
    if failed and shared["epsilon"] > WEAK_EPSILON:
        details.append("So large an ε promises little, and another attack might do better.")
    if not failed:
        headline = (
            f"The attack succeeded even under {budget}: it rebuilt {shared['right']:,} of {rows:,} "
            "people's secrets."
        )
    elif beats_guessing(report, exact):
        headline = (
            f"Exact answers gave away {exact['right']:,} of {rows:,} people's secrets, and under "
            f"{budget} the attack did no better than guessing could."
        )
    else:
        headline = (
            "This run shows nothing about the noise: even from exact answers, the attack did no better "
            "than guessing could."
        )
        details.append(
            "The column has too few rows of its rarer value to tell an attack from a guess."
            if report["baseline"] ** rows >= _BY_LUCK
            else "Raise --queries."
        )
    return Opening(headline, [" ".join(details)], alarming=not failed)


def beats_guessing(report: Mapping[str, Any], attempt: Mapping[str, Any]) -> bool:
    """A one-sided binomial test, against guesses that are each right as often as the baseline."""
    n, p = report["rows"], report["baseline"]
    luck = sum(math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(attempt["right"], n + 1))
    return bool(luck < _BY_LUCK)


def reconstruction_setting(report: Mapping[str, Any]) -> str:
    return (
        f"{report['rows']:,} people each hold a secret bit. The attacker asks {report['queries']:,} "
        "counts over random subsets, and a linear program finds the bits that fit the answers best."
    )


def reconstruction_rows(report: Mapping[str, Any]) -> list[list[str]]:
    return [
        [
            it["answers"],
            "no limit" if it["epsilon"] is None else f"{it['epsilon']:,g}",
            f"{it['noise_scale']:,g}",
            f"{it['right']:,} of {report['rows']:,}",
            f"{it['accuracy']:.0%}",
        ]
        for it in report["attempts"]
    ]


def reconstruction_moral(report: Mapping[str, Any]) -> str:
    return (
        f"Always guessing the commoner value gets {report['baseline']:.0%} right. The ε of the answers "
        "add up, so only the last row keeps to one budget."
    )
