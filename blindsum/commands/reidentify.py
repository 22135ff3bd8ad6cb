"""The `reidentify` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blindsum.commands.options import (
    AsJson,
    ReportFile,
    Seed,
    check_outputs,
    deliver,
    example,
    tell,
    write_report,
)
from blindsum.render.text.progress import stages
from blindsum.render.text.terminal import Terminal
from protocol.core.errors import InputError

if TYPE_CHECKING:
    from blindsum.lab.reidentify.lesson import Lesson

_EXAMPLES = 3


@example("blindsum reidentify --data visits.csv --quasi sex,born,zip --sensitive diagnosis")
def reidentify(
    data: Annotated[
        Path | None, typer.Option(help="Your own table. Default: a made-up one.")
    ] = None,
    quasi: Annotated[
        str | None,
        typer.Option(metavar="A,B,C", help="Its quasi-identifiers: columns that others can know."),
    ] = None,
    sensitive: Annotated[str | None, typer.Option(help="The column to read off.")] = None,
    register: Annotated[
        Path | None, typer.Option(help="A second table, with names and the quasi-identifiers.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--id", help="Its column of names. In --data too, it marks links and repeats."
        ),
    ] = None,
    epsilon: Annotated[float, typer.Option(help="For the synthetic rows.")] = 1,
    seed: Seed = None,
    csv: Annotated[
        Path | None, typer.Option(help="Also write each link here, with what it reads off.")
    ] = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Find people in a table with no names, then try the same on synthetic rows."""
    if not 0.001 <= epsilon <= 100:
        raise InputError("--epsilon: give a number from 0.001 to 100, such as 1.")
    check_outputs([data, register], report, csv)
    with stages("Reading the tables") as doing:
        from blindsum.render.export.spreadsheet import write_csv
        from blindsum.render.text.reidentify import show_reidentification
        from protocol.core.randomness import Randomness

        lesson = _lesson(data, quasi, sensitive, register, name)
        doing("Attacking")
        rng = Randomness() if seed is None else Randomness.repeatable(seed)
        title = f"Finding people in {data.name}" if data else "Finding people in a made-up town"
        found = {"title": title, **lesson.report(epsilon, rng)}
    if data is None:
        found["examples"] = lesson.links_read_off()[: 1 + _EXAMPLES]
    errors = Terminal(stderr=True)
    # A reader's warning may quote a cell, and so stays out of the report.
    read = [it for table in (lesson.table, lesson.register) if table for it in table.warnings]
    for warning in read + found["warnings"]:
        errors.line(f"warning: {warning}", "yellow")

    def save_links() -> None:
        if csv is not None:
            write_csv(csv, lesson.links_read_off())
            errors.line(f"Wrote {csv}. It says who has which {lesson.sensitive}.")

    def save_report() -> None:
        if report is not None:
            from blindsum.render.html.reidentify import reidentification_page

            write_report(report, lambda: reidentification_page(found))

    deliver(save_links, save_report, lambda: tell(found, as_json, show_reidentification))


def _lesson(
    data: Path | None,
    quasi: str | None,
    sensitive: str | None,
    register: Path | None,
    name: str | None,
) -> "Lesson":
    from blindsum.lab.reidentify import example as town
    from blindsum.lab.reidentify.lesson import MOST_QUASI_IDENTIFIERS, Lesson
    from blindsum.lab.reidentify.tables import PlainTable, read_plain_table
    from release.statistics.columns import fold

    if (data, quasi, sensitive, register, name) == (None,) * 5:
        hospital, residents = town.made_up_town()
        return Lesson(hospital, town.QUASI_IDENTIFIERS, town.SENSITIVE, residents, town.ID)
    known = list(filter(None, map(str.strip, (quasi or "").split(","))))
    if not (data and known and sensitive):
        raise InputError(
            "To attack your own table, give --data FILE, --quasi A,B,C and --sensitive NAME."
        )
    if len(known) > MOST_QUASI_IDENTIFIERS:
        raise InputError(f"--quasi: the limit is {MOST_QUASI_IDENTIFIERS} columns. Name fewer.")
    ids = [name] if name else []
    named = [fold(it) for it in (*known, sensitive, *ids)]
    if repeat := next((it for it in named if named.count(it) > 1), None):
        raise InputError(f'"{repeat}" is named twice. Give each column to one option, once.')

    def people_in(path: Path, names: list[str], optional: Sequence[str] = ()) -> PlainTable:
        table = read_plain_table(path, names, optional)
        return table.one_row_each([*ids, *known]) if name in table.texts else table

    if register is None:
        return Lesson(people_in(data, [*known, sensitive, *ids]), known, sensitive, None, name)
    table = people_in(data, [*known, sensitive], optional=ids)
    return Lesson(table, known, sensitive, people_in(register, [*known, *ids]), name)
