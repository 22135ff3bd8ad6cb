"""Contributors give their inputs to a committee, which computes."""

import random
from decimal import Decimal

import numpy as np
import pytest

from blindsum.attacks.lies import shifted
from blindsum.attacks.strategy import Strategy
from parties.transport.mailbox import PROGRESS, Envelope
from protocol.aggregation import committee
from protocol.aggregation.contributor import ROUND_ID, signed_receipt
from protocol.broadcast.evidence import Finding
from protocol.core import field
from protocol.core.channel import INPUT
from protocol.core.messages import digest, pack
from protocol.core.polynomials import SECRET, interpolate
from schemes import EVERY_SCHEME, OUTLASTING
from trials import Trial, adversary_of, params_of

# Four members, so positions 4 to 9 contribute.
FIRST, LAST = 4, 9


def with_six(protocol="robust", **keys):
    return params_of(protocol, 4, 6, **keys)


def held_back(slow, seconds):
    """Delay or lose the contribution of `slow` on its way to each member in `seconds`."""

    def delay(sender, recipient, data):
        aimed = sender == slow and Envelope.unpacked(data).step == INPUT
        return seconds.get(recipient, 0) if aimed else 0

    return delay


@pytest.mark.parametrize("workload", ["exact", "curator"])
@pytest.mark.parametrize("protocol", EVERY_SCHEME)
def test_every_contribution_counts_and_gets_a_signed_receipt(protocol, workload):
    trial = Trial(params := with_six(protocol), workload)
    trial.assert_finished()
    assert trial.ending.included == tuple(range(10))
    keys = trial.run_record.session.verifier()
    for party in params.outsiders:
        receipt = trial.reports[party].outcome
        assert len(receipt.signatures) >= 3
        for member, signature in receipt.signatures.items():
            assert signed_receipt(keys, member, signature, party, receipt.digest)
            assert not signed_receipt(keys, member, signature, party + 1, receipt.digest)


@pytest.mark.parametrize("protocol", EVERY_SCHEME)
def test_traffic_grows_linearly_and_rounds_not_at_all(protocol):
    runs = [Trial(params_of(protocol, 4, count), "exact").reports for count in (10, 20, 30)]
    small, middle, large = (sum(it.bytes_sent for it in run.values()) for run in runs)
    assert large - middle == pytest.approx(middle - small, rel=0.02)
    assert len({run[0].rounds for run in runs}) == 1


def test_more_members_than_the_threshold_rebuild_an_input_and_no_fewer():
    trial = Trial(with_six("shamir"), "exact", record=True)
    masks = {it.sender: it.message[0] for it in trial.reports[FIRST].received if it.step == "mask"}
    masked = next(it.message[0] for it in trial.reports[FIRST].sent if it.step == INPUT)

    def guess(count):
        pooled = dict(list(masks.items())[:count])
        return field.decode(field.add(masked, interpolate(pooled, [SECRET])[0]))

    assert np.array_equal(guess(2), trial.inputs[FIRST])
    assert not (guess(1) == trial.inputs[FIRST]).any()


def test_an_input_out_of_range_is_left_out_and_blamed_only_under_robust():
    adversary = adversary_of("out-of-range", [LAST])
    trial = Trial(with_six(), "exact", adversary)
    trial.assert_finished()
    assert trial.ending.included == tuple(range(LAST))
    assert trial.offences == {LAST: Finding.OUT_OF_RANGE.value}
    unchecked = Trial(with_six("shamir"), "exact", adversary)
    assert unchecked.answer(0)[-1] > 10**15


class FalseMask(Strategy):
    def messages(self, step, outgoing):
        return {j: (shifted(it[0]),) if step == "mask" else it for j, it in outgoing.items()}


def test_a_false_share_of_a_mask_is_corrected():
    trial = Trial(with_six(), "exact", adversary_of(FalseMask, [0]))
    trial.assert_finished()
    assert trial.acted
    assert trial.ending.included == tuple(range(10))
    fooled = Trial(with_six("additive"), "exact", adversary_of(FalseMask, [0]))
    assert not fooled.is_right()


