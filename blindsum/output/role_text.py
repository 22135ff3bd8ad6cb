"""What a real role shows its owner: before it takes part, while it waits, and at the end."""

from collections.abc import Mapping
from typing import Any

from blindsum.deployment.study_file import SharedStudy
from blindsum.guarantees import (
    cautions,
    promises,
    what_is_opened,
    who_sees_what,
)
from blindsum.output.answers_text import opened_sentence, show_answers
from blindsum.output.run_text import cast_of, show_participants
from blindsum.output.terminal import Terminal, figure
from blindsum.result import Outcome
from parties.lobby import Waiting
from protocol.terms import Terms, briefly, listed
from release.ledger import as_decimal
from release.plan import Plan
from release.query import Query


def show_terms(out: Terminal, shared: SharedStudy, me: int) -> None:
    study, plan, terms = shared.study, shared.plan, shared.study.terms
    out.line(shared.scenario.title, "bold")
    out.paragraph(
        f'You are {shared.session.names[me]}, in run "{shared.session.label}" '
        f"({shared.session.run_id[:8].hex()}). {cast_of(study)}; protocol {terms.protocol}, mode "
        f"{study.mode}."
    )
    out.heading(f"What will be released to {briefly(terms.names)}, who may publish it")
    asked = {
        query.name: _asked(keys.statistic, query, plan)
        for keys, query in zip(shared.scenario.keys.query, plan.queries, strict=True)
    }
    out.entries(
        {
            it["query"]: ": ".join(filter(None, [asked.get(it["query"]), opened_sentence(it)]))
            for it in what_is_opened(plan)
        }
    )
    out.heading("Who will see what")
    out.entries(who_sees_what(study))
    out.heading("What is promised")
    out.entries(promises(study))
    for caution in cautions(study):
        out.line()
        out.paragraph(caution, "yellow")
    out.line()


def _asked(statistic: str, query: Query, plan: Plan) -> str:
    words = f"the {statistic}"
    if query.statistic.columns:
        words += f" of {listed(it.name for it in query.statistic.columns)}"
    if query.by:
        words += f" by {listed(it.name for it in query.by)} ({query.group_count:,} groups)"
    return f"{words}, at ε = {float(plan.epsilon_of(query)):.3g}" if plan.epsilon else words


def show_charge(out: Terminal, shared: SharedStudy, me: int, balance: Mapping[str, Any]) -> None:
    epsilon = figure(as_decimal(shared.study.cost_to(me)[0]))
    out.paragraph(
        "Your ledger will note an exact release, which no ε covers."
        if shared.study.mode == "exact"
        else f"This run costs ε = {epsilon}, and your ledger has {figure(balance['remaining'])} of "
        f"{figure(balance['budget'])} left.",
        "bold",
    )


class Commentary:
    """Prints each piece of news once."""

    def __init__(self, out: Terminal, terms: Terms) -> None:
        self._out, self._terms = out, terms
        self._latest: dict[object, str] = {}

    def waiting(self, state: Waiting) -> None:
        name = self._terms.name
        for peer, differences in state.differences.items():
            self._say(peer, f"{name(peer)}'s study differs: {'; '.join(differences)}.", "yellow")
        for tag in state.strangers:
            self._say(
                tag,
                f"Someone greets us with key {tag}, which is not in this study. If that is a party, "
                "its key here is wrong.",
                "yellow",
            )
        absent = name(*state.absent) if state.absent else "the others to start"
        self._say("state", f"Waiting for {absent}.")

    def started(self) -> None:
        self._say("state", "The run has started.")

    def collecting(self, awaited: int) -> None:
        total = len(self._terms.contributors)
        self._say("state", f"Waiting for {awaited:,} of {total:,} contributors.")

    def _say(self, subject: object, news: str, style: str = "") -> None:
        if self._latest.get(subject) != news:
            self._latest[subject] = news
            self._out.paragraph(news, style)


def show_report(out: Terminal, report: Mapping[str, Any]) -> None:
    if report["status"] == "contributed":
        signers = briefly(list(report["signed"]["signatures"]))
        out.paragraph(f"Contributed. {signers} signed the receipt.")
    elif not isinstance(report, Outcome):
        out.line("The noisy totals were sent to the parties.")
    else:
        show_answers(out, report)
        show_participants(out, report)
        for warning in report.warnings:
            out.line()
            out.paragraph(warning, "yellow")
