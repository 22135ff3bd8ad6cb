"""Each test runs one attack twice: against robust as it is, and with one defence taken out."""

import numpy as np
import pytest

from blindsum.attacks.lies import Tamper
from blindsum.attacks.strategy import Strategy
from protocol.broadcast.evidence import Finding, finding_evidence, sign_finding
from protocol.circuits import claims
from protocol.circuits.claims import Claims
from protocol.core import field
from protocol.core.decoding import fit
from protocol.core.engine import Engine
from protocol.core.messages import digest, pack, pack_numbers, unpack, unpack_numbers
from protocol.core.signing import Verifier
from protocol.schemes.robust import closing, dealing
from protocol.schemes.robust import engine as robust
from protocol.schemes.robust.verifiable import VerifiableSharing
from trials import Trial, adversary_of, params_of

CHECKS = dealing.check_count(params_of("robust", 4))


def attack(strategy, cheater=3, workload="exact"):
    return Trial(params_of("robust", 4), workload, adversary_of(strategy, [cheater]))


def survived(trial):
    trial.assert_finished()
    return trial.offences


def pass_every_claim(monkeypatch):
    monkeypatch.setattr(Claims, "verdict", lambda *_: field.zeros(1))


def test_without_the_dealing_check_a_bad_dealer_frames_its_victim(monkeypatch):
    assert survived(attack("bad-deal")) == {3: Finding.BAD_DEALING.value}
    monkeypatch.setattr(dealing, "_sums", lambda *_: field.zeros(CHECKS))
    assert attack("bad-deal").offences[0] == "opened a false share"


# Sets of at most t parties number about 2^2, 2^7, 2^24, 2^57, 2^88 and 2^179, and p is about 2^61.
@pytest.mark.parametrize(("n", "checks"), [(4, 2), (10, 2), (28, 3), (64, 3), (100, 4), (200, 5)])
def test_a_dealing_has_more_checks_where_more_sets_of_parties_could_be_cut_off(n, checks):
    assert dealing.check_count(params_of("robust", n)) == checks


def test_a_bad_dealing_is_caught_with_more_checks_too(monkeypatch):
    monkeypatch.setattr(dealing, "SECURITY", 250)
    assert survived(attack("bad-deal")) == {3: Finding.BAD_DEALING.value}


class FitsTheWeights(Strategy):
    """Works out the weights, then gives party 1 a false share and masks that make up for it."""

    def messages(self, step, outgoing):
        if step != "input":
            return outgoing
        engine, (shares, salt) = self.engine, outgoing[1]
        round_id = digest(engine.keys.run_id, engine.agreement.round_id)
        commitments = b"".join(dealing.digest(*message) for message in outgoing.values())
        weights = dealing._weights(
            engine.rng, round_id, commitments, (CHECKS, shares.size - CHECKS)
        )
        shift = field.zeros(shares.size)
        shift[0], shift[-CHECKS:] = 1, field.sub(field.element(0), weights[:, 0])
        return {**outgoing, 1: (field.add(shares, shift), salt)}


def test_without_commitments_a_dealer_fits_false_shares_to_the_check(monkeypatch):
    assert survived(attack(FitsTheWeights)) == {}
    monkeypatch.setattr(dealing, "digest", lambda *it: bytes(32) if len(it) == 2 else digest(*it))
    assert attack(FitsTheWeights).offences[1] == "opened a false share"


def test_if_complaints_are_believed_a_false_one_excludes_an_honest_dealer(monkeypatch):
    assert survived(attack("false-accuse")) == {3: Finding.FALSE_ACCUSATION.value}

    async def believe(self, state):
        ours = dict.fromkeys(self.lacking("complaints", state, state.headers), b"")
        tables = await self._agree_on_tables("complaints", ours, state.headers, bytes)
        return {dealer for table in tables.values() for dealer in table}

    monkeypatch.setattr(VerifiableSharing, "_settle_complaints", believe)
    assert attack("false-accuse").ending.included == (1, 2, 3)


class KeepsOneParcel(Strategy):
    def messages(self, step, outgoing):
        return {j: m for j, m in outgoing.items() if (j, step) != (0, "input")}


def test_if_complaints_are_ignored_a_withheld_parcel_frames_its_victim(monkeypatch):
    assert survived(attack(KeepsOneParcel)) == {}

    async def ignore(self, state):
        for dealer, (_, size) in state.headers.items():
            state.shares.setdefault(dealer, field.zeros(size))
        return set()

    monkeypatch.setattr(VerifiableSharing, "_settle_complaints", ignore)
    assert attack(KeepsOneParcel).offences[0] == "opened a false share"


def test_without_the_triple_check_a_false_product_goes_into_the_result(monkeypatch):
    assert survived(attack("bad-multiply", 0, "products")) == {0: Finding.BAD_PRODUCT.value}
    pass_every_claim(monkeypatch)
    assert not attack("bad-multiply", 0, "products").is_right()


