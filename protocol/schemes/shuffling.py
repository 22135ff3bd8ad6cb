"""Shuffling by resharing (Laur, Willemson and Zhang).

The holders of each key put their shares in the order that it gives, and deal them afresh. Any t
parties miss one of those passes, so to them the outcome is a uniform order.
"""

from collections.abc import Callable

from protocol.core.domain import PRIME
from protocol.core.field import Elements
from protocol.schemes.attempt import Attempt
from protocol.schemes.subset_keys import few_keys


async def shuffle(begin: Callable[[], Attempt | None], table: Elements) -> Elements | None:
    while (attempt := begin()) and few_keys(attempt.dealers, attempt.engine.t):
        keys, mixed = await attempt.keys(), table
        # Any order would do. In this one the first party deals at once, which a forecast needs.
        for outsiders in reversed(keys.sets):
            if stream := keys.streams.get(outsiders):
                mixed = mixed[:, stream.permutation(table.shape[1])]
            ours = await attempt.engine.own_shares("shuffle", mixed.reshape(-1))
            dealt = await attempt.reshare(
                "shuffle", PRIME, ours, keys.holders(outsiders), attempt.engine.t
            )
            mixed = dealt.reshape(table.shape)
        if await attempt.conclude():
            return mixed
    return None
