"""The page of the overfitting experiment."""

from collections.abc import Mapping
from typing import Any

from blindsum.render.html.axes import linear
from blindsum.render.html.page import page
from blindsum.render.text import overfit as text
from blindsum.render.text.transcript import transcript


def overfitting_page(report: Mapping[str, Any]) -> str:
    points = [
        it for case in report["cases"] for variant in case["variants"] for it in variant["accuracy"]
    ]
    shares = [it[key] for it in points for key in text.SCORES if it[key] is not None]
    return page(
        "overfit.html",
        title=report["title"],
        report=report,
        opening=text.finding(report),
        text=text,
        across=linear([0, *(it["k"] for it in points)]),
        up=linear([100 * it for it in shares]),
        costs=transcript(text.show_costs, report),
    )
