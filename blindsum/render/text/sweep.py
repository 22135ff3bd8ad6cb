"""A sweep as a grid, and the coalition sizes at which it shows each protocol giving way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from blindsum.render.text.terminal import Terminal
from protocol.core.parameters import listed

Cell = Mapping[str, Any]

MARKS = {
    ".": "held",
    "o": "the result itself gives an input away",
    "A": "aborted",
    "L": "the protocol leaks",
    "W": "wrong result",
    "X": "leaks, and aborted or wrong",
    "-": "the strategy found nothing to attack",
}
_COLUMNS = ("protocol", "parties", "threshold", "corrupt", "strategy", "outcome", "leak")
_BREAKS: dict[str, Callable[[Cell], bool]] = {
    "leaks": lambda cell: cell["leak"] == "protocol",
    "aborts": lambda cell: cell["outcome"] == "aborted",
    "is wrong": lambda cell: cell["outcome"] == "wrong",
}


def mark(cell: Cell) -> str:
    spoiled = {"wrong": "W", "aborted": "A"}.get(cell["outcome"])
    if cell["leak"] == "protocol":
        return "X" if spoiled else "L"
    idle = cell["strategy"] != "observe" and not cell["acted"]
    return spoiled or ("o" if cell["leak"] == "output" else "-" if idle else ".")


def grouped(cells: Iterable[Cell], key: str) -> dict[Any, list[Cell]]:
    groups: dict[Any, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(cell[key], []).append(cell)
    return groups


def sweep_table(report: Mapping[str, Any]) -> list[Sequence[object]]:
    columns = (*_COLUMNS, "acted", "blamed")
    return [columns, *([cell[key] for key in columns] for cell in report["cells"])]


def show_sweep(out: Terminal, report: Mapping[str, Any]) -> None:
    out.line(report["title"], "bold")
    out.paragraph(
        f"{len(report['cells']):,} runs in mode {report['mode']}. Under each strategy, the k-th mark "
        "is for a coalition of k. On the right is the smallest coalition that was seen to do each harm."
    )
    for protocol, cells in grouped(report["cells"], "protocol").items():
        strategies = list(grouped(cells, "strategy"))
        out.heading(protocol)
        rows = (_row(n, its) for n, its in grouped(cells, "parties").items())
        out.table(["n", "t", *strategies, *_BREAKS], rows, labels=2 + len(strategies))
    out.line()
    used = {mark(cell) for cell in report["cells"]}
    out.entries({sign: meaning for sign, meaning in MARKS.items() if sign in used})
    for protocol, skipped in grouped(report["skipped"], "protocol").items():
        sizes = listed(map(str, sorted(grouped(skipped, "parties"))))
        out.line()
        out.paragraph(f"Not run: {protocol} with {sizes} parties. {skipped[0]['reason']}", "dim")


def _row(n: int, cells: Sequence[Cell]) -> list[str]:
    thresholds = sorted(grouped(cells, "threshold"))
    marks = [" ".join(map(mark, its)) for its in grouped(cells, "strategy").values()]
    firsts = [
        min((cell["corrupt"] for cell in cells if broke(cell)), default=None)
        for broke in _BREAKS.values()
    ]
    return [
        str(n),
        "..".join(map(str, dict.fromkeys([thresholds[0], thresholds[-1]]))),
        *marks,
        *("never" if first is None else f"{first} of {n}" for first in firsts),
    ]
