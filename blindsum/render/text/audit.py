"""An audit's bound beside the claim."""

from collections.abc import Mapping
from typing import Any

from blindsum.render.text.terminal import Terminal
from protocol.core.parameters import listed


def show_audit(out: Terminal, report: Mapping[str, Any]) -> None:
    out.line(report["title"], "bold")
    out.paragraph(audit_setting(report))
    out.line()
    out.table(["", "claimed: at most", "measured: at least"], audit_rows(report), labels=1)
    out.line()
    out.paragraph(audit_test(report))
    out.line()
    out.paragraph(audit_verdict(report), "red" if report["violated"] else "")


def audit_setting(report: Mapping[str, Any]) -> str:
    scale: float = report["noise_scale"]
    return (
        f"Protocol {report['protocol']}, mode {report['mode']}: {report['trials']:,} releases on each "
        f"of two made-up datasets that differ in one person at {report['target']}. The coalition is "
        f"{listed(report['coalition'])} ({report['strategy']}), and takes its own noise off."
    ) + f" The noise was scaled by {scale:g}." * (scale != 1)


def audit_rows(report: Mapping[str, Any]) -> list[list[str]]:
    return [
        [name, *(_number(report[f"{key}_{end}"]) for end in ("claimed", "lower_bound"))]
        for name, key in (("ε", "epsilon"), ("Bayes factor", "bayes_factor"))
    ]


def audit_test(report: Mapping[str, Any]) -> str:
    test = report["test"]
    return (
        f"The best test, on the {test['on']}, fired in {test['hits']:,} of {test['trials']:,} fresh "
        f"trials on one dataset, and in {test['false_alarms']:,} on the other. The bound holds with "
        f"{report['confidence']:.0%} confidence."
    )


def audit_verdict(report: Mapping[str, Any]) -> str:
    if report["epsilon_claimed"] is None:
        return "Exact mode claims no ε. The bound is limited only by the number of trials."
    leaks = " The protocol's messages show them more than the release." * (
        report["leak"] == "protocol"
    )
    if report["violated"]:
        return f"VIOLATED: this coalition learns more than the claimed ε allows.{leaks}"
    verdict = f"No violation was found. An audit can refute a claim, but never prove one.{leaks}"
    return " ".join([verdict, *report["caveats"]])


def _number(value: float | None) -> str:
    return "no limit" if value is None else f"{round(value, 3) if value > 1 else value:,g}"
