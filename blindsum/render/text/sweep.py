"""A sweep as a grid, and the coalition sizes at which it shows each protocol giving way."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from blindsum.lab.harms import run_that_did
from blindsum.render.text.opening import Opening, joined_clauses, show_opening
from blindsum.render.text.terminal import Terminal
from blindsum.render.text.terms import (
    EPSILON,
    THRESHOLD,
    mode_terms,
    protocol_terms,
    strategy_terms,
)
from protocol.core.parameters import listed
from protocol.schemes import SCHEMES
from release.modes import MODES

Cell = Mapping[str, Any]

MARKS = {
    ".": "held: no leak in the whole view",
    "~": "correct, and no leak was found",
    "-": "the strategy found nothing to attack",
    "?": "no verdict on the leak or the result",
    "o": "the result itself gives an input away",
    "A": "aborted",
    "W": "wrong result",
    "L": "the protocol leaks",
    "Y": "leaks, and aborted",
    "X": "leaks, and wrong result",
}
_COLUMNS = (
    *("protocol", "parties", "threshold", "corrupt", "strategy", "outcome", "leak", "acted"),
    *("blamed", "coalition", "seed", "tried", "possible", "also", "command"),
)
# Each heading's harm, and the missing verdict that could hide it.
_BREAKS = {
    "leaks": ("leak", "leak-unknown"),
    "aborts": ("aborted", None),
    "is wrong": ("wrong", "outcome-unknown"),
}
_HARMS = {
    "leak": "leaked",
    "wrong": "gave a wrong result",
    "aborted": "aborted",
    "output": "let the result give an input away",
}
_OUTCOMES = {
    "correct": "The result was right.",
    "wrong": "The result was wrong.",
    "aborted": "The run stopped with no result.",
    None: "The result was not judged.",
}
_LEAKS = {
    "protocol": "The messages showed them more than the result does.",
    "output": "The result itself gave them an input.",
    "none": "Their whole view showed no more than the result does.",
    "none-found": "No leak was found, which is evidence and no proof.",
    None: "Their view was not analysed.",
}


def mark(cell: Cell) -> str:
    if cell["leak"] == "protocol":
        return {"wrong": "X", "aborted": "Y"}.get(cell["outcome"], "L")
    if spoiled := {"wrong": "W", "aborted": "A"}.get(cell["outcome"]):
        return spoiled
    if cell["leak"] == "output":
        return "o"
    if cell["leak"] is None or cell["outcome"] is None:
        return "?"
    if cell["strategy"] != "observe" and not cell["acted"]:
        return "-"
    return "." if cell["leak"] == "none" else "~"


def grouped(cells: Iterable[Cell], key: str) -> dict[Any, list[Cell]]:
    groups: dict[Any, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(cell[key], []).append(cell)
    return groups


def total(cells: Iterable[Cell], key: str) -> int:
    return sum(cell[key] for cell in cells)


def sweep_table(report: Mapping[str, Any]) -> list[Sequence[object]]:
    cells = (
        {**cell, "coalition": _names(cell["coalition"]), "also": " ".join(cell["also"])}
        for cell in report["cells"]
    )
    return [_COLUMNS, *([cell[key] for key in _COLUMNS] for cell in cells)]


def _names(coalition: Sequence[str]) -> str:
    """A JSON list, with no semicolon after which the CSV writer would have to add a quote."""
    return json.dumps(coalition, ensure_ascii=False).replace(";", "\\u003b")


def sweep_finding(report: Mapping[str, Any]) -> Opening:
    cells = report["cells"]
    sides = {
        "within the threshold": [it for it in cells if it["corrupt"] <= it["threshold"]],
        "past the threshold": [it for it in cells if it["corrupt"] > it["threshold"]],
    }
    clauses = [f"{side}, {_gravest(its)}" for side, its in sides.items() if its]
    details = [_harms_to(name, its) for name, its in grouped(cells, "protocol").items()]
    details.insert(
        0,
        "The threshold is how many corrupt parties a run is set up for. Each harm is given with "
        "the smallest coalition that was seen to do it.",
    )
    if unknown := sum(map(_lacks_verdict, cells)):
        details.append(
            f"In {unknown:,} of the {len(cells):,} cells, a run has no verdict and may hide more."
        )
    harmed = any(_least(cells, harm) for harm in _HARMS)
    return Opening(f"Attacked {'; '.join(clauses)}.", details, harmed)


def _gravest(cells: Sequence[Cell]) -> str:
    """Say the worst that befell each protocol."""
    fates: dict[str, list[str]] = {}
    for protocol, its in grouped(cells, "protocol").items():
        spared = "showed no harm"
        if any(map(_lacks_verdict, its)):
            spared = "could not be fully judged"
        elif all(mark(cell) == "-" for cell in its):
            spared = "gave the strategy nothing to attack"
        fate = next((verb for harm, verb in _HARMS.items() if _least(its, harm)), spared)
        fates.setdefault(fate, []).append(protocol)
    return joined_clauses(f"{listed(names)} {fate}" for fate, names in fates.items())


def _lacks_verdict(cell: Cell) -> bool:
    return any(run_that_did(it, cell) for it in ("leak-unknown", "outcome-unknown"))


def _harms_to(protocol: str, cells: Sequence[Cell]) -> str:
    harms = [
        f"{verb} with {cell['corrupt']} of {cell['parties']} corrupt ({cell['strategy']})"
        for harm, verb in _HARMS.items()
        if (cell := _least(cells, harm))
    ]
    if not harms:
        return f"No leak, wrong result or abort was seen under {protocol}."
    return f"Protocol {protocol} {listed(harms)}."


def _least(cells: Sequence[Cell], harm: str) -> Cell | None:
    """Return the cell of the smallest coalition that did this harm, among the fewest parties."""
    harmed = (cell for cell in cells if run_that_did(harm, cell))
    return min(harmed, key=lambda cell: (cell["corrupt"], cell["parties"]), default=None)


def what_happened(run: Cell, strategy: str) -> str:
    sentences = [_OUTCOMES[run["outcome"]], _LEAKS[run["leak"]]]
    if strategy != "observe" and not run["acted"] and run["outcome"]:
        sentences.insert(0, "The strategy found nothing to attack.")
    if run["blamed"]:
        sentences.append(f"{run['blamed']} of the parties got the blame.")
    return " ".join(sentences)


def sweep_terms(report: Mapping[str, Any]) -> dict[str, str]:
    mode = MODES[report["mode"]]
    return {
        "t": THRESHOLD,
        "a coalition": "Some of the n parties, which are corrupt and pool all that they see.",
        "a leak": "The messages show a coalition more than the result and its own inputs do.",
        **protocol_terms(
            SCHEMES[it] for it in grouped(report["cells"], "protocol") if it in SCHEMES
        ),
        **strategy_terms(grouped(report["cells"], "strategy")),
        **mode_terms(mode),
        **({"ε": EPSILON} if mode.private else {}),
    }


def sweep_setting(report: Mapping[str, Any]) -> str:
    cells = report["cells"]
    return (
        f"{total(cells, 'tried'):,} runs of {listed(grouped(cells, 'protocol'))} in mode "
        f"{report['mode']}, with seed {cells[0]['seed']}."
    )


def show_sweep(out: Terminal, report: Mapping[str, Any]) -> None:
    show_opening(out, sweep_finding(report), report["title"])
    out.paragraph(sweep_setting(report))
    out.entries(sweep_terms(report))
    out.line()
    show_grids(out, report)
    out.heading("To repeat a run")
    out.paragraph("--json, --csv and --report give a command for each cell.")
    for protocol, cells in grouped(report["cells"], "protocol").items():
        for heading, (harm, _) in _BREAKS.items():
            if (cell := _least(cells, harm)) and (run := run_that_did(harm, cell)):
                who = f"{listed(run['coalition'])} of {cell['parties']}, {cell['strategy']}"
                out.line(f"  {protocol} {heading}: {who}")
                out.line(f"    {run['command']}", "dim")


def show_grids(out: Terminal, report: Mapping[str, Any]) -> None:
    out.paragraph(
        "Under each strategy, the k-th mark is for the worst coalition of k among those tried. On the "
        "right is the smallest coalition that was seen to do each harm."
    )
    for protocol, cells in grouped(report["cells"], "protocol").items():
        strategies = list(grouped(cells, "strategy"))
        out.heading(protocol)
        rows = (_row(n, its) for n, its in grouped(cells, "parties").items())
        out.table(
            ["n", "t", *strategies, "coalitions tried", *_BREAKS], rows, labels=2 + len(strategies)
        )
    out.line()
    used = {mark(cell) for cell in report["cells"]}
    out.entries({sign: meaning for sign, meaning in MARKS.items() if sign in used})
    if hidden := sum(
        mark(it) in "WA" and bool(run_that_did("output", it)) for it in report["cells"]
    ):
        out.line()
        out.paragraph(
            f"A mark shows only the gravest harm. In {hidden:,} of the cells marked W or A, a result "
            "also gave an input away."
        )
    if MODES[report["mode"]].private:
        out.line()
        out.paragraph(
            "Not measured: ε. A coalition can weaken the noise where no mark shows a harm: use `audit` "
            "for that.",
            "yellow",
        )
    if "rows" in report:
        out.line()
        out.paragraph(
            f"Each run took {report['rows']} rows of each table, so that it could be analysed."
        )
    if report["left_out"]:
        out.line()
        out.paragraph(
            f"Not tried: a corrupt {listed(report['left_out'])}, as in the scenario's own coalition. A "
            "sweep corrupts only parties: use `run` for that one.",
            "yellow",
        )
    for protocol, skipped in grouped(report["skipped"], "protocol").items():
        out.line()
        for reason, its in grouped(skipped, "reason").items():
            sizes = listed(map(str, sorted(grouped(its, "parties"))))
            out.paragraph(f"Not run: {protocol} with {sizes} parties. {reason}", "dim")


def _row(n: int, cells: Sequence[Cell]) -> list[str]:
    thresholds = sorted(grouped(cells, "threshold"))
    strategies = list(grouped(cells, "strategy").values())
    return [
        str(n),
        "..".join(map(str, dict.fromkeys([thresholds[0], thresholds[-1]]))),
        *(" ".join(map(mark, its)) for its in strategies),
        f"{total(strategies[0], 'tried'):,} of {total(strategies[0], 'possible'):,}",
        *(_smallest(cells, *harms) for harms in _BREAKS.values()),
    ]


def _smallest(cells: Sequence[Cell], harm: str, unknown: str | None) -> str:
    if sizes := [cell["corrupt"] for cell in cells if run_that_did(harm, cell)]:
        return f"{min(sizes)} of {cells[0]['parties']}"
    hidden = unknown and any(run_that_did(unknown, cell) for cell in cells)
    return "unknown" if hidden else "not seen"
