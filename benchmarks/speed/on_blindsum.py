"""One run in blindsum: on_blindsum.py WORK PARTIES SIZE PROTOCOL BROKER [STRATEGY]"""

import sys
from typing import Any

import work

import blindsum
from blindsum import Mpc

BOUNDS = (0, 2**work.INPUT_BITS - 1)
FACTORS = ["p0", "p1"]
NOISE_SCALE = 100


async def total(mpc: Mpc, mine: Any, size: int) -> Any:
    return await mpc.open(await mpc.sum(mine))


async def products(mpc: Mpc, mine: Any, size: int) -> Any:
    x, y = await mpc.share(mine, FACTORS, shape=size)
    return await mpc.open(await mpc.mul(x, y))


async def comparisons(mpc: Mpc, mine: Any, size: int) -> Any:
    x, y = await mpc.share(mine, FACTORS, bounds=BOUNDS)
    return await mpc.open(await mpc.less_than(x, y))


async def chain(mpc: Mpc, mine: Any, size: int) -> Any:
    x, y = await mpc.share(mine, FACTORS)
    for _ in range(size):
        x = await mpc.mul(x, y)
    return await mpc.open(x)


async def noise(mpc: Mpc, mine: Any, size: int) -> Any:
    return await mpc.release(await mpc.sum(mine), sensitivity=NOISE_SCALE, epsilon=1)


PROGRAMS = {"sum": total} | {it.__name__: it for it in (products, comparisons, chain, noise)}


def main(name: str, parties: int, size: int, protocol: str, broker: str, *strategy: str) -> None:
    async def program(mpc: Mpc, mine: Any) -> tuple[Any, int]:
        return await PROGRAMS[name](mpc, mine, size), work.peak_bytes()

    length, givers = 1 if name == "chain" else size, parties if name in ("sum", "noise") else 2
    inputs = {f"p{i}": work.own_input(i, length) if i < givers else None for i in range(parties)}
    cheater = f"p{parties - 1}"
    adversary = {"corrupt": [cheater], "strategy": strategy[0], "effort": 0} if strategy else None
    result = blindsum.simulate(
        program, inputs, protocol=protocol, broker=broker, timeout=120, adversary=adversary
    )
    if result.status != "released" or result.dropped or result.blamed != [cheater] * len(strategy):
        sys.exit(f"{result.status}, dropped {result.dropped}, blamed {result.blamed}")
    assert result.outputs
    answers, peaks = zip(*result.outputs.values(), strict=True)
    right = work.expected("sum" if name == "noise" else name, parties, size)
    if name == "noise":
        work.check_laplace(answers[0] - right, NOISE_SCALE)
        right = answers[0] % work.PRIME
    for answer in answers:
        work.check(answer, right)
    work.report(seconds=result.cost.seconds, bytes=result.cost.bytes, peak=max(peaks))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), *sys.argv[4:])
