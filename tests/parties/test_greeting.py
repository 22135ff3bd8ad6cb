import pytest

from parties.session.greeting import FRESH, Greeting, Stage
from protocol.core.parameters import Parameters

OURS = {"release.epsilon": "1"}
PARAMS = Parameters(
    "robust", tuple("abcd"), threshold=1, quorum=3, liars=1, min_parties=3, timeout=10
)


@pytest.fixture
def four():
    return [Greeting(PARAMS, me, OURS) for me in range(4)]


def ask(greetings, me, peers, now=0):
    ping = greetings[me].ping(now)
    for peer in peers:
        greetings[me].hear(peer, greetings[peer].hear(me, ping))


def test_a_member_waits_for_all_until_its_patience_ends(four):
    ask(four, 0, [1, 2])
    assert four[0].absent(0) == {3}
    assert four[0].advance(0, impatient=False) == Stage.WAITING
    assert four[0].advance(0, impatient=True) == Stage.READY


def test_one_cheater_cannot_start_a_member_but_two_members_can(four):
    four[3].stage = Stage.STARTED
    ask(four, 0, [2, 3])
    assert four[0].advance(0, impatient=False) == Stage.WAITING
    four[2].stage = Stage.READY
    ask(four, 0, [2])
    assert four[0].advance(0, impatient=False) == Stage.STARTED


def test_a_replayed_answer_does_not_show_that_its_sender_is_there(four):
    answer = four[1].hear(0, four[0].ping(0))
    four[0].hear(1, answer)
    assert four[0].absent(0) == {2, 3}
    four[0].ping(FRESH)
    four[0].hear(1, answer)
    assert four[0].absent(FRESH) == {1, 2, 3}


def test_one_dissenter_is_shown_safely_and_outvotes_no_one(four):
    four[3] = Greeting(PARAMS, 3, {"release.epsilon": "9\x1b[2J"})
    ask(four, 0, [1, 2, 3])
    ask(four, 3, [0, 1, 2])
    assert four[0].differences == {3: ["release.epsilon is 9[2J there and 1 here"]}
    assert (four[0].outvoted(0), four[3].outvoted(0)) == (False, True)
