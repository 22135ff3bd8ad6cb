"""What a command wants to follow of a simulated run."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    # Told the name of each stage as it begins.
    doing: Callable[[str], None] = lambda _: None
    # Whether to keep a trace of the messages, for a report.
    traced: bool = False


QUIET = Progress()
