"""Runs all roles in this process, on virtual time."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from blindsum.simulator.roles import Performance, Role
from parties.identity import Identity, Session
from parties.memory import Delay, MemoryNetwork, MemoryWire, VirtualTimeLoop
from parties.rounds import Rounds
from protocol.signing import Verified


def run_in_memory(roles: Sequence[Role], delay: Delay | None = None) -> Performance:
    def run() -> Performance:
        with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
            return runner.run(_perform(roles, MemoryNetwork(delay)))

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A notebook's thread already has a loop, and a thread can run only one.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(run).result()
    return run()


async def _perform(roles: Sequence[Role], network: MemoryNetwork) -> Performance:
    identities = [Identity() for _ in roles]
    session = Session.fresh(roles[0].study, [identity.public for identity in identities])
    nets = [Rounds(role.study, role.me, MemoryWire(network, role.me)) for role in roles]
    for net in nets:
        await net.connect()
    # Parties in one process need not each check the same signature.
    verified: Verified = set()
    began = time.perf_counter()
    reports = await asyncio.gather(
        *(
            role.perform(nets[role.me], identities[role.me].signer(session, role.me, verified))
            for role in roles
        )
    )
    return Performance(session, time.perf_counter() - began, dict(enumerate(reports)))
