"""One result against another, for a reader."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from blindsum.render.text.gaps import margin_of
from blindsum.render.text.opening import row_labels
from blindsum.render.text.terminal import Terminal
from blindsum.results.figures import cost_figure, figure
from protocol.core.parameters import briefly


def show_changes(out: Terminal, report: Mapping[str, Any]) -> None:
    out.entries({age: _about(report[age]) for age in ("old", "new")})
    noisy = any(report[age]["epsilon"] is not None for age in ("old", "new"))
    for (query, of), its in groupby(report["changes"], key=lambda it: (it["query"], it["of"])):
        changes = list(its)
        out.heading(query if of == "value" else f"{query}, against the reference: {of}")
        labels = [*changes[0]["group"], *(["measure"] if changes[0]["measure"] else [])]
        header = [*labels, "old", "new", "change"]
        if ranged := any(it["interval"] for it in changes):
            header.append(
                "95% interval" if noisy or "sampling" in changes[0] else "range within the grid"
            )
        rows = ([*row_labels(it), *_cells(it, ranged)] for it in changes)
        out.table(header, (row + [""] * (len(header) - len(row)) for row in rows), len(labels))
    if not report["changes"]:
        out.line()
        out.line("No estimate can be compared. Queries are matched by their names.", "yellow")
    if any(it["too_small"] for it in report["changes"]):
        out.line()
        out.line("* Too few rows to trust, in one result or both.")
    for age in ("old", "new"):
        if places := report[f"only_in_{age}"]:
            out.heading(f"Only in the {age} result")
            out.entries(_by_query(places))
    if report["not_comparable"]:
        out.heading("Not comparable")
        out.entries({it["query"]: "; ".join(it["reasons"]) for it in report["not_comparable"]})
    if noisy and report["changes"]:
        asked = " unless a query asks for that" * any("sampling" in it for it in report["changes"])
        out.line()
        out.paragraph(
            "Where an interval holds 0, the change may be noise alone. Intervals do not cover sampling "
            f"error{asked}, and about 1 in 20 may miss."
        )


def _about(result: Mapping[str, Any]) -> str:
    run = f', run "{result["label"]}"' if result["label"] else ""
    privacy = (
        "exact"
        if result["epsilon"] is None
        else cost_figure(result["epsilon"], result.get("delta"))
    )
    return f"{result['title']}{run}, {privacy}"


def _cells(it: Mapping[str, Any], ranged: bool) -> list[str]:
    low, high = it["interval"] or (None, None)
    margin = margin_of(it)
    if isinstance(it["old"], str) and isinstance(it["new"], str):
        change = "same" if it["old"] == it["new"] else "differs"
    else:
        change = ("+" if (it["change"] or 0) > 0 else "") + figure(it["change"], margin)
    cells = [figure(it["old"], margin), figure(it["new"], margin)]
    cells.append(f"* {change}" if it["too_small"] else change)
    if ranged and it["interval"]:
        cells.append(
            "unbounded" if low is None else f"{figure(low, margin)} to {figure(high, margin)}"
        )
    return cells


def _by_query(places: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    return {
        query: briefly([" / ".join(row_labels(it)) or "its one figure" for it in its], 12)
        for query, its in groupby(places, key=lambda it: it["query"])
    }
