"""Two totals, each over several people, that differ by one person."""

from blindsum import Mpc

SALARY = (0, 150_000)


async def exact(mpc: Mpc, salary: int) -> list[int]:
    *others, newcomer = await mpc.share(salary, bounds=SALARY)
    before = mpc.stack(others).sum()
    return [await mpc.open(before), await mpc.open(before + newcomer)]


async def noisy(mpc: Mpc, salary: int) -> list[int]:
    *others, newcomer = await mpc.share(salary, bounds=SALARY)
    before = mpc.stack(others).sum()
    return [
        await mpc.release(total, sensitivity=SALARY[1], epsilon=0.5)
        for total in (before, before + newcomer)
    ]
