"""A progress bar on standard error, for a person at a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

# Called with the share of the whole work that has just been done.
Advance = Callable[[float], None]


@contextmanager
def progress(doing: str, *, measurable: bool = True) -> Iterator[Advance]:
    console = Console(stderr=True)
    columns = TextColumn(doing), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        yield partial(bar.advance, bar.add_task(doing, total=1 if measurable else None))
