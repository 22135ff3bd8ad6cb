"""Time a stable matching of full lists over the embedded broker, as the whole command.

uv run python benchmarks/speed/matching.py [A SIDE]
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

from contenders import whole_command

PROGRAM = """
from blindsum import stable_matching

async def match(mpc, mine):
    sides = await mpc.share(mine, ["a", "b"], bounds=(0, {size} - 1), shape=({size}, {size}))
    return await mpc.open(await stable_matching(mpc, *sides))
"""
SCENARIO = """
program = "match.py:match"
party = [{{ name = "a", input = {} }}, {{ name = "b", input = {} }}, {helpers}]
protocol = {{ name = "{protocol}", timeout = 120 }}
"""
HELPERS = {"shamir": '{ name = "c" }', "robust": '{ name = "c" }, { name = "d" }'}


def is_stable(partners: list[int], proposers: list[list[int]], receivers: list[list[int]]) -> bool:
    return sorted(partners) == list(range(len(receivers))) and not any(
        receivers[j].index(i) < receivers[j].index(partners.index(j))
        for i, wishes in enumerate(proposers)
        for j in wishes[: wishes.index(partners[i])]
    )


def measure(folder: Path, size: int, protocol: str) -> str:
    rng = random.Random(0)
    sides = [[rng.sample(range(size), size) for _ in range(size)] for _ in range(2)]
    (folder / "match.py").write_text(PROGRAM.format(size=size))
    (scenario := folder / "match.toml").write_text(
        SCENARIO.format(*map(json.dumps, sides), helpers=HELPERS[protocol], protocol=protocol)
    )
    took, result = whole_command(scenario, "embedded")
    if not is_stable(result["outputs"]["a"], *sides):
        sys.exit(f"{protocol} gave a matching that is not stable.")
    cost = result["cost"]
    return (
        f"{took.seconds:.1f} s | {took.cpu:.1f} s | {cost['seconds']:.1f} s | {cost['rounds']:,} | "
        f"{cost['bytes'] / 1e6:,.0f} MB"
    )


if __name__ == "__main__":
    print(
        "| a side | protocol | whole command | its CPU | in the protocol | rounds | sent | load |"
    )
    print("|---" * 8 + "|")
    for size in map(int, sys.argv[1:] or [32]):
        for protocol in HELPERS:
            with tempfile.TemporaryDirectory() as scratch:
                figures, load = measure(Path(scratch), size, protocol), os.getloadavg()[0]
            print(f"| {size} | `{protocol}` | {figures} | {load:.1f} |", flush=True)
