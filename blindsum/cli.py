"""The `blindsum` command."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from blindsum.commands.options import EXIT_STATUS, app
from blindsum.render.text.terminal import Terminal
from protocol.core.errors import Abort, InputError

BAD_INPUT = 2

# Importing a module registers its commands, and --help lists them in this order.
for _module in ("starting", "studies", "attacks", "roles"):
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


def main() -> None:
    # The collector would keep rescanning modules, while they are imported and again at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would otherwise fail at the first ε.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except InputError as error:
        Terminal(stderr=True).line(f"error: {error}", "red")
        sys.exit(BAD_INPUT)
    except Abort as abort:
        Terminal(stderr=True).line(f"aborted: {abort}", "red")
        sys.exit(EXIT_STATUS["aborted"])
