"""Finds who is richest. Only that name is opened: no fortune, and no other ranking."""

from blindsum import Mpc


async def richest(mpc: Mpc, fortune: int) -> dict[str, object]:
    shared = await mpc.share(fortune, bounds=(0, 10**15), shape=())
    names = mpc.included
    fortunes = mpc.stack(shared[mpc.parties.index(name)] for name in names)
    owners = mpc.stack(range(len(names)))
    # A knock-out, with each level's matches played at once. A tie goes to the first named.
    while (pairs := len(fortunes) // 2) > 0:
        left, right, bye = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2), slice(2 * pairs, None)
        upset = await mpc.less_than(fortunes[left], fortunes[right])
        larger = await mpc.where(upset, fortunes[right], fortunes[left])
        winners = await mpc.where(upset, owners[right], owners[left])
        fortunes = mpc.concatenate([larger, fortunes[bye]])
        owners = mpc.concatenate([winners, owners[bye]])
    return {"richest": names[await mpc.open(owners[0])]}
