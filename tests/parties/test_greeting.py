from dataclasses import replace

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


def test_answers_may_take_as_long_as_the_timeout_allows():
    slow = [Greeting(replace(PARAMS, timeout=90), me, OURS) for me in range(4)]
    ask(slow, 0, [1, 2, 3])
    assert (slow[0].absent(89), slow[0].absent(90)) == (set(), {1, 2, 3})


def test_one_that_came_and_went_does_not_complete_the_company(four):
    ask(four, 0, [1, 2])
    ask(four, 0, [2, 3], now=1)
    assert four[0].advance(1, impatient=False) == Stage.WAITING
    ask(four, 0, [1], now=2)
    assert four[0].advance(2, impatient=False) == Stage.READY


def test_a_ready_quorum_does_not_start_without_one_that_the_study_needs(four):
    four[0] = Greeting(PARAMS, 0, OURS, lambda gone: "It needs d." if 3 in gone else None)
    for greeting in four[1:]:
        greeting.stage = Stage.READY
    ask(four, 0, [1, 2])
    assert four[0].advance(0, impatient=True) == Stage.READY
    ask(four, 0, [3])
    assert four[0].advance(0, impatient=True) == Stage.STARTED


def test_a_refusal_can_be_taken_back_and_cannot_be_replayed(four):
    refuser = Greeting(PARAMS, 3, OURS)
    refuser.refusing = True
    refusal = refuser.hear(0, four[0].hear(3, refuser.ping(0)))
    assert not four[0].refusers
    refuser.hear(0, four[0].hear(3, refusal))
    assert (four[0].refusers, four[0].absent(0), refuser.untold) == ({3}, {1, 2}, {1, 2})
    ask(four, 3, [0])
    restarted = Greeting(PARAMS, 0, OURS)
    for greeting in four[0], restarted:
        greeting.hear(3, refusal)
        assert not greeting.refusers


def test_a_study_too_long_to_send_still_gives_its_label():
    long = {"label": "one", "title": "x" * 200_000}
    others = [long | {"title": "y" * 200_000}, long | {"label": "two"}]
    three = [Greeting(PARAMS, me, it) for me, it in enumerate([long, *others])]
    ask(three, 0, [1, 2])
    assert three[0].differences == {1: ["it could not be sent, so compare the two files"]}
    assert three[0].other_labels(0) == {2: "two"}


def test_one_dissenter_is_shown_safely_and_outvotes_no_one(four):
    four[3] = Greeting(PARAMS, 3, {"release.epsilon": "9\x1b[2J"})
    ask(four, 0, [1, 2, 3])
    ask(four, 3, [0, 1, 2])
    assert four[0].differences == {3: ["release.epsilon is 9[2J there and 1 here"]}
    assert (four[0].outvoted(0), four[3].outvoted(0)) == (False, True)
