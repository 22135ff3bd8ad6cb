"""The `fair` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from blindsum.commands.options import (
    AsJson,
    ReportFile,
    check_outputs,
    deliver,
    example,
    tell,
    write_report,
)
from blindsum.render.text.progress import stages
from blindsum.render.text.terminal import Terminal
from protocol.core.errors import InputError


@example("blindsum fair staff.csv --distance years=0.02 --distance rank=0.3 --score rating")
def fair(
    table: Annotated[
        Path | None, typer.Argument(help="A row for each person. Default: made-up applicants.")
    ] = None,
    distance: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=WEIGHT",
            help="How far chances may differ for each unit of a number, or between two "
            "categories. May be repeated.",
        ),
    ] = None,
    score: Annotated[str | None, typer.Option(help="The column to pick the highest of.")] = None,
    above: Annotated[
        float | None, typer.Option(help="The score above which to pick. Default: the mean.")
    ] = None,
    category: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Its numbers are codes. May be repeated."),
    ] = None,
    divergence: Annotated[
        Literal["tv", "infinity"],
        typer.Option(help="Limit the difference of two chances, or their ratio."),
    ] = "tv",
    group: Annotated[str | None, typer.Option(help="The column of groups to compare.")] = None,
    max_gap: Annotated[
        float | None, typer.Option(help="The most that groups' rates may differ, from 0 to 1.")
    ] = None,
    affirmative: Annotated[
        str | None,
        typer.Option(metavar="GROUP", help="Close this group's gap by fair affirmative action."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write each person's probability here.")] = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Pick people by a score, so that similar people get similar chances. This is not private."""
    check_outputs([table], report, csv)
    if max_gap is not None and not 0 <= max_gap <= 1:
        raise InputError(f"--max-gap {max_gap:g}: give a share from 0 to 1, such as 0.05.")
    with stages("Reading the table") as doing:
        from blindsum.fair import examples
        from blindsum.fair.comparison import compare_rules
        from blindsum.fair.people import parse_weights, read_people
        from blindsum.render.export.spreadsheet import write_csv
        from blindsum.render.text.fair import people_table, show_fairness
        from parties.table import Reading, TableSource

        if table is None:
            if any((distance, score, category, group, sheet, decimal)):
                raise InputError("Those options describe your own table. Name its file too.")
            people, name = examples.applicants(), "made-up loan applicants"
        elif not (distance and score):
            raise InputError(
                "Say who is similar with --distance COLUMN=WEIGHT, and whom to pick with --score COLUMN."
            )
        elif group is None and (max_gap, affirmative) != (None, None):
            raise InputError("--max-gap and --affirmative compare groups. Add --group COLUMN.")
        else:
            source, name = TableSource(table, Reading(decimal, sheet=sheet)), table.name
            people = read_people(source, parse_weights(distance), score, group, category or [])
        found = {
            "title": f"Individual fairness for {name}",
            **compare_rules(people, above, divergence, max_gap, affirmative, doing),
            "lessons": examples.lessons(people) if table is None else None,
        }

    def save_rows() -> None:
        if csv is not None:
            write_csv(csv, people_table(found, people))
            Terminal(stderr=True).line(f"Wrote {csv}.")

    def save_report() -> None:
        if report is not None:
            from blindsum.render.html.fair_page import fairness_page

            write_report(report, lambda: fairness_page(found))

    deliver(save_rows, save_report, lambda: tell(found, as_json, show_fairness))
