"""Two colluders of seven try to split the honest five over what the first of them said."""

import pytest

from blindsum.attacks.strategy import Strategy
from blindsum.simulator.execution import execute
from blindsum.simulator.roles import Role, assign_roles
from parties.transport.mailbox import Envelope
from protocol.broadcast import agreement, dolev_strong
from protocol.broadcast.agreement import Agreement
from protocol.broadcast.dolev_strong import countersigned, read_entry
from protocol.broadcast.statements import Statements
from protocol.core.messages import digest, pack, pack_numbers
from protocol.core.signing import Verifier
from trials import adversary_of, params_of, program_study

COLLUDERS, HONEST = (0, 1), (2, 3, 4, 5, 6)
TOLD_NO, FAVOURED = (5, 6), (2, 3)
# The statements are round 1 and the echo is round 2.
LAST_RELAY = 5


def late_chain(relay, padded=False):
    """Three honest parties hear "yes" and two "no". The colluders' own views would tip it to "no".

    They show those views only to two parties, in the given relay, signed by both of them.
    """
    keys = {}

    class LateChain(Strategy):
        relays = 0

        def messages(self, step, outgoing):
            keys[self.me] = self.engine.keys
            if step == "headers":
                self.round_id = self.engine.agreement.round_id
                no = b"no", keys[self.me].sign("statement", self.round_id, digest(b"no"))
                return {**outgoing, **dict.fromkeys(TOLD_NO if self.me == 0 else (), no)}
            if step != "relay":
                return outgoing
            self.relays += 1
            if self.relays == 1:
                self.view = (digest(b"no"), *read_entry(outgoing[self.me][1])[1][1:])
            shown = FAVOURED if self.relays == relay else ()
            return {j: (b"", self.chain()) if j in shown else () for j in outgoing}

        def chain(self):
            chain = {}
            for signer in (self.me, 1 - self.me):
                entry = countersigned(
                    keys[signer], signer, self.round_id, self.me, self.view, chain
                )
                chain = read_entry(entry)[2]
            chain |= {6: bytes(64)} if padded else {}
            return pack(b"".join(self.view), pack_numbers(chain), *chain.values())

    return LateChain


def agree(strategy, delay=None):
    """Return what each honest party settled on as party 0's statement, or None if it aborted."""

    async def task(engine):
        return await engine.agreement.agree("headers", b"yes")

    study = program_study(params_of("robust", 7))
    roles = assign_roles(
        [Role(study, me, task) for me in range(7)], adversary_of(strategy, COLLUDERS), 0
    )
    reports = execute(roles, "memory", delay).reports
    outcomes = [reports[me].outcome for me in HONEST]
    assert all(said[me] == b"yes" for said in filter(None, outcomes) for me in said if me)
    return [said and said[0] for said in outcomes]


@pytest.mark.parametrize(("relay", "settled"), [(2, b"no"), (3, b"yes")])
def test_a_chain_reaches_everyone_or_no_one(relay, settled):
    assert agree(late_chain(relay)) == [settled] * 5


def test_with_one_relay_fewer_a_late_chain_stops_the_run(monkeypatch):
    def one_fewer(context, statements, view, rounds, shortcut):
        return dolev_strong.broadcast_views(context, statements, view, rounds - 1, shortcut)

    monkeypatch.setattr(agreement, "broadcast_views", one_fewer)
    assert None in agree(late_chain(2))


def test_without_counting_signatures_a_late_chain_stops_the_run(monkeypatch):
    class LongEnough(dict):
        def __len__(self):
            return 7

    def uncounted(part):
        origin, view, chain = read_entry(part)
        return origin, view, LongEnough(chain)

    monkeypatch.setattr(dolev_strong, "read_entry", uncounted)
    assert None in agree(late_chain(3))


def test_without_checking_signatures_a_padded_chain_stops_the_run(monkeypatch):
    assert agree(late_chain(3, padded=True)) == [b"yes"] * 5
    real = Verifier.verify
    monkeypatch.setattr(Verifier, "verify", lambda *it: it[3] == "view" or real(*it))
    assert None in agree(late_chain(3, padded=True))


def test_without_the_vote_a_lossy_network_gives_two_outcomes(monkeypatch):
    def lose_the_last_relay(sender, recipient, data):
        lost = sender in FAVOURED and recipient > 3 and Envelope.unpacked(data).round == LAST_RELAY
        return None if lost else 0

    assert len(set(agree(late_chain(2), lose_the_last_relay)) - {None}) <= 1
    real = Agreement._collect

    async def no_vote(self, purpose, *rest):
        return self.members if purpose == "vote" else await real(self, purpose, *rest)

    monkeypatch.setattr(Agreement, "_collect", no_vote)
    assert set(agree(late_chain(2), lose_the_last_relay)) == {b"yes", b"no"}


def test_a_flood_of_relayed_statements_is_not_checked(monkeypatch):
    class Flood(Strategy):
        def messages(self, step, outgoing):
            junk = pack(pack_numbers([2]), b"junk", bytes(64))
            flood = {"echo": (), "relay": (pack(*[junk] * 1000),)}
            return {j: flood.get(step, message) for j, message in outgoing.items()}

    sizes = []
    monkeypatch.setattr(Statements, "add_relayed", lambda it, new: sizes.append(len(new)))
    assert agree(Flood) == [b"yes"] * 5
    assert max(sizes) == 2 * 7 * 7
