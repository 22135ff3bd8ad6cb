"""Ledgers, for a reader."""

from collections.abc import Mapping, Sequence
from typing import Any

from blindsum.output.terminal import Terminal, figure


def show_balances(out: Terminal, ledgers: Sequence[Mapping[str, Any]]) -> None:
    columns = {"budget": "budget ε", "spent": "spent", "remaining": "remaining"}
    if any(ledger["held"] for ledger in ledgers):
        columns["held"] = "held by a run"
    rows = [[ledger["party"], *(figure(ledger[key]) for key in columns)] for ledger in ledgers]
    header = ["party", *columns.values()]
    if any(ledger["delta_spent"] for ledger in ledgers):
        header.append("δ spent")
        for row, ledger in zip(rows, ledgers, strict=True):
            row.append(f"{ledger['delta_spent']:.2g} of {ledger['delta_budget']:.2g}")
    out.table(header, rows, labels=1)


def show_budget(out: Terminal, report: Mapping[str, Any]) -> None:
    show_balances(out, report["ledgers"])
    runs: dict[str, tuple[Mapping[str, Any], list[str]]] = {}
    for ledger in report["ledgers"]:
        for charge in ledger["charges"]:
            runs.setdefault(charge["run"], (charge, []))[1].append(ledger["party"])
    if not runs:
        return
    out.heading("Charges")
    everyone = len(report["ledgers"])
    out.table(
        ["time", "study", "charged to", "ε"],
        (
            [
                it["time"],
                it["title"] + " *" * it["seeded"],
                "all" if len(who) == everyone else ", ".join(who),
                figure(it["epsilon"]),
            ]
            for it, who in sorted(runs.values(), key=lambda run: str(run[0]["time"]))
        ),
        labels=3,
    )
    if any(charge["seeded"] for charge, _ in runs.values()):
        out.line()
        out.line("* Run with --seed: it is not private to anyone who knows the seed.", "yellow")
