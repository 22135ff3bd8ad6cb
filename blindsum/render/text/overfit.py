"""What each kind of holdout told the analyst, beside the truth and its ε."""

from collections.abc import Mapping
from decimal import ROUND_CEILING
from fractions import Fraction
from typing import Any

from blindsum.render.text.opening import Opening, show_opening
from blindsum.render.text.terminal import Terminal
from blindsum.results.figures import figure
from release.accounting.concentrated import rounded

Record = Mapping[str, Any]

NAMES = {
    "plain": "plain holdout",
    "demonstrated": "Thresholdout, as demonstrated",
    "proved": "Thresholdout, as proved",
    "budgeted": "the same, on a small budget",
}
SCORES = ("training", "reported", "fresh")
EPSILON_MEANING = (
    "ε limits how far one holdout row can sway the answers: replacing it makes no outcome more than "
    "e^ε times likelier. A small ε keeps that row private, and also keeps the analyst from fitting it."
)
# From here up, e^ε is too large to rule anything out.
_EMPTY_EPSILON = 10


def show_overfitting(out: Terminal, report: Record) -> None:
    show_opening(out, finding(report))
    out.line(report["title"])
    out.paragraph(setting(report))
    for case in report["cases"]:
        out.heading(case_title(case))
        out.paragraph(
            "Accuracy in %, as training / reported by the holdout (none if it refused) / fresh data."
        )
        shown = [[_cell(it) for it in shown_sizes(its)] for its in case["variants"]]
        out.table(
            ["", *(f"k = {it['k']}" for it in shown_sizes(case["variants"][0]))],
            ([NAMES[it["name"]], *row] for it, row in zip(case["variants"], shown, strict=True)),
            labels=1,
        )
        out.paragraph(case_moral(case))
    show_costs(out, report)


def show_costs(out: Terminal, report: Record) -> None:
    out.heading("The true ε of each")
    out.paragraph(EPSILON_MEANING)
    out.paragraph(
        "Thresholdout repeats the training set's answer, unless the holdout's is more than about "
        f"{report['threshold']:.2g} from it. That is a crossing, and it then gives the holdout's, "
        f"with noise of scale {report['sigma']:.2g}. These counts are means, with no signal."
    )
    variants = report["cases"][0]["variants"]
    out.table(
        ["", "ε", "crossings", "budget", "questions answered"],
        (
            [
                NAMES[it["name"]],
                "no limit" if it["epsilon"] is None else _epsilon(it["epsilon"]),
                "" if it["crossings"] is None else f"{it['crossings']:,.0f}",
                "no limit" if it["budget"] is None else f"{it['budget']:,}",
                f"{it['answered']:,.0f} of {report['questions']:,}",
            ]
            for it in variants
        ),
        labels=1,
    )
    out.line()
    out.entries({NAMES[it["name"]]: _why(it, report) for it in variants})


def finding(report: Record) -> Opening:
    plain, demonstrated = (it["accuracy"][-1] for it in report["cases"][0]["variants"][:2])
    return Opening(
        f"With nothing to learn, a holdout that was reused scored a classifier at "
        f"{plain['reported']:.1%}, when it got {plain['fresh']:.1%} of fresh data right.",
        [
            f"Through Thresholdout, as Dwork and others demonstrated it, the score was "
            f"{demonstrated['reported']:.1%} and fresh data gave {demonstrated['fresh']:.1%}."
        ],
    )


def setting(report: Record) -> str:
    errors = [
        it["standard_error"] or 0
        for case in report["cases"]
        for variant in case["variants"]
        for it in variant["accuracy"]
    ]
    precision = (
        f"Figures are means of {report['repeats']} runs, with standard errors of up to "
        f"{100 * max(errors):.1f} points."
        if report["repeats"] > 1
        else "Figures are from one run, so chance can move them by several points."
    )
    return (
        f"The training, holdout and fresh sets each have {report['rows']:,} made-up rows, of "
        f"{report['variables']:,} normal variables and a label from a fair coin. The analyst asks the "
        "holdout how each variable correlates with the label, keeps those on which it bears the "
        "training set out, and lets the k strongest vote. The same holdout then scores that "
        f"classifier. {precision}"
    )


def case_title(case: Record) -> str:
    return f"{case['signals']} variables carry a signal" if case["signals"] else "No signal"


def case_moral(case: Record) -> str:
    """Each clause is about one holdout that scored every classifier."""
    scored = [it for it in case["variants"] if it["accuracy"][-1]["reported"] is not None]
    if not case["signals"]:
        gaps = (
            f"{100 * max(at['reported'] - at['fresh'] for at in it['accuracy']):z.1f} points "
            f"({NAMES[it['name']]})"
            for it in scored
        )
        return f"No classifier can truly beat 50% here. Mean scores overstated by up to {'; '.join(gaps)}."
    picks = []
    for it in scored:
        best = max(it["accuracy"], key=lambda at: at["reported"])
        picks.append(f"k = {best['k']} and gets {best['fresh']:.1%} ({NAMES[it['name']]})")
    return f"On fresh data, an analyst who trusts the best mean score picks {'; '.join(picks)}."


def shown_sizes(variant: Record) -> list[Record]:
    *smaller, largest = variant["accuracy"]
    return [*(it for it in smaller if it["k"] in (20, 100)), largest]


def percent(share: float | None) -> str:
    return "none" if share is None else f"{100 * share:.1f}"


def _cell(accuracy: Record) -> str:
    return " / ".join(percent(accuracy[key]) for key in SCORES)


def _epsilon(epsilon: float) -> str:
    """Rounded up, so that it never promises too much."""
    return figure(float(rounded(Fraction(str(epsilon)), 4, ROUND_CEILING)))


def _why(variant: Record, report: Record) -> str:
    if variant["name"] == "plain":
        return "It has no ε, since its answers are exact."
    if variant["epsilon"] is None:
        return (
            "The paper's experiment has no ε: its questions are unbounded, its threshold has no noise "
            "of its own, and it never stops. However well it does here, no proof covers it."
        )
    epsilon, relaxed = variant["epsilon"], variant["epsilon_at_delta"]
    text = f"Its budget of {variant['budget']:,} crossings costs ε = {_epsilon(epsilon)}"
    if relaxed < epsilon:
        text += f", or ε = {_epsilon(relaxed)} but for a chance of δ = {report['delta']:g}"
    text += "."
    if relaxed >= _EMPTY_EPSILON:
        text += " So large an ε promises nothing in practice."
    if variant["answered"] < report["questions"]:
        text += " It ran out, and then refused every question."
    if variant["name"] == "proved":
        text = (
            f"It clamps each row's part in a correlation to ±{report['clamp']}, and puts exact Laplace "
            f"noise on the threshold, each comparison and each answer. {text}"
        )
    return text
