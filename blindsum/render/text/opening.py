"""What a page or a command says first. It comes from the run, since a title may promise anything."""

from collections.abc import Sequence
from dataclasses import dataclass

from blindsum.render.text.terminal import Terminal


@dataclass(frozen=True)
class Opening:
    headline: str
    # A paragraph each.
    details: Sequence[str] = ()
    alarming: bool = False


def show_opening(out: Terminal, opening: Opening, scenario: str | None = None) -> None:
    out.paragraph(opening.headline, "bold red" if opening.alarming else "bold")
    for paragraph in opening.details:
        out.paragraph(paragraph)
    out.line()
    if scenario is not None:
        out.line(f"Scenario: {scenario}")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
