"""A result in a few lines, for a prompt or a notebook."""

import io
import reprlib

from blindsum.render.text.answers import show_answers
from blindsum.render.text.synthetic import show_synthetic
from blindsum.render.text.terminal import Terminal
from blindsum.results.figures import cost_figure, plain
from blindsum.results.records import Outcome, SimulatedOutcome
from protocol.core.parameters import briefly

_MOST_ROWS = 20


def summary(result: Outcome) -> str:
    show_summary(Terminal(file=(text := io.StringIO())), result)
    return text.getvalue().rstrip()


def show_summary(out: Terminal, result: Outcome) -> None:
    epsilon = result.privacy.epsilon
    noise = (
        "no noise"
        if epsilon is None
        else f"mode {result.privacy.mode}, {cost_figure(epsilon, result.privacy.delta)}"
    )
    out.line(result.title)
    out.line(f"{result.status}: protocol {result.protocol.name}, {noise}")
    if result.status != "released":
        out.paragraph(str(result.reason))
    show_synthetic(out, result)
    show_answers(out, result, _MOST_ROWS)
    if result.outputs:
        rows = ([name, reprlib.repr(plain(it))] for name, it in result.outputs.items())
        out.line()
        out.table(["party", "output"], rows, labels=2)
    notes = {key: briefly(result[key]) for key in ("dropped", "blamed") if result[key]}
    if isinstance(result, SimulatedOutcome) and (attack := result.simulation.attack):
        judged = {"outcome": result.simulation.outcome, "leak": result.simulation.leak}
        notes["attack"] = attack.note or f"{attack.strategy}, by {briefly(attack.corrupt)}"
        notes |= {key: verdict or "unknown" for key, verdict in judged.items()}
    own = result.simulation.warnings if isinstance(result, SimulatedOutcome) else []
    if notes:
        out.line()
        out.entries(notes)
    for warning in (warnings := result.warnings + own)[:_MOST_ROWS]:
        out.line()
        out.paragraph(f"warning: {warning}")
    if len(warnings) > _MOST_ROWS:
        out.line(f"And {len(warnings) - _MOST_ROWS:,} more.")
