"""Each test runs one attack on the fast path twice: as it is, and with one defence taken out."""

import numpy as np
import pytest

import blindsum
from blindsum.attacks.lies import BadMultiply, shifted
from blindsum.attacks.spoiling import BadReshare, FalseAlarm
from blindsum.attacks.strategy import Strategy
from blindsum.simulator.roles import Crash
from markers import slow
from parties.transport.mailbox import Envelope
from protocol.core import field
from protocol.core.field import P
from protocol.core.randomness import Randomness
from protocol.schemes.attempt import Attempt
from protocol.schemes.robust import checking
from protocol.schemes.robust.engine import Robust
from trials import Trial, adversary_of, params_of


def attack(strategy, workload, cheater=0, protocol="robust", n=4, **keys):
    corrupt = [] if cheater is None else [cheater]
    adversary = adversary_of(strategy, corrupt) if corrupt else None
    return Trial(params_of(protocol, n), workload, adversary, record=True, **keys)


def steps_of(trial):
    return [it.step for it in trial.reports[1].sent if it.recipient == 2]


def assert_redone(trial):
    trial.assert_finished()
    assert "multiply" in steps_of(trial)


def is_lost(trial):
    return (
        not trial.held or not trial.is_right() or bool(trial.ending.blamed.keys() - trial.corrupt)
    )


@pytest.mark.parametrize("workload", ["products", "comparison", "noise"])
def test_with_no_cheater_no_triple_is_made(workload):
    (trial := attack(None, workload, None)).assert_finished()
    assert "syndrome" in steps_of(trial)
    assert "multiply" not in steps_of(trial)


def test_the_same_members_do_not_try_twice_but_go_fast_again_once_the_cheater_is_expelled():
    assert steps_of(attack("false-alarm", "products")).count("reshare") == 1
    steps = steps_of(trial := attack("bad-multiply", "products"))
    trial.assert_finished()
    assert [it for it in steps if it in ("reshare", "multiply")] == [
        "reshare",
        "multiply",
        "reshare",
    ]


class WrongInTheFastPath(BadMultiply):
    def products(self, products):
        return products if self.engine.failed_among else shifted(products)


@pytest.mark.parametrize(
    ("strategy", "workload"),
    [(WrongInTheFastPath, "products"), ("bad-gate", "noise"), ("bad-shuffle", "sorting")],
)
def test_without_the_syndrome_a_false_product_goes_into_the_result(monkeypatch, strategy, workload):
    assert_redone(attack(strategy, workload))
    monkeypatch.setattr(checking, "are_zero", lambda _: True)
    assert not attack(strategy, workload).is_right()


