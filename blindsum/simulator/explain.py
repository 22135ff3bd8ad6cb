"""Lays out the numbers of a finished run, from the messages that its parties really sent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from blindsum.simulator.encryption import Encryption
from blindsum.simulator.execution import finishers
from blindsum.simulator.roles import Role, RunRecord
from parties.workloads.study import Study
from protocol.core import field
from protocol.core.field import Elements, Integers
from protocol.core.messages import Malformed, Part, as_bytes, as_elements
from protocol.core.randomness import SEED_BYTES, Randomness

MAX_CELLS = 24


def is_plain_sum(study: Study) -> bool:
    plain = study.plan.queries and not (study.plan.row_owners or study.params.contributors)
    return bool(plain and study.scheme.sharing)


def explain(
    roles: Sequence[Role], vectors: Sequence[Integers], run_record: RunRecord
) -> list[dict[str, Any]]:
    """For each total: the inputs S_i, what i sent to j, the X_i that were opened, and their total."""
    study, reports = roles[0].study, run_record.reports
    names, plan, curator = study.params.names, study.plan, reports.get(study.params.curator)
    total = next(iter(finishers(roles, run_record).values())).value
    total = curator.outcome if curator and curator.outcome is not None else total
    # What a party shares is its vector, with any noise of its own.
    dealt = dict(enumerate(vectors))
    for party in dealt:
        for exact, noisy in reports[party].perturbed[:1]:
            dealt[party] = dealt[party] + field.decode(field.sub(noisy, exact))
    passed: dict[int, dict[int, Elements]] = {i: {} for i in range(len(names))}
    opened: dict[int, Elements] = {}
    place = study.scheme.share_part
    # The first recipient of a long opening gets only its leading cells.
    size = min(plan.size, MAX_CELLS)
    for party in passed:
        for record in reports[party].sent:
            with suppress(Malformed, LookupError):
                if record.step == "input" and not study.scheme.encrypts:
                    passed[party][record.recipient] = _leading(record.message[place], size)
                elif record.step in ("open", "total"):
                    share = record.message[record.step == "total"]
                    opened.setdefault(party, _leading(share, size))

    encryption = Encryption(study, run_record, size) if study.scheme.encrypts else None

    def at(cell: int, by_party: Mapping[int, Any]) -> dict[str, int]:
        return {names[party]: int(values[cell]) for party, values in by_party.items()}

    return [
        {
            "query": query.name,
            "component": component.name,
            "group": group,
            "decimals": component.decimals,
            "inputs": at(cell, dealt),
            "sent": {names[party]: at(cell, to) for party, to in passed.items()},
            "opened": at(cell, opened),
            "total": int(total[cell]),
            **({"encrypted": encryption.of(cell)} if encryption else {}),
        }
        for cell, query, component, group in islice(plan.cells(), MAX_CELLS)
    ]


def _leading(parcel: Part, size: int) -> Elements:
    """Return the shares of the input itself, without those of any proof that follows it."""
    if isinstance(parcel, bytes):
        return Randomness().expand(as_bytes(parcel, SEED_BYTES), size)
    return as_elements(parcel.reshape(-1)[:size], (size,))
