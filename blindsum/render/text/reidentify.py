"""Who was found in a table with no names, and in synthetic rows."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from blindsum.render.text.opening import Opening, show_opening
from blindsum.render.text.terminal import Terminal
from protocol.core.parameters import listed

Report = Mapping[str, Any]


def show_reidentification(out: Terminal, report: Report) -> None:
    show_opening(out, finding(report))
    out.line(report["title"])
    show_linkage(out, report)
    show_experiment(out, report)


def finding(report: Report) -> Opening:
    unique, link = report["uniqueness"]["unique"][-1], report["linkage"]
    real, *in_ranges, made = report["experiment"]["attempts"]
    linked = f"A link to {link['register']}" if link["register"] else "Whoever knows those"
    # The synthetic rows are in ranges too, and those hide much by themselves.
    ranged = "".join(
        f"by {_points(it['gap'])} if they are first merged into ranges, " for it in in_ranges
    )
    synthetic = "synthetic ones are made from those" if in_ranges else "synthetic ones are"
    interval = " to ".join(map(_points, made["interval"]))
    doubt = "" if _is_clear(made) else ", which is no clear gain"
    rightly = "" if link["right"] is None else f", {link['right']:,} of them rightly"
    return Opening(
        f"With no names in it, {unique:,} of the {report['rows']:,} people in {report['table']} "
        f"({_share(unique, report['rows'])}) are unique by {listed(report['quasi_identifiers'])}.",
        [
            f"{linked} singles out a row for {link['linked']:,} people{rightly}, and reads off their "
            f"{report['sensitive']}. Being in the data changes the chance that an attacker guesses yours "
            f"by {_points(real['gap'])} percentage points if the real rows are released, {ranged}and by "
            f"{_points(made['gap'])} if {synthetic} (95% interval {interval}{doubt})."
        ],
    )


def show_linkage(out: Terminal, report: Report) -> None:
    found, link, rows = report["uniqueness"], report["linkage"], report["rows"]
    out.heading("1. Who is unique")
    steps = enumerate(zip(report["quasi_identifiers"], found["unique"], strict=True))
    out.table(
        ["knowing", "unique people", "share"],
        [
            [f"and {name}" if at else name, f"{count:,}", _share(count, rows)]
            for at, (name, count) in steps
        ],
        labels=1,
    )
    out.paragraph(
        f"The smallest group of people who are alike in these has {found['k']:,}, so the table is "
        f"{found['k']}-anonymous. Another {found['in_groups_with_one_value']:,} people are not unique, "
        f"but all in their group have the same {report['sensitive']}, so it is known all the same.",
        indent=1,
    )
    out.heading("2. Linking it to a table with names")
    out.paragraph(" ".join(_about_links(link)), indent=1)
    if examples := report.get("examples"):
        out.line()
        out.table(examples[0], examples[1:], labels=len(examples[0]))


def _about_links(link: Report) -> Iterator[str]:
    if link["register"] is None:
        yield (
            "No second table was given, so the attacker is taken to know these columns for everyone in "
            f"the table, and for no one else. Then it links {link['linked']:,} "
            "people. Use --register for a real one."
        )
        return
    yield (
        f"Of the {link['entries']:,} people in {link['register']}, {link['linked']:,} match exactly one "
        "row, which no one else there matches."
    )
    if link["right"] is not None:
        yield f"By ids that the attacker never saw, {link['right']:,} of those links are right."
    elif link["linked"]:
        yield (
            "A link is wrong if the row is that of someone alike who is not listed there. To count "
            "those, give --id a column that both tables have."
        )


def show_experiment(out: Terminal, report: Report) -> None:
    it, secret = report["experiment"], report["sensitive"]
    secret = f"range of {secret}" if secret in it["ranges"] else secret
    out.heading("3. The same attack on synthetic rows, and on people who were not in the data")
    out.paragraph(
        f"A random {it['inside']:,} of the people are released, and the other {it['outside']:,} are left "
        f"out. The attacker knows everyone's quasi-identifiers, and guesses the commonest {secret} among "
        "the rows that match. If none does, it drops the last of them and tries again. The synthetic rows "
        f"have ε = {it['epsilon']:g} and δ = {it['delta']:g}: one person's presence multiplies the chance "
        f"of any outcome by at most e^ε = {math.exp(it['epsilon']):,.3g}, and adds at most δ.",
        indent=1,
    )
    out.line()
    out.table(
        ["release", "right, if in it", "right, if not", "gap in points", "95% interval"],
        [
            [
                attempt["release"],
                f"{attempt['right_inside']:.1%}",
                f"{attempt['right_outside']:.1%}",
                _points(attempt["gap"]),
                " to ".join(map(_points, attempt["interval"])),
            ]
            for attempt in it["attempts"]
        ],
        labels=1,
    )
    for text in _morals(it, secret):
        out.line()
        out.paragraph(text, indent=1)


def _morals(it: Report, secret: str) -> Iterator[str]:
    yield (
        f"Always guessing the commonest {secret} gets {it['baseline']:.1%} right. What works as well on "
        "people who were left out is knowledge of the population, which differential privacy does not "
        "hide. The gap is what a release gives away about the people in it."
    )
    if not (made := it["attempts"][-1])["rows"]:
        yield "The noise left no synthetic rows at all, so there was nothing to attack. Raise --epsilon."
    elif _is_clear(made):
        yield (
            "The synthetic rows have a gap too. Chance alone shows one in about 1 run in 40. If it stays "
            "when you run this again, this ε lets them give something away: lower it."
        )
    else:
        yield (
            "This attack finds no clear gap in the synthetic rows. That is only evidence, and a better "
            "attack may: the promise is ε."
        )
    ranges = (
        listed(f"{name} into {count:,}" for name, count in it["ranges"].items())
        if it["ranges"]
        else ""
    )
    yield (
        f"Neighbouring values were merged into ranges for this part: {ranges}. "
        * bool(ranges)
        + "Each column's list of values was read from the table and treated as public. A real study must "
        "declare it beforehand."
    )


def _is_clear(attempt: Report) -> bool:
    return bool(attempt["interval"][0] > 0)


def _points(share: float) -> str:
    return f"{100 * share:+z.1f}"


def _share(count: int, rows: int) -> str:
    """Never round some people to none, or to all."""
    text = f"{count / rows:.1%}"
    return (
        {"0.0%": "under 0.1%", "100.0%": "over 99.9%"}.get(text, text) if 0 < count < rows else text
    )
