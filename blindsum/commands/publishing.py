"""The commands that take saved results to their readers."""

from pathlib import Path
from typing import Annotated

import typer

from blindsum.commands.options import AsJson, example, tell
from blindsum.render.export.files import check_writable, write_text
from blindsum.render.text.progress import stages
from blindsum.render.text.terminal import Terminal
from protocol.core.errors import InputError


@example("blindsum publish result.json --study study.toml --out pay.html")
def publish(
    result: Annotated[Path, typer.Argument(help="A result, saved from --json or --save.")],
    out: Annotated[Path, typer.Option(metavar="PAGE.html", help="Where to write the page.")],
    study: Annotated[
        Path | None, typer.Option(help="The shared study file, to verify a real party's result.")
    ] = None,
) -> None:
    """Write a web page of a saved result, for the public. Exits 1 if it fails to verify."""
    errors = Terminal(stderr=True)
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: end the name in .html.")
    check_writable(out, filter(None, (result, study)))
    with stages("Reading the result"):
        from blindsum.deployment.checking import verify_signed
        from blindsum.deployment.study_file import load_study
        from blindsum.render.public.page import public_page
        from blindsum.render.text.verify import show_verification
        from blindsum.results.saved import load_result

        saved = load_result(result)
        report = study and verify_signed(result, study)
    if report and not report["proven"]:
        show_verification(errors, report)
        errors.line("No page was written. Get the result and the study from another party.", "red")
        raise typer.Exit(1)
    with stages("Writing the page"):
        verified = load_study(study, report["label"]).study if study and report else None
        html, warnings = public_page(saved, verified)
        write_text(out, html)
    for warning in warnings:
        errors.line(f"warning: {warning}", "yellow")
    errors.line(f"Wrote {out}.")


@example("blindsum compare 2026.json 2027.json")
def compare(
    old: Annotated[Path, typer.Argument(help="The earlier result, saved from --json or --save.")],
    new: Annotated[Path, typer.Argument(help="The later one.")],
    as_json: AsJson = False,
) -> None:
    """Give the change in each estimate between two saved results. Spends no ε."""
    with stages("Comparing"):
        from blindsum.render.text.changes import show_changes
        from blindsum.results import changes
        from blindsum.results.saved import load_result

        report = changes.compare(load_result(old), load_result(new))
    tell(report, as_json, show_changes)
    for warning in report["warnings"]:
        Terminal(stderr=True).line(f"warning: {warning}", "yellow")
