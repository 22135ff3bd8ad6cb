"""Verifiable sharing: every dealer is bound to one value or left out, the same at all honest parties.

1. Each dealer sends its parcels, and the members agree on each dealer's header.
2. Each member says whose parcel it lacks or found bad, with a one-time key for each.
3. Those dealers publish the parcel again, sealed under that key.
4. If it is still bad, the member gives up the key. Everyone opens the parcel, and one of the two
   is shown to have cheated.

Silence never publishes a share. Only step 4 does, and then the dealer or the holder is corrupt.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from protocol.broadcast.evidence import Finding
from protocol.core.engine import Shape
from protocol.core.field import Elements
from protocol.core.messages import (
    Malformed,
    Message,
    as_bytes,
    as_strings,
    digest,
    pack,
    pack_numbers,
    unpack,
    unpack_numbers,
)
from protocol.core.parameters import PartyContext
from protocol.schemes.majority import HonestMajority
from protocol.schemes.robust.dealing import Header, check_count, checked_shares, make_dealing
from protocol.schemes.robust.resealing import KEY_BYTES, as_public_key, public_half, seal, unseal

# Given a dealer and the shape that it announces, returns how many values it must deal.
# It raises Malformed if that dealer may not announce that shape.
SizeOf = Callable[[int, Shape], int]


@dataclass
class Round:
    """What a member knows about one round of dealings."""

    round_id: bytes
    sent: Mapping[int, Message]
    headers: dict[int, tuple[Header, int]] = field(default_factory=dict)
    shares: dict[int, Elements] = field(default_factory=dict)
    guilty: dict[int, Finding] = field(default_factory=dict)


class VerifiableSharing(HonestMajority):
    def __init__(self, context: PartyContext) -> None:
        super().__init__(context)
        # Cheating that every member saw for itself.
        self.findings: dict[int, Finding] = {}

    def proven_cheaters(self) -> set[int]:
        return set(self.findings)

    def expel(self, guilty: Mapping[int, Finding]) -> None:
        self.findings = {**guilty, **self.findings}
        self.agreement.remove(guilty)

    async def deal_verifiably(
        self, step: str, secrets: Elements, shape: Shape, size_of: SizeOf
    ) -> dict[int, tuple[Shape, Elements]]:
        """Every member deals. Return the announced shape and our shares of each sound dealing."""
        round_id = digest(self.keys.run_id, self.agreement.round_id)
        masks = self.rng.elements(check_count(self.params))
        parcels = self.split(step, np.concatenate([secrets, masks]))
        header, sent = make_dealing(self.rng, round_id, self.params, shape, parcels, secrets.size)
        state = Round(round_id, sent)
        received = await self.net.exchange(step, {j: sent[j] for j in self.members})
        for dealer, body in (await self.agreement.agree("headers", header.packed())).items():
            try:
                header = Header.unpacked(self.params, body)
                state.headers[dealer] = header, size_of(dealer, header.shape)
            except Malformed:
                state.guilty[dealer] = Finding.BAD_DEALING
                continue
            with suppress(Malformed):
                state.shares[dealer] = self.check(state, dealer, self.me, received.get(dealer, ()))

        unanswered = await self._settle_complaints(state)
        self.expel(state.guilty)
        return {
            dealer: (header.shape, state.shares[dealer])
            for dealer, (header, _) in state.headers.items()
            if dealer not in unanswered and dealer not in state.guilty
        }

    def check(self, state: Round, dealer: int, party: int, message: Message) -> Elements:
        return checked_shares(self.rng, state.round_id, *state.headers[dealer], party, message)

    def lacking(self, step: str, state: Round, asked: Collection[int]) -> list[int]:
        """Return those of the `asked` dealers of whom we hold no good shares."""
        return [dealer for dealer in asked if dealer not in state.shares]

    async def _settle_complaints(self, state: Round) -> set[int]:
        """Steps 2 to 4. Return the dealers that fell silent instead of answering."""
        private = {
            dealer: self.rng.seed() for dealer in self.lacking("complaints", state, state.headers)
        }
        public = {dealer: public_half(key) for dealer, key in private.items()}
        complaints = await self._agree_on_tables("complaints", public, state.headers, as_public_key)
        if not any(complaints.values()):
            return set()

        ours = {
            member: seal(self.rng.seed(), keys[self.me], pack(*state.sent[member]))
            for member, keys in complaints.items()
            if self.me in keys
        }
        answers = await self._agree_on_tables("answers", ours, complaints, as_bytes)
        unanswered = {dealer for keys in complaints.values() for dealer in keys} - answers.keys()

        def opened(dealer: int, member: int, key: bytes) -> Elements:
            content = unseal(key, answers[dealer].get(member, b""))
            return self.check(state, dealer, member, unpack(content))

        answered = sorted(private.keys() & answers.keys())
        for dealer in answered:
            with suppress(Malformed):
                state.shares[dealer] = opened(dealer, self.me, private[dealer])
        still_bad = {
            dealer: private[dealer] for dealer in self.lacking("disclosures", state, answered)
        }
        disclosures = await self._agree_on_tables(
            "disclosures", still_bad, answers, lambda key: as_bytes(key, KEY_BYTES)
        )
        for member, keys in disclosures.items():
            for dealer, key in keys.items():
                try:
                    if public_half(key) == complaints[member].get(dealer):
                        opened(dealer, member, key)
                    state.guilty.setdefault(member, Finding.FALSE_ACCUSATION)
                except Malformed:
                    state.guilty[dealer] = Finding.BAD_DEALING
        return unanswered

    async def _agree_on_tables(
        self,
        step: str,
        ours: Mapping[int, bytes],
        about: Collection[int],
        form: Callable[[bytes], bytes],
    ) -> dict[int, dict[int, bytes]]:
        """Agree on what each member has to say about other parties. Nonsense says nothing."""
        tables: dict[int, dict[int, bytes]] = {}
        bodies = await self.agreement.agree(step, pack(pack_numbers(ours), *ours.values()))
        for member, body in bodies.items():
            tables[member] = {}
            with suppress(Malformed):
                parties, *entries = as_strings(unpack(body) or (b"",))
                table = dict(zip(unpack_numbers(parties, len(entries)), entries, strict=True))
                tables[member] = {j: form(table[j]) for j in sorted(table) if j in about}
        return tables
