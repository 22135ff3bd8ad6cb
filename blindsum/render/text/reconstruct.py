"""How much of a secret column came back from each kind of answer."""

from collections.abc import Mapping
from typing import Any

from blindsum.render.text.terminal import Terminal

HEADER = ["answers", "ε in all", "noise scale", "rows rebuilt", "share"]


def show_reconstruction(out: Terminal, report: Mapping[str, Any]) -> None:
    out.line(report["title"], "bold")
    out.paragraph(reconstruction_setting(report))
    out.line()
    out.table(HEADER, reconstruction_rows(report), labels=1)
    out.line()
    out.paragraph(reconstruction_moral(report))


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
