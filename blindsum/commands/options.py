"""What the commands have in common."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from blindsum.render.export.files import check_writable, write_text
from blindsum.render.text.progress import stages
from blindsum.render.text.terminal import Terminal
from blindsum.results.json_text import to_json
from protocol.core.errors import InputError

if TYPE_CHECKING:
    from blindsum.scenario.workloads import Scenario

Command = TypeVar("Command", bound=Callable[..., None])

EXIT_STATUS = {"released": 0, "contributed": 0, "aborted": 3, "refused": 4}

app = typer.Typer(
    help="Compute statistics of pooled data that no one has to pool.",
    epilog="\b\nExample: blindsum run salaries\nEach command has its own --help.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # Typer's own tracebacks can print local variables, and those may be private.
    pretty_exceptions_enable=False,
)

ScenarioName = Annotated[str, typer.Argument(help="A scenario file, or a built-in name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a scenario key. May be repeated."),
]
Seed = Annotated[int | None, typer.Option(help="Make it repeatable, and not private.")]
ReportFile = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE.html", help="Also write a report, as one web page."),
]
SyntheticFile = Annotated[
    Path | None,
    typer.Option("--synthetic", metavar="FILE.csv", help="Also write the synthetic rows here."),
]


def example(usage: str) -> Callable[[Command], Command]:
    """Register a command, with an example for its --help."""

    def register(command: Command) -> Command:
        # Left to itself, the list of commands cuts this sentence off at the end of its line.
        purpose = (command.__doc__ or "").partition(". ")[0].removesuffix(".") + "."
        return app.command(short_help=purpose, epilog=f"\b\nExample: {usage}")(command)

    return register


def check_outputs(inputs: Iterable[Path | None], report: Path | None, *others: Path | None) -> None:
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report {report}: end the name in .html.")
    read, written = list(filter(None, inputs)), set[Path]()
    for path in filter(None, (report, *others)):
        check_writable(path, read)
        if path.resolve() in written:
            raise InputError(f"{path}: two options write to that file. Give each its own.")
        written.add(path.resolve())


def deliver(*outputs: Callable[[], None]) -> None:
    """Run every output, then raise the first failure: a result cannot be had a second time."""
    failures = []
    for output in outputs:
        try:
            output()
        except (Exception, SystemExit) as failure:
            failures.append(failure)
    if failures:
        raise failures[0]


def write_report(path: Path, make: Callable[[], str]) -> None:
    with stages("Writing the report"):
        write_text(path, make())
    Terminal(stderr=True).line(f"Wrote {path}.")


def write_synthetic_rows(path: Path, result: Mapping[str, Any]) -> None:
    with stages("Making the synthetic rows"):
        from blindsum.render.export.synthetic_rows import write_synthetic

        write_synthetic(path, result)
    Terminal(stderr=True).line(f"Wrote {path}.")


def loaded(scenario: str, settings: list[str] | None) -> "Scenario":
    from blindsum.attacks.building import adversary_in
    from blindsum.scenario.load import load_scenario
    from blindsum.scenario.overrides import parse_settings

    chosen = load_scenario(scenario, parse_settings(settings or []))
    # A bad [adversary] is refused even by a command that does not play it.
    adversary_in(chosen, None)
    return chosen


def typed_overrides(settings: list[str] | None) -> list[str]:
    return [f"--set {setting}" for setting in settings or ()]


def tell(report: Any, as_json: bool, show: Callable[[Terminal, Any], None]) -> None:
    if as_json:
        with stages("Writing the JSON"):
            text = to_json(report)
        print(text)
    else:
        show(Terminal(), report)