def entering(vector):
    class Enters(Strategy):
        def input(self, value, limits):
            return field.encode(vector)

    return Enters


# Two counts and two sums, of at most 10 rows that each hold 0 to 1000.
@pytest.mark.parametrize(
    "vector",
    [[1, 1, 0, 10**15], [-1, 2, 0, 0], [1, 2, 1001, 0], [6, 5, 0, 0]],
    ids=["a huge salary", "a negative count", "a sum beyond its count", "too many rows"],
)
def test_without_the_range_check_an_impossible_input_counts(monkeypatch, vector):
    trial = attack(entering(vector))
    assert survived(trial) == {3: Finding.OUT_OF_RANGE.value}
    assert trial.ending.included == (0, 1, 2)
    pass_every_claim(monkeypatch)
    assert attack(entering(vector)).answer(0) == (sum(trial.inputs[:3]) + vector).tolist()


@pytest.mark.parametrize("vector", [[0, 0, 0, 0], [10, 0, 10_000, 0], [3, 7, 0, 7000]])
def test_an_input_at_the_edge_of_the_range_counts(vector):
    trial = attack(entering(vector))
    assert trial.offences == {}
    assert trial.answer(0) == (sum(trial.inputs[:3]) + vector).tolist()


def test_without_squaring_the_digits_one_large_digit_passes_the_range_check(monkeypatch):
    def all_in_the_lowest_digit(value, limits):
        if value.max() < 10**15:
            return claims.with_digits(value, limits)
        used = claims._weights(limits) > 0
        digits = field.zeros(used.shape)
        digits[:, 0] = limits.slacks(value)
        return np.concatenate([value, digits[used]])

    def sums_only(dealt, limits):
        real = claims.range_claims(dealt, limits)
        return Claims(*[np.zeros_like(real.x)] * 3, real.zeros)

    # The cheater's side: it forges digits that add up, and goes through with the proof.
    monkeypatch.setattr(robust, "with_digits", all_in_the_lowest_digit)
    monkeypatch.setattr(Claims, "hold", lambda _: True)
    huge = entering([1, 1, 0, 10**15])
    assert survived(attack(huge)) == {3: Finding.OUT_OF_RANGE.value}
    monkeypatch.setattr(robust, "range_claims", sums_only)
    assert attack(huge).answer(0)[-1] > 10**15


def test_without_decoding_a_false_share_changes_the_result(monkeypatch):
    assert survived(attack("tamper", 0)) == {0: "opened a false share"}
    monkeypatch.setattr(robust, "decode", lambda shares, t: (fit(shares, t)[0], {}))
    assert not attack("tamper", 0).is_right()


class HoldsOneBackFromTheCurator(Tamper):
    def messages(self, step, outgoing):
        return {j: m for j, m in outgoing.items() if (j, step) != (0, "verdicts")}


@pytest.mark.parametrize("slowest", [0.01, 0.33])
def test_without_word_of_the_hand_over_one_cheater_starves_the_curator(monkeypatch, slowest):
    params, adversary = params_of("robust", 4), adversary_of(HoldsOneBackFromTheCurator, [3])

    def run():
        def delay(sender, recipient, data):
            return slowest * params.timeout * (0 in (sender, recipient))

        return Trial(params, "curator", adversary, delay=delay)

    assert survived(run()) == {3: Finding.WRONG_TOTAL.value}
    monkeypatch.setattr(robust.Robust, "hand_over", Engine.hand_over)
    assert not run().held


class PutsWordsInAMouth(Strategy):
    """Spoils the echo, then relays a statement in party 0's name under its own signature."""

    def messages(self, step, outgoing):
        forged = pack(pack_numbers([0]), b"forged", self.engine.keys.sign("statement"))
        changes = {"echo": (), "relay": (pack(forged), *outgoing[self.me][1:])}
        return {j: changes.get(step, message) for j, message in outgoing.items()}


def test_without_statement_signatures_a_relay_frames_an_honest_party(monkeypatch):
    assert survived(attack(PutsWordsInAMouth)) == {}
    real = Verifier.verify
    monkeypatch.setattr(Verifier, "verify", lambda *it: it[3] == "statement" or real(*it))
    assert 0 in attack(PutsWordsInAMouth).ending.blamed


class BearsFalseWitness(Strategy):
    async def shares(self, step, shares):
        engine, finding = self.engine, Finding.OUT_OF_RANGE
        witness = {self.me: sign_finding(engine.keys, 0, finding)}
        engine.evidence[0] = finding_evidence(finding, engine.agreement.first_words[0], witness)
        return shares


def test_without_checking_evidence_a_cheater_names_whom_it_likes(monkeypatch):
    assert survived(attack(BearsFalseWitness)) == {}
    monkeypatch.setattr(closing, "verdict", lambda *it: unpack_numbers(unpack(it[3])[1]))
    assert list(attack(BearsFalseWitness).ending.blamed) == [0]
