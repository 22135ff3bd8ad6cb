"""The links that a simulated run made."""

from collections.abc import Mapping
from typing import Any

from blindsum.render.text.terminal import Terminal
from parties.table.tally import counted


def show_links(out: Terminal, links: Mapping[str, Any] | None) -> None:
    if links is None:
        return
    out.heading("Links, which only the simulator can count")
    scored = links["precision"] is not None
    rows = ([it["key"], f"{it['links']:,}", _share(it["precision"])] for it in links["keys"])
    out.table(["key", "links", "right"][: 2 + scored], (it[: 2 + scored] for it in rows), 1)
    said = f"Rows left out as repeats of an earlier party's: {links['links']:,}."
    if links["joined"] is not None:
        said = (
            "Links are counted from the first table to each of the others. "
            f"The join has {counted(links['joined'], 'row')}."
        )
    if scored:
        said += f" Of the links, {_share(links['precision'])} are right (precision)."
    if links["recall"] is not None:
        said += f" Of the true links, {_share(links['recall'])} were found (recall)."
    out.line()
    out.paragraph(said, indent=1)


def _share(share: float | None) -> str:
    """Rounded down, so that only all of them is 100%."""
    return "" if share is None else f"{round(share * 1e6) // 100 / 100:g}%"
