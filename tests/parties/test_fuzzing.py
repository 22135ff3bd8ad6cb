"""Whatever bytes a peer seals, each decoder returns or says Malformed."""

import struct
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from parties.session.greeting import Greeting, Stage
from parties.transport.link import WINDOW, Link
from parties.transport.mailbox import LEAVING, PROGRESS, Mailbox
from protocol.core import field
from protocol.core.messages import Malformed, pack, pack_numbers, unpack
from protocol.core.parameters import Parameters
from sessions import people, seal

PAIR = people(2)
thorough = settings(max_examples=200)

parts = st.binary(max_size=40) | st.lists(st.integers(0, 2), max_size=3).map(
    lambda shape: field.zeros(tuple(shape))
)
packed = st.lists(parts, max_size=5).map(lambda it: pack(*it))


@st.composite
def damaged(draw, sound):
    """Random bytes seldom get past a header, so splice some into a sound message."""
    data = draw(sound)
    start = draw(st.integers(0, len(data)))
    return data[:start] + draw(st.binary(max_size=6)) + data[start + draw(st.integers(0, 6)) :]


@thorough
@given(st.binary() | damaged(packed))
def test_what_unpacks_has_only_one_form(data):
    with suppress(Malformed):
        assert pack(*unpack(data)) == data


envelopes = st.builds(
    lambda round, step, rest: pack(pack_numbers([round]), step.encode(), b"") + rest,
    st.sampled_from([0, 1, 2**32 - 1]),
    st.sampled_from([LEAVING, PROGRESS, "ask", "input", "open"]),
    packed,
)


@thorough
@given(st.lists(st.tuples(st.sampled_from([1, 4]), envelopes | damaged(envelopes)), max_size=6))
async def test_a_mailbox_takes_anything_and_holds_it_against_its_sender_alone(arrivals):
    mailbox = Mailbox(contributors=range(4, 5))
    for peer, data in arrivals:
        mailbox.deliver(peer, [data])
    assert mailbox.left.keys() <= {peer for peer, _ in arrivals}
    assert all(reason.isprintable() for reason in mailbox.left.values())
    assert len(mailbox.visits) <= len(mailbox.visited)


numbers = st.integers(0, 2 * WINDOW) | st.just(2**64 - 1)
frames = st.builds(struct.Struct("<QQB3s").pack, numbers, numbers, st.integers(0, 4), st.binary())


@thorough
@given(st.lists(frames | st.binary(max_size=30), max_size=10))
def test_a_link_takes_any_frames_from_its_peer_and_none_from_a_stranger(frames):
    link, theirs = Link(seal(PAIR, 0, 1)), seal(PAIR, 1, 0)
    link.queue(b"ours")
    assert not any(link.accept(frame, 0) for frame in frames)
    assert (link.received, link.delivered) == (0, False)
    for now, frame in enumerate(frames):
        link.accept(theirs.close(frame), now)
        assert len(link.due(now)) <= 2
    assert link.received <= len(frames)


@thorough
@given(st.data())
def test_one_peer_cannot_start_a_run_whatever_it_answers(data):
    params = Parameters(
        "robust", tuple("abcd"), threshold=1, quorum=3, liars=1, min_parties=3, timeout=10
    )
    ours = Greeting(params, 0, {"a": "1"})
    theirs = Greeting(params, 1, data.draw(st.sampled_from([{"a": "1"}, {"a": "2"}])))
    ping = ours.ping(0)
    # A ping holds a random number, so only the place of the damage is drawn.
    message = data.draw(st.sampled_from([0, 1]).map((ping, theirs.hear(0, ping)).__getitem__))
    start = data.draw(st.integers(0, len(message)))
    ours.hear(1, message[:start] + data.draw(st.binary(max_size=4)) + message[start + 2 :])
    assert ours.advance(0, impatient=True) == Stage.WAITING
    assert all(line.isprintable() for line in ours.differences.get(1, []))
