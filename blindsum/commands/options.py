"""What the commands have in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from blindsum.output.json_text import to_json
from blindsum.output.terminal import Terminal

if TYPE_CHECKING:
    from blindsum.scenario.load import Scenario

Command = TypeVar("Command", bound=Callable[..., None])

EXIT_STATUS = {"released": 0, "contributed": 0, "aborted": 3, "refused": 4}

app = typer.Typer(
    help="Compute statistics of pooled data that no one has to pool.",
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


def example(usage: str) -> Callable[[Command], Command]:
    """Register a command, with an example for its --help."""
    return app.command(epilog=f"\b\nExample: {usage}")


def loaded(scenario: str, settings: list[str] | None) -> "Scenario":
    from blindsum.scenario.load import load_scenario
    from blindsum.scenario.overrides import parse_settings

    return load_scenario(scenario, parse_settings(settings or []))


def tell(report: Any, as_json: bool, show: Callable[[Terminal, Any], None]) -> None:
    if as_json:
        print(to_json(report))
    else:
        show(Terminal(), report)
