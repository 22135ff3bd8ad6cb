"""Time a study with many contributors, as the whole command, and check it against the plain answer.

uv run python benchmarks/contributors.py [CONTRIBUTORS ...]
"""

import json
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

COMMITTEE = 4
SCENARIO = """
columns = {{ pay = {{ bounds = [0, 300_000] }} }}
split = {{ data = "pay.csv", parties = {parties}, committee = {committee} }}
protocol = {{ name = "{protocol}", timeout = 120 }}
release = {{ mode = "exact", max_rows = 1 }}
query = [{{ name = "total", statistic = "sum", column = "pay" }}]
"""


def measure(contributors: int, protocol: str, broker: str) -> str:
    parties = contributors + COMMITTEE
    pay = random.Random(0).choices(range(20_000, 200_000), k=parties)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pay.csv").write_text("\n".join(map(str, ["pay", *pay])))
        scenario = Path(folder, "crowd.toml")
        scenario.write_text(
            SCENARIO.format(parties=parties, committee=COMMITTEE, protocol=protocol)
        )
        command = Path(sysconfig.get_path("scripts"), "blindsum"), "run", scenario, "--json"
        began = time.perf_counter()
        printed = subprocess.check_output([*command, "--broker", broker])
        seconds = time.perf_counter() - began
    result = json.loads(printed)
    if result["results"][0]["value"] != sum(pay) or len(result["included"]) != parties:
        sys.exit(f"{protocol} with {contributors} contributors gave a wrong answer.")
    cost = result["cost"]
    return f"{seconds:.1f} s | {cost['seconds']:.1f} s | {cost['bytes'] / 1e6:.2f} MB"


if __name__ == "__main__":
    print("| contributors | protocol | broker | whole command | in the protocol | sent | load |")
    print("|---" * 7 + "|")
    for count in map(int, sys.argv[1:] or [250, 10_000]):
        for protocol, broker in [
            ("additive", "embedded"),
            ("shamir", "embedded"),
            ("robust", "embedded"),
            ("robust", "mosquitto"),
        ]:
            figures, load = measure(count, protocol, broker), os.getloadavg()[0]
            print(f"| {count:,} | `{protocol}` | {broker} | {figures} | {load:.1f} |", flush=True)
