"""The commands that get a table ready for a study."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from blindsum.commands.options import AsJson, ScenarioName, example, tell
from blindsum.render.text.progress import stages
from blindsum.render.text.terminal import Terminal
from blindsum.results.json_text import to_json


@example("blindsum init staff.xlsx --out pay.toml")
def init(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV, xlsx or Parquet file.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: the table's name, with .toml.")
    ] = None,
    from_rows: Annotated[
        bool,
        typer.Option("--from-rows", help="Take bounds and categories from the rows. This leaks."),
    ] = False,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a starter scenario from a table's header. Never overwrites a file."""
    path = out or Path(f"{table.stem}.toml")
    with stages("Reading the table"):
        from blindsum.scenario.starter import write_starter
        from parties.table import Reading

        starter = write_starter(table, Reading(decimal, sheet=sheet), path, from_rows)
    for warning in starter.warnings:
        Terminal(stderr=True).paragraph(f"warning: {warning}", "yellow")
    if as_json:
        print(to_json(asdict(starter)))
    else:
        step = "Check its" if from_rows else "Fill in its"
        Terminal().line(f"Wrote {path}. {step} columns and queries, then try `blindsum run` on it.")


@example("blindsum preview study.toml --name north --data pay.csv")
def preview(
    study: ScenarioName,
    name: Annotated[str | None, typer.Option(help="Your name in the study.")] = None,
    data: Annotated[
        Path | None, typer.Option(help="Your table. Default: the one that the scenario names.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Read your table as a run would, and list all its problems. Nothing leaves this machine."""
    with stages("Reading the table"):
        from blindsum.deployment import preview
        from blindsum.render.text.table_summary import show_preview

        report = preview.preview(study, name, data)
    tell(report, as_json, show_preview)
    raise typer.Exit(2 if report["problems"] else 0)
