"""A run's result, for a reader."""

from collections.abc import Mapping, Sequence
from typing import Any

from blindsum.render.text.answers import opened_sentence, show_answers
from blindsum.render.text.budget import show_balances
from blindsum.render.text.collusion import show_collusion, show_workings
from blindsum.render.text.explain import show_explanation
from blindsum.render.text.links import show_links
from blindsum.render.text.opening import show_opening
from blindsum.render.text.outputs import show_outputs
from blindsum.render.text.run_finding import run_finding, wrongly_blamed
from blindsum.render.text.synthetic import show_synthetic
from blindsum.render.text.terminal import Terminal
from blindsum.render.text.terms import run_terms
from blindsum.results.figures import byte_size, duration, figure
from blindsum.results.records import Attack, Outcome, SimulatedOutcome
from parties.transport.address import Address
from parties.workloads.study import Study
from protocol.core.parameters import briefly, listed

_BROKERS = {
    "embedded": "a process each, over the embedded MQTT broker",
    "mosquitto": "a process each, over a private Mosquitto",
    "memory": "all in this process, with no broker",
}
_OUTCOMES = {
    "correct": "The result is right all the same, for the inputs that were included.",
    "wrong": "The result is WRONG. Only the simulator can tell.",
    "aborted": "The run was stopped.",
    None: "Not judged: a program's random draws, or a dead party's noise, leave no one right result.",
}


def show_run(
    out: Terminal, result: SimulatedOutcome, study: Study, broker: str, overrides: Sequence[str]
) -> None:
    show_opening(out, run_finding(result, study), result.title)
    if overrides:
        out.line(f"Changed by: {' '.join(overrides)}")
    out.paragraph(setting(study, broker))
    out.entries(run_terms(result, study))
    if result.status != "released":
        _show_attack_and_workings(out, result)
        _show_budget(out, result)
        _show_warnings(out, result)
        return

    show_synthetic(out, result)
    show_answers(out, result)
    show_outputs(out, result)
    show_participants(out, result, study)
    show_links(out, result.simulation.links)
    _show_attack_and_workings(out, result)
    _show_budget(out, result)
    if result.simulation.comparison:
        show_comparison(out, result.simulation.comparison)
    _show_warnings(out, result)
    show_opened(out, result)
    out.heading("Who saw what")
    out.entries(views(study, broker))
    out.heading("What is promised")
    out.entries(result.promises)
    if result.simulation.explanation is not None:
        show_explanation(out, result.simulation.explanation, study)
    out.line()
    cost = result.cost
    out.paragraph(
        f"{cost.rounds:,} rounds, {byte_size(cost.bytes)}, {duration(cost.seconds)}.", "dim"
    )


def setting(study: Study, broker: str) -> str:
    where = (
        _BROKERS.get(broker)
        or f"a process each, over {listed(map(str, Address.parse_all(broker)))}"
    )
    where += " (the contributors share one)" * bool(
        study.params.contributors and broker != "memory"
    )
    return f"{roles_of(study)}, {where}. Protocol {study.params.protocol}, mode {study.mode.name}."


def views(study: Study, broker: str) -> dict[str, str]:
    ours = {"this simulator": "everything, which is how it can show exact answers"}
    return study.views(broker) | ours


def show_opened(out: Terminal, result: Outcome) -> None:
    if result.opened:
        out.heading("What was opened")
        out.entries({it["query"]: opened_sentence(it) for it in result.opened})


def roles_of(study: Study) -> str:
    params = study.params
    roles = [f"{params.n} parties"]
    if params.contributors:
        roles = [f"A committee of {params.n}", f"{len(params.contributors):,} contributors"]
    return listed([*roles, "a curator"] if params.has_curator else roles)


def _show_warnings(out: Terminal, result: SimulatedOutcome) -> None:
    for warning in result.warnings:
        out.line()
        out.paragraph(warning, "yellow")


def _show_budget(out: Terminal, result: SimulatedOutcome) -> None:
    if result.budget:
        out.heading("The ledgers")
        show_balances(out, result.budget)


def show_comparison(out: Terminal, runs: Sequence[Mapping[str, Any]]) -> None:
    out.heading("The same question in each mode: the typical error of this run, and its 95% margin")
    rows = [
        [
            it["query"],
            run["mode"],
            *("" if x is None else figure(x, x / 10) for x in (it["error"], it["margin"])),
        ]
        for run in runs
        for it in run["errors"]
    ]
    out.table(["query", "mode", "error", "margin"], sorted(rows, key=lambda row: row[0]), labels=2)
    out.entries({run["mode"]: run["status"] for run in runs if run["status"] != "released"})


def show_participants(out: Terminal, result: Outcome, study: Study) -> None:
    entries = {"included": briefly(result.included)}
    if result.dropped:
        why = "silence" if study.workload.publishes else "silence or an input that did not fit"
        entries["dropped"] = f"{briefly(result.dropped)}, for {why}, which is no proof of cheating"
    if result.evidence is not None:
        entries["blamed"] = _blame(result, result.evidence["proofs"])
    if not result.checked and study.scheme.survives_dropouts:
        entries["unchecked"] = "an opening had too few spare shares to rule out a lie"
    if result.signed is not None:
        entries["signed"] = briefly(list(result.signed["signatures"]))
    out.heading("Who took part")
    out.entries(entries)


def _blame(result: Outcome, proofs: Sequence[Mapping[str, Any]]) -> str:
    offences = "; ".join(f"{it['party']} {it['offence']}" for it in proofs)
    if framed := wrongly_blamed(result):
        return (
            f"The evidence says that {offences}. That is false of {listed(framed)}, who followed the "
            "protocol: such evidence holds only while at most t parties cheat."
        )
    return f"{offences}. Save the --json result, and `blindsum verify` checks the proof."


def _show_attack_and_workings(out: Terminal, result: SimulatedOutcome) -> None:
    show_attack(out, result)
    if result.simulation.collusion is not None:
        show_workings(out, result.simulation.collusion)


def show_attack(out: Terminal, result: SimulatedOutcome) -> None:
    attack = result.simulation.attack
    if attack is not None and attack.strategy != "observe":
        _show_deviations(out, result, attack)
    elif result.simulation.outcome == "wrong":
        out.line()
        out.paragraph(_OUTCOMES["wrong"], "red")
    if result.simulation.collusion is not None:
        show_collusion(out, result.simulation.collusion, result.simulation.leak)


def _show_deviations(out: Terminal, result: SimulatedOutcome, attack: Attack) -> None:
    out.heading(f"The attack: {attack.strategy}, by {listed(attack.corrupt)}")
    entries = {name: _some(acts) for name, acts in attack.acts.items()}
    said = filter(None, [attack.acted and _OUTCOMES[result.simulation.outcome], attack.note])
    entries["outcome"] = " ".join(map(str, said))
    out.entries(entries)


def _some(acts: Sequence[str], most: int = 4) -> str:
    return "; ".join(acts[:most]) + f"; and {len(acts) - most} more" * (len(acts) > most)
