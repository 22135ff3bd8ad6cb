"""With messages late or lost at the adversary's will, robust may abort but keeps its secrets."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from parties.transport.mailbox import Envelope
from protocol.core.decoding import fit
from protocol.core.messages import Malformed, pack, unpack, unpack_numbers
from protocol.schemes.robust import verifiable
from protocol.schemes.robust.engine import Robust
from trials import Trial, adversary_of, params_of


def hostile_trial(seed, workloads=("exact", "curator")):
    choose = random.Random(f"network {seed}")
    params = params_of("robust", choose.choice([4, 4, 4, 7]))
    strategy = choose.choice(["observe", "observe", "random", "equivocate", "false-accuse"])
    adversary = adversary_of(strategy, choose.sample(range(params.n), params.threshold), seed)
    rate, victim = choose.choice([0, 0.01, 0.05]), choose.randrange(params.n)
    steps = choose.sample(["input", "input", "headers", "echo", "complaints", "answers", "vote"], 2)

    def delay(sender, recipient, data):
        aimed = victim in (sender, recipient) and Envelope.unpacked(data).step in steps
        if choose.random() < (0.5 if aimed else rate):
            return choose.choice([None, choose.uniform(0.4, 3) * params.timeout])
        return 0

    return Trial(params, choose.choice(workloads), adversary, seed, delay, record=True)


def honest_messages(trial, *steps):
    sent = (record for party in trial.honest for record in trial.reports[party].sent)
    return [record for record in sent if not steps or record.step in steps]


def published_parcels(trial):
    """Return the dealer and holder, both honest, of each parcel that the coalition could read."""
    to_coalition = (it for it in honest_messages(trial) if it.recipient in trial.corrupt)
    wire = b"".join(pack(*record.message) for record in to_coalition)
    keys_given_up = set()
    for record in honest_messages(trial, "disclosures"):
        with suppress(Malformed):
            dealers = unpack_numbers(unpack(record.message[0])[0])
            keys_given_up |= {(dealer, record.sender) for dealer in dealers}
    return {
        (it.sender, it.recipient)
        for it in honest_messages(trial, "input")
        if it.recipient in trial.honest
        and (pack(it.message[0]) in wire or (it.sender, it.recipient) in keys_given_up)
    }


def check(seeds, monkeypatch):
    admitted, real, seen = {}, Robust.admit, Counter()
    monkeypatch.setattr(
        Robust, "admit", lambda it, *rest: admitted.setdefault(it.me, real(it, *rest))
    )
    for seed in seeds:
        admitted.clear()
        trial = hostile_trial(seed)
        trial.assert_safe()
        assert not published_parcels(trial), seed
        shares = {it.sender: it.message for it in honest_messages(trial, "open", "total")}
        assert len({tuple(admitted[party]) for party in shares}) <= 1, seed
        if len(shares) > trial.params.threshold:
            place = trial.workload == "curator"
            points = {party: message[place] for party, message in shares.items()}
            assert not fit(points, trial.params.threshold)[1], seed
        seen["finished" if trial.held else "aborted"] += 1
        seen["sent again"] += bool(honest_messages(trial, "answers"))
        seen["left out"] += bool(trial.held and set(trial.honest) - set(trial.ending.included))
    assert all(seen[what] for what in ("finished", "aborted", "sent again", "left out")), seen


def test_one_total_is_opened_and_no_honest_share(monkeypatch):
    check(range(24), monkeypatch)


@pytest.mark.campaign
def test_one_total_is_opened_and_no_honest_share_over_many_seeds(monkeypatch):
    check(range(24, 400), monkeypatch)


@pytest.mark.parametrize("seeds", [10, pytest.param(100, marks=pytest.mark.campaign)])
def test_a_product_is_right_or_is_not_opened(seeds):
    finished = set()
    for seed in range(seeds):
        trial = hostile_trial(seed, ["products"])
        trial.assert_safe()
        finished.add(bool(trial.held))
    assert finished == {True, False}


def test_without_sealing_the_answers_a_lost_parcel_is_published(monkeypatch):
    def lose_one_parcel(sender, recipient, data):
        return None if (sender, recipient, Envelope.unpacked(data).step) == (0, 2, "input") else 0

    def run():
        adversary = adversary_of("observe", [3])
        return Trial(params_of("robust", 4), "exact", adversary, delay=lose_one_parcel, record=True)

    trial = run()
    trial.assert_finished()
    assert not published_parcels(trial)
    monkeypatch.setattr(verifiable, "seal", lambda _, __, content: content)
    monkeypatch.setattr(verifiable, "unseal", lambda _, content: content)
    assert published_parcels(run()) == {(0, 2)}
