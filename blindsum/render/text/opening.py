"""What a page or a command says first. It comes from the run, since a title may promise anything."""

from collections.abc import Mapping, Sequence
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


def group_name(group: Mapping[str, str]) -> str:
    return ", ".join(f"{column} “{label}”" for column, label in group.items())
