"""Lays out the numbers of a finished run, from the messages that its parties really sent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from blindsum.simulator.roles import Performance
from parties.study import Study
from protocol.field import Elements
from protocol.messages import Malformed, Part, as_bytes, as_elements
from protocol.randomness import SEED_BYTES, Randomness
from release.columns import Integers
from release.plan import Plan

MAX_CELLS = 24


def explain(
    study: Study, plan: Plan, vectors: Sequence[Integers], total: Integers, performance: Performance
) -> list[dict[str, Any]]:
    """For each total: the inputs S_i, what i sent to j, the X_i that were opened, and their total."""
    names = study.terms.names
    passed: dict[int, dict[int, Elements]] = {i: {} for i in range(len(names))}
    opened: dict[int, Elements] = {}
    # A robust parcel comes before its salt, and the others' after their shape.
    place = 0 if study.terms.protocol == "robust" else 1
    # The first recipient of a long opening gets only its leading cells.
    size = min(plan.size, MAX_CELLS)
    for party in passed:
        for record in performance.reports[party].sent:
            with suppress(Malformed, LookupError):
                if record.step == "input":
                    passed[party][record.recipient] = _leading(record.message[place], size)
                elif record.step in ("open", "total"):
                    share = record.message[record.step == "total"]
                    opened.setdefault(party, _leading(share, size))

    def at(cell: int, by_party: Mapping[int, Any]) -> dict[str, int]:
        return {names[party]: int(values[cell]) for party, values in by_party.items()}

    return [
        {
            "query": query.name,
            "component": component.name,
            "group": group,
            "decimals": component.decimals,
            "inputs": at(cell, dict(enumerate(vectors))),
            "sent": {names[party]: at(cell, to) for party, to in passed.items()},
            "opened": at(cell, opened),
            "total": int(total[cell]),
        }
        for cell, query, component, group in islice(plan.cells(), MAX_CELLS)
    ]


def _leading(parcel: Part, size: int) -> Elements:
    """Return the shares of the input itself, without those of any proof that follows it."""
    if isinstance(parcel, bytes):
        return Randomness().expand(as_bytes(parcel, SEED_BYTES), size)
    return as_elements(parcel.reshape(-1)[:size], (size,))
