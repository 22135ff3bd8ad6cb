"""The lab on studies in which a committee computes, and the other parties only contribute."""

import pytest

import blindsum
from blindsum.lab import audit as lab
from blindsum.scenario.load import load_scenario
from commands import command
from protocol.schemes.shamir.engine import Shamir

SALARIES = {"ana": 52, "bo": 61, "cy": 70, "dee": 48, "eli": 95, "fay": 33, "gus": 41}
MEMBERS, CONTRIBUTORS = list(SALARIES)[:4], list(SALARIES)[4:]


def settings(protocol, **keys):
    return {
        "party": [
            {"name": name, "values": {"salary": salary}, "computes": name in MEMBERS}
            for name, salary in SALARIES.items()
        ],
        "protocol.name": protocol,
        **{key.replace("__", "."): value for key, value in keys.items()},
    }


def attacked(protocol, corrupt, **keys):
    overrides = settings(protocol, adversary__corrupt=corrupt, **keys)
    return blindsum.run("two-collude", broker="memory", overrides=overrides, seed=1)


@pytest.mark.parametrize(
    ("protocol", "corrupt", "leak", "recovered"),
    [
        ("additive", MEMBERS[:3], "none-found", []),
        ("additive", MEMBERS, "protocol", CONTRIBUTORS),
        ("shamir", ["ana", "eli", "fay"], "none-found", []),
        ("shamir", ["eli"], "none-found", []),
        ("shamir", ["ana", "bo"], "protocol", ["cy", "dee", *CONTRIBUTORS]),
        ("shamir", list(SALARIES)[:-1], "output", ["gus"]),
        ("robust", ["ana", "bo"], "protocol", ["cy", "dee", *CONTRIBUTORS]),
    ],
)
@pytest.mark.campaign
def test_enough_members_read_every_contribution(protocol, corrupt, leak, recovered):
    simulation = attacked(protocol, corrupt, adversary__effort=0.7).simulation
    assert (simulation.outcome, simulation.leak) == ("correct", leak)
    assert simulation.recovered == {name: {"salary": SALARIES[name]} for name in recovered}


def test_masks_that_one_member_knows_are_found_out(monkeypatch):
    async def first_members_masks(self, count):
        drawn = self.rng.elements(count) if self.me == 0 else None
        return (await self._deal("random", drawn, [0], (count,)))[0]

    monkeypatch.setattr(Shamir, "masks", first_members_masks)
    assert set(attacked("shamir", ["ana"]).simulation.recovered) == set(CONTRIBUTORS)


def test_a_whole_committee_can_only_observe():
    with pytest.raises(blindsum.InputError, match="whole committee"):
        attacked("shamir", MEMBERS, adversary__strategy="tamper")
    with pytest.raises(blindsum.InputError, match="no honest party"):
        attacked("shamir", list(SALARIES))


@pytest.mark.parametrize(
    ("protocol", "strategy", "outcome", "dropped", "blamed"),
    [
        ("shamir", "out-of-range", "wrong", [], []),
        ("robust", "out-of-range", "correct", [], ["fay"]),
        ("robust", "garbage", "correct", ["fay"], []),
    ],
)
def test_a_contributor_that_cheats_is_judged(protocol, strategy, outcome, dropped, blamed):
    result = attacked(protocol, ["fay"], adversary__strategy=strategy, adversary__effort=0)
    assert result.simulation.attack.acted
    assert (result.simulation.outcome, result.dropped, result.blamed) == (outcome, dropped, blamed)


def test_only_the_member_that_crashed_is_named():
    result = attacked("additive", ["ana"], adversary__strategy="crash", adversary__effort=0)
    assert (result.dropped, "ana went silent" in result.reason) == (["ana"], True)


@pytest.fixture
def audit(monkeypatch):
    monkeypatch.setattr(lab, "on_all_cores", lambda jobs: enumerate(job() for job in jobs))

    def run(protocol, **keys):
        return lab.audit(load_scenario("salaries", settings(protocol, **keys)), 6000, seed=3)

    return run


@pytest.mark.parametrize("mode", ["curator", "distributed", "local"])
@pytest.mark.campaign
@pytest.mark.usefixtures("release_only")
def test_an_audit_of_a_contributor_measures_just_under_the_claim(audit, mode):
    report = audit("additive", release__mode=mode)
    assert report["target"] == "gus"
    assert 0.7 < report["epsilon_lower_bound"] <= 1


@pytest.mark.parametrize(
    ("protocol", "keys", "on"),
    [
        ("shamir", {"adversary__corrupt": ["ana", "bo"]}, "messages"),
        (
            "additive",
            {
                "adversary__corrupt": ["ana", "bo", "cy", "eli", "fay"],
                "release__mode": "distributed",
            },
            "release",
        ),
    ],
)
@pytest.mark.campaign
def test_an_audit_catches_a_coalition_past_the_guarantee(audit, protocol, keys, on):
    report = audit(protocol, **keys)
    assert (report["violated"], report["test"]["on"]) == (True, on)


def test_an_audit_says_when_it_left_the_messages_out(audit):
    report = audit("shamir", adversary__corrupt=["ana", "bo"], adversary__effort=0)
    assert "messages were not audited" in report["caveats"][0]


def test_a_sweep_refuses_contributors():
    printed = command("sweep", "two-coins", "--set=split.committee=2")
    assert (printed.status, "Remove split.committee" in printed.err) == (2, True)
