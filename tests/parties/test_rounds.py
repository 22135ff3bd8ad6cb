"""The round clock, on virtual time. Each rule is also taken away, to show what it prevents."""

import asyncio
from collections import UserDict

import pytest

from parties.transport import rounds
from parties.transport.mailbox import PROGRESS, Envelope, Mailbox
from parties.transport.memory import MemoryNetwork, MemoryWire, VirtualTimeLoop
from parties.transport.rounds import PATIENCE, Rounds
from protocol.core.errors import Abort, Disagreement, PeersLeft
from protocol.core.parameters import Parameters

LOOP_FACTORY = VirtualTimeLoop
TIMEOUT = 10
EVERYONE = {0, 1, 2, 3}
HONEST = {0, 1, 2}


def now():
    return asyncio.get_running_loop().time()


async def play(*scripts, liars=None, delay=lambda *_: 0.1, alter=lambda net: None):
    """Run a script at each party. Return what each returned or raised, and after how long."""
    n, began = len(scripts), now()
    names, t = tuple(f"p{me}" for me in range(n)), (n - 1) // 3
    params = Parameters("any", names, t, n - t, t if liars is None else liars, n - t, TIMEOUT)

    async def timed(script, net):
        try:
            return await asyncio.wait_for(script(net), 100 * TIMEOUT), now() - began
        except (Abort, TimeoutError) as error:
            return error, now() - began

    network = MemoryNetwork(delay)
    nets = [Rounds(params, me, MemoryWire(network, me)) for me in range(n)]
    for net in nets:
        alter(net)
        await net.connect()
    return await asyncio.gather(*map(timed, scripts, nets))


def honest(count=1, late=0.0):
    """Return a script that tells whom it heard in the last of `count` rounds."""

    async def script(net):
        await asyncio.sleep(late)
        for _ in range(count):
            heard = await net.exchange("step", dict.fromkeys(EVERYONE, ()))
        return set(heard)

    return script


async def dead(net):
    pass


def forget_who_may_lie(net):
    net._liars = 0


@pytest.mark.parametrize("delay", [0.01, 1, TIMEOUT / 3 - 0.01])
async def test_a_party_that_a_cheater_holds_back_is_not_timed_out_in_turn(monkeypatch, delay):
    async def withholds_from_p0(net):
        net.send(1, "step", dict.fromkeys([1, 2], ()))
        net.send(2, "step", dict.fromkeys([1, 2], ()))

    async def heard_by_p1():
        scripts = *[honest(2)] * 3, withholds_from_p0
        # p1 and p2 hear each other at once, so their next clock starts as early as it can.
        return (await play(*scripts, delay=lambda one, other, _: delay * (0 in (one, other))))[1][0]

    assert await heard_by_p1() == EVERYONE
    monkeypatch.setattr(Rounds, "_front_round", lambda self: 0)
    assert await heard_by_p1() == EVERYONE - {0}


async def test_the_clock_starts_only_once_a_quorum_is_in():
    def start_it_at_once(net):
        net._needs_everyone = True

    slow = honest(late=2 * TIMEOUT)
    assert (await play(honest(), honest(), slow, slow))[0][0] == EVERYONE
    assert isinstance(
        (await play(honest(), honest(), slow, slow, alter=start_it_at_once))[0][0], Abort
    )


async def test_a_cheater_cannot_hurry_the_clock_by_claiming_to_be_ahead():
    async def runs_ahead(net):
        for round in (1, 99):
            net.send(round, "step", dict.fromkeys(HONEST, ()))

    scripts = honest(), honest(), honest(late=0.9 * TIMEOUT), runs_ahead
    assert (await play(*scripts))[0][0] == EVERYONE
    assert (await play(*scripts, alter=forget_who_may_lie))[0][0] == EVERYONE - {2}


async def test_a_silent_party_is_waited_for_only_once():
    def forget_the_silent(net):
        class Forgetful(set):
            def __ior__(self, _):
                return self

        net.silent = Forgetful()

    scripts = *[honest(5)] * 3, dead
    assert (await play(*scripts))[0] == (HONEST, pytest.approx(TIMEOUT + 0.5, abs=0.01))
    assert (await play(*scripts, alter=forget_the_silent))[0][1] > 5 * TIMEOUT


async def test_a_round_without_a_quorum_aborts_at_the_longer_deadline(monkeypatch):
    scripts = honest(), honest(), dead, dead
    abort, when = (await play(*scripts))[0]
    assert str(abort) == "p2 and p3 went silent, and this run needs 3 of 4 parties."
    assert when == pytest.approx(PATIENCE * TIMEOUT)
    monkeypatch.setattr(rounds, "PATIENCE", 10**9)
    assert isinstance((await play(*scripts))[0][0], TimeoutError)


async def test_a_cheater_cannot_drag_a_round_out_by_chatter():
    async def chatters(net):
        while True:
            net.send(1, PROGRESS, dict.fromkeys(HONEST, ()))
            await asyncio.sleep(TIMEOUT / 2)

    scripts = *[honest()] * 3, chatters
    assert (await play(*scripts))[0] == (HONEST, pytest.approx(TIMEOUT + 0.1, abs=0.01))
    assert isinstance((await play(*scripts, alter=forget_who_may_lie))[0][0], TimeoutError)


async def test_parties_that_leave_are_not_waited_for_and_their_reason_is_made_safe():
    async def leaves(net):
        net.leave("\x1b[2JNo." + "!" * 1000)

    abort, when = (await play(honest(), honest(), leaves, leaves))[0]
    assert isinstance(abort, PeersLeft)
    assert str(abort).startswith("p2 stopped: [2JNo.!")
    assert len(str(abort)) < 500
    assert when < 1


async def test_a_message_from_another_context_is_never_delivered():
    async def elsewhere(net):
        net.context = "\x1b[2Jmul"
        return await honest()(net)

    scripts = *[honest()] * 3, elsewhere
    assert (await play(*scripts))[0][0] == HONEST
    error, _ = (await play(*scripts, liars=0))[0]
    assert isinstance(error, Disagreement)
    assert str(error).startswith('p3 is at "[2Jmul"')


def test_the_mailbox_keeps_the_first_letter_and_none_for_a_past_round():
    box = Mailbox()
    for word in (b"first", b"second"):
        box.file(1, Envelope(2, "step", "", (word,)))
    assert box.envelopes(2, "step")[1].message == (b"first",)
    box.forget_before(3)
    box.file(2, Envelope(2, "step", "", ()))
    assert box.envelopes(2, "step") == {}


async def test_each_peer_gets_its_own_message_even_if_each_is_made_on_demand():
    """Packings are shared by the ids of the parts, and a part that is freed gives up its id."""

    class OnDemand(UserDict):
        def __getitem__(self, peer):
            return (b"for %d" % peer,)

    async def script(net):
        return set((await net.exchange("step", OnDemand.fromkeys(range(7)))).values())

    assert [heard for heard, _ in await play(*[script] * 7)] == [
        {(b"for %d" % i,)} for i in range(7)
    ]
