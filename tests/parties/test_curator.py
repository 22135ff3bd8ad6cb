"""What passes between the parties and the curator, watched and altered beneath the sealing."""

from dataclasses import replace

import pytest

import blindsum
from parties.transport.mailbox import Envelope
from parties.transport.memory import MemoryNetwork
from protocol.core import field
from protocol.core.messages import digest, pack_numbers
from protocol.core.signing import Signer, Verifier

ANA, BO, CURATOR = 0, 1, 3


@pytest.fixture
def run_with(monkeypatch):
    """Run the salaries, with `meddle(sender, recipient, letter)` giving what is delivered."""
    carry = MemoryNetwork.carry

    def run(meddle, mode="curator"):
        def meddled(network, sender, recipient, message):
            if envelope := meddle(sender, recipient, Envelope.unpacked(message)):
                carry(network, sender, recipient, envelope.packed())

        monkeypatch.setattr(MemoryNetwork, "carry", meddled)
        return blindsum.run("salaries", broker="memory", seed=1, overrides={"release.mode": mode})

    return run


def raised(part):
    return field.add(part, field.encode([0, 3000]))


@pytest.mark.parametrize(("mode", "recipients"), [("curator", {CURATOR}), ("exact", {0, 1, 2})])
def test_who_is_sent_a_masked_input(run_with, mode, recipients):
    sent_to = set()

    def watch(sender, recipient, envelope):
        if sender != CURATOR and not all(isinstance(part, bytes) for part in envelope.message):
            sent_to.add(recipient)
        return envelope

    assert run_with(watch, mode).status == "released"
    assert sent_to == recipients


def test_a_lying_party_goes_unnoticed_except_by_the_judge(run_with):
    def lie(sender, _, envelope):
        if (sender, envelope.step) == (BO, "total"):
            return replace(envelope, message=(*envelope.message[:-1], raised(envelope.message[-1])))
        return envelope

    result = run_with(lie)
    assert (result.status, result.blamed, result.simulation.outcome) == ("released", [], "wrong")


@pytest.mark.parametrize("named", [(), (ANA, BO)])
def test_a_false_list_of_members_cannot_make_the_curator_add_up_too_few(run_with, named):
    def lie(_, __, envelope):
        if envelope.step == "total":
            return replace(envelope, message=(pack_numbers(named), envelope.message[-1]))
        return envelope

    assert run_with(lie).status == "aborted"


@pytest.mark.parametrize(("silent", "name"), [(BO, "bo"), (CURATOR, "curator")])
def test_silence_aborts_the_run_and_is_named(run_with, silent, name):
    result = run_with(lambda sender, _, envelope: None if sender == silent else envelope)
    assert (result.status, result.results) == ("aborted", [])
    assert f"{name} went silent" in result.reason


def test_a_forged_release_is_stopped_only_by_its_signature(run_with, monkeypatch):
    def forge(_sender, _recipient, envelope):
        if envelope.step == "release":
            return replace(envelope, message=(raised(envelope.message[0]), *envelope.message[1:]))
        return envelope

    assert run_with(forge).status == "aborted"
    monkeypatch.setattr(Verifier, "verify", lambda *_: True)
    assert run_with(forge).status == "released"


def test_a_curator_that_signs_two_results_is_caught(run_with, monkeypatch):
    signers, sign = {}, Signer.sign

    def remember(signer, purpose, *parts):
        signers[purpose] = signer
        return sign(signer, purpose, *parts)

    def equivocate(_, recipient, envelope):
        if (recipient, envelope.step) != (ANA, "release"):
            return envelope
        totals, checked, _, *rest = envelope.message
        signature = signers["release"].sign("release", digest(raised(totals), checked))
        return replace(envelope, message=(raised(totals), checked, signature, *rest))

    monkeypatch.setattr(Signer, "sign", remember)
    assert "signed different results" in run_with(equivocate).reason
