"""Runs a scheme's engines over a network in memory, without the simulator. It needs virtual time."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from parties.transport.identity import Session
from parties.transport.memory import MemoryNetwork, MemoryWire
from parties.transport.rounds import Rounds
from protocol.core.errors import Abort
from protocol.core.messages import Message
from protocol.core.parameters import Parameters, PartyContext
from protocol.core.randomness import Randomness
from protocol.schemes.scheme import Security
from sessions import people

TIMEOUT = 30.0


def parameters_for(scheme, n, contributors=0, has_curator=False, t=None):
    """By default t is the most that the scheme stands against."""
    t = t or (n - 1) // scheme.parties_per_fault
    names = tuple(f"p{i}" for i in range(n + contributors))
    spare = t if scheme.survives_dropouts else 0
    return Parameters(
        protocol=scheme.name,
        names=names[:n],
        threshold=t,
        quorum=n - spare,
        liars=t if scheme.security is Security.MALICIOUS else 0,
        min_parties=len(names) - spare,
        timeout=TIMEOUT,
        contributors=names[n:],
        has_curator=has_curator,
    )


class Sent(NamedTuple):
    round: int
    step: str
    sender: int
    recipient: int
    message: Message


class Killed(Exception):
    """Raised by a cheat to stop its party without a word, once `last` has gone out."""

    def __init__(self, last):
        self.last = last


class Wiretapped(Rounds):
    """Notes what a party sends. A cheat is given each step and its messages, and returns others."""

    def __init__(self, params, me, network, log, cheat):
        super().__init__(params, me, MemoryWire(network, me))
        self.log, self.cheat = log, cheat

    def send(self, round, step, outgoing):
        own = {j: message for j, message in outgoing.items() if j == self.me}
        try:
            chosen = {**self.cheat(step, outgoing), **own} if self.cheat else outgoing
        except Killed as killed:
            self._send(round, step, killed.last)
            raise
        self._send(round, step, chosen)

    def _send(self, round, step, outgoing):
        self.log += [Sent(round, step, self.me, j, message) for j, message in outgoing.items()]
        super().send(round, step, outgoing)


@dataclass
class EngineRun:
    params: Parameters
    session: Session
    corrupt: set
    # Of all parties.
    sent: list = field(default_factory=list)
    # Of the honest ones only.
    outputs: dict = field(default_factory=dict)
    endings: dict = field(default_factory=dict)
    aborts: dict = field(default_factory=dict)

    @property
    def honest(self):
        return [party for party in range(self.params.n) if party not in self.corrupt]

    @property
    def ending(self):
        return next(iter(self.endings.values()))

    def steps_of(self, parties):
        """The steps that they sent in rounds, in order of first use."""
        return list(dict.fromkeys(it.step for it in self.sent if it.round and it.sender in parties))


async def run_engines(scheme, params, program, corrupt=(), cheat=None):
    """Every role runs `program(engine)`, and the members then finish. The corrupt send by `cheat`."""
    identities, network = people(len(params.roles)), MemoryNetwork()
    session = Session.of(b"study", "label", params, [it.public for it in identities])
    run, verified = EngineRun(params, session, set(corrupt)), set()
    nets = [
        Wiretapped(params, me, network, run.sent, cheat if me in corrupt else None)
        for me in range(len(identities))
    ]

    async def play(me):
        keys = identities[me].signer(session, me, verified)
        engine = scheme.engine(PartyContext(params, nets[me], keys, Randomness.repeatable(me)))
        try:
            output, ending = await program(engine), None
            if me < params.n:
                await engine.confirm_end()
                ending = await engine.finish()
        except Abort as abort:
            nets[me].leave(str(abort))
            raise
        return output, ending

    for net in nets:
        await net.connect()
    async with asyncio.timeout(1000 * params.timeout):
        results = await asyncio.gather(*map(play, range(len(nets))), return_exceptions=True)
    for me, result in enumerate(results):
        # A cheater may trip over its own lies.
        if me in corrupt:
            continue
        if isinstance(result, Abort):
            run.aborts[me] = result
        elif isinstance(result, BaseException):
            raise AssertionError(f"honest party {me} crashed: {result!r}") from result
        else:
            run.outputs[me], ending = result
            run.endings |= {me: ending} if ending else {}
    return run
