"""The start of a run, as a run of its own: a leak there needs no replay of the rest."""

from dataclasses import replace
from itertools import takewhile

from blindsum.simulator.roles import Report, RunRecord

# About what an envelope adds to a message.
_ENVELOPE_BYTES = 40


def first_rounds(run_record: RunRecord, last_round: int | None) -> RunRecord:
    """Keep what was drawn and sent up to `last_round`, and nothing of how the run ended."""
    if last_round is None:
        return run_record
    reports = {me: _start_of(it, last_round) for me, it in run_record.reports.items()}
    return replace(run_record, reports=reports)


def rounds_in(run_record: RunRecord) -> int:
    return max(
        (it.round for report in run_record.reports.values() for it in report.sent), default=0
    )


def _start_of(report: Report, last_round: int) -> Report:
    sent = list(takewhile(lambda it: it.round <= last_round, report.sent))
    draws = {name: it for name, it in report.draws.items() if it.after_round <= last_round}
    parts = (part for it in sent if it.recipient != it.sender for part in it.message)
    size = sum(len(part) if isinstance(part, bytes) else part.nbytes for part in parts)
    return Report(
        sent=sent,
        bytes_sent=size + _ENVELOPE_BYTES * len(sent),
        journal={name: report.journal[name] for name in draws},
        draws=draws,
        published=report.published,
    )
