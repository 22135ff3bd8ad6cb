"""What can go wrong in one run of a sweep, and which of several runs is the worst."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

Run = Mapping[str, Any]

# Gravest first. A run with no verdict may hide any harm, so it ranks above one that held.
HARMS: dict[str, Callable[[Run], bool]] = {
    "leak": lambda run: run["leak"] == "protocol",
    "wrong": lambda run: run["outcome"] == "wrong",
    "aborted": lambda run: run["outcome"] == "aborted",
    "output": lambda run: run["leak"] == "output",
    "leak-unknown": lambda run: run["leak"] is None,
    "outcome-unknown": lambda run: run["outcome"] is None,
}


def worst_of(runs: Sequence[Run]) -> tuple[Run, dict[str, Run]]:
    """Return the worst run, and for each harm that only others did, the worst of those."""
    worst, *rest = sorted(runs, key=_gravity, reverse=True)
    others = {
        harm: next((run for run in rest if did(run)), None)
        for harm, did in HARMS.items()
        if not did(worst)
    }
    return worst, {harm: run for harm, run in others.items() if run}


def run_that_did(harm: str, cell: Run) -> Run | None:
    return cell if HARMS[harm](cell) else cell["also"].get(harm)


def _gravity(run: Run) -> tuple[bool, ...]:
    return (*(did(run) for did in HARMS.values()), run["acted"], run["leak"] == "none-found")
