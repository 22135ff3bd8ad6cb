import random

import pytest

from parties.transport.link import ACK_DELAY, CHUNK_BYTES, FIRST_POLL, WINDOW, Link
from sessions import people, seal

PAIR = people(2)


class NoSeal:
    def close(self, frame):
        return frame

    def open(self, sealed):
        return sealed


def links(label="label"):
    return Link(seal(PAIR, 0, 1, label)), Link(seal(PAIR, 1, 0, label))


def one_frame(link, message):
    link.queue(message)
    [frame] = link.due(0)
    return frame


@pytest.mark.parametrize("seed", range(5))
def test_messages_arrive_once_and_in_order_through_loss_repeats_and_reordering(seed):
    rng, ends = random.Random(seed), links()
    sizes = [0, 1, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 3 * CHUNK_BYTES, *range(40)]
    sent = [[rng.randbytes(size) for size in rng.sample(sizes, len(sizes))] for _ in ends]
    received, in_transit = [[], []], []
    for link, messages in zip(ends, sent, strict=True):
        for message in messages:
            link.queue(message)
    for now in range(300):
        for me, link in enumerate(ends):
            for frame in link.due(now):
                in_transit += [(1 - me, frame)] * rng.choice([0, 1, 1, 2])
        rng.shuffle(in_transit)
        for _ in range((len(in_transit) + 1) // 2):
            to, frame = in_transit.pop()
            received[to] += ends[to].accept(frame, now)
    assert received == sent[::-1]
    assert all(link.delivered for link in ends)


@pytest.mark.parametrize(
    ("ends", "delivered"),
    [(links(), []), ((Link(NoSeal()), Link(NoSeal())), [b"pay 101"])],
    ids=["sealed: rejected", "unsealed: the attack works"],
)
def test_an_altered_frame(ends, delivered):
    sender, recipient = ends
    frame = one_frame(sender, b"pay 100")
    assert recipient.accept(frame[:-1] + bytes([frame[-1] ^ 1]), 0) == delivered


def test_a_replayed_frame_opens_but_is_not_delivered_again():
    sender, recipient = links()
    frame = one_frame(sender, b"pay 100")
    assert recipient.accept(frame, 0) == [b"pay 100"]
    assert seal(PAIR, 1, 0).open(frame) is not None
    assert recipient.accept(frame, 0) == []


def test_a_frame_replayed_into_a_later_run_is_stopped_only_by_the_fresh_label():
    frame = one_frame(links("first")[0], b"pay 100")
    assert links("second")[1].accept(frame, 0) == []
    assert links("first")[1].accept(frame, 0) == [b"pay 100"]


def test_a_lost_acknowledgement_is_given_again():
    sender, recipient = links()
    recipient.accept(one_frame(sender, b"x"), 0)
    assert len(recipient.due(ACK_DELAY)) == 1
    assert sender.due(FIRST_POLL / 2) == []
    [again] = sender.due(FIRST_POLL)
    recipient.accept(again, FIRST_POLL)
    [acknowledgement] = recipient.due(FIRST_POLL + ACK_DELAY)
    assert not sender.delivered
    sender.accept(acknowledgement, 2)
    assert sender.delivered


def test_a_slow_window_is_polled_and_never_sent_again():
    sender, recipient = links()
    sender.queue(message := bytes(WINDOW * CHUNK_BYTES))
    line = [frame for now in range(100) for frame in sender.due(now)]
    assert sum(len(frame) > 100 for frame in line) == WINDOW < len(line)
    arrived = []
    for now, frame in enumerate(line, 100):
        arrived += recipient.accept(frame, now)
        for answer in recipient.due(now):
            sender.accept(answer, now)
        assert all(len(it) < 100 for it in sender.due(now))
    assert (arrived, sender.delivered) == ([message], True)


def test_a_loss_that_many_polls_find_is_made_good_once():
    sender, recipient = links()
    one_frame(sender, bytes(1000))
    resent = []
    for poll in [frame for now in range(1, 20) for frame in sender.due(now)]:
        recipient.accept(poll, 20)
        [answer] = recipient.due(20)
        sender.accept(answer, 20)
        resent += [frame for frame in sender.due(20) if len(frame) > 1000]
    assert [recipient.accept(frame, 20) for frame in resent] == [[bytes(1000)]]


def test_a_sender_stops_at_the_window_and_keeps_frames_small():
    sender, _ = links()
    sender.queue(bytes(2 * WINDOW * CHUNK_BYTES))
    frames = sender.due(0)
    assert len(frames) == WINDOW
    assert max(map(len, frames)) < CHUNK_BYTES + 64
    assert sender.due(0) == []
