"""Runs each role in a process of its own, over an MQTT broker."""

import time
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from blindsum.simulator.brokers import private_broker
from blindsum.simulator.children import Children, Died
from blindsum.simulator.party_process import play
from blindsum.simulator.roles import Report, Role, RunRecord
from blindsum.simulator.stragglers import Heartbeat, awaited, patience, unheard_cheaters
from parties.transport.address import Address
from parties.workloads.study import Study
from protocol.core.errors import Abort, InputError

_BROKER = "broker"
_START_UP_SECONDS = 120


def run_in_processes(roles: Sequence[Role], broker: str) -> RunRecord:
    """Raises Abort if the run cannot even start."""
    study, outsiders = roles[0].study, roles[0].study.params.outsiders
    serve = private_broker(broker)
    addresses = None if serve else Address.parse_all(broker)
    # Each process is known by its first role. All the contributors share one.
    hosted = {role.me: [role] for role in roles if role.me not in outsiders}
    if outsiders:
        hosted[outsiders.start] = list(roles[outsiders.start : outsiders.stop])
    everyone = list(hosted)
    with Children() as children:
        if serve:
            children.start(_BROKER, serve)
        for first, its_roles in hosted.items():
            children.start(first, partial(play, its_roles))
        heard = _hear_all(children, study, [*everyone, _BROKER] if serve else everyone)
        keys = {me: public for first in everyone for me, public in heard[first].items()}
        session = study.fresh_session([keys[role.me] for role in roles])
        for me in everyone:
            children.tell(me, (session, addresses or [replace(heard[_BROKER], unlimited=True)]))
        _hear_all(children, study, everyone)
        began = time.time()
        for me in everyone:
            children.tell(me, "go")
        reports = _hear_reports(children, roles)
    ended = max(began, *(report.finished_at for report in reports.values()))
    return RunRecord(session, ended - began, reports)


def _hear_all(children: Children, study: Study, names: Collection[Hashable]) -> dict[Hashable, Any]:
    heard: dict[Hashable, Any] = {}
    while len(heard) < len(names):
        try:
            name, message = children.hear(_START_UP_SECONDS)
        except TimeoutError:
            name = next(name for name in names if name not in heard)
            raise Abort(f"The process of {_called(study, name)} did not start in time.") from None
        if isinstance(message, InputError):
            raise message
        if isinstance(message, Died):
            raise Abort(f"The process of {_called(study, name)} died before the run began.")
        heard[name] = message
    return heard


def _hear_reports(children: Children, roles: Sequence[Role]) -> dict[int, Report]:
    study = roles[0].study
    params, reports = study.params, dict[int, Report]()
    while awaited(roles, reports) or unheard_cheaters(roles, reports):
        try:
            limit = patience(roles, reports) if awaited(roles, reports) else params.timeout
            name, message = children.hear(limit)
        except TimeoutError:
            break
        if name == _BROKER:
            raise Abort("The broker's process died.")
        if isinstance(message, Heartbeat):
            continue
        if isinstance(message, dict):
            reports |= message
            if any(it.fault is not None and roles[me].faults_matter for me, it in message.items()):
                break
        else:
            reports = {
                me: Report() for me in (params.outsiders if name in params.outsiders else [name])
            } | reports
        needed = name == params.curator or (name < params.n and params.quorum == params.n)
        if reports[name].died and needed:
            reason = (
                f"The process of {_called(study, name)} died, and this run cannot do without it."
            )
            return {role.me: Report(abort=Abort(reason)) for role in roles} | {name: reports[name]}
    return {role.me: reports.get(role.me, Report()) for role in roles}


def _called(study: Study, name: Hashable) -> str:
    return study.roles[name] if isinstance(name, int) else "the broker"
