"""Says where the parties of a program drifted apart."""

from collections import defaultdict
from collections.abc import Sequence

from blindsum.simulator.roles import Role, RunRecord
from parties.program.steps import RECIPE_MARK
from protocol.core.errors import Disagreement, InputError


def refuse_disagreement(roles: Sequence[Role], run_record: RunRecord) -> None:
    """With no liar among them, parties that drift apart show a fault in the program."""
    aborts = {me: report.abort for me, report in run_record.reports.items() if report.abort}
    drifted = [abort for abort in aborts.values() if isinstance(abort, Disagreement)]
    if not drifted:
        return
    notes = {me: note for me, abort in aborts.items() for note in getattr(abort, "__notes__", ())}
    # Under robust the majority goes on to the end, so its step is known only from a message.
    notes = dict(abort.other for abort in drifted) | notes
    positions: defaultdict[str, list[int]] = defaultdict(list)
    for me, note in notes.items():
        positions[note].append(me)
    places, steps = [], set()
    for note, parties in sorted(positions.items(), key=lambda it: ("\n" not in it[0], len(it[1]))):
        context, _, line = note.partition("\n")
        steps.add(step := context.rpartition(RECIPE_MARK)[0])
        where = f" ({line})" if line else ""
        places.append(f"{roles[0].study.params.name(*parties)} at `{step}`{where}")
    remedy = "Every party must await the same steps, in the same order, on the same shapes."
    if len(steps) == 1:
        remedy = (
            "The step is the same, but its operands were made differently. Constants and indices "
            "must be the same at every party: a private value enters by mpc.share."
        )
    raise InputError(f"The parties disagree: {'; '.join(places)}. {remedy}")
