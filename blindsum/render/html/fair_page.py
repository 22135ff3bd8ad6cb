"""The page of `blindsum fair`."""

from blindsum.render.html.axes import Bar
from blindsum.render.html.page import page
from blindsum.render.text.fair import RULES, Report, finding, show_details
from blindsum.render.text.transcript import transcript


def fairness_page(report: Report) -> str:
    return page(
        "fair.html",
        title=report["title"],
        report=report,
        opening=finding(report),
        unfair=[
            Bar(RULES[it["rule"]], it["violations"], f"{it['violations']:,}", alarming=True)
            for it in report["rules"]
        ],
        changed=[
            Bar(RULES[it["rule"]], 100 * it["changed"], f"{it['changed']:.1%}")
            for it in report["rules"]
        ],
        details=transcript(show_details, report),
        people=[
            [it["row"], "yes" if it["threshold"] else "no", f"{it['probability']:.1%}"]
            for it in report["people"]
        ],
    )
