"""Lays out the numbers of a finished run, from the messages that its parties really sent."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from blindsum.simulator.roles import Performance
from parties.study import Study
from protocol import field
from protocol.additive import read_mask
from protocol.field import Elements
from protocol.messages import Malformed, as_elements
from protocol.randomness import Randomness
from release.columns import Integers
from release.plan import Plan

MAX_CELLS = 24


def explain(
    study: Study, plan: Plan, vectors: Sequence[Integers], performance: Performance
) -> list[dict[str, Any]]:
    """For each total: the inputs S_i, what i sent to j, the X_i that were opened, and their total."""
    names = study.terms.names
    passed: dict[int, dict[int, Elements]] = {i: {} for i in range(len(names))}
    opened: dict[int, Elements] = {}
    for party in passed:
        for record in performance.reports[party].sent:
            try:
                if record.step == "input" and record.recipient != party:
                    seed = read_mask(record.message)[1]
                    passed[party][record.recipient] = Randomness().expand(seed, plan.size)
                elif record.step in ("open", "total"):
                    opened[party] = as_elements(record.message[-1], (plan.size,))
            except Malformed:
                continue
    total = field.decode(study.engine.reconstruct(study.terms, opened).value)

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
        for cell, (query, component, group) in enumerate(islice(plan.cells(), MAX_CELLS))
    ]
