"""Time a party's reading of its table, beside a plain read of the same file into pandas.

    uv run --compile-bytecode python benchmarks/tables.py [CASE ...]

Each read runs in a fresh process. Its times include start-up and imports, and are those of the
fastest of three runs. The largest file takes 1.3 GB in the temporary folder.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

# name: rows, format, and how an id and a salary are written
CASES = {
    "small": (500_000, "csv", "{},{:.2f}"),
    "csv": (5_000_000, "csv", "{},{:.2f}"),
    "formulas": (5_000_000, "csv", "{},{:.2f}"),
    "large": (50_000_000, "csv", "{},{:.2f}"),
    "named": (5_000_000, "csv", "Person {},{:.2f}"),
    "money": (5_000_000, "csv", '{},"${:,.2f}"'),
    "exponent": (5_000_000, "csv", "{},{:.7e}"),
    "parquet": (5_000_000, "parquet", "{},{:.2f}"),
    "large-parquet": (50_000_000, "parquet", "{},{:.2f}"),
    "xlsx": (500_000, "xlsx", "{},{:.2f}"),
}
BATCH = 500_000
RUNS = 3
FORMULAS = """, formulas.salary = "salary * 1.05 + coalesce(age, 0) * 10", where = "age >= 18" """
SCENARIO = """
split = { data = "staff.FORMAT", parties = 2 OWN }
release = { epsilon = 1, max_rows = 100_000_000 }
query = [{ name = "pay", statistic = "mean", column = "salary", by = ["gender", "age"] }]

[columns]
salary = { bounds = [0, 300_000], decimals = 2 }
gender = { categories = ["F", "M"] }
age = { bounds = [16, 100], bins = [16, 30, 50, 100] }
"""


def write(folder: Path, case: str) -> None:
    import duckdb
    import numpy as np
    import pandas as pd

    rows, kind, form = CASES[case]
    rng = np.random.default_rng(0)

    def lines(start: int) -> Iterator[str]:
        salaries = rng.uniform(20_000, 200_000, BATCH).tolist()
        genders, ages = rng.choice(["F", "M"], BATCH).tolist(), rng.integers(16, 70, BATCH).tolist()
        return map(f"{form},{{}},{{}}\n".format, range(start, rows), salaries, genders, ages)

    csv = folder / "staff.csv"
    with csv.open("w") as file:
        file.write("id,salary,gender,age\n")
        for start in range(0, rows, BATCH):
            file.writelines(lines(start))
    if kind == "parquet":
        duckdb.read_csv(str(csv)).write_parquet(str(folder / "staff.parquet"))
    elif kind == "xlsx":
        pd.read_csv(csv).to_excel(folder / "staff.xlsx", index=False)
    own = FORMULAS if case == "formulas" else ""
    (folder / "study.toml").write_text(SCENARIO.replace("FORMAT", kind).replace("OWN", own))


def read_as_party(folder: Path, case: str) -> None:
    """Go all the way from the file to the vector of totals."""
    from blindsum.scenario.load import load_scenario
    from parties.table import TableSource, Tally, read_table

    scenario, tally = load_scenario(folder / "study.toml"), Tally()
    plan, source = scenario.study.plan, scenario.sources[0].content
    assert isinstance(source, TableSource)
    plan.vector(read_table(source, plan.columns, plan.max_rows, tally))
    assert tally.read == CASES[case][0]


def read_with_pandas(folder: Path, case: str) -> None:
    import duckdb
    import pandas as pd

    rows, kind, _ = CASES[case]
    path = folder / f"staff.{kind}"
    if kind == "parquet":
        frame = duckdb.read_parquet(str(path)).df()
    else:
        frame = pd.read_csv(path) if kind == "csv" else pd.read_excel(path, engine="calamine")
    assert len(frame) == rows


STEPS = {"write": write, "blindsum": read_as_party, "pandas": read_with_pandas}


def measure(step: str, folder: str, case: str) -> tuple[float, float, float]:
    """Return wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    command = [sys.executable, __file__, "--step", step, folder, case]
    _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, command), 0)
    if status:
        sys.exit(f"{step} failed on {case}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6


def main(cases: list[str]) -> None:
    print("| case | rows | file MB | reader | wall s | CPU s | peak MB |\n" + "|---" * 7 + "|")
    for case in cases:
        rows, kind, _ = CASES[case]
        with tempfile.TemporaryDirectory() as folder:
            measure("write", folder, case)
            size = Path(folder, f"staff.{kind}").stat().st_size / 1e6
            # pandas holds the whole table, which would take gigabytes.
            for reader in ["blindsum"] if rows > 10**7 else ["blindsum", "pandas"]:
                wall, cpu, peak = min(measure(reader, folder, case) for _ in range(RUNS))
                figures = f"{wall:.1f} | {cpu:.1f} | {peak:.0f}"
                print(f"| {case} | {rows:,} | {size:,.0f} | {reader} | {figures} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--step"]:
        STEPS[sys.argv[2]](Path(sys.argv[3]), sys.argv[4])
    else:
        main(sys.argv[1:] or list(CASES))
