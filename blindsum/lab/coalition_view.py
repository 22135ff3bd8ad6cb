"""Hands a researcher what a coalition saw in a run, and nothing else."""

from collections.abc import Collection, Iterator, Mapping

from blindsum.results.records import CoalitionView, OwnDraw, SealedMessage, Seed, SeenMessage
from blindsum.simulator.roles import Adversary, Report, RunRecord
from blindsum.simulator.tap import Record
from parties.workloads.study import Study
from protocol.core import field
from protocol.core.messages import Part


def coalition_view(study: Study, run_record: RunRecord, adversary: Adversary) -> CoalitionView:
    """The run must have been recorded."""
    names, reports = study.roles, run_record.reports
    # These only label bytes that the coalition holds, as a reader of the protocol could.
    seeds = {
        value
        for report in reports.values()
        for (kind, _), value in report.journal.items()
        if kind == "seed"
    }

    def labelled(part: Part) -> Part:
        if isinstance(part, bytes):
            return Seed(part) if part in seeds else part
        # One array may have gone to many recipients.
        return part.copy()

    records = sorted(
        _records(reports, adversary.corrupt), key=lambda it: (it.round, it.sender, it.recipient)
    )
    messages = [
        SeenMessage(
            *(it.round, it.step, names[it.sender], names[it.recipient]),
            tuple(map(labelled, it.message)),
        )
        for it in records
    ]
    view = CoalitionView(
        coalition=[names[me] for me in adversary.corrupt]
        + (["broker"] if adversary.broker else []),
        messages=messages,
        inputs={names[me]: [] for me in adversary.corrupt},
        draws={names[me]: [] for me in adversary.corrupt},
        sealed=[
            SealedMessage(names[sender], names[recipient], payload)
            for sender in (sorted(reports) if adversary.broker else ())
            for recipient, payload in reports[sender].published
        ],
    )
    for me in adversary.corrupt:
        for (kind, _), value in reports[me].journal.items():
            if isinstance(value, bytes):
                view.draws[names[me]].append(OwnDraw(kind, Seed(value)))
            elif kind == "input":
                view.inputs[names[me]].append(field.decode(value))
            elif kind != "dealt":
                view.draws[names[me]].append(
                    OwnDraw(kind, field.decode(value) if kind == "noise" else value)
                )
    return view


def _records(reports: Mapping[int, Report], corrupt: Collection[int]) -> Iterator[Record]:
    """Take each message from its sender: a recipient's record lacks those that it did not await."""
    known = set()
    for report in reports.values():
        for it in report.sent:
            if it.sender in corrupt or it.recipient in corrupt:
                known.add(_label(it))
                yield it
    # A sender whose process died left no record.
    for me in corrupt:
        heard = {_label(it): it for it in reports[me].received}
        yield from (it for label, it in heard.items() if label not in known)


def _label(record: Record) -> tuple[int, str, int, int]:
    return record.round, record.step, record.sender, record.recipient
