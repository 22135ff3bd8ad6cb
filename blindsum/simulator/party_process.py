"""The job of a role's own process: make keys, connect, perform, report."""

import asyncio
import os
import signal

from blindsum.simulator.child import Parent
from blindsum.simulator.roles import Report, Role
from blindsum.simulator.stragglers import tell_progress
from parties.identity import Identity
from parties.rounds import Rounds
from protocol.errors import InputError


def play(role: Role, parent: Parent) -> None:
    asyncio.run(_play(role, parent))


async def _play(role: Role, parent: Parent) -> None:
    from parties.mqtt import MqttWire

    # The private keys are made here and never leave this process.
    identity = Identity()
    parent.tell(identity.public)
    session, address = parent.hear()
    wire = MqttWire(address, identity, session, role.me)
    wire.published = [] if role.overheard else None
    net = Rounds(role.study, role.me, wire)
    try:
        await net.connect()
    except InputError as error:
        parent.tell(error)
        return
    parent.tell("connected")
    parent.hear()
    telling = asyncio.create_task(tell_progress(net, role.study, parent.tell))
    report = await role.perform(net, identity.signer(session, role.me))
    telling.cancel()
    if wire.published is not None:
        await net.flush()
        report.published = list(wire.published)
    try:
        parent.tell(report)
    except InputError as unsendable:
        parent.tell(Report(fault=unsendable))
    if report.died:
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    # Stay to resend whatever a peer still lacks, until the simulator ends us.
    await asyncio.Event().wait()
