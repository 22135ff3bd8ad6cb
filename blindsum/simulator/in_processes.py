"""Runs each role in a process of its own, over an MQTT broker."""

import time
from collections.abc import Collection, Hashable, Sequence
from functools import partial
from typing import Any

from blindsum.simulator.brokers import private_broker
from blindsum.simulator.children import Children, Died
from blindsum.simulator.party_process import play
from blindsum.simulator.roles import Performance, Report, Role
from blindsum.simulator.stragglers import Progress, awaited, patience
from parties.address import Address
from parties.identity import Session
from parties.study import Study
from protocol.errors import Abort, InputError

_BROKER = "broker"
_START_UP_SECONDS = 120


def run_in_processes(roles: Sequence[Role], broker: str) -> Performance:
    """Raises Abort if the run cannot even start."""
    study, everyone = roles[0].study, range(len(roles))
    serve = private_broker(broker)
    address = None if serve else Address.parse(broker)
    with Children() as children:
        if serve:
            children.start(_BROKER, serve)
        for role in roles:
            children.start(role.me, partial(play, role))
        heard = _hear_all(children, study, [*everyone, _BROKER] if serve else everyone)
        session = Session.fresh(study, [heard[me] for me in everyone])
        for me in everyone:
            children.tell(me, (session, address or heard[_BROKER]))
        _hear_all(children, study, everyone)
        began = time.time()
        for me in everyone:
            children.tell(me, "go")
        reports = _hear_reports(children, roles)
    ended = max(began, *(report.finished_at for report in reports.values()))
    return Performance(session, ended - began, reports)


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
    terms, reports = study.terms, dict[int, Report]()
    while awaited(roles, reports):
        try:
            name, message = children.hear(patience(roles, reports))
        except TimeoutError:
            break
        if name == _BROKER:
            raise Abort("The broker's process died.")
        if isinstance(message, Progress):
            continue
        if isinstance(message, Report):
            reports[name] = message
            if message.fault is not None and roles[name].faults_matter:
                break
        else:
            reports.setdefault(name, Report())
        if reports[name].died and (name == terms.curator or study.engine.quorum(terms) == terms.n):
            reason = (
                f"The process of {_called(study, name)} died, and this run cannot do without it."
            )
            return {role.me: Report(abort=Abort(reason)) for role in roles} | {name: reports[name]}
    return {role.me: reports.get(role.me, Report()) for role in roles}


def _called(study: Study, name: Hashable) -> str:
    return study.roles[name] if isinstance(name, int) else "the broker"
