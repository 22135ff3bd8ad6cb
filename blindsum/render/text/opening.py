"""What a page or a command says first. It comes from the run, since a title may promise anything."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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


def joined_clauses(clauses: Iterable[str]) -> str:
    """Unlike a list of words, these take a comma before the "and"."""
    *most, last = clauses
    return f"{', '.join(most)}, and {last}" if most else last


def row_labels(row: Mapping[str, Any]) -> list[str]:
    return [*row["group"].values(), *filter(None, [row.get("measure")])]


def group_name(group: Mapping[str, str]) -> str:
    return ", ".join(f"{column} “{label}”" for column, label in group.items())
