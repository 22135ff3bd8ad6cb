"""Runs all roles in this process, on virtual time."""

import asyncio
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress

from blindsum.simulator.roles import Performance, Report, Role
from blindsum.simulator.stragglers import patience
from parties.identity import Identity, Session
from parties.memory import Delay, MemoryNetwork, MemoryWire, VirtualTimeLoop
from parties.rounds import Rounds
from protocol.signing import Verified


def run_in_memory(roles: Sequence[Role], delay: Delay | None = None) -> Performance:
    loop = VirtualTimeLoop()

    def run() -> Performance:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(_perform(roles, MemoryNetwork(delay)))

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A notebook's thread already has a loop, and a thread can run only one.
        return _on_a_thread(run, loop)
    return run()


def _on_a_thread(run: Callable[[], Performance], loop: VirtualTimeLoop) -> Performance:
    """Unlike an executor, this lets an interrupt through at once, and then stops the run."""
    ended: Future[Performance] = Future()

    def work() -> None:
        try:
            ended.set_result(run())
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return ended.result()
    except KeyboardInterrupt:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(loop.stop)
        raise


async def _perform(roles: Sequence[Role], network: MemoryNetwork) -> Performance:
    identities = [Identity() for _ in roles]
    session = Session.fresh(roles[0].study, [identity.public for identity in identities])
    nets = [Rounds(role.study, role.me, MemoryWire(network, role.me)) for role in roles]
    for net in nets:
        await net.connect()
    # Parties in one process need not each check the same signature.
    verified: Verified = set()
    began = time.perf_counter()
    tasks = {
        asyncio.create_task(
            role.perform(nets[role.me], identities[role.me].signer(session, role.me, verified))
        ): role
        for role in roles
    }
    reports = await _reports(tasks, nets)
    return Performance(
        session,
        time.perf_counter() - began,
        {role.me: reports.get(role.me, Report()) for role in roles},
    )


async def _reports(
    tasks: Mapping[asyncio.Task[Report], Role], nets: Collection[Rounds]
) -> dict[int, Report]:
    """Wait for every role, but for those that are stuck outside the protocol."""
    roles = list(tasks.values())
    running, reports = set(tasks), dict[int, Report]()
    while running:
        rounds = sum(net.rounds_waited for net in nets)
        done, running = await asyncio.wait(
            running, timeout=patience(roles, reports), return_when=asyncio.FIRST_COMPLETED
        )
        reports |= {tasks[task].me: task.result() for task in done}
        if any(task.result().fault and tasks[task].faults_matter for task in done):
            break
        if not done and rounds == sum(net.rounds_waited for net in nets):
            break
    return reports