class TwoInputs(Strategy):
    """Signs another count for half of the members."""

    def messages(self, step, outgoing):
        if step != INPUT:
            return outgoing
        masked = shifted(outgoing[0][0], 1)
        other = masked, self.engine.keys.sign("statement", ROUND_ID, digest(pack(masked)))
        return {member: other if member > 1 else it for member, it in outgoing.items()}


@pytest.mark.parametrize("protocol", OUTLASTING)
def test_a_contributor_that_signs_two_inputs_is_held_to_one(protocol, monkeypatch):
    trial = Trial(with_six(protocol), "exact", adversary_of(TwoInputs, [LAST]))
    trial.assert_finished()
    assert trial.acted

    async def unsettled(engine, held, width):
        return held

    monkeypatch.setattr(committee, "_settled", unsettled)
    trial = Trial(with_six(protocol), "exact", adversary_of(TwoInputs, [LAST]))
    assert not (trial.held and trial.is_right())


@pytest.mark.parametrize("protocol", EVERY_SCHEME)
def test_a_contribution_that_reached_one_member_reaches_them_all(protocol):
    delay = held_back(LAST, {0: None, 1: None, 2: None})
    trial = Trial(with_six(protocol, deadline=3600), "exact", delay=delay)
    trial.assert_finished()
    assert LAST in trial.ending.included


@pytest.mark.parametrize("protocol", EVERY_SCHEME)
@pytest.mark.parametrize(("seconds", "counts"), [(3000, True), (4000, False)])
def test_the_study_closes_at_its_deadline(protocol, seconds, counts):
    params = with_six(protocol, deadline=3600, min_parties=9)
    trial = Trial(params, "curator", delay=held_back(LAST, dict.fromkeys(range(4), seconds)))
    assert list(trial.held) == trial.honest
    trial.assert_safe()
    assert (LAST in trial.ending.included) == counts
    assert (trial.reports[LAST].abort is None) == counts
    assert not trial.ending.blamed


def test_the_curator_outlasts_a_long_silence_before_the_deadline():
    slow = held_back(LAST, dict.fromkeys(range(4), 3000))

    def delay(sender, recipient, data):
        return None if Envelope.unpacked(data).step == PROGRESS else slow(sender, recipient, data)

    Trial(with_six(deadline=3600), "curator", delay=delay).assert_finished()


@pytest.mark.parametrize("protocol", EVERY_SCHEME)
def test_nothing_is_opened_below_the_floor(protocol):
    params = with_six(protocol, deadline=60, min_parties=9)
    adversary = adversary_of("crash", [FIRST, LAST], when="before-input")
    trial = Trial(params, "exact", adversary, record=True)
    assert not trial.held
    assert "8 of 10 inputs, and this run needs 9" in str(trial.reports[0].abort)
    assert "open" not in {it.step for member in range(4) for it in trial.reports[member].sent}


@pytest.mark.parametrize("protocol", OUTLASTING)
def test_contributions_outlast_a_member(protocol):
    trial = Trial(with_six(protocol), "exact", adversary_of("crash", [1]))
    trial.assert_finished()
    assert set(trial.params.outsiders) <= set(trial.ending.included)


def check_random_attacks(seeds):
    for seed in seeds:
        choose = random.Random(f"committee {seed}")
        params = with_six(deadline=Decimal(600), min_parties=5)
        corrupt = [choose.randrange(4), *choose.sample(params.outsiders, choose.randrange(3))]
        slowest = choose.choice([0, 0.33]) * params.timeout
        trial = Trial(
            *(
                params,
                choose.choice(["exact", "curator"]),
                adversary_of("random", corrupt, seed),
                seed,
            ),
            lambda *_, choose=choose, slowest=slowest: slowest * choose.random(),
        )
        trial.assert_finished()
        assert set(params.outsiders) - set(corrupt) <= set(trial.ending.included), seed


def test_robust_keeps_its_promises_against_a_member_and_contributors():
    check_random_attacks(range(15))


@pytest.mark.campaign
def test_robust_keeps_them_over_many_seeds():
    check_random_attacks(range(15, 300))
