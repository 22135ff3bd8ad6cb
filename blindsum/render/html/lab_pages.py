"""The pages of a sweep, an audit and a reconstruction."""

from collections.abc import Mapping, Sequence
from typing import Any

from blindsum.lab.audit_report import most_shown
from blindsum.render.export import sweep_map
from blindsum.render.html.axes import Bar
from blindsum.render.html.page import page
from blindsum.render.text import audit as audit_text
from blindsum.render.text import reconstruct as reconstruct_text
from blindsum.render.text import sweep as sweep_text
from blindsum.render.text.sweep import MARKS, grouped, mark, show_grids
from blindsum.render.text.transcript import transcript
from blindsum.results.figures import figure


def sweep_page(report: Mapping[str, Any], overrides: Sequence[str]) -> str:
    cells = [{**it, "mark": mark(it), "number": at} for at, it in enumerate(report["cells"], 1)]
    counts, used = sorted(grouped(cells, "parties")), grouped(cells, "mark")
    return page(
        "sweep.html",
        title=report["title"],
        report=report,
        opening=sweep_text.sweep_finding(report),
        overrides=overrides,
        text=sweep_text,
        cells=cells,
        panels={name: grouped(its, "protocol") for name, its in grouped(cells, "strategy").items()},
        counts=range(counts[0], counts[-1] + 1),
        marks={sign: meaning for sign, meaning in MARKS.items() if sign in used},
        colours=sweep_map.COLOURS,
        lines=sweep_map.LINES,
        line_height=sweep_map.line_height,
        tables=transcript(show_grids, report),
    )


def audit_page(report: Mapping[str, Any], overrides: Sequence[str]) -> str:
    test, bound, claim = report["test"], report["epsilon_lower_bound"], report["epsilon_claimed"]
    sides = {"one dataset": "hits", "the other": "false_alarms"}
    rates = {side: 100 * test[key] / max(test["trials"], 1) for side, key in sides.items()}
    return page(
        "audit.html",
        title=report["title"],
        report=report,
        opening=audit_text.audit_finding(report),
        overrides=overrides,
        text=audit_text,
        bound=Bar("ε is at least", bound, figure(bound), report["violated"]),
        rates=[Bar(side, rate, f"{rate:.3g}%") for side, rate in rates.items()],
        # Beside a claim that no bound could come near, a short bar would look like safety.
        comparable=claim is not None and claim < most_shown(report["trials"]),
    )


def reconstruction_page(report: Mapping[str, Any]) -> str:
    return page(
        "reconstruct.html",
        title=report["title"],
        report=report,
        opening=reconstruct_text.reconstruction_finding(report),
        text=reconstruct_text,
        rebuilt=[
            Bar(
                it["answers"],
                100 * it["accuracy"],
                f"{it['accuracy']:.0%}",
                reconstruct_text.beats_guessing(report, it),
            )
            for it in report["attempts"]
        ],
    )
