"""Time blindsum beside MPyC and OpenDP on the same work, and print a table. Needs Linux.

    uv run --group benchmark python benchmarks/speed [ROW ...] [--runs N] [--only TEXT]

The contenders of a row take turns, and a wrong answer stops everything.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from statistics import median

import psutil
from contenders import HERE, Figures, salaries
from rows import ROWS, Row

HEADINGS = ("work", "contender", "seconds", "range", "speed", "MB sent", "peak MB", "other load")


def warm_up(cache: str) -> None:
    """Give every contender compiled bytecode, as an install by pip does, and one BLAS thread."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(PYTHONPYCACHEPREFIX=cache, PYTHONPATH=str(HERE), OPENBLAS_NUM_THREADS="1")
    subprocess.run([sys.executable, "-c", "import on_mpyc, on_blindsum", "--no-log"], check=True)
    salaries("embedded")


def measure(row: Row, runs: int, only: str) -> None:
    results: dict[str, list[Figures]] = {name: [] for name in row.contenders if only in name}
    began, others = time.monotonic(), others_cpu_seconds()
    for _ in range(runs):
        for name, figures in results.items():
            figures.append(row.contenders[name]())
    load = f"{max(others_cpu_seconds() - others, 0) / (time.monotonic() - began):.1f}"
    title, first = row.title, None
    for name, figures in results.items():
        times = [it.seconds for it in figures]
        first = first or median(times)
        show(
            title,
            name,
            f"{median(times):.3g}",
            f"{min(times):.3g}–{max(times):.3g}",
            f"{first / median(times):.3g}×",
            megabytes([it.bytes for it in figures]),
            megabytes([it.peak for it in figures]),
            load,
        )
        title = load = ""


def others_cpu_seconds() -> float:
    machine, ours = psutil.cpu_times(), os.times()
    return float(machine.user + machine.nice + machine.system - sum(ours[:4]))


def megabytes(sizes: Sequence[int | None]) -> str:
    known = [size / 1e6 for size in sizes if size is not None]
    return format(median(known), ",.0f" if median(known) >= 10 else ".2g") if known else ""


def show(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python benchmarks/speed")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--runs", type=int, default=5, help="how many to take the median of")
    parser.add_argument("--only", default="", metavar="TEXT", help="contenders named with this")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)}. Choose from {', '.join(ROWS)}.")
    if options.runs < 1:
        parser.error("--runs must be 1 or more.")
    with tempfile.TemporaryDirectory() as cache:
        warm_up(cache)
        show(*HEADINGS)
        print("|---" * len(HEADINGS) + "|")
        for name in options.rows or ROWS:
            measure(ROWS[name], options.runs, options.only)
    print(f"\nMedians of {options.runs}. Other load is the cores that other programs kept busy.")


main()
