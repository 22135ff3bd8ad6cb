"""The job of a role's own process: make keys, connect, perform, report."""

import asyncio
import os
import signal
from collections.abc import Sequence

from blindsum.simulator.child import Parent
from blindsum.simulator.roles import Report, Role
from blindsum.simulator.stragglers import tell_progress
from parties.transport.identity import Identity
from parties.transport.rounds import Rounds
from protocol.core.errors import InputError
from protocol.core.signing import Verified

# More contributors at a time would only wait longer, and resend more.
_AT_ONCE = 200


def play(roles: Sequence[Role], parent: Parent) -> None:
    """`roles` is one role, or all the contributors."""
    asyncio.run(_play(roles, parent))


async def _play(roles: Sequence[Role], parent: Parent) -> None:
    from parties.transport.mqtt import MqttTransport, MqttWire

    study = roles[0].study
    # The private keys are made here and never leave this process.
    identities = {role.me: Identity() for role in roles}
    parent.tell({me: identity.public for me, identity in identities.items()})
    session, addresses = parent.hear()
    params = study.params
    transport = MqttTransport(
        addresses, identities, session, params.outsiders, study.largest_messages, params.timeout
    )
    transport.published = [] if roles[0].overheard else None
    nets = {role.me: Rounds(params, role.me, MqttWire(transport, role.me)) for role in roles}
    try:
        for net in nets.values():
            await net.connect()
    except InputError as error:
        parent.tell(InputError(f"{error} Or leave --broker out, to use the embedded one."))
        return
    parent.tell("connected")
    parent.hear()
    turns, verified = asyncio.Semaphore(_AT_ONCE), Verified()

    async def perform(role: Role) -> Report:
        net, keys = nets[role.me], identities[role.me].signer(session, role.me, verified)
        async with turns:
            report = await role.perform(net, keys)
        if transport.published is not None:
            await net.flush()
            report.published = [
                (to, frame) for by, to, frame in transport.published if by == role.me
            ]
        return report

    telling = asyncio.create_task(tell_progress(list(nets.values()), study, parent.tell))
    reports = dict(zip(nets, await asyncio.gather(*map(perform, roles)), strict=True))
    telling.cancel()
    try:
        parent.tell(reports)
    except InputError as unsendable:
        parent.tell({me: Report(fault=unsendable) for me in reports})
    if all(report.died for report in reports.values()):
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    # Stay to resend whatever a peer still lacks, until the simulator ends us.
    await asyncio.Event().wait()