class BadReshareToTheLast(BadReshare):
    """The last party's shares play no part in reading the syndrome."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.honest.reverse()


def test_without_fingerprints_a_bad_dealer_frames_its_victim(monkeypatch):
    class Late(BadReshareToTheLast):
        def parcels(self, step, parcels):
            self.seen = getattr(self, "seen", 0) + (step == "reshare")
            return super().parcels(step, parcels) if self.seen == 2 else parcels

    assert_redone(attack(Late, "products"))
    monkeypatch.setattr(checking, "lie_on_a_polynomial", lambda *_: True)
    assert attack(Late, "products").offences == {3: "opened a false share"}


class LiesInAMaskedOpening(Strategy):
    async def shares(self, step, shares):
        fast = self.engine.included and not self.engine.failed_among
        return shifted(shares, 2**59 + 12345) if step == "masked" and fast else shares


def test_without_comparing_all_shares_a_lie_in_a_masked_opening_turns_a_comparison(monkeypatch):
    def wrong():
        return [
            not attack(LiesInAMaskedOpening, "comparison", seed=it).is_right() for it in range(4)
        ]

    assert not any(wrong())
    monkeypatch.setattr(checking, "lie_on_a_polynomial", lambda *_: True)
    assert any(wrong())


KNOWN_COIN = bytes(32)


class CancelsItsErrors(Strategy):
    """Adds errors to three products, at right angles to both rows of the weights that it expects."""

    def products(self, products):
        if not self.engine.failed_among:
            u, v = Randomness().challenge(KNOWN_COIN, (2, products.size))[:, :3].astype(object)
            errors = np.roll(u, -1) * np.roll(v, 1) - np.roll(u, 1) * np.roll(v, -1)
            products[:3] = field.add(products[:3], (errors % P).astype(np.uint64))
        return products


def test_with_a_coin_known_beforehand_false_products_cancel_in_the_check(monkeypatch):
    assert_redone(attack(CancelsItsErrors, "products"))
    monkeypatch.setattr(checking, "digest", lambda *_: KNOWN_COIN)
    assert not attack(CancelsItsErrors, "products").is_right()


def test_if_silence_freed_a_place_the_network_could_cut_off_the_check(monkeypatch):
    def run():
        def delay(sender, recipient, data):
            return None if 3 in (sender, recipient) else 0

        return attack(BadMultiply, "products", delay=delay)

    (trial := run()).assert_safe()
    assert "reshare" not in steps_of(trial)
    monkeypatch.setattr(Robust, "_may_attempt", lambda it: it.members != it.failed_among)
    assert not run().is_right()


class AlarmsOne(FalseAlarm):
    def messages(self, step, outgoing):
        return {**outgoing, 1: super().messages(step, outgoing)[1]} if 1 in outgoing else outgoing


def test_without_agreement_on_the_outcome_an_alarm_to_one_party_loses_it(monkeypatch):
    attack(AlarmsOne, "products").assert_finished()

    async def plain(engine, step, body):
        heard = await engine.net.exchange(step, dict.fromkeys(engine.members, (body,)))
        return {i: message[0] for i, message in heard.items()}

    monkeypatch.setattr(Robust, "pool", plain)
    assert 1 not in attack(AlarmsOne, "products").held


class DiesDealingGates(Strategy):
    def messages(self, step, outgoing):
        if step == "gates":
            raise Crash({1: outgoing[1]})
        return outgoing


def test_without_agreeing_on_completion_a_dealer_that_dies_spoils_the_noise_under_shamir(
    monkeypatch,
):
    (trial := attack(DiesDealingGates, "noise", protocol="shamir")).assert_finished()
    assert steps_of(trial).count("random") == 2

    async def unheeded(attempt, step, body):
        return await attempt.engine.pool(step, body)

    monkeypatch.setattr(Attempt, "agree_if_sound", unheeded)
    assert is_lost(attack(DiesDealingGates, "noise", protocol="shamir"))


class DiesAtCompletion(Strategy):
    def messages(self, step, outgoing):
        if step == "completion":
            raise Crash
        return outgoing


def test_under_shamir_a_sound_attempt_outlasts_the_parties_that_made_it():
    trial = Trial(params_of("shamir", 6), "noise", adversary_of(DiesAtCompletion, [0]), record=True)
    trial.assert_finished()
    assert steps_of(trial).count("random") == 1


def test_under_shamir_a_dealer_that_missed_a_share_and_then_died_spoils_no_result():
    def delay(sender, recipient, data):
        return None if (sender, recipient, Envelope.unpacked(data).step) == (1, 0, "random") else 0

    attack(DiesAtCompletion, "noise", protocol="shamir", delay=delay).assert_finished()


@pytest.mark.parametrize(("strategy", "warned"), [("observe", False), ("false-alarm", True)])
def test_a_run_says_that_it_was_slowed_where_no_one_is_named(strategy, warned):
    keys = {"release.mode": "joint", "release.epsilon": 1, "adversary.effort": 0}
    result = blindsum.run(
        "cheater", broker="memory", overrides=keys | {"adversary.strategy": strategy}
    )
    assert any("fast path failed" in it for it in result.warnings) == warned


@pytest.mark.parametrize("protocol", ["shamir", *slow("robust")])
def test_one_lost_message_at_any_round_costs_no_more_than_time_or_that_party(protocol):
    rounds = {it.round for it in attack(None, "comparison", None, protocol).reports[0].sent}
    for lost in rounds:

        def delay(sender, recipient, data, lost=lost):
            return None if (sender, recipient, Envelope.unpacked(data).round) == (0, 2, lost) else 0

        trial = attack(None, "comparison", None, protocol, delay=delay)
        trial.assert_safe()
        assert len(trial.held) >= 3, lost
