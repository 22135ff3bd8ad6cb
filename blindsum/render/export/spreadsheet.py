"""Writes rows as CSV in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from blindsum.render.export.files import write_bytes
from blindsum.results.asked import notes_by_query
from blindsum.results.records import Contrast, Outcome

# A cell may also start after a semicolon or a tab, in a spreadsheet that expects those.
_FORMULA_START = re.compile(
    r'(?:^|(?<=[;\t\r\n]))(?=[\s"\u200b\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r])'
)


def result_table(result: Outcome) -> list[Sequence[object]]:
    """The released rows only: the simulator's exact answers never go into this file."""
    by = list(dict.fromkeys(name for row in result.results for name in row.group))
    before, after = ["query"], ["measure", "value", "low", "high", "too_small"]
    contrasts = ["difference", "ratio"] * any(row.ratio is not None for row in result.results)
    after += [f"{name}{end}" for name in contrasts for end in ("", "_low", "_high")]
    after += [f"{name}_too_small" for name in contrasts]
    notes = notes_by_query(result.queries)
    after += ["note"] if notes else []
    header = [f"group {name}" if name in before + after else name for name in by]
    return [
        before + header + after,
        *(
            [
                *(row.query, *(row.group.get(name) for name in by), row.measure, row.value),
                *(*(row.interval or (None, None)), row.too_small),
                *(cell for name in contrasts for cell in _with_ends(row.get(name))),
                *(row.get(name, {}).get("too_small") for name in contrasts),
                *([notes.get(row.query)] if notes else []),
            ]
            for row in result.results
        ),
    ]


def _with_ends(contrast: Contrast | None) -> Sequence[object]:
    return [None] * 3 if contrast is None else [contrast.value, *(contrast.interval or [None] * 2)]


def write_csv(path: Path, table: Iterable[Sequence[object]]) -> None:
    text = io.StringIO(newline="")
    csv.writer(text).writerows([_as_text(cell) for cell in row] for row in table)
    # Without the byte-order mark, Excel reads the file as Windows-1252.
    write_bytes(path, text.getvalue().encode("utf-8-sig"))


def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell
