"""The command that starts a study from a table."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from blindsum.commands.options import AsJson, example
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
