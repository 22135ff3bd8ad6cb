"""The verdict on a result's evidence, for a reader."""

from collections.abc import Mapping
from typing import Any

from blindsum.render.text.terminal import Terminal
from protocol.core.parameters import briefly

_SHOWN = {
    "result": (
        "That covers what was asked, the estimates, their intervals, ε and who took part, but not the "
        "remarks or warnings. It does not show that anyone's data was true."
    ),
    "output": (
        "That covers the program's code, its output, its declared ε and who took part, but not the "
        "warnings, `checked` or `cost`. It does not show that anyone's data was true, or that the code "
        "is right or private."
    ),
    "receipt": "It shows that they took the contribution in. The result says whether it counted.",
}


def show_verification(out: Terminal, report: Mapping[str, Any]) -> None:
    if "signers" in report:
        _show_signatures(out, report)
    elif not report["blamed"]:
        out.line("This result blames no one, so there is no evidence to check.")
    for entry in report["blamed"]:
        if entry["offence"] is None:
            out.line(f"NOT PROVEN: the evidence does not convict {entry['party']}.", "red")
        else:
            out.line(f"Proven: {entry['party']} {entry['offence']}.", "bold")
            out.line(f"  its key: {entry['key']}")
    if any(entry["offence"] for entry in report["blamed"]):
        out.line()
        out.paragraph(
            f"The blame holds if these keys are really the parties', at most "
            f"{report['threshold']} of them cheated, and any curator was honest."
        )


def _show_signatures(out: Terminal, report: Mapping[str, Any]) -> None:
    for problem in report["problems"]:
        out.paragraph(f"NOT VERIFIED. {problem}", "red")
    if report["problems"]:
        return
    signers = briefly(report["signers"])
    out.paragraph(
        f'Verified: {signers} signed this {report["kind"]}, in run "{report["label"]}".', "bold"
    )
    out.paragraph(_SHOWN[report["kind"]])
    for query, fingerprint in report.get("synthetic", {}).items():
        out.paragraph(
            f'It covers the marginals of "{query}" too. Here they give synthetic rows with the '
            f"fingerprint {fingerprint}."
        )
