"""What a coalition worked out, and how."""

from blindsum.render.text.terminal import Terminal
from blindsum.render.text.workings import written_sums
from blindsum.results.records import Collusion
from protocol.core.parameters import listed

_LEAKS = {"protocol": "red", "output": "yellow"}


def show_collusion(out: Terminal, collusion: Collusion, leak: str | None) -> None:
    out.heading(f"What the coalition works out: {listed(collusion.coalition)}")
    for fact in collusion.facts:
        out.paragraph(fact, indent=2)
    out.paragraph(f"Leak: {leak or 'unknown'}. {collusion.verdict}", _LEAKS.get(leak or "", ""), 2)


def show_workings(out: Terminal, collusion: Collusion) -> None:
    """Without --explain, only the first fact, and only if its numbers are small."""
    explained = collusion.steps is not None
    for working in collusion.workings[: None if explained else 1]:
        sums = written_sums(working)
        if not explained and not (sums := [it for it in sums[:1] if not it.wraps]):
            continue
        out.heading(f"How they get {working.fact}")
        for it in sums:
            out.paragraph(it.preface, indent=2)
            out.paragraph(it.line, "bold", 2)
            width = max(len(number) for number, _ in it.numbers)
            for number, summand in it.numbers:
                out.line(f"    {number:>{width}}  {summand.what}")
