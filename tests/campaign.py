"""Attacks robust with the `random` strategy: python tests/campaign.py SEEDS [PROCESSES]"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("support")))

from trials import random_trial


def check(seed):
    try:
        trial = random_trial(seed)
        trial.assert_finished()
    except Exception as failure:
        print(f"seed {seed}: {failure!r}", flush=True)
        return Counter(runs=1, failed=1)
    ending = trial.ending
    return Counter(
        runs=1, attacked=trial.acted, blamed=bool(ending.blamed), dropped=bool(ending.dropped)
    )


if __name__ == "__main__":
    seeds, *processes = map(int, sys.argv[1:])
    with ProcessPoolExecutor(*processes) as pool:
        counts = sum(pool.map(check, range(seeds), chunksize=20), Counter())
    print(
        ", ".join(
            f"{name}: {counts[name]}"
            for name in ("runs", "attacked", "blamed", "dropped", "failed")
        )
    )
    sys.exit(counts["failed"] > 0)
