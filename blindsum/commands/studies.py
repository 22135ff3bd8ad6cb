"""The commands that simulate a study, and look at what one left behind."""

from pathlib import Path
from typing import Annotated

import typer

from blindsum.commands.options import (
    EXIT_STATUS,
    AsJson,
    ReportFile,
    ScenarioName,
    Seed,
    Settings,
    SyntheticFile,
    check_outputs,
    deliver,
    example,
    loaded,
    tell,
    typed_overrides,
    write_report,
    write_synthetic_rows,
)
from blindsum.render.text.progress import stages
from blindsum.render.text.terminal import Terminal
from blindsum.results.json_text import to_json
from blindsum.simulator.launching import expect_children
from protocol.core.errors import InputError


@example("blindsum run payroll --set release.epsilon=0.5 --report pay.html")
def run(
    scenario: ScenarioName,
    broker: Annotated[
        str, typer.Option(help="embedded, memory, mosquitto, or a URL like mqtt://host:1883.")
    ] = "embedded",
    settings: Settings = None,
    seed: Seed = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show this run's own numbers.")
    ] = False,
    csv: Annotated[Path | None, typer.Option(help="Also write the released rows here.")] = None,
    synthetic: SyntheticFile = None,
    ledger: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Charge the run to the ledgers here.")
    ] = None,
    parties: Annotated[
        int | None,
        typer.Option(min=2, max=200, help="Run among this many, repeating inputs as a sweep does."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Analyse the coalition's view as a sweep does.")
    ] = False,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Run a scenario: one process for each party, over an MQTT broker."""
    if broker != "memory":
        expect_children()
    with stages("Starting") as doing:
        from blindsum.lab.experiment import run_scenario
        from blindsum.lab.resizing import load_resized
        from blindsum.render.export.spreadsheet import result_table, write_csv
        from blindsum.render.text.run import show_run
        from blindsum.results.synthetic import check_makes_rows
        from blindsum.scenario.overrides import parse_settings
        from blindsum.simulator.progress import Progress

        if parties is None:
            chosen, given = loaded(scenario, settings), None
        else:
            chosen, given = load_resized(scenario, parse_settings(settings or []), parties)
        check_outputs(chosen.files, report, csv, synthetic)
        if synthetic is not None:
            check_makes_rows(chosen.study.plan)
        progress = Progress(doing, traced=report is not None)
        result = run_scenario(
            chosen, broker, seed, explain, ledger, progress, given=given, quick=quick
        )

    errors = Terminal(stderr=True)
    overrides = typed_overrides(settings) + ([f"--parties {parties}"] if parties else [])

    def save_rows() -> None:
        if csv is not None and result.status == "released":
            with stages("Writing the rows"):
                write_csv(csv, result_table(result))

    def save_synthetic() -> None:
        if synthetic is not None and result.status == "released":
            write_synthetic_rows(synthetic, result)

    def save_report() -> None:
        if report is not None:
            from blindsum.render.html.run_pages import run_page

            write_report(report, lambda: run_page(result, chosen, broker, overrides))

    def warn() -> None:
        for warning in result.simulation.warnings + result.warnings * as_json:
            errors.line(f"warning: {warning}", "yellow")

    def show() -> None:
        tell(result, as_json, lambda out, it: show_run(out, it, chosen.study, broker, overrides))
        if as_json and result.reason:
            errors.line(f"{result.status}: {result.reason}", "red")

    deliver(save_rows, save_synthetic, save_report, warn, show)
    raise typer.Exit(EXIT_STATUS[result.status])


@example("blindsum check payroll --error 500 --rows 12000")
def check(
    scenario: ScenarioName,
    settings: Settings = None,
    error: Annotated[
        float | None, typer.Option(help="Find the ε that keeps 95% of errors under this.")
    ] = None,
    rows: Annotated[
        int | None, typer.Option(min=1, max=10**15, help="Rows to assume, at all parties together.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Validate a scenario and state its guarantees and errors. Reads no data, spends nothing."""
    with stages("Working out the errors"):
        from blindsum.render.text.check import show_forecast
        from blindsum.results.forecast import forecast

        report = forecast(loaded(scenario, settings), rows, error)
    tell(report, as_json, show_forecast)


@example("blindsum scenarios payroll --copy my-study")
def scenarios(
    name: Annotated[str | None, typer.Argument(help="A built-in scenario to show or copy.")] = None,
    copy: Annotated[Path | None, typer.Option(metavar="DIR", help="Copy it here to edit.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the built-in scenarios by lesson, show one, or copy one out to edit."""
    from blindsum.scenario.builtin import builtin_file, copy_builtin, titles_by_lesson

    if name is None:
        if copy is not None:
            raise InputError(
                "--copy: name the scenario, as in blindsum scenarios payroll --copy DIR."
            )
        lessons = titles_by_lesson()
        if as_json:
            listed = [
                {"name": name, "title": title, "lesson": lesson}
                for lesson, titles in lessons.items()
                for name, title in titles.items()
            ]
            print(to_json({"scenarios": listed}))
        else:
            out = Terminal()
            out.line("Run one with: blindsum run NAME")
            for lesson, titles in lessons.items():
                out.heading(lesson)
                out.entries(titles)
    elif copy is None:
        text = builtin_file(name).read_text(encoding="utf-8")
        print(to_json({"name": name, "text": text}) if as_json else text.rstrip())
    else:
        copied = copy_builtin(name, copy)
        print(to_json({"name": name, "path": str(copied)}) if as_json else f"Copied to {copied}")


@example("blindsum budget ledgers")
def budget(
    folder: Annotated[Path, typer.Argument(help="The folder that was given to --ledger.")],
    raise_to: Annotated[
        str | None,
        typer.Option(metavar="EPSILON", help="First raise each total to this, on the record."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show each party's ledger: what it has spent, on what, and what is left."""
    from blindsum.render.text.budget import show_budget
    from blindsum.results.budgets import budget_report, raise_budgets

    if raise_to is not None:
        raise_budgets(folder, raise_to)
    report = budget_report(folder)
    tell(report, as_json, show_budget)


@example("blindsum verify result.json --study study.toml")
def verify(
    result: Annotated[Path, typer.Argument(help="A result or a receipt, saved from --json.")],
    study: Annotated[
        Path | None, typer.Option(help="The shared study file, for a real party's result.")
    ] = None,
    synthetic: SyntheticFile = None,
    as_json: AsJson = False,
) -> None:
    """Check a result's signatures, and the evidence against any party it blames. Exits 1 if any fails."""
    if synthetic is not None and study is None:
        raise InputError(
            "--synthetic: it needs a real party's result, and --study FILE. For a simulation, give it "
            "to `blindsum run`."
        )
    check_outputs([result, study], None, synthetic)
    with stages("Checking"):
        from blindsum.deployment.checking import verify_signed
        from blindsum.render.text.verify import show_verification
        from blindsum.results.synthetic import synthetic_tables
        from blindsum.results.verification import read_saved, verify_file

        report = verify_file(result) if study is None else verify_signed(result, study)
        saved = read_saved(result) if study is not None and report["proven"] else {}
        if tables := synthetic_tables(saved):
            report["synthetic"] = {query: it.fingerprint for query, it in tables.items()}
    tell(report, as_json, show_verification)
    if synthetic is not None and report["proven"]:
        write_synthetic_rows(synthetic, saved)
    raise typer.Exit(0 if report["proven"] else 1)
