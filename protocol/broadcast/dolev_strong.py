"""Broadcast from signed messages (Dolev and Strong), run for every member's view at once."""

from collections import defaultdict
from contextlib import suppress

from protocol.broadcast.statements import DIGEST_BYTES, Statement, Statements, View
from protocol.core.channel import Shortcut
from protocol.core.messages import (
    Malformed,
    Message,
    Part,
    as_strings,
    pack,
    pack_numbers,
    unpack,
    unpack_numbers,
)
from protocol.core.parameters import PartyContext
from protocol.core.signing import Signer

# Who has signed a view, in order. The first is the member whose view it is.
Chain = dict[int, bytes]


async def broadcast_views(
    context: PartyContext, statements: Statements, mine: View, rounds: int, shortcut: Shortcut
) -> list[View]:
    """Return the views that were broadcast without contradiction.

    In round k a view is accepted on k signatures, and passed on with one more. If fewer than
    `rounds` members are faulty, then a view accepted in the last round has an honest signer, who
    passed it to everyone. So, if messages are on time, all honest members return the same list.
    """
    me, members = context.net.me, statements.members
    accepted: defaultdict[int, list[View]] = defaultdict(list, {me: [mine]})
    fresh: list[tuple[int, View, Chain]] = [(me, mine, {})]
    passed_on: set[Statement] = set()
    # No honest member passes on more. Checking a cheater's surplus could make us miss a deadline.
    most_views = 2 * len(members)
    most_statements = most_views * len(members)
    for k in range(1, rounds + 1):
        named = {each for _, view, _ in fresh for each in statements.behind(view) or ()}
        news = sorted(named - passed_on, key=lambda each: (each.sender, each.digest))
        passed_on |= named
        message = (
            pack(*(statement.packed() for statement in news)),
            *(countersigned(context.keys, me, statements.round_id, *entry) for entry in fresh),
        )
        received = await context.net.exchange("relay", dict.fromkeys(members, message), shortcut)
        fresh = []
        for relayed in received.values():
            with suppress(Malformed):
                statements.add_relayed(unpack(relayed[0])[:most_statements] if relayed else ())
                for origin, view, chain in map(read_entry, relayed[1 : 1 + most_views]):
                    is_news = len(accepted[origin]) < 2 and view not in accepted[origin]
                    if (
                        is_news
                        and len(chain) >= k
                        and _is_sound(context, statements, origin, view, chain)
                    ):
                        accepted[origin].append(view)
                        fresh.append((origin, view, chain))
    return [accepted[member][0] for member in members if len(accepted[member]) == 1]


def _signed_text(round_id: bytes, origin: int, view: View) -> Message:
    return round_id, pack_numbers([origin]), b"".join(view)


def countersigned(
    keys: Signer, me: int, round_id: bytes, origin: int, view: View, chain: Chain
) -> bytes:
    chain = chain | {me: keys.sign("view", *_signed_text(round_id, origin, view))}
    return pack(b"".join(view), pack_numbers(chain), *chain.values())


def read_entry(part: Part) -> tuple[int, View, Chain]:
    view, signers, *signatures = as_strings(parts := unpack(part), max(len(parts), 3))
    chain = dict(zip(unpack_numbers(signers, len(signatures)), signatures, strict=True))
    digests = tuple(view[at : at + DIGEST_BYTES] for at in range(0, len(view), DIGEST_BYTES))
    return next(iter(chain)), digests, chain


def _is_sound(
    context: PartyContext, statements: Statements, origin: int, view: View, chain: Chain
) -> bool:
    text = _signed_text(statements.round_id, origin, view)
    return (
        len(view) == len(statements.members)
        and statements.behind(view) is not None
        and all(
            signer in statements.members and context.keys.verify(signer, signature, "view", *text)
            for signer, signature in chain.items()
        )
    )
