"""The pages of a sweep, an audit and a reconstruction."""

from collections.abc import Mapping
from typing import Any

from blindsum.render.export import sweep_map
from blindsum.render.html.axes import Bar
from blindsum.render.html.error_curves import error_curves
from blindsum.render.html.page import page
from blindsum.render.text import audit as audit_text
from blindsum.render.text import reconstruct as reconstruct_text
from blindsum.render.text.sweep import MARKS, grouped, mark, show_grids
from blindsum.render.text.transcript import transcript
from blindsum.results.figures import figure
from blindsum.scenario.workloads import Scenario


def sweep_page(report: Mapping[str, Any], scenario: Scenario) -> str:
    cells = [{**cell, "mark": mark(cell)} for cell in report["cells"]]
    counts, used = sorted(grouped(cells, "parties")), grouped(cells, "mark")
    return page(
        "sweep.html",
        title=report["title"],
        report=report,
        panels={name: grouped(its, "protocol") for name, its in grouped(cells, "strategy").items()},
        counts=range(counts[0], counts[-1] + 1),
        marks={sign: meaning for sign, meaning in MARKS.items() if sign in used},
        colours=sweep_map.COLOURS,
        lines=sweep_map.LINES,
        line_height=sweep_map.line_height,
        tables=transcript(show_grids, report)[1:],
        curves=error_curves(scenario),
    )


def audit_page(report: Mapping[str, Any], scenario: Scenario) -> str:
    test, bound = report["test"], report["epsilon_lower_bound"]
    sides = {"one dataset": "hits", "the other": "false_alarms"}
    rates = {side: 100 * test[key] / max(test["trials"], 1) for side, key in sides.items()}
    return page(
        "audit.html",
        title=report["title"],
        report=report,
        text=audit_text,
        bound=Bar("ε is at least", bound, figure(bound), report["violated"]),
        rates=[Bar(side, rate, f"{rate:.3g}%") for side, rate in rates.items()],
        curves=None if report["mechanism"] else error_curves(scenario),
    )


def reconstruction_page(report: Mapping[str, Any]) -> str:
    return page(
        "reconstruct.html",
        title=report["title"],
        report=report,
        text=reconstruct_text,
        rebuilt=[
            Bar(it["answers"], 100 * it["accuracy"], f"{it['accuracy']:.0%}")
            for it in report["attempts"]
        ],
    )
