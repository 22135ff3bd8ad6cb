"""Cheaters keep one message from some honest parties, so that the rest may leave those behind."""

import itertools

import pytest

from blindsum.attacks.lies import Tamper
from trials import Trial, adversary_of, params_of


def held_back(n, workload, victims, long_way, at):
    """Return the step of message number `at`, if there is one, once the run has survived.

    The victims' links are as slow as is allowed, and all others take no time.
    """
    params, steps = params_of("robust", n), []

    class HoldsBack(Tamper):
        sent = 0

        def messages(self, step, outgoing):
            self.sent += 1
            if long_way and step == "echo":
                outgoing = dict.fromkeys(outgoing, ())
            if self.sent != at:
                return outgoing
            steps.append(step)
            return {j: message for j, message in outgoing.items() if j >= victims}

    def delay(sender, recipient, data):
        return 0.33 * params.timeout * (min(sender, recipient) < victims)

    adversary = adversary_of(HoldsBack, range(n - params.threshold, n))
    Trial(params, workload, adversary, delay=delay).assert_finished()
    return steps[0] if steps else None


LONGER = [(4, "curator", 2, True), (4, "products", 1, False), (7, "curator", 2, True)]


@pytest.mark.parametrize(
    ("n", "workload", "victims", "long_way"),
    [(4, "curator", 1, False), *(pytest.param(*it, marks=pytest.mark.campaign) for it in LONGER)],
)
def test_at_no_step_does_it_cost_an_honest_party_its_place(n, workload, victims, long_way):
    steps = (held_back(n, workload, victims, long_way, at) for at in itertools.count(1))
    attacked = set(itertools.takewhile(bool, steps))
    assert attacked >= {"input", "verdicts", "finish", "vote" if long_way else "settled"}
