"""Runs one scenario in several modes, and measures the error of each against the plain answer."""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

from blindsum.results.records import SimulatedOutcome


def compared(result: SimulatedOutcome, runs: Mapping[str, SimulatedOutcome]) -> SimulatedOutcome:
    entries = [
        {"mode": mode, "status": run.status, "results": run.results, "errors": _errors(run)}
        for mode, run in runs.items()
    ]
    note = (
        "The comparison releases the same data once in each mode. In a real study their ε would add "
        "up, and an exact one would void them all."
    )
    simulation = replace(result.simulation, comparison=entries)
    return replace(result, simulation=simulation, warnings=[*result.warnings, note])


def _errors(run: SimulatedOutcome) -> list[dict[str, Any]]:
    """For each query, the root mean square error over its groups, and the mean 95% margin."""
    misses: dict[str, list[float]] = {row.query: [] for row in run.results}
    margins: dict[str, list[float]] = {row.query: [] for row in run.results}
    for row, truth in zip(run.results, run.simulation.truth, strict=True):
        if not (isinstance(row.value, str | None) or isinstance(truth.value, str | None)):
            misses[row.query].append((float(row.value) - float(truth.value)) ** 2)
        low, high = row.interval or (None, None)
        if low is not None and high is not None:
            margins[row.query].append((float(high) - float(low)) / 2)
    return [
        {
            "query": query,
            "error": math.sqrt(fmean(squares)) if squares else None,
            "margin": fmean(margins[query]) if margins[query] else None,
        }
        for query, squares in misses.items()
    ]
