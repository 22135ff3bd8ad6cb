"""A progress bar on standard error, for a person at a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from blindsum.render.text.terminal import Terminal, printable

# Called with the share of the whole work that has just been done.
Advance = Callable[[float], None]
# Called with the name of the stage that now begins.
Doing = Callable[[str], None]


@contextmanager
def progress(doing: str) -> Iterator[Advance]:
    with _bar() as bar:
        yield partial(bar.advance, bar.add_task(doing, total=1))


@contextmanager
def stages(first: str, under: Terminal | None = None) -> Iterator[Doing]:
    """For work whose length no one knows: the bar pulses, beside the stage and the time so far.

    What `under` prints meanwhile goes above the bar.
    """
    with _bar(under.console if under else None) as bar:
        task = bar.add_task(printable(first), total=None)
        yield lambda stage: bar.update(task, description=printable(stage))


def _bar(console: Console | None = None) -> Progress:
    console = console or Console(stderr=True, markup=False, highlight=False, emoji=False)
    return Progress(
        TextColumn("{task.description}", markup=False),
        *(BarColumn(), TaskProgressColumn(), TimeElapsedColumn()),
        console=console,
        transient=True,
        # What a user's program prints then goes above the bar, and not through it.
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_interactive or console.no_color,
    )
