"""The covariance of two columns about the same people, held by two different parties."""

from blindsum import Mpc

PEOPLE = 8


async def covariance(mpc: Mpc, column: list[int] | None) -> dict[str, float]:
    x, y = await mpc.share(column, senders=["school", "employer"], bounds=(0, 10**6), shape=PEOPLE)
    # Opening the three sums apart would also reveal both means.
    scaled = PEOPLE * await mpc.dot(x, y) - await mpc.mul(x.sum(), y.sum())
    return {"covariance": float(await mpc.open(scaled)) / PEOPLE**2}
