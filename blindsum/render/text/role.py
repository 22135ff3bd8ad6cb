"""What a real role shows its owner: before it takes part, while it waits, and at the end."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from blindsum.deployment.study_file import SharedStudy
from blindsum.render.text.answers import opened_sentence, show_answers
from blindsum.render.text.check import show_code
from blindsum.render.text.opening import show_opening
from blindsum.render.text.outputs import show_outputs
from blindsum.render.text.run import roles_of, show_participants
from blindsum.render.text.run_finding import run_finding
from blindsum.render.text.synthetic import show_synthetic
from blindsum.render.text.terminal import Terminal
from blindsum.results.asked import notes_by_query, query_record
from blindsum.results.figures import cost_figure, figure
from blindsum.results.records import Outcome
from parties.session.lobby import Waiting, label_hints
from parties.workloads.study import Study
from protocol.core.parameters import Parameters, briefly, listed
from release.accounting.concentrated import rho_figure
from release.accounting.ledger import as_decimal
from release.queries.measurement import Measurement


def show_terms(out: Terminal, shared: SharedStudy, me: int) -> None:
    study, plan, params = shared.study, shared.study.plan, shared.study.params
    out.line(shared.scenario.title, "bold")
    out.paragraph(
        f'You are {shared.session.names[me]}, in run "{shared.session.label}" '
        f"({shared.session.run_id[:8].hex()}). {roles_of(study)}; protocol {params.protocol}, mode "
        f"{study.mode.name}."
    )
    out.heading(f"What will be released to {briefly(params.names)}, who may publish it")
    asked = {it.query.name: _asked(it) for it in plan.layout}
    out.entries(
        {
            it["query"]: ": ".join(filter(None, [asked.get(it["query"]), opened_sentence(it)]))
            for it in study.workload.opened()
        }
    )
    if code := study.workload.foreign_code:
        what = "releases, with noise" if study.mode.private else "opens, even with no noise"
        out.paragraph(f"Whatever the function {code.name} {what}.", indent=1)
        show_code(out, str(code.path), code.sha256)
    for name, note in notes_by_query(map(query_record, plan.queries)).items():
        out.paragraph(f"{name}: {note}", indent=1)
    out.heading("Who will see what")
    out.entries(study.views())
    out.heading("What is promised")
    out.entries(study.promises())
    for caution in study.cautions():
        out.line()
        out.paragraph(caution, "yellow")
    out.line()


def _asked(measurement: Measurement) -> str:
    query, words = measurement.query, f"the {measurement.query.statistic.name}"
    if query.statistic.tests_bounds_of:
        words += " share"
    if query.statistic.makes_rows:
        words += " table"
    if query.statistic.subjects:
        words += f" of {listed(it.name for it in query.statistic.subjects)}"
    if query.by:
        words += f" by {listed(it.name for it in query.by)} ({query.group_count:,} groups)"
    if measurement.rho:
        return f"{words}, at ρ = {rho_figure(measurement.rho)}"
    return words if measurement.exact else f"{words}, at ε = {float(measurement.epsilon):.3g}"


def show_charge(out: Terminal, shared: SharedStudy, me: int, balance: Mapping[str, Any]) -> None:
    cost = shared.study.workload.spending(me).cost
    out.paragraph(
        "Your ledger will note an exact release, which no ε covers."
        if cost is None
        else f"This run costs {cost_figure(as_decimal(cost.epsilon), float(cost.delta))}, and your "
        f"ledger has {figure(balance['remaining'])} of {figure(balance['budget'])} left."
        + (
            f" It adds up ρ, here {rho_figure(cost.rho)}, so what it takes off may differ."
            if cost.rho
            else ""
        ),
        "bold",
    )


class Commentary:
    """Prints each piece of news once."""

    def __init__(self, out: Terminal, params: Parameters) -> None:
        self._out, self._params = out, params
        self._latest: dict[object, str] = {}

    def waiting(self, state: Waiting) -> None:
        name = self._params.name
        for peer, differences in state.differences.items():
            self._say(peer, f"{name(peer)}'s study differs: {'; '.join(differences)}.", "yellow")
        for tag in state.strangers:
            self._say(
                tag,
                f"Someone greets us with key {tag}, which is not in this study. If that is a party, "
                "its key here is wrong.",
                "yellow",
            )
        for hint in label_hints(self._params, state):
            self._say(hint, hint, "yellow")
        absent = name(*state.absent) if state.absent else "the others to start"
        self._say("state", f"Waiting for {absent}.")

    def refused(self, peer: int) -> None:
        self._say(peer, f"{self._params.name(peer)} refused to take part.", "yellow")

    def started(self) -> None:
        self._say("state", "The run has started.")

    def collecting(self, awaited: int) -> None:
        total = len(self._params.contributors)
        self._say("state", f"Waiting for {awaited:,} of {total:,} contributors.")

    def _say(self, subject: object, news: str, style: str = "") -> None:
        if self._latest.get(subject) != news:
            self._latest[subject] = news
            # No run may end for want of a reader.
            with suppress(OSError):
                self._out.paragraph(news, style)


def show_report(out: Terminal, report: Mapping[str, Any], study: Study) -> None:
    if report["status"] == "contributed":
        signers = briefly(list(report["signed"]["signatures"]))
        out.paragraph(f"Contributed. {signers} signed the receipt.")
    elif not isinstance(report, Outcome):
        out.line("The noisy totals were sent to the parties.")
    else:
        show_opening(out, run_finding(report, study), report.title)
        show_synthetic(out, report)
        show_answers(out, report)
        show_outputs(out, report)
        if report.status == "released":
            show_participants(out, report, study)
        for warning in report.warnings:
            out.line()
            out.paragraph(warning, "yellow")
