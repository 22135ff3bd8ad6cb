"""The commands of the attack lab."""

from pathlib import Path
from typing import Annotated

import typer

from blindsum.commands.options import (
    AsJson,
    ReportFile,
    ScenarioName,
    Seed,
    Settings,
    check_outputs,
    deliver,
    example,
    loaded,
    tell,
    typed_overrides,
    write_report,
)
from blindsum.render.text.progress import progress, stages
from blindsum.render.text.terminal import Terminal
from protocol.core.errors import InputError


@example("blindsum sweep salaries --parties 3..10 --report map.html")
def sweep(
    scenario: ScenarioName,
    parties: Annotated[str, typer.Option(help="A range of numbers of parties.")] = "3..7",
    protocols: Annotated[str, typer.Option(help="Names, with commas between. Default: all.")] = "",
    strategies: Annotated[
        str, typer.Option(help='Names, with commas between, or "all". Default: a few.')
    ] = "",
    settings: Settings = None,
    seed: Seed = None,
    csv: Annotated[Path | None, typer.Option(help="Also write a row for each cell here.")] = None,
    picture: Annotated[
        Path | None, typer.Option(help="Also draw the map, as .png, .svg or .pdf.")
    ] = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Attack every protocol at every coalition size, and show where each gives way."""
    if picture is not None and picture.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--picture {picture}: end the name in .png, .svg or .pdf.")
    with progress("Attacking") as advance:
        from blindsum.lab import sweep as lab
        from blindsum.lab.repeat_command import Invocation
        from blindsum.render.export.spreadsheet import write_csv
        from blindsum.render.text.sweep import show_sweep, sweep_table

        chosen, counts = loaded(scenario, settings), lab.party_counts(parties)
        check_outputs(chosen.files, report, csv, picture)
        typed = Invocation(scenario, settings or ())
        found = lab.sweep(
            chosen, typed, counts, _names(protocols), _names(strategies), seed, advance
        )

    def save_rows() -> None:
        if csv is not None:
            write_csv(csv, sweep_table(found))

    def save_picture() -> None:
        if picture is not None:
            with stages("Drawing the map"):
                from blindsum.render.export.pictures import write_picture
                from blindsum.render.export.sweep_picture import threshold_map

                write_picture(picture, threshold_map(found))

    def save_report() -> None:
        if report is not None:
            from blindsum.render.html.lab_pages import sweep_page

            write_report(report, lambda: sweep_page(found, typed_overrides(settings)))

    deliver(save_rows, save_picture, save_report, lambda: tell(found, as_json, show_sweep))


@example("blindsum audit salaries --noise-scale 0.5")
def audit(
    scenario: ScenarioName,
    trials: Annotated[
        int | None,
        typer.Option(min=200, max=2_000_000, help="Releases on each dataset. Default: by cost."),
    ] = None,
    noise_scale: Annotated[
        float, typer.Option(help="Scale the noise, to watch the audit catch a broken mechanism.")
    ] = 1,
    mechanism: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:FUNCTION",
            help="Audit your own function of (data, rng) against the scenario's columns and ε.",
        ),
    ] = None,
    settings: Settings = None,
    seed: Seed = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Measure a lower bound on the ε that a study really delivers. Reads no data."""
    with progress("Auditing") as advance:
        from blindsum.lab import audit as lab
        from blindsum.lab.mechanism_audit import audit_mechanism
        from blindsum.render.text.audit import show_audit
        from parties.program.loading import InFile

        chosen = loaded(scenario, settings)
        check_outputs(chosen.files, report)
        if mechanism is None:
            found = lab.audit(chosen, trials, noise_scale, seed, advance)
        elif noise_scale != 1:
            raise InputError("--noise-scale: your mechanism draws its own noise. Scale it there.")
        else:
            code = InFile.parse("--mechanism", mechanism, Path())
            found = audit_mechanism(chosen, code, trials, seed, advance)

    def save_report() -> None:
        if report is not None:
            from blindsum.render.html.lab_pages import audit_page

            write_report(report, lambda: audit_page(found, typed_overrides(settings)))

    deliver(save_report, lambda: tell(found, as_json, show_audit))


@example("blindsum reconstruct --data staff.csv --column salary --above 100000")
def reconstruct(
    data: Annotated[
        Path | None, typer.Option(help="Your own table. Default: a generated column.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The secret column in that table.")] = None,
    values: Annotated[str, typer.Option(help="That column's two values.")] = "0,1",
    above: Annotated[
        float | None, typer.Option(help="For numbers: the secret is whether each is above this.")
    ] = None,
    rows: Annotated[int, typer.Option(min=2, max=1000, help="The most rows to attack.")] = 200,
    queries: Annotated[
        int | None, typer.Option(min=1, max=4000, help="Counts to ask. Default: two for each row.")
    ] = None,
    epsilon: Annotated[float, typer.Option(help="The budget.")] = 1,
    seed: Seed = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Rebuild a secret column from too many accurate answers, then try again under a budget."""
    with stages("Starting"):
        from blindsum.lab import reconstruction as lab
        from blindsum.lab.secret_column import secret_column
        from blindsum.render.text.reconstruct import show_reconstruction
        from protocol.core.randomness import Randomness

    check_outputs([data], report)
    rng = Randomness() if seed is None else Randomness.repeatable(seed)
    if data is not None and column is not None:
        with stages("Reading the table"):
            secret, warnings = secret_column(data, column, values, above, rows)
        title = f'Rebuilding "{column}" in the first {secret.size:,} rows of {data.name}'
        for warning in warnings:
            Terminal(stderr=True).line(f"warning: {warning}", "yellow")
    elif (data, column, above) == (None, None, None):
        secret, title = rng.below(2, rows), "Rebuilding a generated column"
    else:
        raise InputError("To attack your own column, give both --data FILE and --column NAME.")
    with progress("Solving") as advance:
        found = lab.reconstruct(secret, queries or 2 * secret.size, epsilon, rng, advance)
    found = {"title": title, **found}

    def save_report() -> None:
        if report is not None:
            from blindsum.render.html.lab_pages import reconstruction_page

            write_report(report, lambda: reconstruction_page(found))

    deliver(save_report, lambda: tell(found, as_json, show_reconstruction))


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
