"""Keys and run ids for tests of the transport."""

from parties.transport.identity import Identity, Session
from parties.transport.sealing import Seal


def new_session(identities, label="label"):
    names = tuple(f"p{number}" for number in range(len(identities)))
    return Session(b"study", label, 1, names, [identity.public for identity in identities])


def seal(identities, me, peer, label="label"):
    run_id = new_session(identities, label).run_id
    return Seal(identities[me], run_id, me, peer, identities[peer].public)


def people(count):
    return [Identity() for _ in range(count)]
