"""The sum of everyone's number, times itself."""

from blindsum import Mpc


async def square_of_sum(mpc: Mpc, number: int) -> int:
    total = await mpc.sum(number, bounds=(0, 100))
    return int(await mpc.open(await mpc.mul(total, total)))
