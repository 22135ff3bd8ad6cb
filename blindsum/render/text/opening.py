"""What a page or a command says first. It comes from the run, since a title may promise anything."""

from collections.abc import Sequence
from dataclasses import dataclass

from blindsum.render.text.terminal import Terminal


@dataclass(frozen=True)
class Finding:
    headline: str
    # A paragraph each.
    details: Sequence[str] = ()
    alarming: bool = False


def show_finding(out: Terminal, finding: Finding) -> None:
    out.paragraph(finding.headline, "bold red" if finding.alarming else "bold")
    for paragraph in finding.details:
        out.paragraph(paragraph)
    out.line()


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
