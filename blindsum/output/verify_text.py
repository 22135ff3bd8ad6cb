"""The verdict on a result's evidence, for a reader."""

from collections.abc import Mapping
from typing import Any

from blindsum.output.terminal import Terminal


def show_verification(out: Terminal, report: Mapping[str, Any]) -> None:
    if not report["blamed"]:
        out.line("This result blames no one, so there is no evidence to check.")
        return
    for entry in report["blamed"]:
        if entry["offence"] is None:
            out.line(f"NOT PROVEN: the evidence does not convict {entry['party']}.", "red")
        else:
            out.line(f"Proven: {entry['party']} {entry['offence']}.", "bold")
            out.line(f"  its key: {entry['key']}")
    if any(entry["offence"] for entry in report["blamed"]):
        out.line()
        out.paragraph(
            f"This holds if the keys in the file are really the parties', at most "
            f"{report['threshold']} of them cheated, and any curator was honest."
        )
