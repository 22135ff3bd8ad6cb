"""All the commands together, and the options that come before one."""

from importlib import import_module
from typing import Annotated

import typer

from blindsum.commands.options import app

__all__ = ["app"]

# Importing a module registers its commands, and --help lists them in this order.
for _module in (
    "starting",
    "studies",
    "attacks",
    "reidentify",
    "overfit",
    "fair",
    "roles",
    "publishing",
):
    import_module(f"blindsum.commands.{_module}")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"blindsum {version('blindsum')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass
