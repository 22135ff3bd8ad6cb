"""Cuts a table that is too wide for a sheet of paper between its columns, so that no number breaks."""

from collections.abc import Sequence

# In digits: what a sheet holds, the gap after a column, and the width at which text is wrapped.
_SHEET, _GAP, _WRAPPED = 86, 2, 24


def column_parts(
    header: Sequence[str], rows: Sequence[Sequence[object]], labels: int
) -> list[list[int]]:
    """Return the columns of each part. Every part starts with the first."""

    def width(column: int) -> int:
        cells = max((len(str(row[column])) for row in rows), default=0)
        heading = max(map(len, header[column].split()), default=0)
        return max(min(cells, _WRAPPED) if column < labels else cells, heading) + _GAP

    parts = [[0]]
    for column in range(1, len(header)):
        if parts[-1][1:] and sum(map(width, [*parts[-1], column])) > _SHEET:
            parts.append([0])
        parts[-1].append(column)
    return parts
