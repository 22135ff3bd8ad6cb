"""What a coalition worked out, and how."""

from blindsum.render.text.terminal import Terminal
from blindsum.results.records import Collusion
from protocol.core.parameters import listed

_LEAKS = {"protocol": "red", "output": "yellow"}


def show_collusion(out: Terminal, collusion: Collusion, leak: str | None) -> None:
    out.heading(f"What the coalition works out: {listed(collusion.coalition)}")
    for fact in collusion.facts:
        out.paragraph(fact, indent=2)
    out.paragraph(f"Leak: {leak or 'unknown'}. {collusion.verdict}", _LEAKS.get(leak or "", ""), 2)
    for step in collusion.steps or ():
        out.heading(f"How they get {step['fact']}")
        rows = [[row["what"], f"{row['weight']:+}", str(row["value"])] for row in step["rows"]]
        if step["constant"]:
            rows.append(["their own inputs, and constants", "+1", str(step["constant"])])
        out.table(["seen", "times", "value"], rows, labels=1)
        out.line(f" The sum, modulo p = 2^61 − 1, is {step['total']}.")
