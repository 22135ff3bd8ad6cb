"""The page of a re-identification attack."""

from collections.abc import Mapping
from typing import Any

from blindsum.render.html.axes import Bar
from blindsum.render.html.page import page
from blindsum.render.text.reidentify import finding, show_experiment, show_linkage
from blindsum.render.text.transcript import transcript


def reidentification_page(report: Mapping[str, Any]) -> str:
    return page(
        "reidentify.html",
        title=report["title"],
        report=report,
        opening=finding(report),
        linkage=transcript(show_linkage, report),
        experiment=transcript(show_experiment, report),
        guessed=[
            Bar(
                f"{it['release']}: {who}",
                100 * it[key],
                f"{it[key]:.1%}",
                key == "right_inside" and it["interval"][0] > 0,
            )
            for it in report["experiment"]["attempts"]
            for key, who in (("right_inside", "in it"), ("right_outside", "not in it"))
        ],
    )
