"""Cheaters say that they are busy to some honest parties, so that the rest may leave those behind."""

import asyncio
import itertools

import pytest

from blindsum.attacks.strategy import Strategy
from parties.transport.mailbox import BUSY
from parties.transport.rounds import Rounds
from trials import Trial, adversary_of, params_of


def stalled(params, workload, victims, at):
    """From message number `at` on, the victims get only notices. Return that step, and the run."""
    steps, tasks = [], []

    class Stalls(Strategy):
        sent = 0

        def messages(self, step, outgoing):
            self.sent += 1
            if self.sent < at:
                return outgoing
            if self.sent == at:
                steps.append(step)
                tasks.append(asyncio.create_task(self.say_busy()))
            # It gives contributors no masks, so that they need every honest member.
            spared = set(range(params.n)) | {params.curator}
            return {j: it for j, it in outgoing.items() if j in spared and j not in victims}

        async def say_busy(self):
            while True:
                self.engine.net.inner._wire.send_all(dict.fromkeys(victims, BUSY))
                await asyncio.sleep(0.9 * params.timeout)

    def delay(sender, recipient, data):
        return 0.33 * params.timeout * (sender in victims or recipient in victims)

    adversary = adversary_of(Stalls, range(params.n - params.threshold, params.n))
    trial = Trial(params, workload, adversary, delay=delay)
    return (steps[0] if steps else None), trial


def at_every_step(params, workload, victims):
    runs = (stalled(params, workload, victims, at) for at in itertools.count(1))
    return itertools.takewhile(lambda run: run[0], runs)


LONGER = [
    (params_of("robust", 4), "curator", {0, 1}),
    (params_of("robust", 4), "curator", {0, 4}),
    (params_of("robust", 4), "curator", {4}),
    (params_of("robust", 4), "products", {0}),
    (params_of("robust", 7), "curator", {0, 1}),
    (params_of("robust", 4, 2), "curator", {0}),
    (params_of("robust", 4, 2, deadline=40), "exact", {0}),
    (params_of("robust", 4, 2, deadline=40), "exact", {0, 1}),
]


@pytest.mark.parametrize(
    ("params", "workload", "victims"),
    [
        (params_of("robust", 4), "curator", {0}),
        *(pytest.param(*it, marks=pytest.mark.campaign) for it in LONGER),
    ],
)
def test_at_no_step_does_it_cost_an_honest_party_its_place(params, workload, victims):
    attacked = set()
    for step, trial in at_every_step(params, workload, victims):
        trial.assert_finished()
        assert set(params.outsiders) <= set(trial.ending.included)
        attacked.add(step)
    assert attacked >= {"input", "verdicts", "finish", "settled"}


def test_it_would_if_a_party_that_is_held_up_did_not_say_so(monkeypatch):
    def only_note_the_time(net, now, **_):
        net._last_word = now

    monkeypatch.setattr(Rounds, "_say_busy", only_note_the_time)
    _, trial = stalled(params_of("robust", 4), "curator", {0}, at=1)
    assert list(trial.held) != trial.honest
