"""The round clock, on virtual time. Each rule is also taken away, to show what it prevents."""

import asyncio
from collections import UserDict

import pytest

from parties.transport import rounds
from parties.transport.mailbox import PROGRESS, Envelope, Mailbox
from parties.transport.memory import MemoryNetwork, MemoryWire, VirtualTimeLoop
from parties.transport.rounds import PATIENCE, Rounds
from parties.workloads.study import Study
from protocol.core.errors import Abort, Disagreement, PeersLeft
from trials import params_of

TIMEOUT = 10
EVERYONE = {0, 1, 2, 3}
HONEST = {0, 1, 2}


def now():
    return asyncio.get_running_loop().time()


def play(*scripts, protocol="robust", delay=lambda *_: 0.1, alter=lambda net: None):
    """Run a script at each party. Return what each returned or raised, and when."""
    study = Study(params_of(protocol, len(scripts), timeout=TIMEOUT), "exact", None)

    async def timed(script, net):
        try:
            return await asyncio.wait_for(script(net), 100 * TIMEOUT), now()
        except (Abort, TimeoutError) as error:
            return error, now()

    async def together():
        network = MemoryNetwork(delay)
        nets = [Rounds(study, me, MemoryWire(network, me)) for me in range(len(scripts))]
        for net in nets:
            alter(net)
            await net.connect()
        return await asyncio.gather(*map(timed, scripts, nets))

    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return runner.run(together())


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
def test_a_party_that_a_cheater_holds_back_is_not_timed_out_in_turn(monkeypatch, delay):
    async def withholds_from_p0(net):
        net.send(1, "step", dict.fromkeys([1, 2], ()))
        net.send(2, "step", dict.fromkeys([1, 2], ()))

    def heard_by_p1():
        scripts = *[honest(2)] * 3, withholds_from_p0
        # p1 and p2 hear each other at once, so their next clock starts as early as it can.
        return play(*scripts, delay=lambda one, other, _: delay * (0 in (one, other)))[1][0]

    assert heard_by_p1() == EVERYONE
    monkeypatch.setattr(Rounds, "_front_round", lambda self: 0)
    assert heard_by_p1() == EVERYONE - {0}


def test_the_clock_starts_only_once_a_quorum_is_in():
    def start_it_at_once(net):
        net._needs_everyone = True

    slow = honest(late=2 * TIMEOUT)
    assert play(honest(), honest(), slow, slow)[0][0] == EVERYONE
    assert isinstance(play(honest(), honest(), slow, slow, alter=start_it_at_once)[0][0], Abort)


def test_a_cheater_cannot_hurry_the_clock_by_claiming_to_be_ahead():
    async def runs_ahead(net):
        for round in (1, 99):
            net.send(round, "step", dict.fromkeys(HONEST, ()))

    scripts = honest(), honest(), honest(late=0.9 * TIMEOUT), runs_ahead
    assert play(*scripts)[0][0] == EVERYONE
    assert play(*scripts, alter=forget_who_may_lie)[0][0] == EVERYONE - {2}


def test_a_silent_party_is_waited_for_only_once():
    def forget_the_silent(net):
        class Forgetful(set):
            def __ior__(self, _):
                return self

        net.silent = Forgetful()

    scripts = *[honest(5)] * 3, dead
    assert play(*scripts)[0] == (HONEST, pytest.approx(TIMEOUT + 0.5, abs=0.01))
    assert play(*scripts, alter=forget_the_silent)[0][1] > 5 * TIMEOUT


def test_a_round_without_a_quorum_aborts_at_the_longer_deadline(monkeypatch):
    scripts = honest(), honest(), dead, dead
    abort, when = play(*scripts)[0]
    assert str(abort) == "p2 and p3 went silent, and this run needs 3 of 4 parties."
    assert when == pytest.approx(PATIENCE * TIMEOUT)
    monkeypatch.setattr(rounds, "PATIENCE", 10**9)
    assert isinstance(play(*scripts)[0][0], TimeoutError)


def test_a_cheater_cannot_drag_a_round_out_by_chatter():
    async def chatters(net):
        while True:
            net.send(1, PROGRESS, dict.fromkeys(HONEST, ()))
            await asyncio.sleep(TIMEOUT / 2)

    scripts = *[honest()] * 3, chatters
    assert play(*scripts)[0] == (HONEST, pytest.approx(TIMEOUT + 0.1, abs=0.01))
    assert isinstance(play(*scripts, alter=forget_who_may_lie)[0][0], TimeoutError)


def test_parties_that_leave_are_not_waited_for_and_their_reason_is_made_safe():
    async def leaves(net):
        net.leave("\x1b[2JNo." + "!" * 1000)

    abort, when = play(honest(), honest(), leaves, leaves)[0]
    assert isinstance(abort, PeersLeft)
    assert str(abort).startswith("p2 stopped: [2JNo.!")
    assert len(str(abort)) < 500
    assert when < 1


def test_a_message_from_another_context_is_never_delivered():
    async def elsewhere(net):
        net.context = "\x1b[2Jmul"
        return await honest()(net)

    scripts = *[honest()] * 3, elsewhere
    assert play(*scripts)[0][0] == HONEST
    error, _ = play(*scripts, protocol="shamir")[0]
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


def test_each_peer_gets_its_own_message_even_if_each_is_made_on_demand():
    """Packings are shared by the ids of the parts, and a part that is freed gives up its id."""

    class OnDemand(UserDict):
        def __getitem__(self, peer):
            return (b"for %d" % peer,)

    async def script(net):
        return set((await net.exchange("step", OnDemand.fromkeys(range(7)))).values())

    assert [heard for heard, _ in play(*[script] * 7)] == [{(b"for %d" % i,)} for i in range(7)]
