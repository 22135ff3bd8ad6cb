"""What it costs to treat similar people alike, and whom a threshold does not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from blindsum.fair.people import ScoredPeople
from blindsum.render.text.opening import Opening, capital, show_opening
from blindsum.render.text.terminal import Terminal
from parties.table.tally import counted

Report = Mapping[str, Any]

RULES = {
    "threshold": "threshold",
    "exponential": "exponential mechanism",
    "optimal": "best fair rule",
    "parity": "best fair rule with parity",
    "affirmative": "fair affirmative action",
}
_DIFFER = {
    "tv": "their chances of being picked differ by more than their distance (total variation)",
    "infinity": "their chances of either outcome differ by a factor of more than e to the power "
    "of their distance (D∞)",
}


def show_fairness(out: Terminal, report: Report) -> None:
    show_opening(out, finding(report))
    out.line(report["title"])
    out.paragraph(report["notice"], "yellow")
    show_details(out, report)
    out.line()
    out.paragraph("--csv FILE writes each person's probability, and --json includes them.", "dim")


def finding(report: Report) -> Opening:
    threshold, *_, chosen = report["rules"]
    rule = ("" if report["affirmative"] else "the ") + RULES[chosen["rule"]]
    above, left = report["above"], counted(chosen["violations"], "such pair")
    cut = f"its mean of {_number(above)}" if report["above_is_mean"] else f"{above:,.15g}"
    return Opening(
        f'Picking everyone whose "{report["score"]}" is above {cut} '
        f"treats {threshold['violations']:,} of {counted(report['pairs'], 'pair')} of people too "
        "differently.",
        [
            f"{capital(rule)} leaves {left}, and changes {chosen['changed']:.1%} of the decisions. It "
            f"picks {chosen['picked']:.1%} of people, where the threshold picks {threshold['picked']:.1%}."
        ],
    )


def show_details(out: Terminal, report: Report) -> None:
    for warning in report["warnings"]:
        out.paragraph(f"warning: {warning}", "yellow")
    out.heading("Who counts as similar")
    terms = ", plus ".join(
        f'{it["weight"]:g} {"if they differ in" if it["category"] else "for each unit of"} "{it["column"]}"'
        for it in report["distance"]
    )
    out.paragraph(
        f"The distance between two of these {len(report['people']):,} people is {terms}. A pair is "
        f"unfair if {_DIFFER[report['divergence']]}. A rule is only as fair as that distance."
    )
    if report["divergence"] == "tv":
        share = report["pairs_under_1"] / report["pairs"]
        out.paragraph(
            f"A distance of 1 allows any difference, and {share:.1%} of pairs are closer than that."
            + (" So this tests very little: lower the weights." if share < 0.01 else ""),
            "yellow" if share < 0.01 else "",
        )
    _show_rules(out, report)
    if report["group"] is not None:
        _show_groups(out, report)
    if report["worst_pairs"]:
        out.heading("The pairs that the threshold treats worst")
        out.table(
            ["rows", "distance", "scores", "chances now"],
            (
                [
                    " and ".join(map(str, it["rows"])),
                    _number(it["distance"]),
                    " and ".join(f"{score:,.15g}" for score in it["scores"]),
                    " and ".join(f"{chance:.0%}" for chance in it["probabilities"]),
                ]
                for it in report["worst_pairs"]
            ),
            labels=1,
        )
    if report["lessons"]:
        for heading, text in _lessons(report["lessons"]):
            out.heading(heading)
            out.paragraph(text)


def _show_rules(out: Terminal, report: Report) -> None:
    out.heading("What fairness costs")
    out.table(
        ["rule", "unfair pairs", "picked", "decisions changed", "price"],
        (
            [
                RULES[it["rule"]],
                f"{it['violations']:,}",
                f"{it['picked']:.1%}",
                f"{it['changed']:.1%}",
                _number(it["price"]),
            ]
            for it in report["rules"]
        ),
        labels=1,
    )
    out.line()
    out.paragraph(
        "A fair rule picks by lot, so its figures are averages. To reverse the threshold's decision "
        "loses the gap between that person's score and the cut, and the price of fairness is the "
        "mean of that loss over everyone. The exponential mechanism, from differential privacy, gives "
        "each person the decision of a random other, at a mean distance of "
        f"{_number(report['exponential_distance_moved'])}."
    )


def _show_groups(out: Terminal, report: Report) -> None:
    out.heading(f'The share picked, by "{report["group"]}"')
    out.table(
        ["rule", *report["rules"][0]["rates"], "parity gap"],
        (
            [RULES[it["rule"]], *(f"{x:.1%}" for x in (*it["rates"].values(), it["parity_gap"]))]
            for it in report["rules"]
        ),
        labels=1,
    )
    out.line()
    out.paragraph(
        "The parity gap is the widest difference between two groups. No rule that is fair to every "
        f"pair can have one over {report['earthmover']:.1%}, the groups' earthmover distance."
    )
    if action := report["affirmative"]:
        clusters = action["clusters"]
        out.paragraph(
            f'Affirmative action holds the gap between "{action["group"]}" and everyone else to '
            f"{report['max_gap']:.1%}, by treating each member as a random one of the others, at a mean "
            f"distance of {_number(action['distance_moved'])}. It is fair within each side, so any "
            "unfair pairs lie across the two."
            + (
                f" To keep the program small, the others were drawn from {counted(clusters, 'cluster')}, "
                "so a closer match may exist."
                if clusters
                else ""
            )
        )
    elif report["max_gap"] is not None and report["rules"][-2]["parity_gap"] > report["max_gap"]:
        out.paragraph(
            f"Holding the gap to {report['max_gap']:.1%} can push everyone towards the same chance. "
            "--affirmative GROUP gives up fairness across the groups instead."
        )


def _lessons(lessons: Report) -> Iterator[tuple[str, str]]:
    cynical, fair = (lessons["wrong_members"][it] for it in ("cynical", "fair"))
    yield (
        "Parity can be met by picking the wrong people",
        f"A lender picks the better half of A and the worse half of B. Its parity gap is "
        f"{cynical['parity_gap']:.1%}, but its picks score {cynical['mean_score_a']:.0f} and "
        f"{cynical['mean_score_b']:.0f} on average, and {cynical['violations']:,} pairs are unfair. "
        f"The best fair rule with a gap of {fair['parity_gap']:.1%} has picks that score "
        f"{fair['mean_score_a']:.0f} and {fair['mean_score_b']:.0f}.",
    )
    it = lessons["redlining"]
    yield (
        "Dropping the group's column does not stop redlining",
        f"The groups match in income and debt, but past decisions held B back, with a gap of "
        f"{it['past_gap']:.1%}. A model that is fitted to "
        "them on income, debt and district never sees the group, but the district stands in for it. "
        f"Its gap is {it['with_district']['parity_gap']:.1%}, where no fair rule's can pass "
        f"{it['earthmover']:.1%}, and {it['with_district']['violations']:,} pairs are unfair. Without "
        f"the district, the gap is {it['without']['parity_gap']:.1%} and "
        f"{it['without']['violations']:,} pairs are unfair.",
    )
    first, second, both = (it["violations"] for it in lessons["composition"].values())
    yield (
        "Two fair rules can combine into an unfair one",
        f"A check of income has {first:,} unfair pairs, and a check of income less debt has "
        f"{second:,}. A loan that needs both multiplies the two chances, and has {both:,}.",
    )


def people_table(report: Report, people: ScoredPeople) -> list[Sequence[object]]:
    """Each person's row in the table, the columns that were used, and their chance of being picked."""
    # D∞ bounds ratios, which a rounded chance, or 1 less a chance near 1, would not keep.
    exact = report["divergence"] == "infinity"
    own = ["row", "threshold", "probability", *(["not_picked"] if exact else [])]
    names = [f"column {name}" if name.casefold() in own else name for name in people.columns]
    cells = zip(*(it.tolist() for it in people.columns.values()), strict=True)
    return [
        [own[0], *names, *own[1:]],
        *(
            [
                it["row"],
                *map(_whole, used),
                *(it[key] if exact else round(it[key], 9) for key in own[1:]),
            ]
            for it, used in zip(report["people"], cells, strict=True)
        ),
    ]


def _whole(cell: object) -> object:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{round(value, 9):,.4g}"
