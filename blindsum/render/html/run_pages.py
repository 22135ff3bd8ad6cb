"""The page of a simulated run, which shows everything, and of a real one, which has no secret to show."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from blindsum.deployment.documents import unmatched
from blindsum.deployment.study_file import SharedStudy
from blindsum.render.html.axes import Bar
from blindsum.render.html.diagram import bands_of
from blindsum.render.html.error_curves import error_curves
from blindsum.render.html.estimates import charts
from blindsum.render.html.lanes import lanes_of
from blindsum.render.html.likeness import likenesses
from blindsum.render.html.page import page
from blindsum.render.html.steps import Step, mark_used, steps_of
from blindsum.render.text import run as run_text
from blindsum.render.text.answers import footnotes
from blindsum.render.text.budget import show_balances
from blindsum.render.text.explain import show_explanation
from blindsum.render.text.links import show_links
from blindsum.render.text.outputs import show_outputs
from blindsum.render.text.run_finding import run_finding, wrongly_blamed
from blindsum.render.text.synthetic import show_synthetic
from blindsum.render.text.terms import run_terms
from blindsum.render.text.transcript import transcript
from blindsum.render.text.workings import written_sums
from blindsum.results.figures import figure
from blindsum.results.records import Outcome, SimulatedOutcome
from blindsum.scenario.workloads import Scenario
from parties.transport.traffic import Sending, TraceEntry
from parties.workloads.study import Study
from protocol.core.parameters import briefly

_MOST_LISTED = 40


def run_page(
    result: SimulatedOutcome, scenario: Scenario, broker: str, overrides: Sequence[str] = ()
) -> str:
    study, simulation = scenario.study, result.simulation
    names = simulation.attack.corrupt if simulation.attack else []
    corrupt = {me for me, name in enumerate(study.roles) if name in names}
    traces = simulation.traces
    steps = steps_of(traces, study.roles, corrupt)
    workings = simulation.collusion.workings if simulation.collusion else ()
    step_numbers = mark_used(steps, {it for working in workings for it in working.messages})
    untraced = [name for me, name in enumerate(study.roles) if me not in traces]
    explanation, comparison = simulation.explanation, simulation.comparison
    return page(
        "run.html",
        **_common(result, scenario, steps, corrupt, None),
        overrides=overrides,
        setting=run_text.setting(study, broker),
        views=run_text.views(study, broker),
        roles=_roles(result, study, steps, corrupt),
        untraced=untraced and briefly(untraced),
        likenesses=list(likenesses(result)),
        links=transcript(show_links, simulation.links),
        attack=transcript(run_text.show_attack, result),
        workings=[(it.fact, written_sums(it)) for it in workings],
        step_numbers=step_numbers,
        comparison=comparison and transcript(run_text.show_comparison, comparison),
        explanation=explanation and transcript(show_explanation, explanation, study)[1:],
    )


def party_page(outcome: Outcome, shared: SharedStudy, me: int, traffic: Sequence[Sending]) -> str:
    """It is given no input, share, mask or message, and so can show none."""
    study, traces = shared.study, defaultdict[int, list[TraceEntry]](list)
    for sending in traffic:
        traces[sending.sender].append(TraceEntry(sending))
    steps = steps_of(traces, study.roles, ())
    withheld = bool(outcome.program and (not outcome.signed or unmatched(outcome)))
    if withheld:
        outcome = replace(outcome, program=None, output=None)
    return page(
        "party.html",
        **_common(outcome, shared.scenario, steps, (), me),
        setting=f"{run_text.roles_of(study)}. Protocol {study.params.protocol}, mode {study.mode.name}.",
        overrides=(),
        withheld=withheld,
        views=study.views(),
        name=study.roles[me],
        label=shared.session.label,
    )


def _common(
    result: Outcome,
    scenario: Scenario,
    steps: Sequence[Step],
    corrupt: Collection[int],
    me: int | None,
) -> dict[str, Any]:
    study = scenario.study
    lanes = lanes_of(study, corrupt, me)
    released = result.status == "released"
    return {
        "title": result.title,
        "result": result,
        "opening": run_finding(result, study),
        "terms": run_terms(result, study),
        "released": released,
        "framed": wrongly_blamed(result),
        "synthetic": transcript(show_synthetic, result),
        "queries": list(charts(result)),
        "footnotes": footnotes(result),
        "outputs": transcript(show_outputs, result),
        "participants": transcript(run_text.show_participants, result, study) if released else [],
        "opened": transcript(run_text.show_opened, result),
        "promises": result.promises,
        "lanes": lanes,
        "steps": steps,
        "bands": bands_of(steps, lanes, study.scheme),
        "shares": _shares(study),
        "spending": _spending(result.budget or ()),
        "ledgers": transcript(show_balances, result.budget) if result.budget else [],
        "curves": error_curves(scenario) if released and study.mode.private else None,
    }


def _shares(study: Study) -> list[Bar]:
    if study.plan.cost().rho:
        return [
            Bar(it.query.name, float(it.rho), f"ρ = {float(it.rho):.3g}")
            for it in study.plan.layout
        ]
    shares = {it.query.name: float(it.epsilon) for it in study.plan.layout if not it.exact}
    return [Bar(name, share, f"ε = {share:.3g}") for name, share in shares.items()]


def _spending(ledgers: Sequence[Mapping[str, Any]]) -> list[Bar]:
    """Ledgers that stand alike share a bar."""
    alike: dict[tuple[Any, Any], list[str]] = {}
    for ledger in ledgers:
        alike.setdefault((ledger["spent"], ledger["budget"]), []).append(ledger["party"])
    return [
        Bar(
            briefly(names, 6),
            100 * float(spent) / float(budget),
            f"{figure(spent)} of {figure(budget)} spent",
            spent >= budget,
        )
        for (spent, budget), names in list(alike.items())[:_MOST_LISTED]
    ]


def _roles(
    result: Outcome, study: Study, steps: Sequence[Step], corrupt: Collection[int]
) -> list[dict[str, Any]]:
    """Return each role's standing and traffic. Many contributors that fared alike share a row."""
    framed = set(wrongly_blamed(result))
    standings: dict[str, Collection[str]] = {
        "corrupt": {study.roles[me] for me in corrupt},
        "included": set(result.included),
        "dropped": set(result.dropped),
        "blamed": set(result.blamed) - framed,
        "wrongly blamed": framed,
    }
    crowd = study.params.outsiders if len(study.roles) > _MOST_LISTED else ()
    rows: dict[object, dict[str, Any]] = {}
    row_of = []
    for me, name in enumerate(study.roles):
        standing = tuple(word for word, names in standings.items() if name in names)
        blank = {"names": [], "standing": standing, "sent": 0, "got": 0, "steps": Counter()}
        row_of.append(rows.setdefault(standing if me in crowd else me, blank))
        row_of[me]["names"].append(name)
    for step in steps:
        for entry in step.entries:
            for recipient, size in entry.sending.sizes.items():
                row_of[entry.sending.sender]["sent"] += size
                row_of[recipient]["got"] += size
                row_of[recipient]["steps"][step.name] += 1
    return [row | {"name": briefly(row["names"], 6)} for row in rows.values()]
