"""The highest bidder wins and pays the second-highest bid. No other bid is opened."""

from blindsum import Mpc


async def auction(mpc: Mpc, bid: int) -> dict[str, object]:
    shared = await mpc.share(bid, bounds=(0, 10**9), shape=())
    names = mpc.included
    first, *others = (shared[mpc.parties.index(name)] for name in names)
    # The winner's position, the best bid and the second best. A tie goes to the first named.
    standing = mpc.stack([0, first, 0])
    for position, offer in enumerate(others, 1):
        leader, best, _ = standing
        beats_best, beats_second = await mpc.less_than(standing[1:], offer)
        standing = await mpc.where(beats_second, mpc.stack([leader, best, offer]), standing)
        standing = await mpc.where(beats_best, mpc.stack([position, offer, best]), standing)
    winner, price = await mpc.open(standing[[0, 2]])
    return {"winner": names[winner], "price": price}
