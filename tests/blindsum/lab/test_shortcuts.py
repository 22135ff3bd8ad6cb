"""What the lab does to save time, each held against the long way round."""

import numpy as np
import pytest

from blindsum.attacks.corruption import play_corrupt
from blindsum.lab.laboratory import Laboratory
from blindsum.lab.layout import ViewLayout
from blindsum.lab.probing import Model
from blindsum.lab.replay import Replay
from blindsum.lab.views import Place, pooled_view
from blindsum.scenario.load import load_scenario
from blindsum.simulator.in_memory import ReplayKeys, RunKeys, run_in_memory
from blindsum.simulator.roles import Adversary, assign_roles, blank_roles, roles_for
from markers import slow
from parties.transport.mailbox import Envelope
from parties.transport.memory import MemoryNetwork, MemoryWire
from protocol.core import field
from protocol.core.messages import digest, pack
from protocol.schemes import SCHEMES

PARTIES = 5


def study_and_inputs(protocol, mode="curator"):
    settings = {"protocol.name": protocol, "release.mode": mode, "release.epsilon": 1}
    study = load_scenario("three-collude", settings).study
    return study, [np.full(study.plan.size, 1)] * PARTIES


@pytest.mark.parametrize(("mode", "stops_early"), [("curator", True), ("exact", False)])
@pytest.mark.parametrize("protocol", ["shamir", *slow("additive", "robust")])
def test_probes_that_stop_early_find_every_slope(monkeypatch, protocol, mode, stops_early):
    study, inputs = study_and_inputs(protocol, mode)
    roles, run, ends = blank_roles(study, inputs), Replay.run, []

    def noted(replay, *arguments):
        ends.append(replay.last_round)
        return run(replay, *arguments)

    def parties_rows():
        model = Laboratory(roles, range(len(roles)), 0, honest=[PARTIES]).model
        rows = np.flatnonzero(model.linear).tolist()
        return {it: model.terms.get(it) for it in rows if model.layout.place(it).holder < PARTIES}

    monkeypatch.setattr(Replay, "run", noted)
    quick = parties_rows()
    assert (ends.count(1) > 1) == stops_early
    monkeypatch.setattr(Model, "_first_round", lambda *_: None)
    assert quick == parties_rows()


@pytest.mark.parametrize("protocol", SCHEMES)
def test_observers_see_what_they_would_in_an_honest_run(protocol):
    study, inputs = study_and_inputs(protocol)
    observers, keys = Adversary((1, 3), "observe", play_corrupt), RunKeys(study)

    def view(adversary):
        roles = assign_roles(roles_for(study, inputs), adversary, 1, record=True)
        sights = pooled_view(run_in_memory(roles, run_keys=keys), observers)
        # SEAL draws its own randomness, so only a ciphertext's length repeats.
        return {
            place: len(part) if study.scheme.encrypts and isinstance(part, bytes) else pack(part)
            for place, part in sights.items()
            if place.step != "dealt"
        }

    assert view(observers) == view(None)


@pytest.mark.parametrize("kind", [RunKeys, ReplayKeys])
def test_a_remembered_signature_is_good_for_nothing_else(kind):
    keys, values = kind(study_and_inputs("shamir")[0]), field.zeros(2)
    verify = keys.signer(1).verify
    for part, other in ((b"yes", b"no"), (values, digest(values))):
        signature = keys.signer(0).sign("vote", part)
        assert verify(0, signature, "vote", part)
        assert not verify(0, signature, "vote", other)
        assert not verify(0, signature, "echo", part)
        assert not verify(2, signature, "vote", part)
        assert keys.session.verifier().verify(0, signature, "vote", part) == (kind is RunKeys)


def test_recipients_of_one_message_share_no_array():
    wire, data = MemoryWire(MemoryNetwork(), 0), Envelope(1, "open", "", (field.zeros(2),)).packed()
    wire.unpack(data).message[0][:] = 7
    assert not wire.unpack(data).message[0].any()


def test_a_view_without_bytes_or_without_anything_can_be_read():
    sights = {Place("own", 0): field.encode([3, 4])}
    layout = ViewLayout(sights, ())
    assert [it.tolist() for it in layout.read(sights)] == [[3, 4], [True, True]]
    assert not layout.read({})[1].any()
    assert not layout.flags([]).any()
